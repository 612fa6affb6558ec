// Makes an input that a JSON Schema is likely to accept.
"use strict";

/** @typedef {import("./protocol").Foreign} Foreign */

const MAX_DEPTH = 6;
const MAX_LENGTH = 1000;

/** @type {Record<string, string>} */
const FORMATS = {
  date: "2024-01-15",
  "date-time": "2024-01-15T12:00:00Z",
  email: "test@example.invalid",
  ipv4: "192.0.2.1",
  time: "12:00:00Z",
  uri: "https://example.invalid/",
  uuid: "3f2b8c1e-7a4d-4e9b-8c5f-1d2e3a4b5c6d",
};

/**
 * @param {Foreign} schema
 * @param {Foreign} root what references start from
 * @param {string} name of the property, which hints at a format
 * @returns {unknown}
 */
function sampleOf(schema, root = schema, name = "", depth = 0) {
  if (typeof schema !== "object" || schema === null || depth > MAX_DEPTH) return null;
  const given = [schema.examples?.[0], schema.const, schema.default, schema.enum?.[0]];
  const value = given.find((candidate) => candidate !== undefined);
  if (value !== undefined) return value;

  /** @param {Foreign} part @param {string} partName */
  const nested = (part, partName = name) => sampleOf(part, root, partName, depth + 1);
  if (typeof schema.$ref === "string") {
    /** @type {string[]} */
    const steps = schema.$ref.split("/").slice(1);
    return nested(steps.reduce((node, step) => node?.[step], root));
  }
  const branches = schema.anyOf ?? schema.oneOf ?? schema.allOf;
  if (branches && !schema.properties) return nested(branches[0]);

  switch ([schema.type].flat()[0] ?? (schema.properties ? "object" : "string")) {
    case "object":
      return Object.fromEntries(
        Object.entries(schema.properties ?? {})
          .filter(
            ([key, part]) =>
              schema.required?.includes?.(key) || part?.examples || part?.default !== undefined,
          )
          .map(([key, part]) => [key, nested(part, key)]),
      );
    case "array": {
      const tuple = schema.prefixItems ?? schema.items;
      if (Array.isArray(tuple)) return tuple.map((part) => nested(part));
      return Array(Math.min(schema.minItems || 1, MAX_LENGTH)).fill(nested(schema.items ?? {}));
    }
    case "integer":
    case "number":
      return Math.min(
        Math.max(1, schema.minimum ?? (schema.exclusiveMinimum ?? 0) + 1),
        schema.maximum ?? Infinity,
      );
    case "boolean":
      return true;
    case "null":
      return null;
    default: {
      const text = FORMATS[schema.format ?? (/ur[li]s?$/i.test(name) ? "uri" : "")] ?? "test";
      return text
        .padEnd(Math.min(schema.minLength ?? 0, MAX_LENGTH), "t")
        .slice(0, schema.maxLength);
    }
  }
}

module.exports = { sampleOf };
