// Gives each tool found one name, and ties the declared names to them.
"use strict";

/** @typedef {import("./discover.cjs").Found} Found */
/** @typedef {Found & {description: string, inputSchema: object | null}} Candidate */
/** @typedef {import("./declarations.cjs").DeclaredTool} DeclaredTool */
/** @typedef {{name: string, aliases: string[], declared?: DeclaredTool}} Naming */

/** @param {Found} found */
function ownName({ names, module, tool }) {
  const last = names.at(-1) ?? "default";
  if (/^\d+$/.test(last)) {
    return [tool.name, tool.id].find((name) => name && typeof name === "string") ?? names.join("_");
  }
  return last === "default" && module ? module : last;
}

/**
 * Lower ranks choose their names first: exports before members of sets, and `default` last.
 * @param {Found} found
 * @param {DeclaredTool[]} declared
 */
function rank(found, declared) {
  if (found.names.at(-1) === "default") return 3;
  if (found.names.length > 1) return 2;
  return declared.some(({ name }) => name === ownName(found)) ? 0 : 1;
}

/** @param {Candidate} a @param {Candidate} b */
function isSameTool(a, b) {
  if (a.tool === b.tool) return true;
  // A set often calls the factories that are also exported one by one.
  return (
    ownName(a) === ownName(b) &&
    a.description === b.description &&
    JSON.stringify(a.inputSchema) === JSON.stringify(b.inputSchema) &&
    String(a.tool.execute) === String(b.tool.execute)
  );
}

/**
 * @template {Naming} T
 * @param {T[]} tools
 * @param {string} name a declared name that no tool has
 * @returns {T | undefined}
 */
function closestTool(tools, name) {
  const wanted = name.toLowerCase();
  const free = tools.filter((tool) => !tool.declared);
  const similar = free.filter((tool) => {
    const own = tool.name.toLowerCase();
    return own.includes(wanted) || wanted.includes(own);
  });
  return (
    free.find((tool) => tool.name === `${name}Tool`) ??
    (similar.length === 1 ? similar[0] : undefined) ??
    (tools.length === 1 ? free[0] : undefined)
  );
}

/**
 * @template {Candidate} T
 * @param {T[]} candidates
 * @param {DeclaredTool[]} declared
 * @param {string[]} broken exports known to be faulty, whose names must lead to no other tool
 * @returns {{tools: (T & Naming)[], missing: string[]}}
 */
function nameTools(candidates, declared, broken) {
  /** @type {(T & Naming)[]} */
  const tools = [];
  const taken = new Set();
  for (const candidate of candidates.toSorted((a, b) => rank(a, declared) - rank(b, declared))) {
    const own = ownName(candidate).replace(/:{2,}/g, "_");
    const twin = tools.find((tool) => isSameTool(tool, candidate));
    if (twin) {
      if (candidate.names.length === 1 && !taken.has(own)) {
        twin.aliases.push(own);
        taken.add(own);
      }
      continue;
    }
    const qualified = [candidate.names.length > 1 ? candidate.names[0] : candidate.module, own]
      .filter(Boolean)
      .join("_")
      .replace(/:{2,}/g, "_");
    let name = taken.has(own) ? qualified : own;
    for (let count = 2; taken.has(name); count++) name = `${qualified}_${count}`;
    taken.add(name);
    tools.push({ ...candidate, name, aliases: [] });
  }

  for (const tool of tools) {
    tool.declared = declared.find(({ name }) => name === tool.name || tool.aliases.includes(name));
  }
  const missing = [];
  for (const entry of declared) {
    const isFound =
      taken.has(entry.name) || candidates.some(({ names }) => names[0] === entry.name);
    if (isFound || broken.includes(entry.name)) continue;
    const tool = entry.name.includes("::") ? undefined : closestTool(tools, entry.name);
    if (tool) {
      tool.declared = entry;
      tool.aliases.push(entry.name);
    } else {
      missing.push(entry.name);
    }
  }
  return { tools: tools.sort((a, b) => (a.name < b.name ? -1 : 1)), missing };
}

module.exports = { nameTools };
