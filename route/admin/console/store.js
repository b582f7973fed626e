// Searching, verifying and exporting a message store.

import {h, count, download, fill, message, moment, saveBody, table, toast} from './dom.js';
import {changed, request, state} from './api.js';
import {panel} from './panel.js';

const {form, values, onSubmit, ask} = panel('store');
const path = (store, action) => `api/stores/${encodeURIComponent(store)}/${action}`;

changed.addEventListener('change', () => {
  for (const select of document.querySelectorAll('select[name=store]')) {
    fill(select, state.stores.map(s => h('option', {value: s.name}, `${s.name} (${count(s.last - s.first + 1)}${s.hold ? ', on hold' : ''})`)));
  }
  form.querySelector('.inline').hidden = state.me.role !== 'bodies';
});

function search(store, order) {
  const whole = e => () => request(path(store, 'search'), {after: e.seq - 1, raw: order.raw, whole: true}).then(response => response.json()).then(
    ({entries: [entry]}) => entry?.seq === e.seq ? saveBody(`${store}-${e.seq}`, entry) : toast('The entry is gone.', 'bad'), error => toast(error.message, 'bad'));
  ask(path(store, 'search'), order, found => [
    [`${count(found.entries.length)} found, ${order.raw ? 'as stored' : 'redacted'}, oldest first. `, found.warning && h('span.bad', found.warning + ' '),
      found.after && h('button', {onclick: () => search(store, {...order, after: found.after})}, `Go on after entry ${count(found.after)}`)],
    found.entries.map(e => h('li.card', message(e, [`entry ${e.seq}`, e.tap, e.message_id], whole(e)))),
  ]);
}

const verified = store => report => [
  h('span.good', `${store}: entries ${count(report.first)} to ${count(report.last)} are ${report.gaps ? 'unchanged, but the store has gaps' : 'whole'}`,
    report.erased ? `, and ${count(report.erased)} of them are erased.` : '.', h('span.muted', ' Seals are not checked here; sakia store verify --seals does that.')),
  report.gaps && h('li', table(['Tap', 'Gap', 'By', 'From', 'Until'], report.gaps.map(g =>
    [g.tap, g.copies ? `${count(g.copies)} copies lost` : g.cause, g.who, moment(g.from), g.until ? moment(g.until) : 'now']))),
  report.erasures && h('li', table(['Erased at', 'Entries', 'Of', 'By', 'Why'], report.erasures.map(e => [moment(e.time), e.entries, e.subject, e.who, e.reason]))),
];

onSubmit(action => {
  const {store, raw, ...selection} = values(), order = {...selection, raw: Boolean(raw)};
  if (!store) return toast('There is no store.', 'bad');
  if (action === 'verify') return ask(path(store, 'verify'), {}, verified(store));
  if (action !== 'export') return search(store, order);
  ask(path(store, 'export'), order, file => {
    download(store + '.ndjson', file);
    return [`The selection is saved as ${store}.ndjson, ${order.raw ? 'as stored' : 'redacted'}.`];
  }, response => response.blob());
});
