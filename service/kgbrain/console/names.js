// Entities and relations by label: looking one up, and picking one in a text box.

import { read } from "./api.js";
import { fill, html, latest } from "./dom.js";

const labels = new Map();

/** `kind` is "entities" or "relations". Falls back to the id. */
export function labelOf(kind, id) {
  const key = `${kind} ${id}`;
  if (!labels.has(key)) {
    const found = ({ matches }) => matches.find((match) => match.id === id)?.label ?? id;
    const failed = () => (labels.delete(key), id);
    labels.set(key, read(kind, { q: id, limit: 1 }).then(found, failed));
  }
  return labels.get(key);
}

/** A combobox. It shows the label of a picked name, and stands for its id until edited. */
export class NameBox {
  #input;
  #list;
  #onPick;
  #matches = [];
  #active = -1;
  #picked = null;

  constructor(input, kind, onPick = () => {}) {
    this.#input = input;
    this.#onPick = onPick;
    this.#list = html("ul.options", { id: `${input.id}-options`, role: "listbox" });
    input.after(this.#list);
    const attributes = {
      role: "combobox",
      "aria-autocomplete": "list",
      "aria-controls": this.#list.id,
      autocapitalize: "none",
      spellcheck: "false",
    };
    for (const pair of Object.entries(attributes)) input.setAttribute(...pair);

    const search = latest(
      async (q) => (q === null ? [] : (await read(kind, { q, limit: 8 })).matches),
      (matches) => this.#show(matches),
      () => this.#show([]),
    );
    this.close = () => search(null);
    input.addEventListener("input", () => {
      this.#picked = null;
      search(input.value.trim() || null);
    });
    input.addEventListener("click", () => input.value || search(""));
    input.addEventListener("blur", this.close);
    input.addEventListener("keydown", (event) => this.#navigate(event));
    input.form.addEventListener("submit", this.close);
    this.close();
  }

  /** The id or the typed name; undefined when the box is empty or holds "?". */
  get name() {
    const typed = this.#input.value.trim();
    return this.#picked ?? (typed && typed !== "?" ? typed : undefined);
  }

  set({ id, label }) {
    this.#picked = id;
    this.#input.value = label ?? id;
  }

  #pick(match) {
    this.set(match);
    this.close();
    this.#onPick();
  }

  #show(matches, active = -1) {
    [this.#matches, this.#active] = [matches, active];
    const option = (match, index) => {
      const onmousedown = (event) => {
        event.preventDefault(); // a blur would close the list first
        this.#pick(match);
      };
      const id = `${this.#list.id}-${index}`;
      return html("li", { id, role: "option", "aria-selected": `${index === active}`, onmousedown },
        match.label, match.id !== match.label && html("small.muted", {}, match.id));
    };
    fill(this.#list, matches.map(option)).hidden = !matches.length;
    this.#input.setAttribute("aria-expanded", matches.length > 0);
    this.#input.setAttribute("aria-activedescendant", this.#list.children[active]?.id ?? "");
  }

  #navigate(event) {
    const size = this.#matches.length;
    if (!size) return;
    if (event.key === "ArrowDown") this.#show(this.#matches, (this.#active + 1) % size);
    else if (event.key === "ArrowUp") this.#show(this.#matches, (this.#active > 0 ? this.#active : size) - 1);
    else if (event.key === "Enter" && this.#active >= 0) this.#pick(this.#matches[this.#active]);
    else if (event.key === "Escape") this.close();
    else return;
    event.preventDefault();
  }
}
