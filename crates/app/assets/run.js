// The form that runs a tool, and what came of the run.
import { controlsOf, read } from "./forms.js";
import { busy, call, explain, find, make, pretty, renew } from "./page.js";

/** @type {(form: HTMLFormElement) => unknown} */
function inputOf(form) {
  const whole = read(find(form, "[data-whole] textarea", HTMLTextAreaElement));
  const fields = controlsOf(find(form, "[data-fields]", HTMLElement));
  return (
    whole ??
    Object.fromEntries(
      fields.map((control) => [control.name.slice("input.".length), read(control)]),
    )
  );
}

/** @type {(title: string, ...content: Node[]) => HTMLElement} */
const section = (title, ...content) =>
  make("div", { class: "tight" }, make("h3", {}, title), ...content);

/** @type {(text: string) => HTMLElement} */
const aside = (text) => make("p", { class: "meta" }, text);

/** @type {(file: { url: string, mediaType: string }) => HTMLElement} */
const showFile = ({ url, mediaType }) =>
  /^image\/(png|jpeg|gif|webp)$/.test(mediaType)
    ? make("img", { src: url, alt: "An image in the result", class: "preview" })
    : make("a", { href: url, download: "" }, `Download (${mediaType})`);

/** @type {(runId: string) => Promise<HTMLElement[]>} */
async function showRecord(runId) {
  const { log, hosts, durationMs, status } = (await call(`GET /api/runs/${runId}`)).data;
  /** @type {(tone: string, word: string) => (host: string) => HTMLElement} */
  const line = (tone, word) => (host) =>
    make("p", {}, make("span", { class: `badge ${tone}` }, word), " ", make("code", {}, host));
  const traffic = [
    ...hosts.reached.map(line("good", "reached")),
    ...hosts.refused.map(line("bad", "refused")),
  ];
  const record = make("a", { href: `/dashboard/runs/${runId}` }, "Open its record");
  return [
    section("Log", log ? make("pre", {}, log) : aside("It printed nothing.")),
    section("Network", ...(traffic.length ? traffic : [aside("It contacted no host.")])),
    make(
      "p",
      { class: "meta" },
      `${status === "ok" ? "Answered in" : "Failed after"} ${durationMs.toFixed(1)} ms. `,
      record,
    ),
  ];
}

/** @type {(form: HTMLFormElement) => Promise<void>} */
export const submit = (form) =>
  busy(form, async () => {
    // The whole input, where it is given, makes the fields' own checks beside the point.
    if (!find(form, "[data-whole] textarea", HTMLTextAreaElement).value && !form.reportValidity())
      return;
    const [params, output] = [inputOf(form), find(document, "#output", HTMLElement)];
    output.replaceChildren(aside(form.dataset.waiting ?? "Running…"));
    let runId;
    try {
      const { result, meta } = await call("POST /api/registry/execute", {
        toolId: form.dataset.run,
        params,
      });
      const notes = (meta.notes ?? []).map((/** @type {string} */ note) =>
        make("p", { class: "notice warn" }, note),
      );
      output.replaceChildren(
        section("Result", make("pre", {}, pretty(result)), ...(meta.files ?? []).map(showFile)),
        ...notes,
      );
      runId = meta.runId;
    } catch (failure) {
      const problem = /** @type {import("./page.js").Problem} */ (failure);
      output.replaceChildren(explain(problem));
      runId = problem.runId;
    }
    if (runId) output.append(...(await showRecord(runId)));
    if (runId && form.dataset.waiting) {
      // It has just been installed, and so has a schema to make its form from.
      await renew(
        ["heading", "aside", "runner"],
        `?${new URLSearchParams({ input: JSON.stringify(params) })}`,
      );
    }
    output.scrollIntoView({ block: "nearest" });
  });
