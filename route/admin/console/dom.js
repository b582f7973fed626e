// Pages are built of elements and text nodes alone. No string is ever read as markup, and the
// server's policy makes the browser refuse any attempt to.

const drawing = new Set(['svg', 'path', 'rect', 'line']);

// h('a.wide', {href}, ...children) makes an element. Attributes and children that are false are left out.
export function h(name, ...children) {
  const [tag, ...classes] = name.split('.');
  const element = drawing.has(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag || 'div');
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  element.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) {
    if (key === 'onclick') element.onclick = value;
    else if (value !== false && value != null) element.setAttribute(key, value);
  }
  element.append(...children.flat(Infinity).filter(child => child !== false && child != null));
  return element;
}

// fill gives parent these children. It keeps the elements that are already there, and with them the
// focus, the scroll position and any selected text.
export function fill(parent, ...children) {
  patch(parent, h('div', ...children));
}

function patch(old, fresh) {
  const wanted = [...fresh.childNodes];
  wanted.forEach((node, i) => {
    const present = old.childNodes[i];
    if (!present) return old.append(node);
    if (present.nodeName !== node.nodeName) return present.replaceWith(node);
    if (node.nodeType === Node.TEXT_NODE) return present.data === node.data || (present.data = node.data);
    for (const {name} of [...present.attributes]) if (!node.hasAttribute(name)) present.removeAttribute(name);
    for (const {name, value} of node.attributes) if (present.getAttribute(name) !== value) present.setAttribute(name, value);
    present.onclick = node.onclick;
    patch(present, node);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

export function table(headings, rows, empty) {
  if (!rows.length) return h('p.card.muted', empty);
  return h('.card.scroll', {tabindex: 0}, h('table',
    h('thead', h('tr', headings.map(text => h('th', {scope: 'col'}, text)))),
    h('tbody', rows.map(cells => h('tr', cells.map(cell => h('td', cell || cell === 0 ? cell : h('span.muted', '–'))))))));
}

export const badge = (kind, text) => h('span.badge.' + kind, text);

export const toggle = (label, on, disabled, onclick) =>
  h('button.switch', {role: 'switch', 'aria-checked': String(on), 'aria-label': label, title: label, disabled, onclick});

export const count = n => n.toLocaleString('en');
export const brief = n => n.toLocaleString('en', {notation: 'compact', maximumFractionDigits: n >= 10 && n < 1000 ? 0 : 1});
// Every time is in UTC, and a form takes it as it is shown.
export const moment = (time, exact) => new Date(time).toISOString().slice(0, exact ? 23 : 19).replace('T', ' ') + ' UTC';
export const clock = time => moment(time).slice(11);

export function bytes(n) {
  const power = Math.min(Math.floor(Math.log10(Math.max(n, 1)) / 3), 5);
  return `${+(n / 1000 ** power).toPrecision(3)} ${['B', 'kB', 'MB', 'GB', 'TB', 'PB'][power]}`;
}

// message renders a message. If its body is truncated, the optional function whole fetches all of it.
export function message(m, notes = [], whole) {
  const size = m.body === null ? 'null body' : bytes(m.size) + (m.base64 ? ', in Base64' : '');
  return [
    h('.meta', h('time', moment(m.time)), [m.channel, ...notes, size].map(text => text ? h('span', text) : null)),
    m.body !== null && h('pre', m.body),
    m.cut && h('p.warn', 'This is only the start of the body. ', whole ? h('button', {type: 'button', onclick: whole}, 'Save it whole') : 'A live tap to an endpoint has all of it.'),
    m.headers.length > 0 && h('details', h('summary', 'Headers'), h('pre', m.headers.map(pair => pair.join(': ')).join('\n'))),
  ];
}

export function download(name, content) {
  const url = URL.createObjectURL(new Blob([content], {type: 'application/octet-stream'}));
  h('a', {href: url, download: name}).click();
  setTimeout(() => URL.revokeObjectURL(url), 60000);
}

export const saveBody = (name, m) => download(name + '.body', m.base64 ? Uint8Array.from(atob(m.body), c => c.charCodeAt(0)) : m.body);

let fading;
export function toast(text, kind = 'good') {
  fill(document.querySelector('#toast'), h('p.' + kind, text));
  clearTimeout(fading);
  fading = setTimeout(() => fill(document.querySelector('#toast')), kind === 'good' ? 3000 : 10000);
}

// ask opens the dialog. Its main button calls act with the fields' values, and the dialog stays open if act fails.
export function ask(title, content, verb, act) {
  const dialog = document.querySelector('dialog'), form = dialog.firstElementChild, problem = h('p.bad', {role: 'alert'});
  form.replaceChildren(h('h2', {id: 'question'}, title), h('.fields', content), problem, h('.actions',
    h('button', {type: 'button', onclick: () => dialog.close()}, verb ? 'Cancel' : 'Close'), verb && h('button.primary', verb)));
  form.onsubmit = async event => {
    event.preventDefault();
    form.inert = true;
    await act(Object.fromEntries(new FormData(form))).then(() => dialog.close(), error => problem.replaceChildren(error.message));
    form.inert = false;
  };
  dialog.showModal();
}

export const field = (label, name, value, more) => h('label', label, h('input', {name, value, autocomplete: 'off', spellcheck: 'false', ...more}));
