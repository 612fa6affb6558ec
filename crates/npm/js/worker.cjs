// The entry point: answers the host's requests, one at a time. See protocol.d.ts.
"use strict";

const channel = require("./channel.cjs");
const { Failure, call } = require("./call.cjs");
const { encode } = require("./json-form.cjs");
const { openedPackage } = require("./load.cjs");

/** @typedef {import("./protocol").Request} Request */

const MAX_YIELD = 64 * 1024;

/** The request that still awaits its reply. @type {Request | null} */
let pending = null;

/**
 * Code that only installing needs is loaded on demand, to keep it off the path of a call.
 * @param {Request} request
 * @returns {Promise<string>} the JSON of the answer
 */
async function perform(request) {
  switch (request.op) {
    case "call":
      return call(request, sendYield);
    case "bundle":
      return encode(await require("./bundle.cjs").bundle(request));
    case "describe":
      return encode(await require("./describe.cjs").describe(request));
    case "rehearse":
      return encode(await require("./rehearse.cjs").rehearse());
    case "tryServer":
      return encode(await require("./try-server.cjs").tryServer(request));
    case "codeCache":
      return encode(openedPackage().codeCache().toString("base64"));
    default:
      throw new Error("the worker does not know this request");
  }
}

/** @param {Request} request @param {string} line */
function reply(request, line) {
  if (pending !== request) return;
  pending = null;
  channel.send(line);
}

/** @param {Request} request @param {unknown} error */
function refuse(request, error) {
  const failure =
    error instanceof Failure ? error : new Failure(request.op === "call" ? "tool" : "load", error);
  reply(request, encode({ error: require("./report.cjs").report(failure) }));
}

/** @param {unknown} value @returns {Promise<void> | undefined} a wait, if the host is behind */
function sendYield(value) {
  if (!pending) return undefined;
  const text = typeof value === "string" ? value : encode(value);
  // Cutting could split a key, which would then not be scrubbed.
  channel.send(encode({ yield: text.length > MAX_YIELD ? `[${text.length} characters]` : text }));
  return channel.drained();
}

/** From here on this is an ordinary Node process. @param {Request} request */
function handOver(request) {
  process.off("uncaughtException", onStrayError).off("unhandledRejection", onStrayError);
  const socket = channel.handOver('{"ok":"yours"}');
  if (request.op === "script") require("./script.cjs").runScript(request, socket);
  else if (request.op === "serve") require("./serve.cjs").serve(request, socket, socket);
}

/** @param {string} line */
function handle(line) {
  /** @type {Request} */
  const request = JSON.parse(line);
  if (request.op === "serve" || request.op === "script") return handOver(request);
  pending = request;
  perform(request).then(
    // Node reports a dropped rejection only once the microtasks have run; wait for that.
    (json) => setImmediate(reply, request, `{"ok":${json}}`),
    (error) => refuse(request, error),
  );
}

/** @param {unknown} error */
function onStrayError(error) {
  if (pending?.op === "call" || pending?.op === "tryServer")
    refuse(pending, new Failure("tool", error, true));
  else console.error(`Uncaught: ${require("./report.cjs").messageOf(error)}`);
}

/** Node queues what a full pipe will not take, which would put a run's log after its reply. */
function makeOutputBlocking() {
  for (const name of ["stdout", "stderr"]) {
    const open = Object.getOwnPropertyDescriptor(process, name)?.get;
    Object.defineProperty(process, name, {
      get() {
        const stream = open?.call(process);
        stream._handle?.setBlocking?.(true);
        Object.defineProperty(process, name, { get: () => stream });
        return stream;
      },
    });
  }
}

const isSpare = process.argv[2] === "spare";
process.argv.length = 2;
Error.stackTraceLimit = 30;
makeOutputBlocking();
process.on("uncaughtException", onStrayError);
process.on("unhandledRejection", onStrayError);
process.on("exit", (code) => {
  if (pending) refuse(pending, new Failure("tool", `the tool called process.exit(${code})`, true));
});

if (isSpare) {
  require("./warm.cjs")
    .warm()
    .then(() => {
      channel.send('{"ok":"ready"}');
      channel.listen(handle);
    });
} else {
  channel.listen(handle);
}
