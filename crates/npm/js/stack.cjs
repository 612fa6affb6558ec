// Turns a V8 stack trace into one that points into the author's source.
"use strict";

const { existsSync, readFileSync, realpathSync } = require("node:fs");
const { SourceMap } = require("node:module");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { SCRIPT_NAME, openedPackage } = require("./load.cjs");

/** @typedef {{file: string, line: number, column: number}} Position */
/** @typedef {{map: SourceMap, base: string}} LoadedMap */

const FRAME = /^\s+at (?:(.*?) \()?(?:async )?((?:file:\/\/)?\/.*):(\d+):(\d+)\)?$/;
const MAX_GAP = 60;
const MAP_COMMENT = /\/\/[#@] sourceMappingURL=(\S+)\s*$/;

/** @type {Map<string, LoadedMap | null>} */
const packageMaps = new Map();
/** @type {(import("./protocol").BundleMap & {loaded?: LoadedMap})[] | undefined} */
let bundleMaps;

/** @param {import("./protocol").Foreign} payload @param {string} folder @returns {LoadedMap} */
function loadMap(payload, folder) {
  return { map: new SourceMap(payload), base: path.resolve(folder, payload.sourceRoot ?? "") };
}

/** @param {string} file @returns {LoadedMap | null} */
function readPackageMap(file) {
  try {
    const url = MAP_COMMENT.exec(readFileSync(file, "utf8"))?.[1];
    if (!url) return null;
    const isInline = url.startsWith("data:");
    const mapFile = isInline ? file : path.resolve(path.dirname(file), url);
    const json = isInline ? Buffer.from(url.split(",")[1], "base64") : readFileSync(mapFile);
    return loadMap(JSON.parse(json.toString()), path.dirname(mapFile));
  } catch {
    // Packages often name a map that they do not publish.
    return null;
  }
}

/** @param {LoadedMap} loaded @param {number} line @param {number} column @returns {Position | null} */
function lookUp({ map, base }, line, column) {
  const entry = map.findEntry(line - 1, column - 1);
  if (!("originalSource" in entry) || !entry.originalSource) return null;
  // Code that a bundler wrote has no entry, and would pass for whatever came before it.
  if (entry.generatedLine !== line - 1 || column - entry.generatedColumn > MAX_GAP) return null;
  return {
    file: path.resolve(base, entry.originalSource),
    line: entry.originalLine + 1,
    column: entry.originalColumn + 1,
  };
}

/** @param {Position} position in the bundle @returns {Position | null} */
function beforeBundling({ line, column }) {
  bundleMaps ??= JSON.parse(readFileSync(`${openedPackage().bundleFile}.map`, "utf8"));
  const part = bundleMaps?.findLast(({ firstLine }) => firstLine < line);
  if (!part) return null;
  part.loaded ??= loadMap(part, openedPackage().installed.root);
  return lookUp(part.loaded, line - part.firstLine, column);
}

/** @param {Position} position in a published file @returns {Position} */
function beforePublishing(position) {
  const { file, line, column } = position;
  if (!packageMaps.has(file)) packageMaps.set(file, readPackageMap(file));
  const loaded = packageMaps.get(file);
  return (loaded && lookUp(loaded, line, column)) ?? position;
}

/** @param {string} file @returns {string} relative to the package, or led by a dependency's name */
function displayPath(file) {
  const inPackage = path.relative(realpathSync(openedPackage().folder), file);
  return inPackage.startsWith("..") ? (file.split("/node_modules/").at(-1) ?? file) : inPackage;
}

/** @param {string} frame @returns {string[]} */
function rewriteFrame(frame) {
  const [, name, location, line, column] = FRAME.exec(frame) ?? [];
  if (!location) return [];
  const file = location.startsWith("file:") ? fileURLToPath(location) : location;
  if (path.dirname(file) === __dirname || name?.includes("__toolyard")) return [];
  /** @type {Position | null} */
  let position = { file, line: Number(line), column: Number(column) };
  if (file === SCRIPT_NAME) position = beforeBundling(position);
  // The bundler's own glue maps to no file.
  if (!position || !existsSync(position.file)) return [];
  position = beforePublishing(position);
  const where = `${displayPath(position.file)}:${position.line}:${position.column}`;
  return [name && !name.includes("__ty") ? `    at ${name} (${where})` : `    at ${where}`];
}

/** @param {string} stack @returns {string} the frames alone, without Node's or the worker's */
function authorStack(stack) {
  return stack.split("\n").flatMap(rewriteFrame).join("\n");
}

module.exports = { authorStack };
