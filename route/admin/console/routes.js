// Each route as a diagram: its steps from left to right, and its taps and branches below them.

import {h, ask, badge, brief, count, toast, toggle} from './dom.js';
import {act, post, rate, readOnly, state, stepsOf} from './api.js';
import {watch} from './live.js';
import {tapBadges, tapSwitch} from './taps.js';

function perSecond(key) {
  const now = rate(key);
  return h('span.rate' + (now > 0 ? '.moving' : ''), now > 0 && now < 0.9 ? brief(Math.round(now * 60) || now * 60) + '/min' : brief(now) + '/s');
}

function isFound(r, words) {
  const steps = stepsOf([r, ...r.rules ?? []]), text = [r.id, r.source, ...steps.flatMap(step => [step.name, step.tap, ...step.sends ?? []])].join(' ').toLowerCase();
  return words.every(word => text.includes(word));
}

export function routesPage() {
  const words = document.querySelector('#find input').value.toLowerCase().split(/\s+/), found = state.routes.filter(r => isFound(r, words));
  if (!found.length) return h('p.card.muted', 'No route has that.');
  return found.map(r => {
    const started = !r.state.startsWith('stop'), stuck = state.stuck.some(s => s.route === r.id);
    const stop = () => ask(`Stop ${r.id}?`, h('p', 'Messages in flight finish first. It stays stopped, on every instance, until somebody starts it.'),
      'Stop', () => post('routes', r.id, 'stop'));
    const resend = () => ask('Resend the dead letters?', h('p', `All that is in ${r.dead_letter} goes through its route again, from the first step.`),
      'Resend', () => post('routes', r.id, 'resend').then(answer => toast(answer.note)));
    return h('section.card', {'aria-label': 'Route ' + r.id},
      h('.title', h('h2', r.id), badge({running: 'good', failing: 'bad'}[r.state] ?? 'warn', r.state), stuck && h('a.badge.bad', {href: '#failures'}, 'stuck'),
        h('span.muted.grow', `${count(r.messages)} seen`, r.failures > 0 && `, ${count(r.failures)} failed`),
        r.dead_letter && h('button', {disabled: readOnly(), onclick: resend}, 'Resend dead letters…'),
        toggle('Run ' + r.id, started, readOnly(), started ? stop : act('Started', 'routes', r.id, 'start'))),
      r.problem && h('p.bad', r.problem),
      h('.scroll', flow(r, r.steps), (r.rules ?? []).map(rule => h('.rule', h('span.label', rule.label), flow(r, rule.steps)))));
  });
}

const flow = (r, steps) => h('ol.flow', steps.map(step => h('li', h('.link', node(r, step)), below(r, step))));

function node(r, step) {
  const [verb, ...rest] = step.tap ? ['wireTap', step.tap] : step.name.split(' '), key = `${r.id}/${step.number}`;
  const kind = step.tap ? 'tap' : step.number === 0 || step.sends ? 'end' : '';
  const stuck = state.stuck.some(s => s.route === r.id && s.step === step.name);
  return h(`button.node.${kind}.${stuck ? 'stuck' : ''}`, {title: `Step ${step.number}: watch what enters it`, onclick: () => watch(key)},
    h('span.verb', verb), h('span.name', rest.join(' ') || step.sends?.join(', ')),
    h('span.figures', perSecond(key), step.failures > 0 && h('span.bad', `${brief(step.failures)} failed`)));
}

function below(r, step) {
  const tap = state.taps.find(t => t.id === step.tap), on = state.detours[step.detour];
  const rows = (step.branches ?? []).map(b => h('.branch', b.label && h('span.label', {title: b.label}, b.label),
    step.detour && toggle('Take the detour ' + step.detour, on, readOnly(), act('Switched', 'detours', step.detour, on ? 'off' : 'on')), flow(r, b.steps)));
  const live = state.taps.filter(t => t.live && t.route === r.id && t.step === step.number);
  rows.push(...[tap, ...live].filter(Boolean).map(observer));
  return rows.length > 0 && h('.branches' + (tap || rows.length === live.length ? '.copies' : ''), rows);
}

function observer(t) {
  return h('.branch', h('.node.observer' + (t.enabled ? '' : '.off'),
    h('span.verb', t.live ? `live, for ${t.owner}` : t.delivery + ' copy to'), h('span.name', t.destination),
    h('span.figures', perSecond('delivered ' + t.id), tapBadges(t), tapSwitch(t))));
}
