// CommonJS without "use strict" may rely on sloppy mode, and a bundle is strict. Such a module is
// kept as a function of its own beside the bundle's code, and a stub takes its place.
"use strict";

const { createHash } = require("node:crypto");
const { compileFunction } = require("node:vm");
const { placeExpression } = require("./relocate.cjs");

/** @typedef {{stub: string, declaration: string, mappings: string}} SloppyModule */

const PARAMETERS = ["exports", "require", "module", "__filename", "__dirname"];
const FIXED_REQUIRE = /(?<![\w$.])require\((["'`])([\w@./:~#-]+)\1\)/g;
/** Not `asciiOnly`: that changes the `source` of regular expressions. */
const CODEGEN = { removeWhitespace: true };

/** Lets through few modules but sloppy ones, so that few cross from the bundler to here. */
const MAY_BE_SLOPPY = {
  id: /\.c?js$/,
  code: {
    include: /\b(module|exports|require)\b/,
    exclude: [/^\s*["']use strict["']/, /\n(import|export)[ {]/, /\bimport\(/],
  },
};

/** @param {string} code */
function isCommonJs(code) {
  try {
    compileFunction(code, PARAMETERS);
    return true;
  } catch {
    return false;
  }
}

/**
 * @param {string} code
 * @param {string} place the module's path from the root
 * @param {typeof import("rolldown/utils").minifySync} minify
 * @returns {SloppyModule | null}
 */
function setAside(code, place, minify) {
  if (!isCommonJs(code)) return null;
  const options = { compress: false, mangle: false, codegen: CODEGEN, sourcemap: true };
  const small = minify("module.cjs", code.replace(/^#!/, "//"), options);
  if (small.errors.length > 0 || /^["']use strict/.test(small.code)) return null;

  const name = `__tySloppy${createHash("sha256").update(place).digest("hex").slice(0, 12)}`;
  const specifiers = new Set(Array.from(small.code.matchAll(FIXED_REQUIRE), (match) => match[2]));
  const bundled = [...specifiers].map(
    (specifier) => `"${specifier}": () => require("${specifier}")`,
  );
  return {
    stub: `${placeExpression(place)}.run(${name}, module, module.exports, {${bundled}});`,
    declaration: `function ${name}(${PARAMETERS}){\n${small.code}\n}`,
    mappings: `;${small.map?.mappings}`,
  };
}

module.exports = { CODEGEN, MAY_BE_SLOPPY, setAside };
