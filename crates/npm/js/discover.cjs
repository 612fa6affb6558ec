// Walks a package's exports for tools. docs/tool-packages.md lists the shapes.
"use strict";

const path = require("node:path");
const { isModuleNamespaceObject } = require("node:util").types;
const { memberOf } = require("./call.cjs");
const { looksLikeKey, withNeededEnv } = require("./env-watch.cjs");
const { tryFactory } = require("./factory.cjs");
const { Exited, Stuck, guarded } = require("./guard.cjs");
const { messageOf } = require("./report.cjs");
const { textParametersOf } = require("./typings.cjs");

/** @typedef {import("./protocol").Foreign} Foreign */
/**
 * A value met on the walk.
 * @typedef {object} Site
 * @property {string[]} names the exports and members that lead to it
 * @property {import("./protocol").Locator} locator
 * @property {string} module the subpath's last part, or "" for the root module
 * @property {string[]} required variables without which it cannot be reached
 * @property {string[]} optional other keys that were read on the way
 */
/** @typedef {Site & {tool: Foreign}} Found */

const MAX_SET_DEPTH = 3;
/** A larger collection is data. */
const MAX_SET_SIZE = 2000;
const IMPORT_LIMIT_MS = 20_000;
/** For an export that is declared or named as a tool, and for any other. */
const LIKELY_LIMIT_MS = 5000;
const GUESS_LIMIT_MS = 1000;
const MIN_LIMIT_MS = 200;

/** @param {Foreign} value */
function isObject(value) {
  return (typeof value === "object" && value !== null) || typeof value === "function";
}

