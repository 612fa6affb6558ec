// Tells Toolyard which Node this is, and which files it needs in a sandbox.
"use strict";

const report = /** @type {{ sharedObjects: string[] }} */ (process.report.getReport());
console.log(
  JSON.stringify({
    path: process.execPath,
    version: process.versions.node,
    libraries: report.sharedObjects,
  }),
);
