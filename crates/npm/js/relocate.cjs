// Rewrites what a module asks about its own location, so that the answer survives bundling.
"use strict";

/** @typedef {import("./protocol").Foreign} Node an ESTree node */

/** The name under which a bundle receives its host. */
const HOST = "__toolyard";

/** Matches every module that may need rewriting, so that few have to be parsed. */
const MAY_ASK_LOCATION =
  /import\.meta|__dirname|__filename|\bmodule\.(require|filename|path)\b|\brequire\s*[.,;)?}]|[=:]\s*require\s|\b(require|import)\s*\(\s*([^"'\s]|"[^"]*"\s*[^)\s]|'[^']*'\s*[^)\s])/;

/**
 * Each use becomes a call of a function added at the module's end. The call is as long as what it
 * replaces, so no position moves and the source map stays right.
 * @type {Record<string, {stub: string, property: string}>}
 */
const REWRITES = {
  "import.meta": { stub: "__tyMeta_", property: "meta" },
  import: { stub: "_tyI", property: "import" },
  require: { stub: "__tyR", property: "require" },
  __dirname: { stub: "__tyDir", property: "dirname" },
  __filename: { stub: "__tyFile", property: "filename" },
  "module.require": { stub: "__tyRequire_", property: "require" },
  "module.filename": { stub: "__tyFilename_", property: "filename" },
  "module.path": { stub: "__tyPath_", property: "dirname" },
};
const VARIABLES = ["require", "__dirname", "__filename"];

/** @param {Node} node @returns {[string, Node][]} */
function childrenOf(node) {
  return Object.entries(node).flatMap(([field, value]) =>
    (Array.isArray(value) ? value : [value])
      .filter((child) => typeof child?.type === "string")
      .map((child) => /** @type {[string, Node]} */ ([field, child])),
  );
}

/** @param {Node} node a statement or a pattern @returns {string[]} the names that it declares */
function declaredBy(node) {
  switch (node?.declare ? undefined : node?.type) {
    case "Identifier":
      return [node.name];
    case "VariableDeclaration":
      return node.declarations.flatMap(declaredBy);
    case "VariableDeclarator":
    case "FunctionDeclaration":
    case "ClassDeclaration":
      return declaredBy(node.id);
    case "ExportNamedDeclaration":
      return declaredBy(node.declaration);
    case "ImportDeclaration":
      return node.specifiers.map((/** @type {Node} */ specifier) => specifier.local.name);
    case "ObjectPattern":
      return node.properties.flatMap(declaredBy);
    case "ArrayPattern":
      return node.elements.flatMap(declaredBy);
    case "Property":
      return declaredBy(node.value);
    case "AssignmentPattern":
      return declaredBy(node.left);
    case "RestElement":
      return declaredBy(node.argument);
    default:
      return [];
  }
}

/** @param {Node} node */
function isFixedText(node) {
  return typeof node?.value === "string" || node?.expressions?.length === 0;
}

/** @param {Node} parent @param {string} field @returns {boolean} whether a name there is read */
function isRead(parent, field) {
  if (field === "key" || field === "property") return parent.computed;
  if (field === "left") return !/^(Assignment|For)/.test(parent.type);
  // The bundler follows `require("name")` itself, and `typeof require` holds in a bundle too.
  if (field === "callee") return !isFixedText(parent.arguments[0]);
  return !["id", "label", "imported", "exported", "local", "exprName", "params"].includes(field);
}

/** @param {Node} program @returns {{start: number, end: number, name: string, label: string}[]} */
function findUses(program) {
  /** @type {ReturnType<typeof findUses>} */
  const uses = [];
  /** @param {Node} node @param {Node} parent @param {string} field @param {string[]} outer */
  const visit = (node, parent, field, outer) => {
    const { type, start, end } = node;
    if (type === "Identifier") {
      if (VARIABLES.includes(node.name) && !outer.includes(node.name) && isRead(parent, field)) {
        uses.push({ start, end, name: node.name, label: parent.shorthand ? `${node.name}:` : "" });
      }
      return;
    }
    if (type === "MetaProperty" && node.meta.name === "import") {
      uses.push({ start, end, name: "import.meta", label: "" });
    } else if (type === "ImportExpression" && !isFixedText(node.source)) {
      uses.push({ start, end: start + "import".length, name: "import", label: "" });
    } else if (type === "MemberExpression" && node.object.name === "module" && field !== "left") {
      const name = `module.${node.property.name}`;
      if (name in REWRITES && !node.computed && !outer.includes("module")) {
        uses.push({ start, end, name, label: "" });
      }
    }
    const declarations = node.params ?? (Array.isArray(node.body) ? node.body : undefined);
    const shadowed = Array.isArray(declarations)
      ? outer.concat(
          declarations
            .flatMap(declaredBy)
            .filter((name) => name === "module" || VARIABLES.includes(name)),
        )
      : outer;
    for (const [childField, child] of childrenOf(node)) visit(child, node, childField, shadowed);
  };
  visit(program, null, "", []);
  return uses.sort((a, b) => a.start - b.start);
}

/** @param {string} place a module's path from the root @returns {string} an expression */
function placeExpression(place) {
  return `${HOST}.place(${JSON.stringify(place)})`;
}

/** @param {string} code @param {Node} program @param {string} place @returns {string | null} */
function relocate(code, program, place) {
  const uses = findUses(program);
  if (uses.length === 0) return null;
  let rewritten = "";
  let position = 0;
  for (const { start, end, name, label } of uses) {
    rewritten += `${code.slice(position, start)}${label}${REWRITES[name].stub}()`;
    position = end;
  }
  rewritten += code.slice(position);
  for (const name of new Set(uses.map((use) => use.name))) {
    const { stub, property } = REWRITES[name];
    rewritten += `\n;function ${stub}() { return ${placeExpression(place)}.${property}; }`;
  }
  return rewritten;
}

module.exports = { HOST, MAY_ASK_LOCATION, placeExpression, relocate };
