// Runs while a spare waits, so that its first call finds the worker's own code compiled.
"use strict";

const { call } = require("./call.cjs");
const { worker } = require("./load.cjs");
const { COMMON_BUILTINS } = require("./quick-regexps.cjs");

async function warm() {
  for (const name of [...COMMON_BUILTINS, "net", "v8"]) require(`node:${name}`);
  require("./serve.cjs");
  // Node sets these up on first use.
  void [process.stdout, process.stderr, new AbortController().signal, performance.now()];
  new TextDecoder().decode(new TextEncoder().encode("warm"));
  // V8 loads its time zone and Unicode tables on first use.
  new Date(0)
    .toString()
    .normalize("NFKD")
    .replace(/[\p{L}\p{N}\p{P}\p{S}]+?\b/giu, "");
  clearTimeout(setTimeout(() => {}, 1));

  const request = JSON.stringify({
    op: "call",
    locator: { file: "index.js", path: ["echo", { pass: "nothing" }] },
    input: { text: "warm", list: [1, null, { flag: true }] },
    maxOutputBytes: 1000,
    // V8 refuses this code cache, but by then the code that reads one has run.
    load: { root: __dirname, name: "warm", build: __dirname, codeCache: __filename, env: {} },
  });
  for (let round = 0; round < 3; round++) {
    await call(JSON.parse(request));
    await new Promise(setImmediate);
  }
  worker.isWarm = true;
}

module.exports = { warm };
