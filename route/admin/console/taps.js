// Each tap's ledger, chart and switches, and the catalogue.

import {h, ask, badge, brief, bytes, count, download, field, moment, table, toast, toggle} from './dom.js';
import {act, post, rate, readOnly, request, series, state} from './api.js';

const outcomes = ['delivered', 'filtered', 'sampled_out', 'pending', 'dropped', 'failed'];
const selection = t => (t.sample_percent < 100 ? t.sample_percent + '% of ' : '') + (t.when ? `those where ${t.when}` : 'all messages');

const hasExpired = t => Boolean(t.expires) && new Date(t.expires) < new Date();

export const tapSwitch = t =>
  toggle('Tap ' + t.id, t.enabled, readOnly(), act(`${t.id} is ${t.enabled ? 'off' : 'on'}`, 'taps', t.id, t.enabled ? 'disable' : 'enable'));

export const tapBadges = t => [
  t.redaction ? badge('good', t.redaction) : badge('warn', 'unredacted'),
  hasExpired(t) && badge('warn', 'expired'),
  t.dropped + t.failed > 0 && badge('bad', brief(t.dropped + t.failed) + ' lost'),
];

export function tapsPage() {
  if (!state.taps.length) return h('p.card.muted', 'No route has a tap.');
  return h('.grid', state.taps.map(t => h('section.card', {'aria-label': 'Tap ' + t.id},
    h('.title', h('h2', t.id), badge('plain', t.live ? 'live' : t.delivery), tapBadges(t), t.changed && badge('warn', 'changed'), h('span.grow'),
      !t.live && h('button', {disabled: readOnly(), 'aria-label': 'Adjust ' + t.id, onclick: () => adjust(t)}, 'Adjust'), tapSwitch(t)),
    h('p.path', `${t.source} → ${t.destination}`),
    h('p.muted', t.enabled && !hasExpired(t) ? 'Copies ' + selection(t) : `${t.enabled ? 'Expired' : 'Off'}: what arrives counts as filtered`),
    chart(t), ledger(t), backlog(t), unknownFields(t))));
}

function adjust(t) {
  const share = t.sample_percent + '%';
  ask('Adjust ' + t.id, [
    field('Copy only when', 'when', t.when, {placeholder: 'body.status == "final"'}), field('Sample', 'sample', share),
    h('p.muted', 'An empty field brings back what the route says.'),
  ], 'Apply', async ({when, sample}) => {
    const order = {...when !== (t.when ?? '') && {filter: when}, ...sample !== share && {sample}};
    if (Object.keys(order).length) await post('taps', t.id, 'adjust', order);
  });
}

function chart(t) {
  const delivered = series('delivered ' + t.id), lost = series('lost ' + t.id), both = [...delivered, ...lost];
  const top = Math.max(1, ...both.map(p => p.rate)), span = Math.max(0.001, ...both.map(p => p.age));
  const x = p => (100 - 100 * p.age / span).toFixed(2), line = points => points.map(p => `${x(p)},${(39 - 35 * p.rate / top).toFixed(2)}`).join(' ');
  const latency = t.volume.latency.count > 0 && 1000 * t.volume.latency.seconds / t.volume.latency.count;
  return h('figure',
    h('figcaption', h('b', brief(rate('delivered ' + t.id))), h('span.muted.grow', 'copies a second', latency !== false && `, with a mean latency of ${brief(latency)} ms`),
      h('span.muted', `peak ${brief(top)}`)),
    h('svg.chart', {viewBox: '0 0 100 40', preserveAspectRatio: 'none', role: 'img', 'aria-label': 'Copies a second, over the last two minutes'},
      delivered.length > 0 && [h('path.area', {d: `M${x(delivered[0])},40 ${line(delivered)} 100,40Z`}), h('path.line', {d: 'M' + line(delivered)})],
      lost.some(p => p.rate > 0) && h('path.line.lost', {d: 'M' + line(lost)})));
}

function ledger(t) {
  let x = 0;
  return [
    h('svg.shares', {viewBox: `0 0 ${t.seen || 1} 1`, preserveAspectRatio: 'none', 'aria-hidden': 'true'},
      outcomes.map(name => h('rect.' + name, {x: (x += t[name]) - t[name], width: t[name], height: 1}))),
    h('dl.ledger', ['seen', ...outcomes].map(name => h('.' + name, h('dt', name.replace('_', ' ')), h('dd', {title: count(t[name])}, t[name] < 1e6 ? count(t[name]) : brief(t[name]))))),
  ];
}

function backlog(t) {
  const lags = state.channels.filter(c => c.tap === t.id).flatMap(c => Object.entries(c.lag));
  return [
    t.spool && h('p.foot', h('span.grow', `Spool: ${count(t.spool.waiting)} waiting, ${bytes(t.spool.bytes)} of ${bytes(t.spool.max_bytes)}`),
      t.spool.set_aside > 0 && h('button', {disabled: readOnly(), onclick: act('Sent again', 'taps', t.id, 'resend')}, `Resend ${count(t.spool.set_aside)} set aside`)),
    lags.map(([group, lag]) => h('p.foot', `The observer ${group} is ${count(lag)} behind`)),
  ];
}

function unknownFields(t) {
  const {count: n, paths} = t.unknown_fields ?? {};
  const show = () => ask('Unknown fields of ' + t.id, [
    h('p.muted', 'Redaction has judged these by their values alone. Name them in its policy or in a vocabulary.', n > paths.length && ` These are the last ${paths.length} to appear.`),
    h('ul', paths.map(path => h('li.path', path))),
  ]);
  return n > 0 && h('p.foot', h('span.grow', `${count(n)} unknown ${n === 1 ? 'field' : 'fields'}`), paths && h('button', {'aria-label': 'Unknown fields of ' + t.id, onclick: show}, 'Show'));
}

export function cataloguePage() {
  const today = new Date().toISOString().slice(0, 10);
  const save = () => request('api/taps?format=csv').then(response => response.blob()).then(file => download('taps.csv', file), error => toast(error.message, 'bad'));
  return [
    table(['Tap', 'From and to', 'Owner', 'Purpose', 'Legal basis', 'What is copied', 'Redaction', 'Retention', 'Review by', 'Expires', 'In a month'], state.taps.map(t => [
      [h('b', t.id), !t.enabled && h('div', badge('warn', 'off'))], [h('.path', t.source), h('.path', '→ ' + t.destination)], t.owner, t.purpose, t.legal_basis,
      [t.fields?.join(', ') ?? t.copy_mode, h('.muted', selection(t))], tapBadges(t)[0], t.retention,
      t.review_by && (t.review_by < today ? badge('bad', t.review_by + ', overdue') : h('time', t.review_by)), t.expires && [h('time', moment(t.expires)), hasExpired(t) && h('div', badge('bad', 'expired'))],
      !t.live && [h('time', brief(t.volume.monthly_copies) + ' copies'), h('.muted', bytes(t.volume.monthly_bytes))],
    ]), 'No route has a tap.'),
    h('p.muted', 'A month is 30 days at the rate that this instance has measured. ', h('button', {onclick: save}, 'Export as CSV')),
  ];
}
