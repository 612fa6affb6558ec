// Calls each tool once at install, with no network and no key. That compiles what a call uses, for
// the code cache, and shows a bundle that breaks only when called.
"use strict";

const { run } = require("./call.cjs");
const { described } = require("./describe.cjs");
const { blamed, watch } = require("./env-watch.cjs");
const { Stuck, guarded } = require("./guard.cjs");
const { encode } = require("./json-form.cjs");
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
    ? (result.message ?? result.error)
    : result?.error;
}

async function rehearse() {
  /** @type {Map<string, "ok" | "failed" | "skipped">} */
  const outcomes = new Map();
  /** @type {Map<string, string[]>} */
  const missingEnv = new Map();
  const deadline = performance.now() + TOTAL_LIMIT_MS;
  let waitLeft = TOTAL_WAIT_MS;
  for (const [index, tool] of described.entries()) {
    outcomes.set(tool.name, "skipped");
    if (tool.healthCheck?.skipExecution || performance.now() > deadline) continue;
    // One tool that waits on the network must leave time for the rest.
    const waitMs = Math.max(1, index === described.length - 1 ? waitLeft : waitLeft / 2);
    const action = async () => JSON.parse(encode(await run(tool, inputFor(tool))));
    const { failed, error, value, unset } = await watch(() =>
      guarded(action, BUSY_LIMIT_MS, waitMs),
    );
    if (error instanceof Stuck) {
      waitLeft -= waitMs;
      continue;
    }
    outcomes.set(tool.name, failed ? "failed" : "ok");
    const complaint = failed ? error : returnedError(value);
    // A key may have been read earlier, by the import or the factory.
    const read = new Set([...unset, ...tool.env.map(({ name }) => name)]);
    const missing = complaint ? blamed(complaint, [...read]) : [];
    if (missing.length > 0) missingEnv.set(tool.name, missing);
  }
  return { outcomes, missingEnv };
}

module.exports = { rehearse };
