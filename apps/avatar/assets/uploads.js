// The user's own models and clips: the form that adds one, and their list.
import { busy, call, find, make, toast } from "../page.js";
import { API, preload, refresh, repertoire } from "./repertoire.js";

const MAX_BYTES = 100 * 2 ** 20;
const TERMS = {
  license: "Licence",
  otherLicenseUrl: "Other terms",
  avatarPermission: "Who may use it",
  commercialUsage: "Commercial use",
  creditNotation: "Credit",
};

/** @type {(file: File, reaction: string) => Promise<{ id: string, name: string }>} */
async function upload(file, reaction) {
  if (file.size > MAX_BYTES) throw { message: "the file passes the limit of 100 MiB" };
  const query = new URLSearchParams({ file: file.name, reaction });
  return (await call(`POST ${API}/uploads?${query}`, file)).data;
}

/** @type {(item: import("./repertoire.js").Character, changed: () => void) => HTMLElement} */
function row({ id, name, about, terms }, changed) {
  const remove = make("button", { class: "danger", "aria-label": `Delete ${name}` }, "Delete");
  const form = /** @type {HTMLFormElement} */ (
    make("form", { class: "row spread" }, make("strong", {}, name), remove)
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!confirm(`Delete ${name}?`)) return;
    busy(form, () => call(`POST ${API}/uploads/remove`, { id }).then(refresh).then(changed));
  });
  const facts = Object.entries(TERMS).flatMap(([key, label]) =>
    terms?.[key] ? [make("dt", {}, label), make("dd", {}, terms[key])] : [],
  );
  const table = facts.length ? [make("dl", { class: "facts" }, ...facts)] : [];
  return make("li", {}, form, make("p", { class: "meta" }, about), ...table);
}

/**
 * `use` is called after each change, with the id of a file that has just come.
 * @type {(use: (id?: string) => void) => void}
 */
export function start(use) {
  const form = find(document, "#upload", HTMLFormElement);
  const list = find(document, "#uploads", HTMLElement);
  const draw = () => {
    const own = [...repertoire.characters, ...repertoire.motions].filter((item) => item.isUpload);
    list.replaceChildren(...own.map((item) => row(item, changed)));
    list.hidden = !own.length;
  };
  const changed = () => {
    draw();
    use();
  };
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    busy(form, async () => {
      const fields = new FormData(form);
      const file = /** @type {File} */ (fields.get("file"));
      const { id, name } = await upload(file, String(fields.get("reaction")));
      await refresh();
      form.reset();
      toast(`Added ${name}`);
      draw();
      use(id);
      preload();
    });
  });
  draw();
}
