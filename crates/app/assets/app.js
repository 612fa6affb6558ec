// Every page's script. It listens on the document, so parts of a page can be swapped freely.
import { submit } from "./forms.js";
import { find, renew, toast } from "./page.js";

/** @type {AbortController | undefined} */
let searching;

/**
 * A form with `data-filters` renews the part of that id as it is typed in.
 * @param {HTMLFormElement} form
 * @returns {Promise<void>}
 */
async function filter(form) {
  const values = [...new FormData(form)]
    .filter(([, value]) => value)
    .map(([name, value]) => [name, String(value)]);
  const url = new URL(`?${new URLSearchParams(values)}`, form.action).href;
  searching?.abort();
  searching = new AbortController();
  const { signal } = searching;
  try {
    await renew([form.dataset.filters ?? "", "found"], url, signal);
    history.replaceState(null, "", url);
    find(document, "#announcer", HTMLElement).textContent =
      document.getElementById("found")?.textContent ?? "";
  } catch {
    if (!signal.aborted) toast("The server did not answer");
  }
}

/** @type {(block: HTMLElement) => Promise<void>} */
async function copy(block) {
  try {
    await navigator.clipboard.writeText(block.textContent ?? "");
    toast("Copied");
  } catch {
    // A page that came over plain HTTP has no clipboard.
    getSelection()?.selectAllChildren(block);
    toast("Selected: press Ctrl+C or ⌘C to copy it");
  }
}

document.addEventListener("submit", async (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const { api, run, chat, filters } = form.dataset;
  if ((api ?? run ?? chat ?? filters) !== undefined) event.preventDefault();
  if (api) submit(form);
  else if (filters) filter(form);
  else if (run) (await import("./run.js")).submit(form);
  else if (chat) (await import("./chat.js")).submit(form);
});

document.addEventListener("input", ({ target }) => {
  const form = target instanceof Element && target.closest("form[data-filters]");
  if (form instanceof HTMLFormElement) filter(form);
});

document.addEventListener("click", ({ target }) => {
  const block = target instanceof Element && target.closest("[data-copy]")?.closest(".copy");
  if (block) copy(find(block, "pre", HTMLElement));
});

document.addEventListener("keydown", (event) => {
  const box = document.querySelector("input[type=search]");
  const isTyping =
    event.target instanceof Element && event.target.matches("input, textarea, select");
  if (event.key !== "/" || isTyping || !(box instanceof HTMLElement)) return;
  event.preventDefault();
  box.focus();
});

find(document, "#reveal", HTMLElement).addEventListener("close", () =>
  find(document, "#reveal pre", HTMLElement).replaceChildren(),
);

// A page that shows work under way keeps itself up to date.
setInterval(() => {
  if (!document.hidden && document.querySelector("[data-under-way]"))
    renew(["main"]).catch(() => {});
}, 2000);

// On a phone, the row of sections is wider than the screen.
for (const current of document.querySelectorAll(":is(.sections, .tabs) [aria-current]")) {
  const [row, { left }] = [current.parentElement, current.getBoundingClientRect()];
  row?.scrollTo({ left: left - row.clientWidth / 3 });
}

const composer = document.querySelector("form[data-chat]");
if (composer instanceof HTMLFormElement) (await import("./chat.js")).start(composer);
