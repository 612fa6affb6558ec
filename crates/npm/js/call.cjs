// One call: reach the tool, validate the input, run it and encode the result.
"use strict";

const { TooLarge, encode } = require("./json-form.cjs");
const { openPackage, openedPackage } = require("./load.cjs");

/** @typedef {import("./protocol").Foreign} Foreign */
/** @typedef {import("./protocol").Validator} Validator */
/** @typedef {{tool: Foreign, validate: Validator | null}} Runnable */

/** @typedef {(value: unknown) => Promise<void> | undefined} OnYield */

/** Anything thrown, with the kind that the host should report it as. */
class Failure {
  /**
   * @param {import("./protocol").FailureKind} kind
   * @param {unknown} cause
   * @param {boolean} fatal whether the worker is unfit for another call
   */
  constructor(kind, cause, fatal = false) {
    this.kind = kind;
    this.cause = cause;
    this.fatal = fatal;
  }
}

/** @param {unknown} refusal */
function refuseInput(refusal) {
  throw new Failure("input", require("./report.cjs").explainRefusal(refusal));
}

/**
 * The AI SDK's lazy schemas are plain functions; ArkType's schemas are functions too, but not lazy.
 * @param {Foreign} schema
 */
function unwrapSchema(schema) {
  return typeof schema === "function" && !schema["~standard"] ? schema() : schema;
}

/** @param {Foreign} tool */
function inputSchemaOf(tool) {
  return unwrapSchema(tool.inputSchema ?? tool.parameters);
}

/**
 * @param {Foreign} schema
 * @returns {Validator | null} null when the schema is only data, for the host to enforce
 */
function validatorOf(schema) {
  // Zod's Standard Schema method would run an async refinement twice.
  if (typeof schema?.safeParseAsync === "function") {
    return async (input) => {
      const result = await schema.safeParseAsync(input);
      return result.success ? result.data : refuseInput(result.error);
    };
  }
  if (schema?.["~standard"]) {
    return async (input) => {
      const result = await schema["~standard"].validate(input);
      return result.issues ? refuseInput(result) : result.value;
    };
  }
  if (typeof schema?.validate === "function") {
    return async (input) => {
      const result = await schema.validate(input);
      return result.success ? result.value : refuseInput(result.error);
    };
  }
  return null;
}

/**
 * @param {Foreign} factory
 * @param {import("./protocol").FactoryStep} step
 * @param {Foreign} owner the object that the factory is a property of
 */
function callFactory(factory, step, owner) {
  const key = step.key === undefined ? undefined : process.env[step.key];
  const args = [];
  if (step.pass === "options") args.push(key === undefined ? {} : { apiKey: key, key, token: key });
  if (step.pass === "key") args.push(key);
  if (step.pass === "env") args.push(process.env);
  return step.construct ? Reflect.construct(factory, args) : Reflect.apply(factory, owner, args);
}

/** @param {Foreign} owner @param {string} name */
function memberOf(owner, name) {
  return owner instanceof Map ? owner.get(name) : owner?.[name];
}

/** What each factory made, so that the tools of a set share their state. */
const products = new Map();
/** @type {Map<string, Runnable>} */
const runnables = new Map();

/** @param {import("./protocol").Locator} locator @returns {Promise<Runnable>} */
async function reach({ file, path }) {
  let value;
  try {
    value = (await openedPackage().import(file)).namespace;
  } catch (error) {
    throw new Failure("load", error, true);
  }
  let owner;
  for (const step of path) {
    if (typeof step === "string") {
      owner = value;
      value = memberOf(owner, step);
      if (value instanceof Promise) value = await value;
    } else if (typeof value === "function") {
      if (!products.has(value)) products.set(value, await callFactory(value, step, owner));
      value = products.get(value);
    }
  }
  if (typeof value?.execute !== "function") {
    const name = path.filter((step) => typeof step === "string").join(".");
    throw new Failure("load", `${file} has no tool at ${name}`);
  }
  return { tool: value, validate: validatorOf(inputSchemaOf(value)) };
}

let callCount = 0;

/** The AI SDK's second argument. Few tools read the signal, and making one is slow. */
function callOptions() {
  /** @type {AbortSignal | undefined} */
  let signal;
  return {
    toolCallId: `call_${++callCount}`,
    messages: [],
    get abortSignal() {
      signal ??= new AbortController().signal;
      return signal;
    },
    set abortSignal(replacement) {
      signal = replacement;
    },
  };
}

/** @param {Foreign} result */
function isStream(result) {
  return (
    typeof result?.[Symbol.asyncIterator] === "function" ||
    result?.[Symbol.toStringTag] === "Generator"
  );
}

/**
 * @param {Foreign} stream
 * @param {OnYield} [onYield]
 * @returns {Promise<unknown>} what it returns, or else yields last
 */
async function lastValue(stream, onYield) {
  const iterator = stream[Symbol.asyncIterator]?.() ?? stream;
  let last;
  for (;;) {
    const { done, value } = await iterator.next();
    if (done) return value === undefined ? last : value;
    last = value;
    await onYield?.(value);
  }
}

/** @param {Runnable} runnable @param {unknown} input @param {OnYield} [onYield] */
async function run({ tool, validate }, input, onYield) {
  const result = await tool.execute(validate ? await validate(input) : input, callOptions());
  return isStream(result) ? lastValue(result, onYield) : result;
}

/**
 * @param {import("./protocol").CallRequest} request
 * @param {OnYield} [onYield]
 * @returns {Promise<string>}
 */
async function call({ load, locator, input, maxOutputBytes }, onYield) {
  if (load) {
    openPackage(load);
    runnables.clear();
  }
  const key = JSON.stringify(locator);
  let runnable = runnables.get(key);
  if (!runnable) {
    runnable = await reach(locator);
    runnables.set(key, runnable);
  }
  const result = await run(runnable, input, onYield);
  try {
    return encode(result, maxOutputBytes);
  } catch (error) {
    throw error instanceof TooLarge ? new Failure("output_size", error.message) : error;
  }
}

module.exports = {
  Failure,
  call,
  callFactory,
  inputSchemaOf,
  memberOf,
  run,
  unwrapSchema,
  validatorOf,
};
