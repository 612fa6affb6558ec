// Turns a V8 stack trace into one that points into the author's source.
"use strict";

const { existsSync, readFileSync, realpathSync } = require("node:fs");
const { SourceMap } = require("node:module");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { openedPackage } = require("./load.cjs");

/** @typedef {{file: string, line: number, column: number}} Position */
/** @typedef {{map: SourceMap, base: string}} LoadedMap */

const FRAME = /^\s+at (?:(.*?) \()?(?:async )?((?:file:\/\/)?\/.*):(\d+):(\d+)\)?$/;
const MAP_COMMENT = /\/\/[#@] sourceMappingURL=(\S+)\s*$/;

/** @type {Map<string, LoadedMap | null>} */
const maps = new Map();

/** @param {string} json @param {string} folder @returns {LoadedMap} */
function parseMap(json, folder) {
  const payload = JSON.parse(json);
  return { map: new SourceMap(payload), base: path.resolve(folder, payload.sourceRoot ?? "") };
}

/** @param {string} file @returns {LoadedMap | null} */
function readMap(file) {
  const { bundleFile, installed } = openedPackage();
  if (file === bundleFile) return parseMap(readFileSync(`${file}.map`, "utf8"), installed.root);
  try {
    const url = MAP_COMMENT.exec(readFileSync(file, "utf8"))?.[1];
    if (!url) return null;
    if (url.startsWith("data:")) {
      return parseMap(Buffer.from(url.split(",")[1], "base64").toString(), path.dirname(file));
    }
    const mapFile = path.resolve(path.dirname(file), url);
    return parseMap(readFileSync(mapFile, "utf8"), path.dirname(mapFile));
  } catch {
    // Packages often name a map that they do not publish.
    return null;
  }
}

/** @param {Position} position @returns {Position | null} */
function original({ file, line, column }) {
  if (!maps.has(file)) maps.set(file, readMap(file));
  const loaded = maps.get(file);
  const entry = loaded?.map.findEntry(line - 1, column - 1);
  if (!loaded || !entry || !("originalSource" in entry) || !entry.originalSource) return null;
  return {
    file: path.resolve(loaded.base, entry.originalSource),
    line: entry.originalLine + 1,
    column: entry.originalColumn + 1,
  };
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
  if (path.dirname(file) === __dirname) return [];
  /** @type {Position | null} */
  let position = { file, line: Number(line), column: Number(column) };
  if (file === openedPackage().bundleFile) position = original(position);
  // The bundler's own glue maps to no file.
  if (!position || !existsSync(position.file)) return [];
  position = original(position) ?? position;
  const where = `${displayPath(position.file)}:${position.line}:${position.column}`;
  return [name ? `    at ${name} (${where})` : `    at ${where}`];
}

/** @param {string} stack @returns {string} the frames alone, without Node's or the worker's */
function authorStack(stack) {
  return stack.split("\n").flatMap(rewriteFrame).join("\n");
}

module.exports = { authorStack };
