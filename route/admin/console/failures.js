// Stuck lanes, problems and failures, and the audit log.

import {h, ask, badge, clock, count, field, message, moment, saveBody, table, toast} from './dom.js';
import {act, post, readOnly, state} from './api.js';

export function failuresPage() {
  const problems = state.health.problems.filter(p => !p.cause.startsWith('stuck at message'));
  const alike = Map.groupBy(state.failures.toReversed(), f => JSON.stringify([f.route, f.step, f.error]));
  return [
    h('h2.section', 'Stuck lanes'),
    h('div', state.stuck.length ? state.stuck.map(stuck) : h('p.card.muted', 'Every lane is moving.')),
    h('h2.section', 'Problems'),
    table(['Since', 'Where', 'What', 'Main flow'], problems.map(p =>
      [h('time', clock(p.since)), p.subject, p.cause, p.advisory ? badge('good', 'unaffected') : badge('bad', 'held up')]), 'There are no problems.'),
    state.monitors.length > 0 && [
      h('h2.section', 'Monitors'),
      table(['Monitor', 'Kind', 'Route', 'State', 'Why'], state.monitors.map(m => [m.id, m.kind, m.route,
        m.cause ? badge('bad', `${count(m.delay_seconds)} s behind`) : m.leading ? badge('good', 'up to date') : badge('plain', 'on another instance'), m.cause])),
    ],
    h('h2.section', 'Latest failures'),
    table(['Last at', 'Route', 'Step', 'Error', 'Of its route’s last 100', 'Last message'], [...alike.values()].map(([f, ...more]) =>
      [h('time', clock(f.time)), f.route, f.step, f.error, 1 + more.length, h('code', f.message)]), 'No step has failed.'),
  ];
}

function stuck(s) {
  const complain = error => toast(error.message, 'bad');
  const peek = raw => () => post('stuck', s.id, 'peek', {raw}).then(m => ask(raw ? 'The message, unredacted' : 'The message, redacted',
    message(m, [], () => post('stuck', s.id, 'peek', {raw, whole: true}).then(all => saveBody('stuck', all), complain))), complain);
  const skip = () => ask(`Skip ${s.message}?`, [
    h('p', 'It goes to a topic or a queue as a dead letter, and its lane goes on.'), field('Send it to', 'to', '', {placeholder: 'kafka:poison', required: ''}),
  ], 'Skip', order => post('stuck', s.id, 'skip', order));
  const button = (text, onclick) => h('button', {disabled: readOnly(), onclick}, text);
  return h('section.card.alarm', {'aria-label': 'Stuck message ' + s.message},
    h('.title', h('h2', s.tap ? 'Tap ' + s.tap : s.route), h('span.muted.grow', `at ${s.step || 'its source'}, since ${clock(s.since)}, after ${count(s.attempts)} tries`),
      button('Peek', peek(false)), state.me.role === 'bodies' && button('Peek unredacted', peek(true)),
      button('Retry now', act('It has passed', 'stuck', s.id, 'retry')), button('Skip…', skip)),
    h('p.path', `Message ${s.message} holds up ${s.lane}`), h('pre', s.error));
}

export function auditPage() {
  return table(['Time', 'Who', 'Action', 'Target', 'Detail', 'Outcome'], state.audit.toReversed().map(e =>
    [h('time', moment(e.time)), e.who, badge('plain', e.action), e.target, e.value, badge({done: 'good', failed: 'bad'}[e.outcome] ?? 'warn', e.outcome)]), 'Nobody has changed or looked at anything.');
}
