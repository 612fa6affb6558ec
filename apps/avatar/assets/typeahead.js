// A field that narrows a list as it is typed in: ARIA's combobox.
import { make } from "../page.js";

/** @typedef {{ id: string, name: string, about: string, tags?: string[] }} Choice */

const MOST_SHOWN = 80;
let made = 0;

/** @type {(text: string) => string} */
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

/**
 * Those that have every word. One whose name starts with them comes first.
 * @type {(choices: Choice[], typed: string) => Choice[]}
 */
function matching(choices, typed) {
  const query = plain(typed).trim();
  const words = query.split(/\s+/);
  const has = (/** @type {string} */ text) => words.every((word) => text.includes(word));
  const ranked = Object.groupBy(choices, ({ id, name, about, tags }) => {
    if (plain(name).startsWith(query)) return "first";
    if (has(plain(name))) return "named";
    return has(plain(`${name} ${id} ${about} ${tags ?? ""}`)) ? "described" : "other";
  });
  return [ranked.first ?? [], ranked.named ?? [], ranked.described ?? []].flat();
}

/**
 * @param {string} label
 * @param {object} parts
 * @param {() => Choice[]} parts.choices
 * @param {() => string} parts.current The text to show while nothing is being typed.
 * @param {(choice: Choice) => void} parts.choose
 * @returns {HTMLElement}
 */
export function typeahead(label, { choices, current, choose }) {
  const id = `typeahead-${made++}`;
  const list = make("ul", { id: `${id}-list`, role: "listbox", "aria-label": label, hidden: "" });
  const input = /** @type {HTMLInputElement} */ (
    make("input", {
      id,
      role: "combobox",
      autocomplete: "off",
      autocapitalize: "off",
      spellcheck: "false",
      placeholder: "Type to search",
      "aria-autocomplete": "list",
      "aria-controls": list.id,
    })
  );
  /** @type {Choice[]} */
  let shown = [];
  let active = 0;

  /** @type {(place: number) => void} */
  function point(place) {
    active = (place + shown.length) % Math.max(shown.length, 1);
    for (const [at, option] of [...list.children].entries())
      option.ariaSelected = String(at === active && at < shown.length);
    input.setAttribute("aria-activedescendant", `${id}-${active}`);
    list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  /** @type {(typed: string) => void} */
  function open(typed) {
    shown = matching(choices(), typed).slice(0, MOST_SHOWN);
    const options = shown.map((choice, at) => {
      const about = make("small", {}, choice.about);
      const option = make("li", { id: `${id}-${at}`, role: "option" }, choice.name, about);
      option.addEventListener("click", () => take(choice));
      return option;
    });
    const none = { id: `${id}-0`, role: "option", class: "muted", "aria-disabled": "true" };
    list.replaceChildren(...(shown.length ? options : [make("li", none, "Nothing matches")]));
    list.hidden = false;
    input.ariaExpanded = "true";
    const chosen = shown.findIndex(({ name }) => !typed && name === current());
    point(Math.max(chosen, 0));
  }

  function close() {
    list.hidden = true;
    input.ariaExpanded = "false";
    input.removeAttribute("aria-activedescendant");
    input.value = current();
  }

  /** @type {(choice: Choice) => void} */
  function take(choice) {
    choose(choice);
    close();
  }

  input.addEventListener("focus", () => input.select());
  input.addEventListener("click", () => {
    if (!list.hidden) return;
    input.select();
    open("");
  });
  input.addEventListener("input", () => open(input.value));
  input.addEventListener("blur", close);
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (step && list.hidden) open("");
    else if (step) point(active + step);
    else if (event.key === "Enter" && !list.hidden && shown[active]) take(shown[active]);
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
  });
  // The field keeps the focus, so that the list is still there for the click.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  close();
  return make("div", { class: "field typeahead" }, make("label", { for: id }, label), input, list);
}
