// The smallest bundle there can be, for a spare to practise on.
"use strict";

/** @param {import("./protocol").Foreign} host */
async (host) => {
  const inputSchema = {
    /** @param {unknown} data */
    safeParseAsync: async (data) => ({ success: true, data }),
  };
  const echo = () => ({ inputSchema, execute: /** @param {unknown} input */ (input) => input });
  host.entries = { "index.js": () => ({ namespace: { echo } }) };
  return host.place("index.js").meta;
};
