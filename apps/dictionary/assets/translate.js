// Asks for a translation, and shows it with the entry that each word came from.
import { busy, find, make } from "../page.js";

/** @typedef {{ source: string, entry: string | null, word: string, english: string, isExact: boolean }} Word */

const form = find(document, "form[data-translate]", HTMLFormElement);

/** @type {(word: Word) => HTMLElement} */
function cite({ source, entry, word, english, isExact }) {
  const row = make("div", { class: "row" }, make("span", { class: "muted" }, source));
  const href = form.dataset.words + encodeURIComponent(word);
  if (entry) row.append(make("a", { href, translate: "no" }, word), make("span", {}, english));
  if (!isExact)
    row.append(
      make("span", { class: "badge warn" }, entry ? "a near match" : "not in the dictionary"),
    );
  return make("li", {}, row);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  busy(form, async () => {
    const body = JSON.stringify(Object.fromEntries(new FormData(form)));
    const answer = await (
      await fetch(form.dataset.translate ?? "", { method: "POST", body })
    ).json();
    if (!answer.success) throw answer.error.message ? answer.error : { message: answer.error };
    const how =
      answer.method === "gloss"
        ? "A word-by-word gloss, with no grammar."
        : `A model chose among the entries. Word by word: ${answer.backTranslation}`;
    find(document, "#translation", HTMLElement).replaceChildren(
      make("p", { class: "figure" }, answer.translation),
      make("p", { class: "meta" }, how),
      make("ul", { class: "list" }, ...answer.words.map(cite)),
    );
  });
});
