// The forms that need more than a call: importing a file, having a model write, and the coach.
import { busy, call, find, load, make, renew, toast } from "../page.js";

const API = "/apps/resume/api";
const POLL_MS = 700;

/** @type {(form: HTMLFormElement) => Promise<void>} */
async function importFile(form) {
  const values = new FormData(form);
  const file = /** @type {File} */ (values.get("file"));
  const query = new URLSearchParams({ file: file.name, gistname: String(values.get("name")) });
  const response = await fetch(`${API}/import?${query}`, { method: "POST", body: file });
  const { data, error } = await response.json();
  if (!response.ok) throw error;
  toast(data.stored ? `Stored as ${data.stored}` : `${data.added} new jobs, ${data.total} in all`);
  await renew(["main"]);
}

/** @type {(form: HTMLFormElement) => Promise<void>} */
async function write(form) {
  const jobId = new FormData(form).get("jobId") || undefined;
  const input = { ...JSON.parse(form.dataset.write ?? ""), jobId };
  /** @type {{data: {parts: {heading: string, text: string}[]}}} */
  const { data } = await call(`POST ${API}/tools/write`, input);
  const parts = data.parts.map(({ heading, text }) =>
    make("div", { class: "tight" }, heading && make("h2", {}, heading), make("p", {}, text)),
  );
  find(document, "#written", HTMLElement).replaceChildren(...parts);
}

/** Edits show as they are proposed, while the coach is still at work. @param {HTMLFormElement} form */
async function talk(form) {
  const field = find(form, "textarea", HTMLTextAreaElement);
  const said = make("p", { class: "from-user written" }, field.value);
  find(document, "#talk", HTMLElement).append(said);
  const waiting = () => document.querySelectorAll("#waiting section").length;
  const poll = setInterval(async () => {
    const fresh = await load(location.href).catch(() => undefined);
    if (fresh && fresh.querySelectorAll("#waiting section").length !== waiting())
      find(document, "#waiting", HTMLElement).replaceWith(find(fresh, "#waiting", HTMLElement));
  }, POLL_MS);
  try {
    await call(`POST ${API}/tools/coach`, { stored: form.dataset.coach, message: field.value });
    field.value = "";
  } finally {
    clearInterval(poll);
    await renew(["talk", "waiting"]);
  }
}

const HANDLERS = { import: importFile, write, coach: talk };

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  for (const [name, handle] of Object.entries(HANDLERS)) {
    if (!(name in form.dataset)) continue;
    event.preventDefault();
    busy(form, () => handle(form));
  }
});

const graph = document.getElementById("graph");
if (graph instanceof SVGSVGElement) await (await import("./graph.js")).start(graph);
