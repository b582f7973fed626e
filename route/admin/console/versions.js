// The routes' versions, what each has changed, and the report of a shadow.

import {h, badge, count, moment, table, toast} from './dom.js';
import {changed, request, state} from './api.js';

let opened; // the version whose diff is shown, and that diff

changed.addEventListener('forget', () => opened = undefined);

const open = number => async () => {
  try {
    const name = state.me.name, {diff} = await (await request('api/diff', {to: number})).json();
    if (name === state.me.name) opened = {number, diff};
    changed.dispatchEvent(new Event('change'));
    document.querySelector('#opened')?.scrollIntoView({block: 'nearest'});
  } catch (error) {
    toast(error.message, 'bad');
  }
};

function diff(text) {
  const kinds = {'+': 'good', '-': 'bad', '@': 'muted'};
  return text ? h('pre.diff', {tabindex: 0}, text.split(/^/m).map(line => h('span.' + (kinds[line[0]] ?? ''), line))) : h('p.muted', 'The file is the same.');
}

export function versionsPage() {
  if (state.me.role !== 'deploy') return h('p.card.muted', 'Versions and shadows need a token with the role deploy.');
  return [
    h('h2.section', 'Shadow'),
    h('div', state.shadow ? shadow(state.shadow) : h('p.card.muted', 'This instance has had no shadow. ', h('code', 'sakia ctl shadow FILE'), ' starts one.')),
    h('h2.section', 'Versions'),
    table(['Version', 'Time', 'Who', 'Action', 'File', 'Routes', 'Why', 'Changes'], (state.versions ?? []).toReversed().map(v => [
      v.number, h('time', moment(v.time)), v.who, badge('plain', v.action), v.file,
      [v.routes.map(id => h('div', id, ' ', v.running?.includes(id) && badge('good', 'running'))), v.removed?.map(id => h('div', id, ' ', badge('warn', 'removed')))],
      v.why, h('button', {onclick: open(v.number), 'aria-label': `Diff of version ${v.number}`}, 'Diff'),
    ]), 'Nothing has been deployed, so every route is as the files have it.'),
    opened && h('section.card', {id: 'opened'}, h('h2', `What version ${opened.number} has changed`), diff(opened.diff)),
  ];
}

function shadow(r) {
  const figure = (kind, n, text) => badge(n > 0 ? kind : 'plain', `${count(n)} ${text}`);
  const tally = (c, label) => h('p.tally', figure('good', c.same, 'the same'), figure('bad', c.different, 'different'),
    figure('warn', c.not_compared, 'not compared'), figure('warn', c.skipped, 'skipped'), label);
  const counted = (all, label) => Object.entries(all).map(([text, n]) => h('p.muted', `${label} (${count(n)}): ${text}`));
  return [
    h('section.card', {'aria-label': 'Shadow of ' + r.file},
      h('.title', h('h2', r.file), h('span.muted.grow', `${r.routes.join(', ')}, on ${r.store ? 'the store ' + r.store : 'live traffic'}, by ${r.who} since ${moment(r.started)}`),
        r.ended ? badge('plain', 'ended: ' + r.ended) : badge('good', 'running')),
      tally(r), r.later && tally(r.later, h('span.muted', 'in the steps after a spool or an aggregate')),
      counted(r.reasons, 'Not compared'), counted(r.ignored, 'Ignored'), r.notes?.map(note => h('p.warn', note)),
      diff(r.diff)),
    table(['Number', 'Messages', 'Route', 'Step', 'Kind', 'What', 'Live, redacted', 'Shadow, redacted'], r.differences.map(d =>
      [d.number, count(d.messages), d.route, d.step, badge('plain', d.kind), d.what, d.live && h('code', d.live), d.shadow && h('code', d.shadow)]), 'No message has come out differently.'),
  ];
}
