// What the toolbar writes in each language. Every change goes through the browser's own editing,
// so that undo and redo keep working.

const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll('"', "&quot;");
// What stands in {{ }} is the template's, and stays as it is.
const outsideFields = (text, change) => text.split(/(\{\{.*?\}\})/).map((part, n) => (n % 2 ? part : change(part))).join("");
const attribute = (text) => outsideFields(text, escaped);
const label = (text) => outsideFields(text, (part) => part.replace(/[[\]]/g, "\\$&"));
const target = (text) => outsideFields(text, (part) => part.replace(/[ ()<>]/g, (each) => `%${each.charCodeAt(0).toString(16).toUpperCase()}`));
const fileAddress = (name) => name.split("/").map(encodeURIComponent).join("/");

export function languageOf(field) {
  const ending = field.dataset.file?.split(".").pop().toLowerCase();
  return { md: MARKDOWN, markdown: MARKDOWN, html: HTML, htm: HTML, mjml: MJML }[ending] ?? {};
}

export function selected(field) {
  return field.value.slice(field.selectionStart, field.selectionEnd);
}

export function insert(field, text, start = field.selectionStart, end = field.selectionEnd) {
  field.focus();
  field.setSelectionRange(start, end);
  if (text || start < end) document.execCommand(text ? "insertText" : "delete", false, text);
}

// Takes the marks away again if they are there. A double click also selects the space after a word.
function wrap(field, open, close, example) {
  const { value } = field;
  const words = selected(field).trim();
  const start = field.selectionStart + (words ? selected(field).indexOf(words) : 0);
  const end = start + words.length;
  const isWrapped = value.slice(0, start).endsWith(open) && value.startsWith(close, end);
  const stars = value.slice(Math.max(0, start - 3), start).match(/\**$/)[0].length;
  if (isWrapped && !(open === "*" && stars === 2)) {
    insert(field, words, start - open.length, end + close.length);
    field.setSelectionRange(start - open.length, end - open.length);
    return;
  }
  const inner = words || example;
  insert(field, open + inner + close, start, end);
  field.setSelectionRange(start + open.length, start + open.length + inner.length);
}

function changeLines(field, change) {
  const { value, selectionStart, selectionEnd } = field;
  const last = selectionEnd - Number(selected(field).endsWith("\n"));
  const start = value.slice(0, selectionStart).lastIndexOf("\n") + 1;
  const end = `${value}\n`.indexOf("\n", last);
  const text = change(value.slice(start, end).split("\n")).join("\n");
  insert(field, text, start, end);
  if (selectionStart < selectionEnd) field.setSelectionRange(start, start + text.length);
}

function prefix(field, pattern, markFor) {
  changeLines(field, (lines) => {
    const written = lines.filter((line) => line.trim());
    if (written.length && written.every((line) => pattern.test(line))) {
      return lines.map((line) => line.replace(pattern, ""));
    }
    let count = 0;
    const marked = (line) => markFor(++count) + line.replace(/^(#+|[-*>]|\d+\.) /, "");
    return lines.map((line) => (line.trim() || !written.length ? marked(line) : line));
  });
}

// A paragraph of its own.
function block(field, text) {
  const gap = (near) => "\n".repeat(2 - Math.min(2, near[0].length));
  const before = field.value.slice(0, field.selectionStart);
  const after = field.value.slice(field.selectionEnd);
  insert(field, (before && gap(before.slice(-2).match(/\n*$/))) + text + gap(after.match(/^\n*/)));
}

function htmlList(field, tag) {
  const items = (selected(field).trim() || "Item").split(/\s*\n\s*/);
  insert(field, `<${tag}>\n${items.map((item) => `  <li>${item}</li>\n`).join("")}</${tag}>`);
}

const MARKDOWN = {
  heading: (field) => prefix(field, /^#+ /, () => "## "),
  bold: (field) => wrap(field, "**", "**", "bold words"),
  italic: (field) => wrap(field, "*", "*", "stressed words"),
  bullets: (field) => prefix(field, /^[-*] /, () => "- "),
  numbers: (field) => prefix(field, /^\d+\. /, (n) => `${n}. `),
  quote: (field) => prefix(field, /^> ?/, () => "> "),
  rule: (field) => block(field, "---"),
  link: (field, words, address) => insert(field, `[${label(words)}](${target(address)})`),
  button: (field, words, address) => block(field, `[${label(words)}](${target(address)}){.button}`),
  image: (field, words, name, width) => block(field, `![${label(words)}](${target(fileAddress(name))})${width && `{width=${width}}`}`),
};

const BUTTON_STYLE = "display:inline-block;padding:12px 24px;border-radius:4px;background:#0f5d6e;color:#ffffff;font-weight:bold;text-decoration:none";

const HTML = {
  heading: (field) => wrap(field, "<h2>", "</h2>", "Heading"),
  bold: (field) => wrap(field, "<strong>", "</strong>", "bold words"),
  italic: (field) => wrap(field, "<em>", "</em>", "stressed words"),
  bullets: (field) => htmlList(field, "ul"),
  numbers: (field) => htmlList(field, "ol"),
  quote: (field) => wrap(field, "<blockquote>", "</blockquote>", "Quotation"),
  rule: (field) => insert(field, "<hr>"),
  link: (field, words, address) => insert(field, `<a href="${attribute(address)}">${words}</a>`),
  button: (field, words, address) => insert(field, `<a href="${attribute(address)}" style="${BUTTON_STYLE}">${words}</a>`),
  image: (field, words, name, width) => insert(field, `<img src="${fileAddress(name)}" alt="${attribute(words)}"${width && ` width="${width}"`} style="max-width:100%">`),
};

const MJML_ELEMENTS = {
  rule: (field) => insert(field, "<mj-divider />"),
  button: (field, words, address) => insert(field, `<mj-button href="${attribute(address)}">${words}</mj-button>`),
  image: (field, words, name, width) => insert(field, `<mj-image src="${fileAddress(name)}" alt="${attribute(words)}"${width && ` width="${width}px"`} />`),
};
const OPENS_HTML = /^<mj-(text|button|table|raw|navbar-link|social-element|accordion-title|accordion-text)\b(?!.*\/>$)/s;

// An element that holds HTML takes no other element, and HTML has no place outside of one.
function inMjml(name, field, ...given) {
  const tagBefore = field.value.slice(0, field.selectionStart).match(/<\/?mj(?:"[^"]*"|[^>"])*>/g)?.at(-1);
  if (OPENS_HTML.test(tagBefore ?? "")) return HTML[name](field, ...given);
  if (name in MJML_ELEMENTS) return MJML_ELEMENTS[name](field, ...given);
  const words = selected(field);
  const start = field.selectionStart + "<mj-text>".length;
  insert(field, `<mj-text>${words}</mj-text>`);
  field.setSelectionRange(start, start + words.length);
  return HTML[name](field, ...given);
}

const MJML = Object.fromEntries(Object.keys(HTML).map((name) => [name, (...given) => inMjml(name, ...given)]));

// Enter in a Markdown list begins the next item, and on an empty item ends the list.
export function continueList(field) {
  if (languageOf(field) !== MARKDOWN || selected(field)) return false;
  const at = field.selectionStart;
  const start = field.value.slice(0, at).lastIndexOf("\n") + 1;
  const item = field.value.slice(start, at).match(/^(\s*)(?:([-*])|(\d+)\.) (.*)$/);
  if (!item) return false;
  const [, indent, bullet, number, words] = item;
  if (words) insert(field, `\n${indent}${bullet ?? `${Number(number) + 1}.`} `);
  else insert(field, "\n", start, at);
  return true;
}
