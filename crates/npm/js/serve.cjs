// Runs a package's command: in a worker, on the streams that it is given, or as Node's main script.
"use strict";

const { openPackage } = require("./load.cjs");
const { ownCopy } = require("./own-copy.cjs");

/** @typedef {import("./protocol").Serving} Serving */

/** @param {Serving} serving */
async function runCommand({ load, file, args, folder }) {
  const opened = openPackage(load);
  if (folder) process.chdir(folder);
  opened.moved = ownCopy(load.root, load.name);
  process.argv.splice(1, process.argv.length, `${opened.moved.copy}/${file}`, ...args);
  if (load.build !== null) await opened.import(file);
  else require("node:module").runMain();
}

/**
 * @param {Serving} serving
 * @param {NodeJS.ReadableStream} stdin
 * @param {NodeJS.WritableStream} stdout
 */
function serve(serving, stdin, stdout) {
  Object.defineProperty(process, "stdin", { get: () => stdin });
  Object.defineProperty(process, "stdout", { get: () => stdout });
  globalThis.console = new console.Console({ stdout, stderr: process.stderr });
  return runCommand(serving);
}

module.exports = { serve };

if (require.main === module) {
  const [root, name, file, ...args] = process.argv.slice(2);
  // The command must be the one main module, so this script steps aside first.
  process.mainModule = undefined;
  runCommand({ load: { root, name, build: null }, file, args, folder: null });
}
