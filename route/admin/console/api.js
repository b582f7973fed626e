// The server's state, and the last two minutes of its counts.

import {toast} from './dom.js';

const remembered = 120;
const samples = new Map();

const blank = () => ({me: {}, health: {problems: []}, routes: [], taps: [], stuck: [], failures: [], monitors: [], detours: {}, audit: [], channels: [], stores: [], keys: [], versions: [], shadow: null});

export const state = blank();
export const changed = new EventTarget();
export const readOnly = () => state.me.role === 'view';

// A header can hold only bytes, so the token is sent as UTF-8. No token has control characters, which would make fetch throw.
const inBytes = text => String.fromCharCode(...new TextEncoder().encode(text.slice(0, 4096).replace(/\p{Cc}/gu, '?')));

// The token is kept for this tab alone, and never goes in a cookie or a URL.
export async function request(path, order, signal) {
  const token = sessionStorage.token;
  const response = await fetch(path, {
    method: order ? 'POST' : 'GET', body: order && JSON.stringify(order), signal, headers: token ? {Authorization: 'Bearer ' + inBytes(token)} : {},
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw Object.assign(new Error(refusal.error ?? response.statusText), {status: response.status, result: refusal.result});
}

// A server that hangs must not leave old figures standing as if they were new.
export const get = async (path, patience = 4000) => (await request(path, undefined, AbortSignal.timeout(patience))).json();

// forget clears from the page everything that one user has seen, before the next user logs in.
export function forget() {
  Object.assign(state, blank());
  changed.dispatchEvent(new Event('forget'));
  changed.dispatchEvent(new Event('change'));
}

export async function post(kind, id, action, order = {}) {
  const answer = await (await request(`api/${kind}/${encodeURIComponent(id)}/${action}`, order)).json();
  await refresh().catch(() => {}); // the command has succeeded, and the next poll reports this error
  return answer;
}

// act posts a command for a button, and reports any error itself, because a button has no dialog to show one in.
export const act = (done, ...order) => () => post(...order).then(
  answer => toast(answer.note ?? done), error => toast(error.message, 'bad'));

export async function refresh() {
  const paths = {me: 'api/whoami', health: 'healthz'};
  for (const name of ['routes', 'taps', 'stuck', 'monitors', 'detours']) paths[name] = 'api/' + name;
  if (location.hash === '#audit') paths.audit = 'api/audit?recent';
  if (location.hash === '#failures') paths.failures = 'api/failures';
  if (['#store', '#reconcile'].includes(location.hash)) paths.stores = 'api/stores';
  if (['#trace', '#subject'].includes(location.hash)) paths.keys = 'api/keys';
  if (location.hash === '#versions' && state.me.role === 'deploy') Object.assign(paths, {versions: 'api/versions', shadow: 'api/shadow'});
  if (location.hash === '#taps') get('api/channels', 10000).then(all => state.channels = all, () => {}); // not awaited, since the server has to ask the brokers
  const absent = error => { if (error.status === 404) return null; throw error; }; // such as the shadow, before one has been started
  const token = sessionStorage.token, answers = await Promise.all(Object.values(paths).map(path => /versions|shadow/.test(path) ? get(path).catch(absent) : get(path)));
  if (token !== sessionStorage.token) return; // the responses belong to a user who has logged out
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

// rateAt gives the messages per second at a sample. It goes back over three samples, or as far as it takes to see ten messages, so that a
// slow route has a steady figure. It measures from one arrival to another, unless the messages have stopped.
function rateAt(all, i) {
  const rose = k => k > 0 && all[k].n > all[k - 1].n;
  let from = Math.max(0, i - 3), to = i;
  if (all[i].n - all[from].n >= 10) return (all[i].n - all[from].n) / (all[i].at - all[from].at);
  while (from > 0 && (all[i].n - all[from].n < 10 || !rose(from))) from--;
  while (from < i && !rose(from)) from++;
  while (to > from && !rose(to)) to--;
  if (to === from) return (all[i].n - all[0].n) / (all[i].at - all[0].at);
  const messages = all[to].n - all[from].n, gap = (all[to].at - all[from].at) / messages, silence = all[i].at - all[to].at;
  if (silence > 4 * Math.max(gap, 1)) return 0;
  return 1 / gap;
}

// series gives the rate at each sample, and how long ago that was.
export function series(key) {
  const all = samples.get(key) ?? [];
  return all.slice(1).map((s, i) => ({age: (all.at(-1).at - s.at) / remembered, rate: rateAt(all, i + 1)}));
}

export function rate(key) {
  const all = samples.get(key) ?? [];
  return all.length > 1 ? rateAt(all, all.length - 1) : 0;
}
