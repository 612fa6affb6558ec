// Calls each tool once at install, with no network and no key. That compiles what a call uses, for
// the code cache, and shows a bundle that breaks only when called.
"use strict";

const { run } = require("./call.cjs");
const { described } = require("./describe.cjs");
const { blamed, looksLikeKey, watch } = require("./env-watch.cjs");
const { Stuck, guarded } = require("./guard.cjs");
const { encode } = require("./json-form.cjs");
const { openedPackage } = require("./load.cjs");
const { watchRegexps } = require("./regexp-watch.cjs");
const { sampleOf } = require("./sample.cjs");

const TOTAL_WAIT_MS = 300;
const BUSY_LIMIT_MS = 2000;
const TOTAL_LIMIT_MS = 5000;

/** @param {import("./describe.cjs").Described} tool */
function inputFor({ healthCheck, inputSchema }) {
  const json = JSON.stringify(healthCheck?.testParams ?? sampleOf(inputSchema));
  return JSON.parse(json.replaceAll("{{timestamp}}", String(Date.now())));
}

/** @param {import("./protocol").Foreign} result @returns {unknown} the error it returned, if any */
function returnedError(result) {
  return result?.error === true || result?.success === false
    ? (result.message ?? result.error ?? true)
    : result?.error;
}

async function rehearse() {
  /** @type {Map<string, "ok" | "failed" | "skipped">} */
  const outcomes = new Map();
  /** @type {Map<string, string[]>} */
  const missingEnv = new Map();
  /** Keys that only `execute` reads, and can do without. @type {Map<string, string[]>} */
  const optionalEnv = new Map();
  let regexpHeavyCount = 0;
  const deadline = performance.now() + TOTAL_LIMIT_MS;
  let waitLeft = TOTAL_WAIT_MS;
  for (const [index, tool] of described.entries()) {
    outcomes.set(tool.name, "skipped");
    if (tool.healthCheck?.skipExecution || performance.now() > deadline) continue;
    // One tool that waits on the network must leave time for the rest.
    const waitMs = Math.max(1, index === described.length - 1 ? waitLeft : waitLeft / 2);
    const action = async () => JSON.parse(encode(await run(tool, inputFor(tool))));
    const { result, isRegexpHeavy } = await watchRegexps(() =>
      watch(() => guarded(action, BUSY_LIMIT_MS, waitMs)),
    );
    const { failed, error, value, unset } = result;
    const complaint = failed ? error : returnedError(value);
    if (isRegexpHeavy) regexpHeavyCount++;
    if (error instanceof Stuck) waitLeft -= waitMs;
    else outcomes.set(tool.name, failed || complaint ? "failed" : "ok");
    // A key may have been read earlier, by the import or the factory.
    const known = tool.env.map(({ name }) => name);
    const missing = complaint ? blamed(complaint, [...new Set([...unset, ...known])]) : [];
    if (missing.length > 0) missingEnv.set(tool.name, missing);
    const listed = [...known, ...missing];
    const optional = unset.filter((name) => looksLikeKey(name) && !listed.includes(name));
    if (optional.length > 0) optionalEnv.set(tool.name, optional);
  }
  // A light tool must not pay for a heavy one in its package.
  openedPackage().isRegexpHeavy = regexpHeavyCount === described.length;
  return { outcomes, missingEnv, optionalEnv };
}

module.exports = { rehearse };
