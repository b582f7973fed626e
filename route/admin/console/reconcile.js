// Comparing a source or a store with a store.

import {h, count, download, fill, table} from './dom.js';
import {changed, state} from './api.js';
import {notes, panel} from './panel.js';

const {form, values, onSubmit, ask} = panel('reconcile');
const verdicts = ['stored', 'filtered', 'sampled out', 'stub', 'tap disabled', 'erased', 'missing'], listed = 500;

changed.addEventListener('change', () => {
  const sources = [...state.routes.map(r => r.source).filter(uri => /^(kafka|file):/.test(uri)), ...state.stores.map(s => 'store:' + s.name)];
  fill(form.querySelector('datalist'), [...new Set(sources)].map(value => h('option', {value})));
});

// The file is saved as the server has signed it, and not as JSON.stringify would spell it.
onSubmit(() => ask('api/reconcile', values(), file => {
  const {report: r} = JSON.parse(file), missing = r.counts.missing;
  return [
    [h(missing ? 'span.bad' : 'span.good',
      missing ? `${count(missing)} of ${count(r.messages)} messages are missing. ` : `All ${count(r.messages)} messages are accounted for. `),
    h('button', {onclick: () => download(`reconcile-${r.store}.json`, file)}, 'Save the signed report')],
    h('dl.card.ledger.counts', verdicts.map(name => h('div', h('dt', name), h('dd', count(r.counts[name]))))),
    notes([...r.notes ?? [], ...r.missing.length > listed ? [`The report has ${count(r.missing.length - listed)} more runs of missing messages.`] : []]),
    missing > 0 && table(['Missing from', 'First', 'Last', 'Messages', 'Why'], r.missing.slice(0, listed).map(m => [m.store, h('code', m.first), h('code', m.last), m.messages, m.why])),
  ];
}, response => response.text()));
