// Some servers write beside their own code, so each runs from a copy of its package in its home
// folder. The copy is made here, inside the sandbox, because the server can put links in it.
"use strict";

const fs = require("node:fs");

/** @typedef {{original: string, files: Record<string, string>}} Inventory */

/** @param {string} file */
function stampOf(file) {
  const stats = fs.lstatSync(file, { throwIfNoEntry: false });
  return `${stats?.size} ${stats?.mtimeMs}`;
}

/** @param {string} target @param {string} link */
function relink(target, link) {
  fs.rmSync(link, { force: true, recursive: true });
  fs.symlinkSync(target, link);
}

/**
 * @param {string} original
 * @param {string} copy
 * @param {string} folder from both
 * @param {Inventory["files"]} files is filled in
 */
function copyMissing(original, copy, folder, files) {
  fs.mkdirSync(`${copy}${folder}`, { recursive: true });
  for (const entry of fs.readdirSync(`${original}${folder}`, { withFileTypes: true })) {
    const file = `${folder}/${entry.name}`;
    if (entry.isDirectory()) copyMissing(original, copy, file, files);
    else if (entry.isFile() && !fs.existsSync(copy + file)) {
      const { mode } = fs.statSync(original + file);
      // Renamed into place, so that a start that is cut short leaves no half file.
      fs.writeFileSync(`${copy}.part`, fs.readFileSync(original + file), { mode: mode | 0o200 });
      fs.renameSync(`${copy}.part`, copy + file);
      files[file] = stampOf(copy + file);
    }
  }
}

/**
 * A new version replaces the files that the server has not changed.
 * @param {string} root
 * @param {string} name
 * @returns {{original: string, copy: string}}
 */
function ownCopy(root, name) {
  const original = fs.realpathSync.native(`${root}/node_modules/${name}`);
  const base = `${process.env.HOME}/.server`;
  const [copy, inventoryFile] = [`${base}/app/package`, `${base}/inventory.json`];
  /** @type {Inventory} */
  const earlier = fs.existsSync(inventoryFile)
    ? JSON.parse(fs.readFileSync(inventoryFile, "utf8"))
    : { original: "", files: {} };
  if (earlier.original === original) return { original, copy };

  for (const [file, stamp] of Object.entries(earlier.files)) {
    if (stampOf(copy + file) === stamp) fs.rmSync(copy + file);
  }
  /** @type {Inventory} */
  const inventory = { original, files: {} };
  copyMissing(original, copy, "", inventory.files);
  // Where Node would look from the original: beside it, and then among pnpm's hoisted packages.
  relink(original.slice(0, -name.length), `${base}/app/node_modules`);
  relink(`${root}/node_modules/.pnpm/node_modules`, `${base}/node_modules`);
  fs.writeFileSync(`${inventoryFile}.part`, JSON.stringify(inventory));
  fs.renameSync(`${inventoryFile}.part`, inventoryFile);
  return { original, copy };
}

module.exports = { ownCopy };
