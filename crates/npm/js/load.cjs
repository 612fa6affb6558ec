// Imports a package's modules, from its bundle or from node_modules.
"use strict";

const { readFileSync } = require("node:fs");
const { Script } = require("node:vm");

/** @typedef {import("./protocol").Foreign} Foreign */
/** @typedef {import("./protocol").Installed} Installed */

const THEME_NAME = /(^|\/)jsonresume-theme-/;
const BUNDLE_FILE = "bundled.cjs";
/** The bundle's name in stack traces. A code cache keeps it, and the build moves after that is made. */
const SCRIPT_NAME = "/toolyard/bundle";

/** What a bundled module would know of its own location, had it not been bundled. */
class Place {
  /** @type {NodeJS.Require | undefined} */
  #require;
  /** @type {object | undefined} */
  #meta;

  /** @param {string} filename */
  constructor(filename) {
    this.filename = filename;
    this.dirname = filename.slice(0, filename.lastIndexOf("/"));
  }

  get require() {
    this.#require ??= require("node:module").createRequire(this.filename);
    return this.#require;
  }

  get meta() {
    const { pathToFileURL } = require("node:url");
    const url = pathToFileURL(this.filename).href;
    /** @param {string} specifier */
    const resolve = (specifier) => {
      if (/^(\.{0,2}\/|\w+:)/.test(specifier)) return new URL(specifier, url).href;
      if (require("node:module").isBuiltin(specifier)) return `node:${specifier}`;
      return pathToFileURL(this.require.resolve(specifier)).href;
    };
    this.#meta ??= { url, filename: this.filename, dirname: this.dirname, main: false, resolve };
    return this.#meta;
  }

  /** @returns {(specifier: string) => Promise<Foreign>} `import()` as this module would call it */
  get import() {
    /** @type {Foreign} */
    const module = new (require("node:module"))(this.filename);
    module._compile("module.exports = (name, options) => import(name, options)", this.filename);
    return module.exports;
  }

  /** @param {string} name what this module imports, but the bundler could not find */
  importUnbundled(name) {
    try {
      return this.require(name);
    } catch (/** @type {Foreign} */ error) {
      if (error?.code === "MODULE_NOT_FOUND") error.code = "ERR_MODULE_NOT_FOUND";
      throw error;
    }
  }

  /**
   * Runs a module that was set aside from the bundle: see sloppy.cjs.
   * @param {Function} body
   * @param {object} module
   * @param {object} exports
   * @param {Record<string, () => unknown>} bundled the modules that it requires by name
   */
  run(body, module, exports, bundled) {
    /** @param {string} name */
    const load = (name) => (Object.hasOwn(bundled, name) ? bundled[name]() : this.require(name));
    /** @param {string} name @param {{paths?: string[]}} [options] */
    const resolve = (name, options) => this.require.resolve(name, options);
    const { filename, dirname } = this;
    Object.assign(load, { resolve, cache: require.cache });
    Object.assign(module, { id: filename, filename, path: dirname, parent: {}, require: load });
    body.call(exports, exports, load, module, filename, dirname);
  }
}

/**
 * Replaces the bundler's wrapper, which hands out the half-made exports of a module that threw.
 * @param {(exports: object, module: object, self: object) => void} body
 * @returns {() => unknown} the module's `require`
 */
function commonJs(body) {
  /** @type {{exports: object} | undefined} */
  let module;
  return () => {
    if (module) return module.exports;
    module = { exports: {} };
    try {
      body(module.exports, module, module.exports);
      return module.exports;
    } catch (error) {
      module = undefined;
      throw error;
    }
  };
}

/** A spare has already loaded what `quickRegexps` needs, which takes about 6 ms. */
const worker = { isWarm: false };

class Package {
  /** @type {Script | undefined} */
  #script;
  /** @type {Promise<Record<string, () => Foreign>> | undefined} */
  #entries;
  #attempt = 0;
  /** Measured by the rehearsal, and kept as the last byte of the code cache. */
  isRegexpHeavy = false;
  /** Where a server's own files are to it. @type {{original: string, copy: string} | undefined} */
  moved;

  /** @param {Installed} installed */
  constructor(installed) {
    this.installed = installed;
    this.folder = `${installed.root}/node_modules/${installed.name}`;
    this.bundleFile = installed.build === null ? null : `${installed.build}/${BUNDLE_FILE}`;
  }

  /**
   * @param {string} file relative to the package's folder
   * @returns {Promise<{namespace: Foreign}>} boxed, since a module may export `then`
   */
  async import(file) {
    const imported = await this.#importModule(file);
    if (!THEME_NAME.test(this.installed.name)) return imported;
    return { namespace: require("./theme.cjs").toolsOfTheme(imported.namespace) };
  }

  /** @param {string} file @returns {Promise<{namespace: Foreign}>} */
  async #importModule(file) {
    if (this.bundleFile === null) {
      const url = require("node:url").pathToFileURL(`${this.folder}/${file}`);
      if (this.#attempt > 0) url.search = `attempt=${this.#attempt}`;
      return { namespace: await import(url.href) };
    }
    this.#entries ??= this.#evaluate(this.bundleFile);
    return (await this.#entries)[file]();
  }

  /** Makes the next import run the package's code again: a failed import is otherwise final. */
  forget() {
    this.#entries = undefined;
    if (this.bundleFile !== null) return;
    if (this.#attempt++ === 0) {
      const { pathToFileURL } = require("node:url");
      require("node:module").register(pathToFileURL(`${__dirname}/reimport-hook.cjs`));
    }
    for (const file of Object.keys(require.cache)) {
      if (file.includes("/node_modules/") && !file.endsWith(".node")) delete require.cache[file];
    }
  }

  codeCache() {
    if (!this.#script) throw new Error("this worker has loaded no bundle");
    return Buffer.concat([this.#script.createCachedData(), Buffer.of(Number(this.isRegexpHeavy))]);
  }

  /** @param {string} file */
  #located(file) {
    const { moved } = this;
    if (!moved || !file.startsWith(`${moved.original}/`)) return file;
    return moved.copy + file.slice(moved.original.length);
  }

  /** @param {string} filename */
  async #evaluate(filename) {
    const { root, codeCache } = this.installed;
    const source = readFileSync(filename, "utf8");
    const cache = codeCache ? readFileSync(codeCache) : undefined;
    const isRegexpHeavy = cache?.at(-1) === 1;
    this.#script ??= new Script(source, {
      filename: SCRIPT_NAME,
      cachedData: cache?.subarray(0, -1),
    });
    /** @type {Record<string, Place>} */
    const places = {};
    const host = {
      entries: {},
      commonJs,
      /** @param {string} path relative to the root, which may have moved since the build */
      place: (path) => (places[path] ??= new Place(this.#located(`${root}/${path}`))),
    };
    const run = this.#script.runInThisContext({ displayErrors: false });
    const load =
      worker.isWarm || isRegexpHeavy
        ? require("./quick-regexps.cjs").quickRegexps(source, isRegexpHeavy)
        : require;
    await run(host, load);
    return host.entries;
  }
}

/** @type {Package | undefined} */
let opened;

/** @param {Installed} installed */
function openPackage(installed) {
  Object.assign(process.env, installed.env);
  opened = new Package(installed);
  return opened;
}

function openedPackage() {
  if (!opened) throw new Error("this worker has loaded no package");
  return opened;
}

module.exports = { BUNDLE_FILE, SCRIPT_NAME, openPackage, openedPackage, worker };
