// The frame: which page is shown, the status, logging in, and polling the server once a second.

import {h, ask, badge, clock, field, fill} from './dom.js';
import {changed, forget, get, refresh, sample, state} from './api.js';
import {routesPage} from './routes.js';
import {cataloguePage, tapsPage} from './taps.js';
import {auditPage, failuresPage} from './failures.js';
import {drawForm} from './live.js';
import {versionsPage} from './versions.js';
import './store.js';
import './trace.js';
import './letters.js';
import './reconcile.js';
import './subject.js';

// A page with no function is a section of the document, which has a form of its own.
const pages = {
  Routes: routesPage, Taps: tapsPage, Live: null, Failures: failuresPage, Catalogue: cataloguePage, Audit: auditPage, Store: null,
  Trace: null, Letters: null, Reconcile: null, Subject: null, Versions: versionsPage,
};
const $ = selector => document.querySelector(selector), root = document.documentElement;
const anchor = name => '#' + name.toLowerCase();
let fault = 'connecting', shown, heard;

function draw() {
  const current = Object.keys(pages).find(name => anchor(name) === location.hash) ?? 'Routes', troubles = state.health.problems.length;
  fill($('nav'), Object.keys(pages).map((name, i) => h('a', {href: anchor(name), 'aria-current': name === current && 'page', 'aria-keyshortcuts': i < 9 && i + 1, title: i < 9 && `Key ${i + 1}`},
    name, name === 'Failures' && troubles > 0 && badge(state.health.ready ? 'warn' : 'bad', troubles))));
  fill($('#status'), state.me.name && h('span.muted', `${state.me.name} (${state.me.role})`),
    fault ? badge('bad', fault) : state.health.ready ? badge('good', 'ready') : badge('bad', 'not ready'),
    fault === 'no token' && h('button', {onclick: logIn}, 'Log in'), sessionStorage.token && state.me.name && h('button', {onclick: logOut}, 'Log out'));
  if (shown !== current) {
    $('#page').replaceChildren();
    scrollTo(0, 0);
  }
  shown = current;
  fill($('#warning'), fault === 'no answer' && h('p.card.alarm', 'The server does not answer.', heard && ` What you see is from ${clock(heard)}.`));
  fill($('#page'), state.me.name && pages[current]?.());
  $('#page').classList.toggle('stale', Boolean(fault));
  for (const name in pages) if (!pages[name]) $(anchor(name)).hidden = name !== current;
  $('#find').hidden = current !== 'Routes';
  drawForm();
  document.title = (fault || troubles ? '⚠ ' : '') + current + ' · Sakia';
}

function logIn() {
  ask('Log in', field('Token', 'token', '', {type: 'password', required: ''}), 'Log in', ({token}) => {
    sessionStorage.token = token.trim();
    return get('api/whoami');
  });
}

function logOut() {
  sessionStorage.removeItem('token');
  fault = 'no token';
  forget();
  logIn();
}

async function poll() {
  const token = sessionStorage.token, outcome = await refresh().then(() => '', error => error.status === 401 ? 'no token' : 'no answer'), before = fault;
  if (token === sessionStorage.token) fault = outcome; // else somebody has logged in or out meanwhile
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
  if (event.target.closest('input, select, textarea, dialog') || event.ctrlKey || event.metaKey || event.altKey) return;
  if (page) location.hash = anchor(page);
  if (event.key !== '/') return;
  event.preventDefault();
  location.hash = anchor('Routes');
  draw();
  $('#find input').focus();
});
addEventListener('hashchange', () => {
  draw();
  refresh().catch(() => {}); // the next poll reports the error
});
$('#find').oninput = draw;
$('#find').onsubmit = event => event.preventDefault();
changed.addEventListener('change', draw);
changed.addEventListener('forget', () => {
  $('dialog').close();
  $('dialog form').replaceChildren();
  $('#toast').replaceChildren();
  $('#find').reset();
});
poll();
