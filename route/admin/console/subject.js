// Exporting and erasing all that is held on a person.

import {h, ask, badge, count, download, table} from './dom.js';
import {notes, panel} from './panel.js';

const page = panel('subject');

const account = (a, verb) => [
  notes(a.faults),
  table(['Place', 'Count', 'Outcome'], a.holdings.map(held =>
    [h('code', held.place), held.count, held.stays || a.refusal ? [badge('warn', 'stay'), ' ', held.stays] : badge('good', verb)]), `Nothing is found on ${a.subject}.`),
  a.unreached.length > 0 && h('.card', h('h2', 'Out of reach'), h('ul', a.unreached.map(place => h('li', place)))),
];

function plan(order) {
  page.ask('api/subject/erase', order, a => {
    const going = a.holdings.reduce((n, held) => n + (held.stays ? 0 : held.count), 0);
    const erase = () => ask(`Erase ${count(going)} for good?`, h('p', `The stores will show that you have erased ${a.subject}, and why. Nothing can bring it back.`), 'Erase for good',
      async () => void page.ask('api/subject/erase', {...order, yes: true}, done => [done.erased ? 'The erasure is made.' : '', account(done, 'erased')]));
    return [a.refusal ? h('span.bad', `Nothing can be erased, since ${a.refusal}.`)
      : ['Nothing is erased yet. ', going > 0 && h('button.primary', {onclick: erase}, `Erase these ${count(going)}…`)], account(a, 'will be erased')];
  });
}

page.onSubmit(action => {
  const {key, value, reason, undelivered} = page.values(), search = `${key}=${value}`;
  if (action === 'erase') return plan({search, reason, undelivered: Boolean(undelivered)});
  page.ask('api/subject/export', {search}, all => {
    download('subject.json', JSON.stringify(all, null, 2));
    return ['It is saved as subject.json.', account(all, 'exported')];
  });
});
