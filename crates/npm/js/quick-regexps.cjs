// V8 polishes each regular expression's bytecode, and then throws it away after one run. In parsers
// that is up to half of a first call. The flag that stops it cannot go on the command line: while
// any V8 flag differs, Node compiles its builtins without their code cache. So a spare sets it just
// for the start of a first call, and not where more builtins are about to be loaded.
"use strict";

const { setFlagsFromString } = require("node:v8");

const FLAG = "regexp-peephole-optimization";

/**
 * @param {string[]} loaded the builtins that are in memory already
 * @returns {(source: string) => (name: string) => unknown} gives the `require` to run a bundle with
 */
function quickRegexps(loaded) {
  const restore = () => setFlagsFromString(`--${FLAG}`);
  return (source) => {
    if (source.includes("fetch(")) return require;
    setFlagsFromString(`--no-${FLAG}`);
    setTimeout(restore);
    return (name) => {
      if (!loaded.includes(name.replace("node:", ""))) restore();
      return require(name);
    };
  };
}

module.exports = { quickRegexps };
