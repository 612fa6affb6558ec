// What the page remembers. It is kept in the browser, for each user, as voices differ by device.
import { find } from "../page.js";

/** @typedef {{ character: string, voice: string }} Role An empty voice is the device's own. */

const KEY = `toolyard avatar ${find(document, "#avatar", HTMLElement).dataset.user}`;

export const settings = {
  /** @type {Role[]} */
  cast: [{ character: "", voice: "" }],
  agent: "",
  side: "right",
  isCollapsed: false,
  view: "half",
  by: "embeddings",
};

// A browser may refuse storage. The page then works, and forgets.
try {
  Object.assign(settings, JSON.parse(localStorage.getItem(KEY) ?? "{}"));
} catch {}

/** @type {(changes?: Partial<typeof settings>) => void} */
export function remember(changes) {
  Object.assign(settings, changes);
  try {
    localStorage.setItem(KEY, JSON.stringify(settings));
  } catch {}
}
