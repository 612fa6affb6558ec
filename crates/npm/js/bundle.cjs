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
const { CODEGEN, MAY_BE_SLOPPY, setAside } = require("./sloppy.cjs");

/** @typedef {import("./protocol").Foreign} Foreign */
/** @typedef {import("./sloppy.cjs").SloppyModule} SloppyModule */
/** @typedef {typeof import("rolldown") & typeof import("rolldown/utils")} Rolldown */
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
    .map(
      ([key, id]) => `${HOST}.entries[${key}] = async () => ({ namespace: await import(${id}) });`,
    )
    .join("\n");
}

/**
 * @param {Rolldown} rolldown
 * @param {Source} source
 * @param {Map<string, SloppyModule>} sloppy is filled in, by path
 * @returns {import("rolldown").Plugin}
 */
function sloppyPlugin({ minifySync }, source, sloppy) {
  return {
    name: "toolyard-sloppy",
    transform: {
      filter: MAY_BE_SLOPPY,
      handler(code, id) {
        if (id.startsWith("\0")) return null;
        const module = setAside(code, path.relative(source.root, id), minifySync);
        if (!module) return null;
        sloppy.set(id, module);
        return { code: module.stub, map: { mappings: "" } };
      },
    },
  };
}

/** @param {Source} source @returns {import("rolldown").Plugin} */
function placesPlugin(source) {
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
    name: "toolyard-places",
    async resolveId(specifier, importer, { kind }) {
      if (specifier === ENTRY) return ENTRY;
      const quoted = JSON.stringify(specifier);
      if (isBuiltin(specifier) || specifier.startsWith("node:")) {
        // Rolldown's own helpers must depend on nothing, or they are defined after their first use.
        if (kind === "require-call" || importer?.startsWith("\0")) {
          return { id: specifier, external: true, moduleSideEffects: false };
        }
        return standIn(specifier, `require(${quoted})`, false);
      }
      const isStatic = kind === "import-statement";
      if (!importer || importer === ENTRY || (isStatic && specifier.startsWith("."))) return null;
      let resolved = await this.resolve(specifier, importer, { kind });
      if (!resolved && TYPESCRIPT.test(importer) && importer.startsWith(`${source.folder}/`)) {
        // A tsconfig's `paths` apply only to importers outside node_modules.
        resolved = await this.resolve(specifier, `${source.root}/index.ts`, { kind });
      }
      if (resolved && !resolved.external) return resolved;
      // Often an optional dependency. Node throws its own error if the code really gets there.
      const place = placeOf(importer);
      const method = kind === "require-call" ? "require" : "importUnbundled";
      return standIn(
        `${place}:${method}:${specifier}`,
        `${placeExpression(place)}.${method}(${quoted})`,
        true,
      );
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
        } catch {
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
 * @param {Rolldown} rolldown
 * @param {Source} source
 * @param {string | false} tsconfig
 */
async function generate(rolldown, source, tsconfig) {
  /** @type {Map<string, SloppyModule>} */
  const sloppy = new Map();
  const isTypeScript = source.files.some((file) => TYPESCRIPT.test(file));
  const build = await rolldown.rolldown({
    input: ENTRY,
    cwd: source.folder,
    platform: "node",
    logLevel: "silent",
    tsconfig,
    resolve: { mainFields: ["main"] },
    transform: isTypeScript ? { target: "node26" } : {},
    plugins: [sloppyPlugin(rolldown, source, sloppy), placesPlugin(source)],
  });
  const { output } = await build.generate({
    format: "esm",
    dir: source.root,
    codeSplitting: false,
    polyfillRequire: false,
    keepNames: true,
    comments: false,
    minify: {
      compress: false,
      mangle: false,
      codegen: CODEGEN,
    },
    sourcemap: "hidden",
    sourcemapExcludeSources: true,
  });
  return { chunk: output[0], sloppy };
}

/**
 * @param {Awaited<ReturnType<typeof generate>>} generated
 * @param {Source} source
 * @returns {{script: string, maps: import("./protocol").BundleMap[]}}
 */
function assemble({ chunk, sloppy }, { root }) {
  // Rolldown's CommonJS wrapper gives way to the host's. Its new name is as long, for the map.
  const wrapper = /var (__commonJSMin[\w$]*)=/.exec(chunk.code)?.[1];
  const prelude = `"use strict";${wrapper ? `var ${wrapper}=${HOST}.commonJs;` : ""}`;
  const code = chunk.code
    .replace(/var __commonJSMin(?=[\w$]*=)/, "var __commonJSOld")
    .replace(/export\s*\{\s*\};?\s*$/, "");
  const parts = [
    {
      text: `(function(${HOST},require){return(async function(){${prelude}\n${code}\n})();`,
      sources: chunk.map?.sources ?? [],
      mappings: `;${chunk.map?.mappings}`,
    },
  ];
  for (const id of chunk.moduleIds) {
    const module = sloppy.get(id);
    if (!module) continue;
    parts.push({
      text: module.declaration,
      sources: [path.relative(root, id)],
      mappings: module.mappings,
    });
  }
  let nextLine = 0;
  const maps = parts.map(({ text, sources, mappings }) => {
    const firstLine = nextLine;
    nextLine += text.split("\n").length;
    return { firstLine, version: 3, sources, names: [], mappings };
  });
  return { script: `${parts.map(({ text }) => text).join("\n")}\n})`, maps };
}

/** @param {import("./protocol").BundleRequest} request */
async function bundle({ root, name, build, bundler, command }) {
  const folder = realpathSync(`${root}/node_modules/${name}`);
  const files = command ? [command] : entriesOf(folder).map((entry) => entry.file);
  const source = { root: realpathSync(root), folder, files };
  /** @param {string} specifier */
  const load = (specifier) =>
    import(pathToFileURL(createRequire(`${bundler}/`).resolve(specifier)).href);
  const rolldown = { ...(await load("rolldown")), ...(await load("rolldown/utils")) };

  // A tsconfig.json may extend one that is only a development dependency, and so is not here.
  const tsconfig = `${folder}/tsconfig.json`;
  const useTsconfig = files.some((file) => TYPESCRIPT.test(file)) && existsSync(tsconfig);
  const generated = await generate(rolldown, source, useTsconfig && tsconfig)
    .catch((error) => {
      if (useTsconfig && /tsconfig/i.test(error.message)) return generate(rolldown, source, false);
      throw error;
    })
    .catch((error) => {
      throw new Error(messageOf(error.message).replaceAll(`${folder}/`, ""));
    });

  const { script, maps } = assemble(generated, source);
  mkdirSync(build, { recursive: true });
  writeFileSync(`${build}/${BUNDLE_FILE}`, script);
  writeFileSync(`${build}/${BUNDLE_FILE}.map`, JSON.stringify(maps));
  return { needed: generated.chunk.moduleIds.some((id) => TYPESCRIPT.test(id)) };
}

module.exports = { bundle };