/** @param {Foreign} value */
function isPlain(value) {
  return [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/** @param {Foreign} value @returns {"tool" | "unrunnable" | "other"} */
function classify(value) {
  const isDescribed = typeof value.description === "string";
  if (typeof value.execute !== "function") {
    return isDescribed && isObject(value.inputSchema) ? "unrunnable" : "other";
  }
  return isDescribed || isObject(value.inputSchema ?? value.parameters) ? "tool" : "other";
}

/** @param {Foreign} set @returns {string[]} */
function memberNames(set) {
  if (ArrayBuffer.isView(set)) return [];
  if (set instanceof Map) return [...set.keys()].filter((key) => typeof key === "string");
  const names = Object.keys(set).filter((name) => !name.startsWith("_"));
  if (isModuleNamespaceObject(set) || set[Symbol.toStringTag] === "Module") names.sort();
  return "tools" in set ? [...new Set([...names, "tools"])] : names;
}

/** @param {Site} site @param {string} member @returns {Site} */
function inside(site, member) {
  const locator = { ...site.locator, path: [...site.locator.path, member] };
  return { ...site, locator, names: [...site.names, member] };
}

/** @param {Site} site @param {{required: string[], unset: string[]}} reads @returns {Site} */
function needing(site, { required, unset }) {
  return {
    ...site,
    required: [...site.required, ...required],
    optional: [...site.optional, ...unset.filter(looksLikeKey)],
  };
}

class Discovery {
  /** @type {Found[]} */
  found = [];
  /** @type {import("./protocol").Problem[]} */
  problems = [];
  /** @type {unknown[]} */
  importErrors = [];
  /** What each factory made, or null: one that is exported twice is called once. */
  #made = new Map();
  /** Of the module being searched. @type {Map<string, string>} */
  #textParameters = new Map();
  #stuckCount = 0;
  #declared;
  #keyName;

  /** @param {string[]} declared tool names @param {string} keyName see `tryFactory` */
  constructor(declared, keyName) {
    this.#declared = declared;
    this.#keyName = keyName;
  }

  /** @param {ReturnType<typeof import("./load.cjs").openPackage>} pkg @param {import("./protocol").Entry} entry */
  async searchModule(pkg, { subpath, file }) {
    const imported = await withNeededEnv((attempt) => {
      if (attempt > 0) pkg.forget();
      return guarded(() => pkg.import(file), IMPORT_LIMIT_MS);
    });
    if (imported.failed) {
      this.importErrors.push(imported.error);
      this.problems.push({ export: subpath, message: messageOf(imported.error) });
      return;
    }
    this.#textParameters = textParametersOf(`${pkg.folder}/${file}`);
    const module = subpath === "." ? "" : path.parse(subpath).name;
    const start = { names: [], locator: { file, path: [] }, module, required: [], optional: [] };
    await this.#searchExports(imported.value.namespace, needing(start, imported));
  }

  /** @param {Foreign} namespace @param {Site} site */
  async #searchExports(namespace, site) {
    const main = namespace.default;
    const names = Object.keys(namespace)
      .filter((name) => !["default", "module.exports", "__esModule"].includes(name))
      .sort();
    // Node and the bundler guess different names for CommonJS; `module.exports` has them all.
    const isCommonJs =
      isObject(main) && !Array.isArray(main) && names.every((name) => Object.hasOwn(main, name));
    if (!isCommonJs) {
      for (const name of names) await this.#visit(namespace, name, site, true);
      if ("default" in namespace) await this.#visit(namespace, "default", site, true);
      return;
    }
    const isSingle = typeof main === "function" || !isPlain(main) || "execute" in main;
    const exports = { ...inside(site, "default"), names: [] };
    const members = Object.keys(main)
      .filter((name) => name !== "default")
      .sort();
    if (Object.hasOwn(main, "default")) members.push("default");
    for (const name of members) await this.#visit(main, name, exports, !("execute" in main));
    if (isSingle) await this.#visit(namespace, "default", site, true);
  }

  /** @param {Site} site */
  #isLikely({ names }) {
    const name = names.at(-1) ?? "";
    return /tools?$|^default$/i.test(name) || this.#declared.includes(name);
  }

  /** Each hang shortens the wait for the next. @param {Site} site @param {() => unknown} action */
  #guard(site, action) {
    const limit = this.#isLikely(site) ? LIKELY_LIMIT_MS : GUESS_LIMIT_MS;
    return guarded(action, Math.max(MIN_LIMIT_MS, limit >> this.#stuckCount));
  }

  /** @param {Site} site @param {unknown} error */
  #complain(site, error) {
    if (error instanceof Stuck) this.#stuckCount++;
    this.problems.push({ export: site.names.join("."), message: messageOf(error) });
  }

  /**
   * @param {Foreign} owner
   * @param {string} member
   * @param {Site} parent
   * @param {boolean} mayCall whether a function here may be a factory
   * @param {Set<unknown>} seen the sets already searched under this export
   */
  async #visit(owner, member, parent, mayCall, seen = new Set()) {
    const site = inside(parent, member);
    try {
      const property = Object.getOwnPropertyDescriptor(owner, member);
      const isInert = property && "value" in property && !(property.value instanceof Promise);
      const value = isInert
        ? property.value
        : await this.#guard(site, () => memberOf(owner, member));
      await this.#examine(value, owner, site, mayCall, seen);
    } catch (error) {
      if (parent.names.length === 0 || error instanceof Stuck) this.#complain(site, error);
    }
  }

  /** @param {Foreign} value @param {Foreign} owner @param {Site} site @param {boolean} mayCall @param {Set<unknown>} seen */
  async #examine(value, owner, site, mayCall, seen) {
    if (!isObject(value)) return;
    const kind = classify(value);
    if (kind === "tool") {
      this.found.push({ ...site, tool: value });
    } else if (kind === "unrunnable") {
      if (site.names.length === 1) this.#complain(site, "it has no execute function");
    } else if (typeof value === "function") {
      if (mayCall) await this.#examineFactory(value, owner, site, seen);
    } else if (site.names.length <= MAX_SET_DEPTH && !seen.has(value)) {
      seen.add(value);
      const members = memberNames(value);
      if (members.length > MAX_SET_SIZE) return;
      // Only a set that says it holds tools is worth calling the functions of.
      const holdsFactories = mayCall && site.names.length === 1 && this.#isLikely(site);
      for (const member of members) await this.#visit(value, member, site, holdsFactories, seen);
    }
  }

  /** @param {Foreign} factory @param {Foreign} owner @param {Site} site @param {Set<unknown>} seen */
  async #examineFactory(factory, owner, site, seen) {
    if (factory.prototype instanceof Error) return;
    if (!this.#made.has(factory)) {
      this.#made.set(factory, null);
      try {
        const guard = (/** @type {() => unknown} */ action) => this.#guard(site, action);
        const typed = this.#textParameters.get(site.names.join("."));
        this.#made.set(factory, await tryFactory(factory, owner, this.#keyName, guard, typed));
      } catch (error) {
        // Most functions are not factories, and rightly throw when given nothing.
        const isOdd = error instanceof Stuck || error instanceof Exited;
        if (isOdd || this.#isLikely(site)) this.#complain(site, error);
      }
    }
    const made = this.#made.get(factory);
    if (!made) return;
    const locator = { ...site.locator, path: [...site.locator.path, made.step] };
    await this.#examine(made.product, undefined, needing({ ...site, locator }, made), false, seen);
  }
}

module.exports = { Discovery };
