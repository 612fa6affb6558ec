// Bundles a package into one script: a function that load.cjs calls with a host and `require`.
// It is a script and not a module because only a script takes a code cache without Node's ESM
// loader, so everything that would leave an `import` in the output is replaced by a stand-in.
"use strict";

const { existsSync, mkdirSync, realpathSync, writeFileSync } = require("node:fs");
const { createRequire, isBuiltin } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { entriesOf } = require("./entries.cjs");
const { BUNDLE_FILE } = require("./load.cjs");
const { HOST, MAY_ASK_LOCATION, placeExpression, relocate } = require("./relocate.cjs");
const { messageOf } = require("./report.cjs");

/** @typedef {import("./protocol").Foreign} Foreign */
/** @typedef {{root: string, folder: string, files: string[]}} Source all paths are real ones */

const ENTRY = "\0toolyard-entry.mjs";
const STAND_IN = "\0toolyard-stand-in:";
const TYPESCRIPT = /\.([cm]?ts|[jt]sx)$/;

/**
 * Several modules are each imported on demand, so that one that throws does not hide the others.
 * @param {Source} source
 */
function entryCode({ folder, files }) {
  const quoted = files.map((file) => [file, `${folder}/${file}`].map((s) => JSON.stringify(s)));
  if (files.length === 1) {
    const [[key, id]] = quoted;
    return `import * as namespace from ${id}; ${HOST}.entries[${key}] = () => ({ namespace });`;
  }
  return quoted
    .map(([key, id]) => `${HOST}.entries[${key}] = async () => ({ namespace: await import(${id}) });`)
    .join("\n");
}

/** @param {Source} source @returns {import("rolldown").Plugin} */
function toolyardPlugin(source) {
  /** @param {string} id */
  const placeOf = (id) => path.relative(source.root, id);
  /** @type {Map<string, string>} */
  const standIns = new Map();
  /** @param {string} name @param {string} expression @param {boolean} moduleSideEffects */
  const standIn = (name, expression, moduleSideEffects) => {
    const id = `${STAND_IN}${name}.cjs`;
    standIns.set(id, `module.exports = ${expression};`);
    return { id, moduleSideEffects };
  };

  return {
    name: "toolyard",
    async resolveId(specifier, importer, { kind }) {
      if (specifier === ENTRY) return ENTRY;
      const quoted = JSON.stringify(specifier);
      if (isBuiltin(specifier) || specifier.startsWith("node:")) {
        if (kind === "require-call") return { id: specifier, external: true };
        return standIn(specifier, `require(${quoted})`, false);
      }
      const isStatic = kind === "import-statement";
      if (!importer || importer === ENTRY || (isStatic && specifier.startsWith("."))) return null;
      const resolved = await this.resolve(specifier, importer, { kind });
      if (resolved && !resolved.external) return resolved;
      // Often an optional dependency. Node throws its own error if the code really gets there.
      const place = placeOf(importer);
      return standIn(`${place}:${specifier}`, `${placeExpression(place)}.require(${quoted})`, true);
    },
    load: {
      // biome-ignore lint/suspicious/noControlCharactersInRegex: the mark of a virtual module
      filter: { id: /^\x00toolyard-|\.node$/ },
      handler(id) {
        if (id === ENTRY) return entryCode(source);
        const addon = `${placeExpression(placeOf(id))}.require(${JSON.stringify(`./${path.basename(id)}`)})`;
        return { code: standIns.get(id) ?? `module.exports = ${addon};`, moduleType: "js" };
      },
    },
    transform: {
      filter: { id: /\.[cm]?[jt]sx?$/, code: MAY_ASK_LOCATION },
      handler(code, id) {
        const lang = id.endsWith("x") ? "tsx" : TYPESCRIPT.test(id) ? "ts" : "js";
        let program;
        try {
          program = this.parse(code, { lang, sourceType: "unambiguous" });
        } catch (error) {
          if (lang !== "js") return null;
          // CommonJS may `return` at the top level.
          program = this.parse(code, { lang, sourceType: "commonjs" });
        }
        const relocated = relocate(code, program, placeOf(id));
        return relocated === null ? null : { code: relocated, map: null };
      },
    },
  };
}

/**
 * @param {typeof import("rolldown")} rolldown
 * @param {Source} source
 * @param {string | false} tsconfig
 */
async function generate({ rolldown }, source, tsconfig) {
  const isTypeScript = source.files.some((file) => TYPESCRIPT.test(file));
  const build = await rolldown({
    input: ENTRY,
    cwd: source.folder,
    platform: "node",
    logLevel: "silent",
    tsconfig,
    resolve: { mainFields: ["main"] },
    transform: isTypeScript ? { target: "node20" } : {},
    plugins: [toolyardPlugin(source)],
  });
  const { output } = await build.generate({
    format: "esm",
    dir: source.root,
    codeSplitting: false,
    polyfillRequire: false,
    keepNames: true,
    comments: false,
    minify: { compress: false, mangle: false, codegen: { removeWhitespace: true, asciiOnly: true } },
    sourcemap: "hidden",
    sourcemapExcludeSources: true,
  });
  return output[0];
}

/** @param {import("./protocol").BundleRequest} request */
async function bundle({ root, name, build, bundler }) {
  const folder = realpathSync(`${root}/node_modules/${name}`);
  const files = entriesOf(folder).map((entry) => entry.file);
  const source = { root: realpathSync(root), folder, files };
  const rolldown = await import(
    pathToFileURL(createRequire(`${bundler}/`).resolve("rolldown")).href
  );

  // A tsconfig.json may extend one that is only a development dependency, and so is not here.
  const tsconfig = `${folder}/tsconfig.json`;
  const useTsconfig = files.some((file) => TYPESCRIPT.test(file)) && existsSync(tsconfig);
  const chunk = await generate(rolldown, source, useTsconfig && tsconfig)
    .catch((error) => {
      if (useTsconfig && /tsconfig/i.test(error.message)) return generate(rolldown, source, false);
      throw error;
    })
    .catch((error) => {
      throw new Error(messageOf(error.message).replaceAll(`${folder}/`, ""));
    });

  const code = chunk.code.replace(/export\s*\{\s*\};?\s*$/, "");
  const map = { version: 3, sources: chunk.map?.sources, names: [], mappings: `;${chunk.map?.mappings}` };
  mkdirSync(build, { recursive: true });
  writeFileSync(`${build}/${BUNDLE_FILE}`, `(async function(${HOST},require){"use strict";\n${code}\n})`);
  writeFileSync(`${build}/${BUNDLE_FILE}.map`, JSON.stringify(map));
  return { needed: chunk.moduleIds.some((id) => TYPESCRIPT.test(id)) };
}

module.exports = { bundle };
