// The timeline of the messages that have a business key.

import {h, badge, count, fill, moment, table} from './dom.js';
import {changed, state} from './api.js';
import {notes, panel} from './panel.js';

const {values, onSubmit, ask} = panel('trace');

changed.addEventListener('change', () => {
  const options = names => names.map(name => h('option', {value: name}, name)), declared = state.keys.filter(name => name !== 'id');
  fill(document.querySelector('#trace [name=key]'), options([...declared, 'id']));
  fill(document.querySelector('#subject [name=key]'), options(declared));
});

onSubmit(() => {
  const {key, value} = values();
  ask('api/trace', {search: `${key}=${value}`}, timeline => [
    timeline.events.length ? `${count(timeline.events.length)} events, oldest first.` : 'No message has that key.',
    notes(timeline.notes),
    timeline.events.length > 0 && table(['Time', 'Message', 'Route', 'What', 'Where', 'Detail'], timeline.events.map(e =>
      [h('time', moment(e.time, true)), e.message && h('code', e.message), e.route, badge(e.trouble ? 'bad' : 'plain', e.what), h('code', e.where), e.detail])),
  ]);
});
