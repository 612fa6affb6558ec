// Runs a package's code on a guess, and survives it hanging or trying to exit.
"use strict";

const { Script, createContext } = require("node:vm");

/** @typedef {import("./protocol").Foreign} Foreign */

/** The code did not fail in the ordinary way, so trying it again is pointless. */
class Stuck extends Error {}
class Exited extends Error {}

const runner = new Script("action()");
const context = createContext({ action: () => {} });

process.exit = (code) => {
  throw new Exited(`it called process.exit(${code ?? ""})`);
};

/**
 * @template T
 * @param {() => T} action
 * @param {number} limitMs
 * @returns {T}
 */
function interruptible(action, limitMs) {
  context.action = action;
  try {
    return runner.runInContext(context, { timeout: limitMs, displayErrors: false });
  } catch (error) {
    const isTimeout = /** @type {Foreign} */ (error)?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT";
    throw isTimeout ? new Stuck(`it did not finish in ${limitMs} ms`) : error;
  }
}

/**
 * @param {() => unknown} action
 * @param {number} busyMs how long it may compute
 * @param {number} waitMs how long it may then wait
 * @returns {Promise<Foreign>}
 */
function guarded(action, busyMs, waitMs = busyMs) {
  return new Promise((resolve, reject) => {
    setImmediate(() => {
      let isSettled = false;
      try {
        interruptible(() => {
          new Promise((start) => start(action())).then(resolve, reject).finally(() => {
            isSettled = true;
          });
          // Drains the microtasks here, where a loop that follows an `await` can be interrupted.
          /** @type {Foreign} */ (process)._tickCallback();
        }, busyMs);
      } catch (error) {
        reject(error);
      }
      if (isSettled) return;
      setTimeout(() => reject(new Stuck(`it did not finish in ${waitMs} ms`)), waitMs).unref();
    });
  });
}

module.exports = { Exited, Stuck, guarded };
