// Without namespaces, the real users and interfaces are denied and these two calls would throw.
// They answer as they do inside namespaces.
"use strict";

const os = require("node:os");

const loopback = { netmask: "255.0.0.0", family: "IPv4", mac: "00:00:00:00:00:00", internal: true };
Object.assign(os, {
  userInfo: () => ({
    uid: process.getuid?.(),
    gid: process.getgid?.(),
    username: "tool",
    homedir: os.homedir(),
    shell: "/bin/sh",
  }),
  networkInterfaces: () => ({ lo: [{ address: "127.0.0.1", ...loopback, cidr: "127.0.0.1/8" }] }),
});
