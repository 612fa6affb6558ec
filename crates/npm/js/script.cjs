// Runs a caller's script. It sends `{id, tool, input}` for each call, and gets `{id, ok}` or
// `{id, error}`. Its last line is `{ok}` or `{error}`.
"use strict";

const { createInterface } = require("node:readline");
const { encode } = require("./json-form.cjs");
const { messageOf } = require("./report.cjs");

/** @type {import("./protocol").Foreign} */
const AsyncFunction = (async () => {}).constructor;

/** @param {import("./protocol").ScriptRequest} request @param {import("node:net").Socket} socket */
async function runScript({ code, maxOutputBytes }, socket) {
  /** @type {((answer: {ok?: unknown, error?: string}) => void)[]} */
  const waiting = [];
  createInterface({ input: socket }).on("line", (line) => {
    const answer = JSON.parse(line);
    waiting[answer.id](answer);
  });
  /** @param {string} tool @param {unknown} input */
  const call = async (tool, input = {}) => {
    socket.write(`${encode({ id: waiting.length, tool: String(tool), input })}\n`);
    const { ok, error } = await new Promise((resolve) => waiting.push(resolve));
    if (error !== undefined) throw new Error(`${tool}: ${error}`);
    return ok;
  };
  /** @param {unknown} error */
  const fail = (error) => socket.write(`${encode({ error: messageOf(error) })}\n`);
  process.on("uncaughtException", fail);
  try {
    const result = await new AsyncFunction("call", code)(call);
    socket.write(`{"ok":${encode(result, maxOutputBytes)}}\n`);
  } catch (error) {
    fail(error);
  }
}

module.exports = { runScript };
