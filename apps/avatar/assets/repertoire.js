// The characters and motions that the server has for this user, and their clips once loaded.
import { call } from "../page.js";
import { loadClip } from "../stage.js";

/** @typedef {import("./typeahead.js").Choice & { url: string, isUpload: boolean }} Item */
/** @typedef {Item & { terms?: Record<string, string | null> }} Character */
/** @typedef {Item & { reactions: string[], loops: boolean }} Motion */

export const API = "/apps/avatar/api";

/** @type {{ characters: Character[], motions: Motion[] }} */
export const repertoire = { characters: [], motions: [] };

/** @type {Map<string, Promise<import("../stage.js").Clip>>} */
const clips = new Map();

/** @type {() => Promise<void>} */
export async function refresh() {
  Object.assign(repertoire, (await call(`GET ${API}/repertoire`)).data);
}

/**
 * Another tab may have uploaded it.
 * @type {(id: string) => Promise<Motion>}
 */
export async function motionOf(id) {
  const known = () => repertoire.motions.find((motion) => motion.id === id);
  if (!known()) await refresh();
  const motion = known();
  if (!motion) throw new Error(`there is no motion ${id}`);
  return motion;
}

/** @type {(motion: Motion) => Promise<import("../stage.js").Clip>} */
export function clipOf({ id, url }) {
  const clip = clips.get(id) ?? loadClip(url);
  clips.set(id, clip);
  clip.catch(() => clips.delete(id));
  return clip;
}

/**
 * Loads all that the judge picks among, one at a time so that a reply never waits behind them.
 * @type {() => Promise<void>}
 */
export async function preload() {
  for (const motion of repertoire.motions)
    if (motion.reactions.length) await clipOf(motion).catch(() => {});
}
