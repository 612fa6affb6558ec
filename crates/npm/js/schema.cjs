// Turns each kind of schema that tools carry into JSON Schema.
"use strict";

const { realpathSync } = require("node:fs");
const { createRequire } = require("node:module");
const { encode } = require("./json-form.cjs");

/** @typedef {import("./protocol").Foreign} Foreign */
/** @typedef {import("./protocol").JsonSchema} JsonSchema */
/** @typedef {"input" | "output"} Side */
/** @typedef {{folder: string, bundler: string}} Libraries where converters are looked for */

const KEYWORDS = ["type", "properties", "$ref", "anyOf", "oneOf", "allOf", "enum", "const"];

/** @param {Foreign} schema @param {Side} side @param {Libraries} libraries */
function fromZod3(schema, side, { bundler }) {
  const { zodToJsonSchema, ignoreOverride } = createRequire(`${bundler}/`)("zod-to-json-schema");
  const options = {
    pipeStrategy: side,
    effectStrategy: side === "input" ? "input" : "any",
    // An object that only strips unknown keys does accept them.
    removeAdditionalStrategy: "strict",
    allowedAdditionalProperties: undefined,
  };
  // Models read inlined schemas best, so references are kept for recursion alone.
  let isRecursive = false;
  /** @param {Foreign} _definition @param {Foreign} refs @param {{path: string[]} | undefined} seen */
  const override = (_definition, refs, seen) => {
    const isInside =
      seen &&
      seen.path.length < refs.currentPath.length &&
      seen.path.every((step, index) => step === refs.currentPath[index]);
    if (isInside) isRecursive = true;
    return ignoreOverride;
  };
  const referring = zodToJsonSchema(schema, { ...options, $refStrategy: "root", override });
  return isRecursive ? referring : zodToJsonSchema(schema, { ...options, $refStrategy: "none" });
}

/** @param {string} folder @returns {Foreign} zod 4, wherever the package's tree has it */
function findZod4(folder) {
  return createRequire(`${realpathSync(folder)}/`)("zod/v4/core");
}

/** @param {Foreign} schema @param {Side} side @param {Libraries} libraries */
function fromZod4(schema, side, { folder }) {
  const options = {
    io: side,
    target: "draft-7",
    unrepresentable: "any",
    /** @param {{zodSchema: Foreign, jsonSchema: JsonSchema}} node */
    override({ zodSchema, jsonSchema }) {
      const { type } = zodSchema._zod.def;
      if (type === "date") Object.assign(jsonSchema, { type: "string", format: "date-time" });
      if (type === "bigint") jsonSchema.type = side === "input" ? "integer" : "string";
    },
  };
  if (typeof schema.toJSONSchema === "function") return schema.toJSONSchema(options);
  // This copy of zod may not be the one that made the schema, so ask each node for its own metadata.
  const zod = findZod4(folder);
  const metadata = zod.registry();
  metadata.get = (/** @type {Foreign} */ node) => node.meta?.() ?? zod.globalRegistry.get(node);
  return zod.toJSONSchema(schema, { ...options, metadata });
}

/** @param {Foreign} schema @param {Side} side @param {Libraries} libraries */
function convert(schema, side, libraries) {
  if (schema._zod) return fromZod4(schema, side, libraries);
  if (schema._def?.typeName) return fromZod3(schema, side, libraries);
  const standard = schema["~standard"];
  if (standard?.jsonSchema) return standard.jsonSchema[side]({ target: "draft-07" });
  if (standard?.vendor === "valibot") {
    const { toJsonSchema } = createRequire(`${libraries.bundler}/`)("@valibot/to-json-schema");
    return toJsonSchema(schema, { typeMode: side, errorMode: "ignore" });
  }
  for (const name of ["toJSONSchema", "toJsonSchema", "jsonSchema", "schema"]) {
    const member = schema[name];
    if (member) return typeof member === "function" ? member.call(schema) : member;
  }
  if (standard) throw new Error(`this ${standard.vendor} schema cannot give its JSON Schema`);
  return schema;
}

/**
 * @param {Foreign} schema
 * @param {Side} side
 * @param {Libraries} libraries
 * @returns {Promise<JsonSchema>} throws rather than give a schema that says nothing
 */
async function toJsonSchema(schema, side, libraries) {
  const converted = await convert(schema, side, libraries);
  const members = [
    converted,
    ...Object.values(converted ?? {}),
    ...Object.values(converted?.properties ?? {}),
  ];
  if (members.slice(1).some((member) => member?._zod || member?._def) || converted?._def) {
    throw new Error("it mixes zod schemas into a plain object: wrap them in z.object()");
  }
  const json = JSON.parse(encode(converted));
  if (typeof json !== "object" || json === null || Array.isArray(json)) {
    throw new Error("it is not a zod schema, a Standard Schema or a JSON Schema object");
  }
  // An author may well write `{}` or `z.any()` for a tool that takes anything.
  const isOpen = ["any", "unknown", "ZodAny", "ZodUnknown"].includes(
    schema._zod?.def.type ?? schema._def?.typeName,
  );
  if (isOpen || Object.keys(json).length === 0)
    return side === "input" ? { type: "object", ...json } : json;
  if (!KEYWORDS.some((keyword) => keyword in json)) throw new Error("it says nothing of its type");
  return json;
}

module.exports = { toJsonSchema };
