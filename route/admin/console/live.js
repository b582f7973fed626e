// The live tail. Its form is not redrawn with the other pages, so that typing in it is safe.

import {h, count, fill, message} from './dom.js';
import {changed, readOnly, request, state, stepsOf} from './api.js';

const kept = 100;
const form = document.querySelector('#live form'), tail = document.querySelector('#tail'), note = document.querySelector('#live-note');
const invitation = note.textContent, forgotten = 'forgotten';
let hangUp;

changed.addEventListener('forget', () => {
  hangUp?.abort(forgotten);
  tail.replaceChildren();
  form.reset();
  fill(note, invitation);
});

export function drawForm() {
  fill(form.elements.target, state.routes.map(r => h('optgroup', {label: r.id},
    stepsOf([r, ...r.rules ?? []]).map(step => h('option', {value: `${r.id}/${step.number}`}, `${r.id}/${step.number}: ${step.name}`)))));
  document.querySelector('#raw').hidden = state.me.role !== 'bodies';
  form.go.disabled = readOnly();
}

export function watch(target) {
  form.elements.target.value = target;
  location.hash = '#live';
}

async function* events(response) {
  let rest = '';
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split('\n');
    rest = lines.pop();
    yield* lines.map(line => JSON.parse(line));
  }
}

async function follow(signal) {
  const order = {target: form.elements.target.value, when: form.when.value, for: form.lasts.value, raw: form.raw.checked};
  const response = await request('api/attach', order, signal);
  let waiting = [], total = 0, failures = '';
  // A busy route would outrun the page, so it shows the newest copies a few times a second. It holds
  // still while somebody is reading one.
  const draw = () => {
    if (signal.reason === forgotten) return;
    const held = tail.matches(':hover, :focus-within');
    if (!held) tail.prepend(...waiting.splice(0).reverse().map(m => h('li.card', message(m))));
    while (tail.children.length > kept) tail.lastChild.remove();
    fill(note, `${count(total)} copies, ${order.raw ? 'unredacted' : 'redacted'}. ${held ? 'The list holds still while you are on it.' : `The last ${kept} are shown.`} `, failures && h('span.bad', failures));
  };
  const drawing = setInterval(draw, 250);
  tail.replaceChildren();
  try {
    for await (const event of events(response)) {
      if (event.failed) failures = `${count(event.failed)} failed: ${event.error}`;
      if (event.ledger) return [`The tap has ended: ${count(event.ledger.delivered)} copies of ${count(event.ledger.seen)} messages. `, h('span.bad', failures)];
      if (event.message && ++total) waiting = [...waiting.slice(1 - kept), event.message];
    }
    return 'The connection has ended.';
  } finally {
    clearInterval(drawing);
    draw();
  }
}

form.onsubmit = async event => {
  event.preventDefault();
  if (hangUp) return hangUp.abort();
  hangUp = new AbortController();
  form.go.textContent = 'Detach';
  const outcome = await follow(hangUp.signal).catch(error => hangUp.signal.aborted ? 'Detached.' : h('span.bad', error.message));
  if (hangUp.signal.reason !== forgotten) fill(note, outcome);
  form.go.textContent = 'Attach';
  hangUp = null;
};
