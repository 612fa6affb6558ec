// Runs one statement on a SQLite file. It is in the sandbox, so ATTACH reaches only what is granted.
"use strict";

const { readFileSync } = require("node:fs");
const { DatabaseSync } = require("node:sqlite");

/** @type {{ file: string, query: string, params: any[], maxRows: number, writes: boolean }} */
const { file, query, params, maxRows, writes } = JSON.parse(readFileSync(0, "utf8"));

/** @type {(key: string, value: unknown) => unknown} */
function spell(_, value) {
  if (value instanceof Uint8Array) return `\\x${Buffer.from(value).toString("hex")}`;
  return typeof value === "bigint" ? /** @type {any} */ (JSON).rawJSON(`${value}`) : value;
}

/** @returns {object} */
function run() {
  const database = new DatabaseSync(file, { readOnly: !writes, timeout: 5000, readBigInts: true });
  const statement = database.prepare(query);
  // SQLite would run the first, and drop the rest without a word.
  const rest = query.slice(query.indexOf(statement.sourceSQL) + statement.sourceSQL.length);
  if (rest.replace(/--.*|\/\*[\s\S]*?\*\/|[\s;]/g, ""))
    throw new Error("give one statement at a time");
  const values = params.map((value) =>
    typeof value === "boolean" || Number.isSafeInteger(value) ? BigInt(value) : value,
  );
  const columns = statement.columns().map(({ name }) => name);
  if (columns.length === 0 && !writes) throw new Error("that statement returns no rows");
  if (columns.length === 0) return { changes: statement.run(...values).changes };
  statement.setReturnArrays(true);
  const rows = [];
  for (const row of statement.iterate(...values)) {
    if (rows.length <= maxRows) rows.push(row);
    else if (!writes) break;
  }
  return { columns, rows: rows.slice(0, maxRows), isCut: rows.length > maxRows };
}

try {
  console.log(JSON.stringify(run(), spell));
} catch (error) {
  console.log(JSON.stringify({ error: error instanceof Error ? error.message : error }));
}
