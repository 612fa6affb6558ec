// Learns which variables a package wants, by watching it read `process.env`.
"use strict";

const { messageOf } = require("./report.cjs");

/** @typedef {{value?: import("./protocol").Foreign, error?: unknown, failed: boolean, unset: string[]}} Watched */

const KEY_NAME = /(^|_)(KEY|APIKEY|TOKEN|SECRET|PASSWORD|CREDENTIALS|PAT|DSN)(_ID)?$/;
/** Read by Node itself, or by most libraries, whatever the tool does. */
const AMBIENT = /^(NODE_|UV_|WATCH_REPORT|DEBUG$|CI$|TERM|TZ$|LANG$|LC_|\w*COLOR)|_PROXY$/;
const BLAMES_KEY =
  /api[ _-]?key|\b(access|auth|api|bearer)[ _-]?token|credential|\b(key|token|secret) (is )?(required|missing|not set)|(missing|no) (key|token|secret)/i;

const realEnv = process.env;
/** @type {Set<string> | null} */
let unsetReads = null;

/** @param {string | symbol} name */
function note(name) {
  if (typeof name !== "string" || !/^[A-Z][A-Z0-9_]+$/.test(name)) return;
  if (realEnv[name] === undefined && !AMBIENT.test(name)) unsetReads?.add(name);
}

process.env = new Proxy(realEnv, {
  get(env, name) {
    note(name);
    return Reflect.get(env, name);
  },
  has(env, name) {
    note(name);
    return Reflect.has(env, name);
  },
  set: (env, name, value) => Reflect.set(env, name, value),
});

/** @param {string} name */
function looksLikeKey(name) {
  return KEY_NAME.test(name);
}

/** @param {string} name */
function placeholderFor(name) {
  return /(URL|URI|ENDPOINT|DSN)$/.test(name) ? "https://placeholder.invalid" : "placeholder";
}

/**
 * @param {() => Promise<unknown>} action
 * @param {string[]} placeholders variables to fill in while it runs
 * @returns {Promise<Watched>}
 */
async function watch(action, placeholders = []) {
  const filled = placeholders.filter((name) => realEnv[name] === undefined);
  for (const name of filled) realEnv[name] = placeholderFor(name);
  const reads = new Set();
  unsetReads = reads;
  try {
    return { value: await action(), failed: false, unset: [...reads] };
  } catch (error) {
    return { error, failed: true, unset: [...reads] };
  } finally {
    unsetReads = null;
    for (const name of filled) delete realEnv[name];
  }
}

/** @param {unknown} error */
function blamesKey(error) {
  return BLAMES_KEY.test(messageOf(error));
}

/** @param {unknown} error @param {string[]} unset @returns {string[]} those it plainly blames */
function blamed(error, unset) {
  const words = new Set(messageOf(error).match(/\w+/g));
  const named = unset.filter((name) => words.has(name));
  if (named.length > 0) return named;
  return blamesKey(error) ? unset.filter(looksLikeKey).slice(0, 1) : [];
}

/**
 * Runs an action, and again with a placeholder for each variable that it turns out to need.
 * @param {(attempt: number) => Promise<unknown>} action
 * @returns {Promise<Watched & {required: string[]}>} the success, or else the first failure
 */
async function withNeededEnv(action) {
  /** @type {string[]} */
  const required = [];
  const first = await watch(() => action(0));
  let outcome = first;
  while (outcome.failed && required.length < 12) {
    const { error, unset } = outcome;
    // Code that checks a copy of the environment reads nothing that we can see, but names it.
    const mentioned = (messageOf(error).match(/\b[A-Z][A-Z0-9]*(_[A-Z0-9]+)+\b/g) ?? []).filter(
      (name) => looksLikeKey(name) && !required.includes(name),
    );
    const suspect =
      blamed(error, unset)[0] ?? mentioned[0] ?? unset.findLast(looksLikeKey) ?? unset.at(-1);
    if (suspect === undefined) break;
    required.push(suspect);
    outcome = await watch(() => action(required.length), required);
  }
  return outcome.failed ? { ...first, required: [] } : { ...outcome, required };
}

module.exports = { blamed, blamesKey, looksLikeKey, watch, withNeededEnv };
