// Reads a parameter's name from a module's type declarations, since minifying takes it from the code.
"use strict";

const { existsSync, readFileSync } = require("node:fs");

const SIGNATURE =
  /\b(?:function|const)\s+([\w$]+)\s*:?\s*(?:<[^()]{0,200}>)?\(\s*(\w+)\s*:\s*string\s*[,)]/g;

/**
 * @param {string} file a module
 * @returns {Map<string, string>} each function's first parameter, if that is a required string
 */
function textParametersOf(file) {
  const stem = file.replace(/\.[cm]?js$/, "");
  const typings = [".d.ts", ".d.mts", ".d.cts"].map((end) => stem + end).find(existsSync);
  const signatures = (typings ? readFileSync(typings, "utf8") : "").matchAll(SIGNATURE);
  return new Map(Array.from(signatures, ([, name, parameter]) => [name, parameter]));
}

module.exports = { textParametersOf };
