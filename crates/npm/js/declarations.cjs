// Reads the `tpmjs` field of package.json, in each form that it has had. Bad parts are ignored.
"use strict";

/** @typedef {import("./protocol").EnvVariable} EnvVariable */
/** @typedef {import("./protocol").Foreign} Foreign */
/** @typedef {{name: string, description: string | null, parameters: Foreign[], healthCheck: Foreign}} DeclaredTool */
/** @typedef {ReturnType<typeof declarationsOf>} Declarations */

const JSON_TYPES = ["string", "number", "integer", "boolean", "object", "array"];

/** @param {unknown} value */
function text(value) {
  return typeof value === "string" && value !== "" ? value : null;
}

/** @param {Foreign} value @returns {Foreign[]} the entries that have a name */
function namedEntries(value) {
  return (Array.isArray(value) ? value : [])
    .map((entry) =>
      text(entry) ? { name: entry } : { ...entry, name: entry?.name ?? entry?.exportName },
    )
    .filter((entry) => text(entry.name));
}

/** @param {Foreign} field @returns {EnvVariable[]} */
function envOf(field) {
  const { envVar, required } = field.authentication ?? {};
  return [field.env, field.envVars, [{ name: envVar, required }]]
    .flatMap(namedEntries)
    .map((variable) => ({
      name: variable.name,
      description: text(variable.description) ?? "",
      required: variable.required !== false,
      default: variable.default == null ? null : String(variable.default),
    }));
}

/** @param {Foreign} tool @returns {DeclaredTool} */
function declaredTool({ name, description, parameters, healthCheck }) {
  return {
    name,
    description: text(description),
    parameters: namedEntries(parameters),
    healthCheck,
  };
}

/** @param {Foreign} manifest */
function declarationsOf(manifest) {
  const field = manifest.tpmjs ?? {};
  return {
    env: envOf(field),
    tools: namedEntries(field.tools).map(declaredTool),
    /** The oldest form describes one tool, at the top level. */
    soleTool: field.description ? declaredTool({ ...field, name: "default" }) : null,
  };
}

/**
 * The schema of a tool that has none but the `parameters` that it declares.
 * @param {Foreign[]} parameters
 */
function schemaOfParameters(parameters) {
  const properties = parameters.map(({ name, type, description, default: fallback }) => {
    const spelled = String(type).endsWith("[]") ? "array" : String(type).toLowerCase();
    const known = JSON_TYPES.includes(spelled) ? spelled : undefined;
    return [name, { type: known, description: text(description) ?? undefined, default: fallback }];
  });
  return {
    type: "object",
    properties: Object.fromEntries(properties),
    required: parameters.filter((parameter) => parameter.required).map(({ name }) => name),
  };
}

module.exports = { declarationsOf, schemaOfParameters };
