// Where there is no network namespace, sends every TCP connection to Toolyard's proxy, led by a line
// that says where it was going. All of Node's clients connect through this one method, those that
// ignore proxy variables too. It is a convenience and not a guard: the sandbox allows no other way out.
"use strict";

const { writeSync } = require("node:fs");
/** @type {import("./protocol").Foreign} */
const net = require("node:net");

const [proxyPort, token] = (process.env.TOOLYARD_EGRESS ?? "").split(" ");
const { connect } = net.Socket.prototype;

/** @param {unknown[]} args */
net.Socket.prototype.connect = function (...args) {
  const [options, callback] = Array.isArray(args[0]) ? args[0] : net._normalizeArgs(args);
  if (options.path) return connect.apply(this, args);
  const line = `${token} ${options.host || "localhost"} ${options.port}\n`;
  // Straight to the descriptor, and first, so that it goes ahead of TLS and of queued writes.
  this.prependOnceListener("connect", () => writeSync(this._handle.fd, line));
  const local = { localAddress: undefined, localPort: undefined };
  return connect.call(
    this,
    { ...options, ...local, host: "127.0.0.1", port: Number(proxyPort) },
    callback,
  );
};
