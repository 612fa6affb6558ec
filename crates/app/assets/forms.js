// A form with `data-api` calls that route with its fields as JSON. Its other attributes:
//   data-body     JSON to start from
//   data-confirm  a question to ask first
//   data-then     the page to open afterwards; otherwise the nearest `data-live` part is renewed
//   data-reveal   a value to show once
//   data-done     what to say
// In the route, `{name}` stands for a field. In the last three, it is a field of the answer.
// What to say can have a part in square brackets, which is left out if its field is empty.
import { busy, call, find, parse, renew, toast } from "./page.js";

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */

/** @type {(parent: ParentNode) => Control[]} */
export const controlsOf = (parent) => [
  .../** @type {NodeListOf<Control>} */ (parent.querySelectorAll("[name]")),
];

/**
 * Undefined means that it was left empty.
 * @param {Control} control
 * @returns {unknown}
 */
export function read({ value, dataset, name, labels }) {
  if (dataset.kind === "list") {
    const items = value.split(/[\s,;]+/).filter(Boolean);
    return items.length || "clears" in dataset ? items : undefined;
  }
  if (value === "") return "clears" in dataset ? null : undefined;
  if (dataset.kind === "date") return new Date(`${value}T23:59:59`).toISOString();
  if (dataset.kind !== "json" && dataset.kind !== "number") return value;
  try {
    return parse(value);
  } catch (fault) {
    if (dataset.kind === "number") return Number(value);
    throw { message: `${labels?.[0]?.textContent ?? name} is not JSON`, detail: String(fault) };
  }
}

/** @type {(form: HTMLFormElement) => Record<string, any>} */
function bodyOf(form) {
  const unticked = form.querySelector("[data-needs-one]:not(:has(:checked))");
  if (unticked) throw { message: unticked.getAttribute("data-needs-one") };
  const body = JSON.parse(form.dataset.body ?? "{}");
  for (const control of controlsOf(form)) {
    const path = control.name.split(".");
    const [name] = path.splice(-1);
    let place = body;
    for (const step of path) place = place[step] ??= {};
    if (!(control instanceof HTMLInputElement && control.type === "checkbox"))
      place[name] = read(control) ?? ("clears" in control.dataset ? null : place[name]);
    else if (!control.hasAttribute("value")) place[name] = control.checked;
    else place[name] = [...(place[name] ?? []), ...(control.checked ? [control.value] : [])];
  }
  return body;
}

/** @type {(template: string, data: any, spell?: (text: string) => string) => string} */
const fill = (template, data, spell = String) =>
  template.replace(/\{(\w*)\}/g, (_, name) => spell([name ? data[name] : data].flat().join(", ")));

/** @type {(template: string, data: any) => string} */
const withoutEmptyParts = (template, data) =>
  template.replace(/\[(.*?\{(\w+)\})\]/g, (_, part, name) => (data[name]?.length ? part : ""));

/** @type {(form: HTMLFormElement) => Promise<void>} */
export const submit = (form) =>
  busy(form, async () => {
    const { api = "", confirm: question, then, reveal, done = "Saved" } = form.dataset;
    if (question && !confirm(question)) return;
    const body = bodyOf(form);
    const route = fill(api, body, encodeURIComponent);
    for (const [, name] of api.matchAll(/\{(\w+)\}/g)) delete body[name];
    const { data } = await call(route, body);
    if (then) return location.assign(fill(then, data, encodeURIComponent));
    if (reveal) {
      find(document, "#reveal pre", HTMLElement).textContent = fill(reveal, data);
      find(document, "#reveal", HTMLDialogElement).showModal();
    } else toast(fill(withoutEmptyParts(done, data), data));
    const part = form.closest("[data-live]") ?? find(document, "main", HTMLElement);
    await renew([part.id], part.getAttribute("data-live") || undefined);
  });
