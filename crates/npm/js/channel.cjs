// Lines to and from the host. The first request is read with a blocking call, because loading
// `net` takes longer than a whole first call. Later ones come through the event loop.
"use strict";

const { readSync, writeSync } = require("node:fs");

const DESCRIPTOR = 3;
const NEWLINE = 10;
/** How long a first call may run before we start watching for the host to hang up. */
const WATCH_AFTER_MS = 50;

const buffer = Buffer.allocUnsafeSlow(64 * 1024);
/** @type {Buffer[]} */
let partial = [];
/** @type {import("node:net").Socket | undefined} */
let socket;
/** @type {((line: string) => void) | undefined} */
let onLine;
/** @type {NodeJS.Timeout | undefined} */
let watchTimer;

/**
 * The host waits for each reply, so a newline can only be the last byte of a read.
 * @param {number} length
 * @returns {string | undefined} the line, once it is whole
 */
function take(length) {
  const isWhole = buffer[length - 1] === NEWLINE;
  if (isWhole && partial.length === 0) return buffer.toString("utf8", 0, length);
  partial.push(Buffer.from(buffer.subarray(0, length)));
  if (!isWhole) return undefined;
  const line = Buffer.concat(partial).toString();
  partial = [];
  return line;
}

/** Leaves at once: a package may have replaced `process.exit`, or hooked it. */
function leave() {
  /** @type {import("./protocol").Foreign} */ (process).reallyExit(0);
}

function openSocket() {
  if (socket) return socket;
  /** @param {number} length */
  const callback = (length) => {
    const line = take(length);
    if (line !== undefined) onLine?.(line);
    return true;
  };
  const options = { fd: DESCRIPTOR, onread: { buffer, callback } };
  socket = new (require("node:net").Socket)(options);
  return socket.on("end", leave).on("error", leave);
}

/** @param {unknown} error */
function wouldBlock(error) {
  return /** @type {NodeJS.ErrnoException} */ (error).code === "EAGAIN";
}

/** @param {(line: string) => void} handler */
function listen(handler) {
  onLine = handler;
  let line;
  try {
    while (line === undefined) {
      const length = readSync(DESCRIPTOR, buffer, 0, buffer.length, null);
      if (length === 0) leave();
      line = take(length);
    }
  } catch (error) {
    if (!wouldBlock(error)) leave();
    openSocket();
    return;
  }
  watchTimer = setTimeout(openSocket, WATCH_AFTER_MS);
  handler(line);
}

/** @param {string} line */
function send(line) {
  const text = `${line}\n`;
  let written = 0;
  try {
    if (!socket?.writableLength) written = writeSync(DESCRIPTOR, text);
  } catch (error) {
    if (!wouldBlock(error)) leave();
  }
  if (written < Buffer.byteLength(text)) openSocket().write(Buffer.from(text).subarray(written));
  else if (onLine) openSocket();
}

/** @returns {Promise<void> | undefined} a wait for what `send` could not write at once */
function drained() {
  if (!socket?.writableLength) return undefined;
  return new Promise((resolve) => socket?.write("", () => resolve()));
}

/**
 * Answers the first request, waits for the host's blank line, and gives the channel up.
 * @param {string} line
 */
function handOver(line) {
  clearTimeout(watchTimer);
  writeSync(DESCRIPTOR, `${line}\n`);
  const stream = require("node:net").Socket;
  if (readSync(DESCRIPTOR, buffer, 0, 1, null) === 0) leave();
  return Object.assign(new stream({ fd: DESCRIPTOR, allowHalfOpen: true }), { fd: DESCRIPTOR });
}

module.exports = { drained, handOver, listen, send };
