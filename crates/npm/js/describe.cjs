// Lists a package's tools, with their schemas and the variables that they need.
"use strict";

const { inputSchemaOf, unwrapSchema, validatorOf } = require("./call.cjs");
const { declarationsOf, schemaOfParameters } = require("./declarations.cjs");
const { Discovery } = require("./discover.cjs");
const { entriesOf, readManifest } = require("./entries.cjs");
const { looksLikeKey } = require("./env-watch.cjs");
const { guarded } = require("./guard.cjs");
const { openPackage } = require("./load.cjs");
const { nameTools } = require("./naming.cjs");
const { sampleOf } = require("./sample.cjs");
const { messageOf } = require("./report.cjs");
const { toJsonSchema } = require("./schema.cjs");

/** @typedef {import("./protocol").EnvVariable} EnvVariable */
/** @typedef {import("./protocol").Foreign} Foreign */
/** @typedef {import("./protocol").ToolDescription} ToolDescription */
/** @typedef {import("./discover.cjs").Found} Found */
/** @typedef {ToolDescription & import("./call.cjs").Runnable & {healthCheck: Foreign}} Described */

const SCHEMA_LIMIT_MS = 5000;

/** The tools of the last description, for the rehearsal that follows it. @type {Described[]} */
const described = [];

/**
 * The variable for a key that a factory only takes as an argument.
 * @param {string} packageName
 * @param {EnvVariable[]} declared
 */
function keyNameFor(packageName, declared) {
  const names = declared.map(({ name }) => name);
  const words = packageName.toUpperCase().match(/[A-Z0-9]+/g) ?? [];
  const brand = words.filter((word) => !["AI", "SDK", "AISDK", "TOOL", "TOOLS"].includes(word));
  return (
    names.find((name) => name.includes("API_KEY")) ??
    names.find(looksLikeKey) ??
    [...brand, "API_KEY"].join("_").replace(/^\d/, "_$&")
  );
}

/** @param {Found} found @param {EnvVariable[]} declared @returns {EnvVariable[]} */
function envOf({ required, optional }, declared) {
  const names = new Set([...declared.map(({ name }) => name), ...required, ...optional]);
  return [...names].sort().map((name) => {
    const variable = declared.find((entry) => entry.name === name);
    return {
      name,
      description: variable?.description ?? "",
      required: required.includes(name) || (variable?.required ?? false),
      default: variable?.default ?? null,
    };
  });
}

/** @param {Found} found @param {import("./schema.cjs").Libraries} libraries */
async function inspect(found, libraries) {
  const { tool } = found;
  const schema = inputSchemaOf(tool);
  const description = [tool.description, tool.spec?.description].find(
    (text) => typeof text === "string",
  );
  return {
    ...found,
    description: description ?? "",
    inputSchema: schema == null ? null : await toJsonSchema(schema, "input", libraries),
    validate: validatorOf(schema),
  };
}

/** @param {import("./protocol").DescribeRequest} request */
async function describe(request) {
  const pkg = openPackage(request);
  const libraries = { folder: pkg.folder, bundler: request.bundler };
  const declarations = declarationsOf(readManifest(pkg.folder));
  const discovery = new Discovery(
    declarations.tools.map(({ name }) => name),
    keyNameFor(request.name, declarations.env),
  );
  const entries = entriesOf(pkg.folder);
  for (const entry of entries) await discovery.searchModule(pkg, entry);
  const { found, problems, importErrors } = discovery;
  if (found.length === 0 && importErrors.length > 0) throw importErrors[0];

  /** @param {Found} site @param {string} what @param {() => unknown} action */
  const orProblem = (site, what, action) =>
    guarded(action, SCHEMA_LIMIT_MS).catch((error) => {
      const message = `its ${what} schema cannot be converted to JSON Schema: ${messageOf(error)}`;
      problems.push({ export: site.names.join("."), message });
      return null;
    });

  /** @type {Awaited<ReturnType<typeof inspect>>[]} */
  const candidates = [];
  for (const site of found) {
    const candidate = await orProblem(site, "input", () => inspect(site, libraries));
    if (candidate) candidates.push(candidate);
  }
  const broken = problems.map((problem) => problem.export);
  const named = nameTools(candidates, declarations.tools, broken);
  for (const name of named.missing) {
    problems.push({
      export: name,
      message: "package.json declares it, but no export is this tool",
    });
  }

  /** @type {ToolDescription[]} */
  const tools = [];
  for (const item of named.tools) {
    const { tool, validate } = item;
    const declared = item.declared ?? (named.tools.length === 1 ? declarations.soleTool : null);
    const convertOutput = () => toJsonSchema(unwrapSchema(tool.outputSchema), "output", libraries);
    const description = {
      name: item.name,
      description: item.description || (declared?.description ?? ""),
      inputSchema: item.inputSchema ?? schemaOfParameters(declared?.parameters ?? []),
      outputSchema: tool.outputSchema ? await orProblem(item, "output", convertOutput) : null,
      validatesInput: validate !== null,
      env: envOf(item, declarations.env),
      aliases: item.aliases,
      locator: item.locator,
    };
    tools.push(description);
    described.push({ ...description, tool, validate, healthCheck: declared?.healthCheck });
  }
  const samples = new Map(tools.map((tool) => [tool.name, sampleOf(tool.inputSchema)]));
  return { tools, samples, problems };
}

module.exports = { describe, described };
