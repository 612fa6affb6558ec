// The one JSON form of every JavaScript value. docs/tool-packages.md has the table.
"use strict";

/** @typedef {import("./protocol").Foreign} Foreign */

/** The host reads 100 levels, and the reply's envelope takes one. */
const MAX_DEPTH = 99;

/** An escaped backslash, or a lone surrogate: JSON.stringify escapes no other surrogate. */
const SURROGATE_ESCAPE = /\\\\|\\ud[89a-f][0-9a-f]{2}/g;

class TooLarge extends Error {
  /** @param {number} limit */
  constructor(limit) {
    super(`the result is larger than the output limit of ${limit} bytes`);
  }
}

/** @param {ArrayBufferLike} buffer @param {number} [offset] @param {number} [length] */
function base64(buffer, offset, length) {
  return Buffer.from(buffer, offset, length).toString("base64");
}

/**
 * Replaces an object that JSON.stringify would lose, one level deep.
 * @param {Foreign} value
 * @param {string | number | null} key what to give `toJSON`, or null once that has been applied
 * @returns {Foreign}
 */
function simplify(value, key) {
  if (value instanceof Uint8Array || value instanceof DataView) {
    return base64(value.buffer, value.byteOffset, value.byteLength);
  }
  if (key !== null && typeof value.toJSON === "function") {
    const own = value.toJSON(String(key));
    return typeof own === "object" && own !== null ? simplify(own, null) : own;
  }
  if (value instanceof ArrayBuffer || value instanceof SharedArrayBuffer) return base64(value);
  if (value instanceof Set || ArrayBuffer.isView(value)) {
    return Array.from(/** @type {Foreign} */ (value));
  }
  if (value instanceof Map) {
    const entries = [...value];
    return entries.every(([name]) => typeof name === "string")
      ? Object.fromEntries(entries)
      : entries;
  }
  if (value instanceof Error) {
    const { name, message, cause, errors } = /** @type {Foreign} */ (value);
    return { name, message, .../** @type {object} */ (value), cause, errors, stack: undefined };
  }
  if (value instanceof RegExp || value instanceof URLSearchParams) return String(value);
  if (value[Symbol.toStringTag] === "Headers") return Object.fromEntries(value);
  const isBoxed = [Number, String, Boolean, BigInt].some((type) => value instanceof type);
  return isBoxed ? value.valueOf() : value;
}

/** Walks a value once, and copies only the parts that are not plain data already. */
class Converter {
  /** @type {object[]} */
  #ancestors = [];
  #depth = 0;
  /** A lower bound on the size so far, which stops a huge or endlessly shared value early. */
  #size = 0;
  #limit;

  /** @param {number} limit */
  constructor(limit) {
    this.#limit = limit;
  }

  /** @param {Foreign} value @param {string | number} key @returns {unknown} */
  convert(value, key) {
    if (typeof value !== "object" || value === null) return this.#primitive(value);
    if (this.#ancestors.includes(value)) return "[Circular]";
    const isPlain =
      (Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype) &&
      typeof value.toJSON !== "function";
    let simple = isPlain ? value : simplify(value, key);
    if (typeof simple !== "object" || simple === null) return this.#primitive(simple);
    this.#ancestors.push(value);
    if (typeof simple.toJSON === "function" && !Array.isArray(simple)) {
      // JSON.stringify applies toJSON once, so it must not find one on our copy.
      simple = { ...simple, toJSON: undefined };
    }
    if (++this.#depth > MAX_DEPTH) {
      throw new Error(`the result has no JSON form: it is nested over ${MAX_DEPTH} levels deep`);
    }
    this.#count(2);
    const converted = Array.isArray(simple) ? this.#array(simple) : this.#object(simple);
    this.#depth--;
    this.#ancestors.pop();
    return converted;
  }

  /** @param {number} bytes */
  #count(bytes) {
    this.#size += bytes;
    if (this.#size > this.#limit) throw new TooLarge(this.#limit);
  }

  /** @param {unknown} value */
  #primitive(value) {
    if (typeof value === "string") this.#count(value.length);
    else if (typeof value === "bigint") return String(value);
    else if (typeof value === "function") return undefined;
    return value;
  }

  /** @param {unknown[]} array */
  #array(array) {
    this.#count(array.length);
    let copy = array;
    for (let index = 0; index < array.length; index++) {
      const item = array[index];
      const converted = this.convert(item, index);
      if (converted === item) continue;
      if (copy === array) copy = Array.from(array);
      copy[index] = converted;
    }
    return copy;
  }

  /** @param {Record<string, unknown>} object */
  #object(object) {
    let copy = object;
    for (const key of Object.keys(object)) {
      const item = object[key];
      const converted = this.convert(item, key);
      if (converted === item) continue;
      if (copy === object) copy = { ...object };
      copy[key] = converted;
    }
    return copy;
  }
}

/** @param {unknown} value @param {number} limit in bytes @returns {string} */
function encode(value, limit = Number.POSITIVE_INFINITY) {
  let json = JSON.stringify(new Converter(limit).convert(value, "")) ?? "null";
  if (json.includes("\\ud")) {
    json = json.replace(SURROGATE_ESCAPE, (match) => (match === "\\\\" ? match : "\ufffd"));
  }
  if (json.length * 3 > limit && Buffer.byteLength(json) > limit) throw new TooLarge(limit);
  return json;
}

module.exports = { TooLarge, encode };
