// Runs one statement on a SQLite file. It is in the sandbox, so ATTACH reaches only what is granted.
"use strict";

const { openSync, readFileSync, readSync, statSync } = require("node:fs");
const { DatabaseSync } = require("node:sqlite");
const { pathToFileURL } = require("node:url");

/**
 * @type {{
 *   file: string, query: string, params: any[], maxRows: number, maxBytes: number,
 *   writes: boolean, hasLog: boolean
 * }}
 */
const { file, query, params, maxRows, maxBytes, writes, hasLog } = JSON.parse(
  readFileSync(0, "utf8"),
);

/** @type {(key: string, value: unknown) => unknown} */
function spell(_, value) {
  if (value instanceof Uint8Array) return `\\x${Buffer.from(value).toString("hex")}`;
  return typeof value === "bigint" ? /** @type {any} */ (JSON).rawJSON(`${value}`) : value;
}

/** @type {(value: any) => any} */
function bindable(value) {
  if (typeof value === "boolean" || Number.isSafeInteger(value)) return BigInt(value);
  return value && typeof value === "object" ? JSON.stringify(value) : value;
}

/** Whether it is in write-ahead mode, with no log. A reader could not make one in a read-only folder. */
function isAtRest() {
  const header = Buffer.alloc(20);
  readSync(openSync(file, "r"), header);
  return header[18] === 2 && !hasLog;
}

/** Reads without locks, and so checks that nobody wrote meanwhile. */
function runAtRest() {
  const before = statSync(file).mtimeMs;
  const answer = run(new URL("?immutable=1", pathToFileURL(file)));
  if (statSync(file).mtimeMs === before) return answer;
  throw new Error("the database changed while it was read; try again");
}

/** @type {(place: string | URL) => object} */
function run(place) {
  const database = new DatabaseSync(place, { readOnly: !writes, timeout: 5000, readBigInts: true });
  const statement = database.prepare(query);
  // SQLite would run the first, and drop the rest without a word.
  const rest = query.slice(query.indexOf(statement.sourceSQL) + statement.sourceSQL.length);
  if (rest.replace(/--.*|\/\*[\s\S]*?\*\/|[\s;]/g, ""))
    throw new Error("give one statement at a time");
  const values = params.map(bindable);
  const columns = statement.columns().map(({ name }) => name);
  if (columns.length === 0 && !writes)
    throw new Error("that statement returns no rows; executeSql makes changes");
  if (columns.length === 0) return { changes: statement.run(...values).changes };
  statement.setReturnArrays(true);
  const rows = [];
  let [bytes, isCut] = [0, false];
  for (const row of statement.iterate(...values)) {
    bytes += Buffer.byteLength(JSON.stringify(row, spell));
    isCut ||= rows.length === maxRows || bytes > maxBytes;
    if (!isCut) rows.push(row);
    else if (!writes) break;
  }
  return { columns, rows, isCut };
}

try {
  console.log(JSON.stringify(!writes && isAtRest() ? runAtRest() : run(file), spell));
} catch (error) {
  console.log(JSON.stringify({ error: error instanceof Error ? error.message : error }));
}
