// A panel is a page with a form and its answer. It is not redrawn with the other pages, so that typing in it is safe.

import {h, fill} from './dom.js';
import {changed, readOnly, request} from './api.js';

export function panel(id) {
  const section = document.getElementById(id), form = section.querySelector('form'), note = section.querySelector('[role=status]');
  const answer = section.lastElementChild, invitation = [...note.childNodes].map(node => node.cloneNode(true));
  let asking;
  changed.addEventListener('forget', () => {
    asking?.abort();
    answer.replaceChildren();
    form.reset();
    note.replaceChildren(...invitation.map(node => node.cloneNode(true)));
  });
  changed.addEventListener('change', () => form.querySelectorAll('button').forEach(button => button.disabled = readOnly()));
  return {
    form, note, answer,
    // values leaves out the fields that are empty.
    values: () => Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== '')),
    onSubmit(act) {
      form.onsubmit = event => {
        event.preventDefault();
        act(event.submitter?.value);
      };
    },
    // ask sends the request and shows the result. draw gets the response, and returns a note and the elements to show. If only part
    // of the work was done, draw gets that part together with the error.
    async ask(path, order, draw, read = response => response.json()) {
      asking?.abort();
      const {signal} = asking = new AbortController();
      answer.replaceChildren();
      fill(note, 'Working…');
      try {
        let problem;
        const result = await request(path, order, signal).then(read, error => (problem = error).result ?? Promise.reject(error));
        const [summary, ...content] = draw(result);
        fill(note, summary, problem && h('span.bad', ' ' + problem.message));
        answer.replaceChildren(...h('div', content).childNodes);
      } catch (error) {
        if (!signal.aborted) fill(note, h('span.bad', error.message));
      }
    },
  };
}

export const notes = all => (all ?? []).map(text => h('p.card.warn', text));
