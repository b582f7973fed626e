// Searching a message store. Like the live tail, its form is not redrawn with the other pages.

import {h, count, fill, message} from './dom.js';
import {changed, readOnly, request, state} from './api.js';

const form = document.querySelector('#store form'), list = document.querySelector('#found'), note = document.querySelector('#store-note');

const invitation = note.textContent;
let searching;

changed.addEventListener('forget', () => {
  searching?.abort();
  list.replaceChildren();
  form.reset();
  fill(note, invitation);
});

export function drawSearch() {
  fill(form.elements.store, state.stores.map(s => h('option', {value: s.name}, `${s.name} (${count(s.last - s.first + 1)}${s.hold ? ', on hold' : ''})`)));
  form.querySelector('.inline').hidden = state.me.role !== 'bodies';
  form.go.disabled = readOnly() || !state.stores.length;
}

async function search(store, order) {
  searching?.abort();
  const {signal} = searching = new AbortController();
  list.replaceChildren();
  fill(note, 'Searching…');
  try {
    const found = await (await request(`api/stores/${encodeURIComponent(store)}/search`, order, signal)).json();
    list.replaceChildren(...found.entries.map(e => h('li.card', message(e, `entry ${e.seq}`, e.tap, e.message_id))));
    fill(note, `${count(found.entries.length)} found, ${order.raw ? 'as stored' : 'redacted'}, oldest first. `, found.warning && h('span.bad', found.warning + ' '),
      found.after && h('button', {onclick: () => search(store, {...order, after: found.after})}, `Go on after entry ${count(found.after)}`));
  } catch (error) {
    if (!signal.aborted) fill(note, h('span.bad', error.message));
  }
}

form.onsubmit = event => {
  event.preventDefault();
  const {store, raw, ...order} = Object.fromEntries(new FormData(form));
  search(store, {...order, raw: Boolean(raw)});
};
