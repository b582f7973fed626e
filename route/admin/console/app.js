// The frame: which page is shown, the status, logging in, and asking the server once a second.

import {h, ask, badge, clock, field, fill} from './dom.js';
import {changed, forget, get, refresh, sample, state} from './api.js';
import {routesPage} from './routes.js';
import {cataloguePage, tapsPage} from './taps.js';
import {auditPage, failuresPage} from './failures.js';
import {drawForm} from './live.js';
import {drawSearch} from './store.js';

const pages = {Routes: routesPage, Taps: tapsPage, Live: () => [], Failures: failuresPage, Catalogue: cataloguePage, Audit: auditPage, Store: () => []};
const $ = selector => document.querySelector(selector), root = document.documentElement;
const anchor = name => '#' + name.toLowerCase();
let fault = 'connecting', shown, heard;

function draw() {
  const current = Object.keys(pages).find(name => anchor(name) === location.hash) ?? 'Routes', troubles = state.health.problems.length;
  fill($('nav'), Object.keys(pages).map((name, i) => h('a', {href: anchor(name), 'aria-current': name === current && 'page', 'aria-keyshortcuts': i + 1, title: `Key ${i + 1}`},
    name, name === 'Failures' && troubles > 0 && badge(state.health.ready ? 'warn' : 'bad', troubles))));
  fill($('#status'), state.me.name && h('span.muted', `${state.me.name} (${state.me.role})`),
    fault ? badge('bad', fault) : state.health.ready ? badge('good', 'ready') : badge('bad', 'not ready'),
    fault === 'no token' && h('button', {onclick: logIn}, 'Log in'));
  if (shown !== current) {
    $('#page').replaceChildren();
    scrollTo(0, 0);
  }
  shown = current;
  fill($('#warning'), fault === 'no answer' && h('p.card.alarm', 'The server does not answer.', heard && ` What you see is from ${clock(heard)}.`));
  fill($('#page'), state.me.name && pages[current]());
  $('#page').classList.toggle('stale', Boolean(fault));
  $('#live').hidden = current !== 'Live';
  $('#store').hidden = current !== 'Store';
  drawForm();
  drawSearch();
  document.title = (fault || troubles ? '⚠ ' : '') + current + ' · Sakia';
}

function logIn() {
  ask('Log in', field('Token', 'token', '', {type: 'password', required: ''}), 'Log in', ({token}) => {
    sessionStorage.token = token.trim();
    return get('api/whoami');
  });
}

async function poll() {
  const before = fault;
  fault = await refresh().then(() => '', error => error.status === 401 ? 'no token' : 'no answer');
  if (!fault) {
    heard = Date.now();
    sample();
  } else if (fault === 'no token' && before !== fault) {
    sessionStorage.removeItem('token');
    forget();
    logIn();
  }
  draw();
  setTimeout(poll, document.hidden ? 5000 : 1000);
}

root.dataset.theme = localStorage.theme ?? '';
$('#theme').onclick = () => {
  const dark = root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  localStorage.theme = root.dataset.theme = dark ? 'light' : 'dark';
};
addEventListener('keydown', event => {
  const page = Object.keys(pages)[event.key - 1];
  if (page && !event.target.closest('input, select, dialog') && !event.ctrlKey && !event.metaKey && !event.altKey) location.hash = anchor(page);
});
addEventListener('hashchange', () => {
  draw();
  refresh().catch(() => {}); // the next poll tells of it
});
changed.addEventListener('change', draw);
changed.addEventListener('forget', () => {
  $('dialog').close();
  $('dialog form').replaceChildren();
  $('#toast').replaceChildren();
});
poll();
