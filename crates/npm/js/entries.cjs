// Which modules a package offers, by its package.json.
"use strict";

const { readFileSync, readdirSync, statSync } = require("node:fs");
const path = require("node:path");

/** @typedef {import("./protocol").Entry} Entry */
/** @typedef {import("./protocol").Foreign} Foreign */

const CONDITIONS = ["node", "import", "default"];
const SCRIPT = /(?<!\.d)\.[cm]?[jt]sx?$/;
const EXTENSIONS = [".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".tsx"];
const OUTPUT_FOLDER = /^(dist|build|lib|out)\/((esm|cjs|es|src)\/)?/;
/** A wildcard that matches more than this opens up a library's insides, not a set of tools. */
const MAX_WILDCARD_MATCHES = 100;

/** @param {string} folder @returns {Foreign} */
function readManifest(folder) {
  return JSON.parse(readFileSync(`${folder}/package.json`, "utf8").replace(/^\ufeff/, ""));
}

/** @param {Foreign} target a value of `exports` @param {string[]} conditions @returns {string[]} */
function targetsOf(target, conditions) {
  if (typeof target === "string") return [target];
  return Object.entries(target ?? {})
    .filter(([condition]) => Array.isArray(target) || conditions.includes(condition))
    .flatMap(([, nested]) => targetsOf(nested, conditions));
}

/** @param {string} file */
function isFile(file) {
  try {
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/**
 * @param {string} folder
 * @param {string[]} targets
 * @returns {string | undefined} the first that exists, or else the source it would be built from
 */
function findFile(folder, targets) {
  /** @param {string} stem */
  const spellings = (stem) => [stem, `${stem}/index`].flatMap((s) => EXTENSIONS.map((e) => s + e));
  const built = targets.map((target) => path.normalize(target));
  const sources = built
    .map((file) => file.replace(SCRIPT, ""))
    .flatMap((stem) => [stem, ...["src/", ""].map((to) => stem.replace(OUTPUT_FOLDER, to))]);
  return [...built.flatMap((file) => [file, ...spellings(file)]), ...sources.flatMap(spellings)]
    .map((file) => path.normalize(file))
    .find((file) => SCRIPT.test(file) && !file.startsWith("..") && isFile(`${folder}/${file}`));
}

/** @param {string} folder @param {string} subpath @param {string} target @returns {Entry[]} */
function expandWildcard(folder, subpath, target) {
  const [before, after = ""] = path.normalize(target).split("*");
  // "./*": "./*" only lifts the restriction on deep imports.
  if (subpath === "./*" && after === "") return [];
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((file) => file.startsWith(before) && file.endsWith(after) && SCRIPT.test(file))
    .filter((file) => !file.includes("node_modules/"))
    .sort();
  if (files.length > MAX_WILDCARD_MATCHES) return [];
  return files.map((file) => ({
    subpath: subpath.replace("*", file.slice(before.length, file.length - after.length)),
    file,
  }));
}

/** @param {string} folder @returns {Entry[]} the root module first, if there is one */
function entriesOf(folder) {
  const manifest = readManifest(folder);
  const hasSubpaths = Object.keys(manifest.exports ?? {}).some((key) => key.startsWith("."));
  const { ".": root, ...subpaths } = hasSubpaths ? manifest.exports : { ".": manifest.exports };
  /** @param {Foreign} target */
  const targets = (target) => [
    ...targetsOf(target, CONDITIONS),
    ...targetsOf(target, [...CONDITIONS, "require"]),
  ];

  const mains = [manifest.main, manifest.module].filter((main) => typeof main === "string");
  const rootFile =
    findFile(folder, targets(root)) ??
    findFile(folder, mains) ??
    findFile(folder, ["index", "src/index"]);
  const entries = rootFile && (root || !hasSubpaths) ? [{ subpath: ".", file: rootFile }] : [];

  // Importing a command would run it.
  const commands =
    typeof manifest.bin === "string" ? [manifest.bin] : Object.values(manifest.bin ?? {});
  const taken = new Set([entries[0]?.file, ...commands.map((file) => path.normalize(file))]);
  for (const [subpath, target] of Object.entries(subpaths)) {
    const candidates = targets(target);
    if (candidates.length === 0) continue;
    const found = subpath.includes("*")
      ? expandWildcard(folder, subpath, candidates[0])
      : [{ subpath, file: findFile(folder, candidates) }];
    for (const { subpath, file } of found) {
      if (file === undefined || taken.has(file)) continue;
      taken.add(file);
      entries.push({ subpath, file });
    }
  }
  if (entries.length === 0) {
    throw new Error(
      `${manifest.name} has no module to import: point "exports" or "main" in its package.json at a JavaScript or TypeScript file that the package includes`,
    );
  }
  return entries;
}

module.exports = { entriesOf, readManifest };
