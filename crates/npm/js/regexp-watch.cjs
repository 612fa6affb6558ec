// Learns whether a call spends long on compiling regular expressions: see quick-regexps.cjs.
"use strict";

/** Characters of patterns in one call, from which `quickRegexps` saves more than it takes to load. */
const HEAVY = 6000;

/**
 * @template T
 * @param {() => Promise<T>} action
 * @returns {Promise<{result: T, isRegexpHeavy: boolean}>}
 */
async function watchRegexps(action) {
  const { exec } = RegExp.prototype;
  /** @type {Set<string>} */
  const patterns = new Set();
  /** `test`, `match`, `replace` and `split` all come here. @this {RegExp} @param {string} text */
  function noting(text) {
    patterns.add(this.source);
    return exec.call(this, text);
  }
  Reflect.set(RegExp.prototype, "exec", noting);
  try {
    return { result: await action(), isRegexpHeavy: [...patterns].join("").length >= HEAVY };
  } finally {
    Reflect.set(RegExp.prototype, "exec", exec);
  }
}

module.exports = { watchRegexps };
