// V8 polishes each regular expression's bytecode, and then throws it away after one run. In parsers
// that is up to half of a first call. The flags that stop it cannot go on the command line: while
// any V8 flag differs, Node compiles its builtins without their code cache. So they are set just for
// the start of a first call, and not where more builtins are about to be loaded.
"use strict";

/** Each flag for a first call, with the flag that undoes it. */
const UNPOLISHED = ["--no-regexp-peephole-optimization", "--regexp-peephole-optimization"];
const INTERPRETED_LONGER = ["--regexp-tier-up-ticks=4", "--regexp-tier-up-ticks=1"];

/** Builtins that small packages often import, that cost little memory and load no more later. */
const COMMON_BUILTINS = [
  "buffer",
  "crypto",
  "events",
  "fs",
  "module",
  "net",
  "os",
  "path",
  "process",
  "stream",
  "url",
  "util",
];

/**
 * @param {string} source a bundle that is about to run
 * @param {boolean} isRegexpHeavy whether it gains from putting off machine code too
 * @returns {(name: string) => unknown} the `require` to run it with
 */
function quickRegexps(source, isRegexpHeavy) {
  if (source.includes("fetch(")) return require;
  const { setFlagsFromString } = require("node:v8");
  const flags = isRegexpHeavy ? [UNPOLISHED, INTERPRETED_LONGER] : [UNPOLISHED];
  let isQuick = false;
  /** @param {boolean} wanted */
  const setQuick = (wanted) => {
    if (isQuick === wanted) return;
    isQuick = wanted;
    for (const [set, undo] of flags) setFlagsFromString(wanted ? set : undo);
  };
  setQuick(true);
  setTimeout(setQuick, 0, false);
  return (name) => {
    const resumes = isQuick && COMMON_BUILTINS.includes(name.replace("node:", ""));
    setQuick(false);
    const builtin = require(name);
    setQuick(resumes);
    return builtin;
  };
}

module.exports = { COMMON_BUILTINS, quickRegexps };
