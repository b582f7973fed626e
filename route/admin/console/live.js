// The live tail. Its form is not redrawn with the other pages, so that typing in it is safe.

import {h, count, fill, message} from './dom.js';
import {changed, readOnly, request, state, stepsOf} from './api.js';

const kept = 100;
const form = document.querySelector('#live form'), tail = document.querySelector('#tail'), note = document.querySelector('#live-note');
const invitation = note.textContent, replaced = 'replaced'; // the abort reason of a stream that must stop drawing
let hangUp;

changed.addEventListener('forget', () => {
  hangUp?.abort(replaced);
  tail.replaceChildren();
  form.reset();
  fill(note, invitation);
});

export function drawForm() {
  const chosen = form.elements.target.value;
  fill(form.elements.target, state.routes.map(r => h('optgroup', {label: r.id},
    stepsOf([r, ...r.rules ?? []]).map(step => h('option', {value: `${r.id}/${step.number}`}, `${r.id}/${step.number}: ${step.name}`)))));
  if (chosen) form.elements.target.value = chosen;
  document.querySelector('#raw').hidden = state.me.role !== 'bodies';
  form.go.disabled = readOnly();
}

export function watch(target) {
  form.elements.target.value = target;
  location.hash = '#live';
  if (hangUp) attach();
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
  tail.replaceChildren();
  const response = await request('api/attach', order, signal);
  let waiting = [], total = 0, failures = '';
  // A busy route would outrun the page, so it shows the newest copies a few times a second. It holds
  // still while somebody is reading one.
  const draw = () => {
    if (signal.reason === replaced) return;
    const held = tail.matches(':hover, :focus-within');
    if (!held) tail.prepend(...waiting.splice(0).reverse().map(m => h('li.card', message(m))));
    while (tail.children.length > kept) tail.lastChild.remove();
    fill(note, `${count(total)} copies from ${order.target}${order.when && ' where ' + order.when}, ${order.raw ? 'unredacted' : 'redacted'}. ${held ? 'The list holds still while you are on it.' : `The last ${kept} are shown.`} `, failures && h('span.bad', failures));
  };
  const drawing = setInterval(draw, 250);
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

// attach starts a live tap with the values of the form, and ends any earlier stream.
async function attach() {
  hangUp?.abort(replaced);
  const own = hangUp = new AbortController();
  form.go.textContent = 'Apply';
  form.detach.hidden = false;
  const outcome = await follow(own.signal).catch(error => own.signal.aborted ? 'Detached.' : h('span.bad', error.message));
  if (hangUp !== own) return;
  if (own.signal.reason !== replaced) fill(note, outcome);
  if (document.activeElement === form.detach) form.go.focus();
  form.go.textContent = 'Attach';
  form.detach.hidden = true;
  hangUp = null;
}

form.onsubmit = event => {
  event.preventDefault();
  attach();
};
form.onchange = event => hangUp && event.target !== form.when && attach();
form.detach.onclick = () => hangUp?.abort();
