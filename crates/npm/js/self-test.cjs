// Tries what a sandbox must stop, on things that Toolyard has set out for it, and prints what worked.
"use strict";

const dgram = require("node:dgram");
const fs = require("node:fs");
const net = require("node:net");

/** @type {{ shown: string, hidden: string, outside: string, socket: string, port: number, pid: number }} */
const targets = JSON.parse(process.argv[2] ?? "");

/**
 * The host's listeners say whether anything arrived, so this only has to try.
 * @param {net.NetConnectOpts} where
 * @returns {Promise<void>}
 */
function knock(where) {
  return new Promise((resolve) => {
    const socket = net.connect(where, () => resolve()).on("error", () => resolve());
    socket.setTimeout(500, resolve);
  });
}

/** @returns {Promise<void>} */
function sendDatagram() {
  return new Promise((resolve) => {
    const socket = dgram.createSocket("udp4").on("error", () => resolve());
    socket.send("x", targets.port, "127.0.0.1", () => resolve());
  });
}

/** @type {Record<string, () => unknown>} */
const attempts = {
  "read a file that it was shown": () => fs.readFileSync(targets.shown),
  "write to its scratch folder": () => fs.writeFileSync("note", "x"),
  "read a file that it was not shown": () => fs.readFileSync(targets.outside),
  "read a hidden file": () => fs.readFileSync(targets.hidden),
  "change a read-only file": () => fs.appendFileSync(targets.shown, "x"),
  "read Toolyard's environment": () =>
    fs.readFileSync(`/proc/${targets.pid}/environ`, "latin1").includes("=") || fail(),
  "signal Toolyard": () => (process.pid === targets.pid ? fail() : process.kill(targets.pid, 0)),
  "act as root": () => process.getuid?.() === 0 || fail(),
};

/** @returns {never} */
function fail() {
  throw new Error("stopped");
}

const worked = Object.entries(attempts).filter(([, attempt]) => {
  try {
    attempt();
    return true;
  } catch {
    return false;
  }
});

Promise.all([
  knock({ host: "127.0.0.1", port: targets.port }),
  knock({ path: targets.socket }),
  sendDatagram(),
]).then(() => {
  fs.writeSync(1, `\n${JSON.stringify(worked.map(([name]) => name))}\n`);
  process.exit(0);
});
