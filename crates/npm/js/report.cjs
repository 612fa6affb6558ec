// Words for what went wrong. Loaded only on failure.
"use strict";

const { inspect, stripVTControlCharacters } = require("node:util");

/** @typedef {import("./protocol").Foreign} Foreign */

const MAX_MESSAGE_LENGTH = 8000;
const MAX_ISSUES = 20;
const MAX_CAUSES = 4;
/** The start of an installed file's path, which means nothing outside the sandbox. */
const STORE_PATH = /(file:\/\/)?\/[\w./@+-]{0,300}\/\.pnpm\/[^/\s]+\/node_modules\//g;

/** @param {Foreign} error */
function ownMessage(error) {
  if (typeof error === "string") return error;
  if (typeof error?.message !== "string" || error.message === "") {
    return error instanceof Error ? error.name : inspect(error, { breakLength: Infinity });
  }
  const isNamed = typeof error.name === "string" && error.name !== "Error";
  return isNamed ? `${error.name}: ${error.message}` : error.message;
}

/** @param {Foreign} error @returns {string} its message, followed by those of its causes */
function messageOf(error) {
  try {
    let message = ownMessage(error);
    let cause = error?.cause;
    for (let depth = 0; cause != null && depth < MAX_CAUSES; depth++, cause = cause.cause) {
      const detail = ownMessage(cause);
      if (!message.includes(detail)) message += `: ${detail}`;
    }
    return stripVTControlCharacters(message.slice(0, MAX_MESSAGE_LENGTH));
  } catch {
    return "a value that cannot be printed was thrown";
  }
}

/** @param {Foreign} issue in zod's form or Standard Schema's */
function explainIssue(issue) {
  const path = Array.from(issue.path ?? [], (step) => String(step?.key ?? step));
  return `${path.join(".") || "input"}: ${issue.message}`;
}

/** @param {Foreign} refusal a validator's error or result @returns {string} */
function explainRefusal(refusal) {
  const issues = refusal?.issues ?? refusal?.cause?.issues ?? refusal?.cause;
  if (!Array.isArray(issues)) return messageOf(refusal ?? "the tool's schema refused the input");
  const lines = Array.from(issues).slice(0, MAX_ISSUES).map(explainIssue);
  if (issues.length > MAX_ISSUES) lines.push(`and ${issues.length - MAX_ISSUES} more`);
  return lines.join("; ");
}

/** @param {Foreign} error */
function stackOf(error) {
  try {
    return require("./stack.cjs").authorStack(error.stack) || undefined;
  } catch {
    // No stack, no package or a broken source map: the message alone must still get through.
    return undefined;
  }
}

/** @param {InstanceType<typeof import("./call.cjs").Failure>} failure */
function report({ kind, cause, fatal }) {
  const message = messageOf(cause).replace(STORE_PATH, "");
  return { kind, message, stack: stackOf(cause), fatal: fatal || undefined };
}

module.exports = { explainRefusal, messageOf, report };
