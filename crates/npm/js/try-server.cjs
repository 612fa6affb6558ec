// Starts a server and asks what it offers, to compare it with its bundle and to fill the code cache.
"use strict";

const { createInterface } = require("node:readline");
const { PassThrough } = require("node:stream");
const { serve } = require("./serve.cjs");

/** @typedef {import("./protocol").Foreign} Foreign */

const LISTS = ["tools", "prompts", "resources", "resources/templates"];

/** @param {import("./protocol").Serving} serving @returns {Promise<unknown[]>} */
async function tryServer(serving) {
  const [stdin, stdout] = [new PassThrough(), new PassThrough()];
  /** @type {Map<unknown, (answer: unknown) => void>} */
  const waiting = new Map();
  createInterface({ input: stdout }).on("line", (line) => {
    try {
      const { id, method, result, error } = JSON.parse(line);
      if (method === undefined) waiting.get(id)?.(result ?? error);
    } catch {
      // Servers print other things too.
    }
  });
  /** @param {object} message */
  const send = (message) => stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  /** @param {string} method @param {object} params @returns {Promise<Foreign>} */
  const ask = (method, params) =>
    new Promise((resolve) => {
      const id = waiting.size + 1;
      waiting.set(id, resolve);
      send({ id, method, params });
    });

  const converse = async () => {
    const clientInfo = { name: "toolyard", version: "0" };
    const hello = await ask("initialize", {
      protocolVersion: "2025-11-25",
      capabilities: {},
      clientInfo,
    });
    send({ method: "notifications/initialized" });
    const answers = [hello];
    for (const list of LISTS.filter((list) => hello?.capabilities?.[list.split("/")[0]])) {
      answers.push(await ask(`${list}/list`, {}));
    }
    // No tool runs, but the way to one is compiled.
    if (hello?.capabilities?.tools) await ask("tools/call", { name: "", arguments: {} });
    return answers;
  };
  const answers = converse();
  return Promise.race([answers, serve(serving, stdin, stdout).then(() => answers)]);
}

module.exports = { tryServer };
