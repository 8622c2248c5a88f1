// Line numbers and marks for a text area. They are drawn on a copy behind it that wraps alike.

const TAGS = /(\{\{.*?\}\}|\{%.*?%\})/;

function drawn(text) {
  const line = document.createElement("div");
  line.append(...text.split(TAGS).map((part, n) => (
    n % 2 ? Object.assign(document.createElement("mark"), { textContent: part }) : part
  )));
  return line;
}

export class Source {
  #mirror;
  #lines = [];

  constructor(field) {
    this.field = field;
    this.#mirror = field.previousElementSibling;
    field.addEventListener("input", () => this.#draw());
    this.#draw();
  }

  // Only the lines that have changed, so that a long mail types as fast as a short one.
  #draw() {
    const [old, lines] = [this.#lines, this.field.value.split("\n")];
    const shorter = Math.min(old.length, lines.length);
    let [head, tail] = [0, 0];
    while (head < shorter && old[head] === lines[head]) head += 1;
    while (head + tail < shorter && old.at(-1 - tail) === lines.at(-1 - tail)) tail += 1;
    const rows = [...this.#mirror.children];
    const fresh = new DocumentFragment();
    for (const text of lines.slice(head, lines.length - tail)) fresh.append(drawn(text));
    this.#mirror.insertBefore(fresh, rows[old.length - tail] ?? null);
    for (const row of rows.slice(head, old.length - tail)) row.remove();
    this.#lines = lines;
  }

  markLines(numbers) {
    for (const row of this.#mirror.querySelectorAll(".wrong")) row.classList.remove("wrong");
    for (const number of numbers) this.#mirror.children[number - 1]?.classList.add("wrong");
  }

  goToLine(number) {
    const index = Math.min(number, this.#lines.length) - 1;
    const start = this.#lines.slice(0, index).reduce((sum, line) => sum + line.length + 1, 0);
    const end = start + this.#lines[index].length;
    this.field.focus({ preventScroll: true });
    this.field.setSelectionRange(end, end);
    this.#mirror.children[index].scrollIntoView({ block: "center" });
  }
}
