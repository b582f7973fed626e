// Dead letters: listing them by cause, and showing, editing, redriving and discarding them.

import {h, ask, badge, count, message, moment, saveBody, table, toast} from './dom.js';
import {request, state} from './api.js';
import {notes, panel} from './panel.js';

const page = panel('letters');
const call = async (action, order) => (await request('api/dlq/' + action, order)).json();
const complain = error => toast(error.message, 'bad');
const kinds = {open: 'bad', queued: 'warn', redriven: 'good', 'failed again': 'warn', failed: 'bad', edited: 'good'};
let selection = {};

function list() {
  page.ask('api/dlq/list', selection, listing => [
    listing.letters.length ? `${count(listing.causes.reduce((n, c) => n + c.letters, 0))} letters, by cause.` : 'There is no such dead letter.',
    notes(listing.notes), listing.causes.map(c => group(c, listing.letters.filter(l => l.cause === c.cause))),
  ]);
}

function group(c, letters) {
  const all = {...selection, cause: c.cause, status: 'open'};
  return h('section', {'aria-label': c.cause},
    h('.title', h('h2.grow', c.cause), h('span.muted', `${count(c.open)} of ${count(c.letters)} open`),
      c.open > 0 && [h('button', {onclick: () => act('Redrive', all)}, 'Redrive these…'), h('button', {onclick: () => act('Discard', all)}, 'Discard these…')]),
    table(['Letter', 'Status', 'Failed at', 'Channel', 'Message', ''], letters.map(row), 'They are beyond those that are listed.'));
}

function row(l) {
  const one = {channel: selection.channel, ids: [l.id]};
  const button = (text, onclick) => h('button', {'aria-label': `${text} ${l.id}`, onclick}, text);
  const open = l.status === 'open', raw = state.me.role === 'bodies';
  return [h('code', l.id), [badge(kinds[l.status] ?? 'plain', l.status), l.edited && badge('plain', 'edited')], h('time', moment(l.failed_at)),
    h('code', l.channel), l.message_id ?? l.place, h('.buttons', button('Show', () => show(one, false)), raw && button('Show unredacted', () => show(one, true)),
      open && [raw && button('Edit', () => edit(one)), button('Redrive', () => act('Redrive', one)), button('Discard', () => act('Discard', one))])];
}

function show(one, raw) {
  const whole = part => () => call('show', {...one, raw, whole: true}).then(([l]) => saveBody(l.id, l[part]), complain);
  call('show', {...one, raw}).then(([l]) => ask(`Letter ${l.id}, ${raw ? 'unredacted' : 'redacted'}`, [
    h('p', l.error), l.note && h('p.warn', l.note), message(l.message, [], whole('message')),
    l.original && h('details', h('summary', 'Before the edit'), message(l.original, [], whole('original'))),
    (l.history ?? []).map(m => h('p.muted', `${moment(m.time)}: ${m.action} by ${m.who} ${m.detail ?? ''}`)),
  ]), complain);
}

async function edit(one) {
  const [{id, message: m}] = await call('show', {...one, raw: true, whole: true}).catch(error => complain(error) ?? [{}]);
  if (m?.base64) return toast('Its body is not UTF-8, so edit it with sakia dlq edit --file.', 'bad');
  if (!m) return;
  // A text area has only line feeds, and HL7 ends its segments with a carriage return.
  const body = m.body ?? '', endings = new Set(body.match(/\r\n|\r|\n/g)), [ending = '\n'] = endings;
  if (endings.size > 1) return toast('Its lines end in different ways, so edit it with sakia dlq edit --file.', 'bad');
  ask('Edit ' + id, [h('label', 'Body', h('textarea', {name: 'body', rows: 12, spellcheck: 'false'}, body)), h('p.muted', 'The original is kept.')], 'Save',
    fields => call('edit', {...one, body: fields.body.replace(/\r\n|\r|\n/g, ending)}).then(list));
}

const results = outcome => [notes(outcome.notes), table(['Letter', 'Message', 'Result', 'Detail'],
  outcome.results.map(r => [h('code', r.id), r.message_id, badge(kinds[r.result] ?? 'plain', r.result), r.detail]), 'There is no such dead letter.')];

// act shows what a dry run would do, and then does that to the same letters.
async function act(verb, some) {
  const action = verb.toLowerCase(), plan = await call(action, {...some, dry_run: true}).catch(error => error.result ?? complain(error));
  const mostIDs = 400; // more IDs do not fit a request
  if (plan) ask(`${verb} ${count(plan.results.length)}?`, results(plan), verb, async () => {
    const same = plan.results.length > 0 && plan.results.length <= mostIDs ? {...some, ids: plan.results.map(r => r.id)} : some;
    page.ask('api/dlq/' + action, same, outcome => [['A result for each dead letter. ', h('button', {onclick: list}, 'List again')], results(outcome)]);
  });
}

page.onSubmit(() => {
  const {id, ...others} = page.values();
  selection = {...others, ...id && {ids: [id]}};
  list();
});
