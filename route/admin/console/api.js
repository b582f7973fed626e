// The server's state, and the last two minutes of its counts.

import {toast} from './dom.js';

const remembered = 120;
const samples = new Map();

const blank = () => ({me: {}, health: {problems: []}, routes: [], taps: [], stuck: [], failures: [], monitors: [], detours: {}, audit: [], channels: [], stores: []});

export const state = blank();
export const changed = new EventTarget();
export const readOnly = () => state.me.role === 'view';

// The token is kept for this tab alone, and never goes in a cookie or a URL.
export async function request(path, order, signal) {
  const token = sessionStorage.token;
  const response = await fetch(path, {
    method: order ? 'POST' : 'GET', body: order && JSON.stringify(order), signal, headers: token ? {Authorization: 'Bearer ' + token} : {},
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw Object.assign(new Error(refusal.error ?? response.statusText), {status: response.status});
}

// A server that hangs must not leave old figures standing as if they were new.
export const get = async (path, patience = 4000) => (await request(path, undefined, AbortSignal.timeout(patience))).json();

// forget takes all that one caller has seen off the page, before the next gets to look.
export function forget() {
  Object.assign(state, blank());
  changed.dispatchEvent(new Event('forget'));
}

export async function post(kind, id, action, order = {}) {
  const answer = await (await request(`api/${kind}/${encodeURIComponent(id)}/${action}`, order)).json();
  await refresh().catch(() => {}); // the order stands, and the next poll tells of this
  return answer;
}

// act is post for a button, which has no dialog to show an error in.
export const act = (done, ...order) => () => post(...order).then(
  answer => toast(answer.note ?? done), error => toast(error.message, 'bad'));

export async function refresh() {
  const paths = {me: 'api/whoami', health: 'healthz'};
  for (const name of ['routes', 'taps', 'stuck', 'failures', 'monitors', 'detours']) paths[name] = 'api/' + name;
  if (location.hash === '#audit') paths.audit = 'api/audit?recent';
  if (location.hash === '#store') paths.stores = 'api/stores';
  if (location.hash === '#taps') get('api/channels', 10000).then(all => state.channels = all, () => {}); // it waits for brokers
  const answers = await Promise.all(Object.values(paths).map(path => get(path)));
  if (state.me.name && JSON.stringify(state.me) !== JSON.stringify(answers[0])) forget();
  Object.keys(paths).forEach((name, i) => state[name] = answers[i]);
  changed.dispatchEvent(new Event('change'));
}

export const stepsOf = branches => branches.flatMap(b => b.steps.flatMap(step => [step, ...stepsOf(step.branches ?? [])]));

export function sample() {
  const now = performance.now() / 1000, before = new Map(samples);
  const note = (key, n) => samples.set(key, [...before.get(key)?.filter(s => s.n <= n && now - s.at <= remembered) ?? [], {at: now, n}]);
  samples.clear();
  for (const r of state.routes) for (const step of stepsOf([r, ...r.rules ?? []])) note(`${r.id}/${step.number}`, step.messages);
  for (const t of state.taps) {
    note('delivered ' + t.id, t.delivered);
    note('lost ' + t.id, t.dropped + t.failed);
  }
}

// series gives the rate a second at each sample, smoothed over the few before it, and how long ago that was.
export function series(key) {
  const all = samples.get(key) ?? [];
  return all.slice(1).map((s, i) => {
    const earlier = all[Math.max(0, i - 2)];
    return {age: (all.at(-1).at - s.at) / remembered, rate: (s.n - earlier.n) / (s.at - earlier.at)};
  });
}

export const rate = key => series(key).at(-1)?.rate ?? 0;
