// The editor: each change is checked and played. All but the figure works with no WebGL.
import { busy, call, explain, find, make, send, toast } from "../page.js";

/** @typedef {import("../page.js").Problem} Problem */
/** @typedef {{ severity: string, message: string, suggestion: string, time: number }} Finding */
/** @typedef {{ violations: Finding[], stats: { framesChecked: number } }} Report */

const ROOT = "/apps/motion";
const TYPING_MS = 200;

const source = find(document, "#source", HTMLTextAreaElement);
const findings = find(document, "#findings", HTMLElement);
const keeping = find(document, "#keeping", HTMLFormElement);
const id = find(keeping, "input", HTMLInputElement);
let saved = source.value;
let asking = new AbortController();
let timer = 0;

const preview = import("./preview.js")
  .then(async (module) => {
    await module.cast(`${ROOT}/figure.vrm`);
    return module;
  })
  .catch((/** @type {Problem} */ problem) => {
    const message = `The figure cannot be shown: ${problem.message}`;
    const notice = explain({ message, hint: "use the contact sheet" });
    find(document, "#screen", HTMLElement).replaceChildren(notice);
  });

/** @type {(base64: string) => Uint8Array<ArrayBuffer>} */
const decoded = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

/** @type {(tool: string, input: object) => Promise<any>} */
const run = async (tool, input) => (await call(`POST ${ROOT}/api/tools/${tool}`, input)).data;

/** @type {(finding: Finding) => HTMLElement} */
function shown({ severity, message, suggestion, time }) {
  const show = make("button", { type: "button" }, `Show ${time.toFixed(2)} s`);
  show.addEventListener("click", async () => (await preview)?.stopAt(time));
  const tone = severity === "error" ? "bad" : "warn";
  const words = [make("p", {}, message), make("p", {}, `Next: ${suggestion}`)];
  return make("div", { class: `notice ${tone}` }, ...words, show);
}

/** While the text does not load, the last motion that did keeps playing. */
async function refresh() {
  asking.abort();
  asking = new AbortController();
  const { signal } = asking;
  try {
    const response = await send(`POST ${ROOT}/api/preview`, { motion: source.value }, signal);
    /** @type {{ report: Report, vrma: string, seat: [number, number, number] | null }} */
    const { report, vrma, seat } = (await response.json()).data;
    const passed = `Passes every check, in ${report.stats.framesChecked} frames`;
    findings.replaceChildren(...report.violations.map(shown));
    if (!report.violations.length) findings.append(make("p", { class: "notice good" }, passed));
    const figure = await preview;
    if (!signal.aborted) await figure?.play({ vrma: decoded(vrma).buffer, seat });
  } catch (problem) {
    if (!signal.aborted) findings.replaceChildren(explain(/** @type {Problem} */ (problem)));
  }
}

/** @type {() => boolean} */
const mayReplace = () => source.value === saved || confirm("Replace the text that is not saved?");

/** @type {(text: string) => Promise<void>} */
async function replace(text) {
  source.value = text;
  await refresh();
}

/** @type {(selector: string, type: string, work: (form: HTMLFormElement, event: Event) => Promise<void>) => void} */
function handle(selector, type, work) {
  const form = find(document, selector, HTMLFormElement);
  form.addEventListener(type, (event) => {
    event.preventDefault();
    busy(form, () => work(form, event));
  });
}

handle("#describing", "submit", async (form) => {
  if (!mayReplace()) return;
  const before = source.value;
  const made = await run("create", { sentence: new FormData(form).get("sentence") });
  if (source.value === before || mayReplace()) await replace(made.source);
});

handle("#keeping", "submit", async () => {
  const [motion, { stored }] = [source.value, keeping.dataset];
  const kept = await run("save", { motion, saveAs: id.value, replace: id.value === stored });
  saved = motion;
  if (kept.id === stored) toast("Saved");
  else location.assign(`${ROOT}/edit/${encodeURIComponent(kept.id)}`);
});

handle("#exporting", "submit", async (_, event) => {
  const tool = /** @type {SubmitEvent} */ (event).submitter?.getAttribute("value") ?? "export";
  const { base64, mediaType } = await run(tool, { motion: source.value });
  const address = URL.createObjectURL(new Blob([decoded(base64)], { type: mediaType }));
  if (tool === "export")
    return make("a", { href: address, download: `${id.value || "motion"}.vrma` }).click();
  const sheet = find(document, "#sheet", HTMLElement);
  sheet.replaceChildren(make("img", { src: address, alt: "The motion's contact sheet" }));
  sheet.scrollIntoView({ block: "nearest" });
});

handle("#opening", "change", async (form) => {
  const file = /** @type {File} */ (new FormData(form).get("file"));
  form.reset();
  if (/\.vrm$/i.test(file.name)) return (await preview)?.cast(await file.arrayBuffer());
  if (!file.name || !mayReplace()) return;
  const response = await fetch(`${ROOT}/api/open`, { method: "POST", body: file });
  const { data, error } = await response.json();
  if (!response.ok) throw error;
  await replace(data.source);
});

source.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(refresh, TYPING_MS);
});
addEventListener("beforeunload", (event) => {
  if (source.value !== saved) event.preventDefault();
});
refresh();
