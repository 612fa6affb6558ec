// Finds out whether an exported function or class makes tools, and what it must be given.
"use strict";

const { callFactory } = require("./call.cjs");
const { blamesKey, looksLikeKey, watch, withNeededEnv } = require("./env-watch.cjs");
const { Stuck } = require("./guard.cjs");

/** @typedef {import("./protocol").FactoryStep} FactoryStep */
/** @typedef {import("./protocol").Foreign} Foreign */
/** @typedef {{step: FactoryStep, product: Foreign, required: string[], unset: string[]}} Made */

const FIRST_PARAMETER = /^[^(=]*\(\s*(\{[^}]*\}|\w+)|^(?:async\s+)?(\w+)\s*=>/;
const KEY_PARAMETER = /\b(api_?key|key|(api|access|auth)?_?token)\b/i;

/**
 * @param {Foreign} factory
 * @param {Foreign} owner
 * @param {string} keyName the variable to use for a key that is only taken as an argument
 * @param {(action: () => unknown) => Promise<Foreign>} guard
 * @param {string} [typed] its first parameter's name, if its type declaration has one
 * @returns {Promise<Made>} throws what the first try threw, if no way of calling it works
 */
async function tryFactory(factory, owner, keyName, guard, typed) {
  const source = Function.prototype.toString.call(factory);
  const construct = /^class\b/.test(source) || undefined;
  const match = FIRST_PARAMETER.exec(
    construct ? source.slice(source.indexOf("constructor(")) : source,
  );
  const parameter = typed ?? match?.[1] ?? match?.[2] ?? "";

  /** @param {FactoryStep} step @param {string[]} keys */
  const attempt = async (step, keys) => {
    const make = () => guard(() => callFactory(factory, step, owner));
    const outcome =
      keys.length > 0
        ? { ...(await watch(make, keys)), required: keys }
        : await withNeededEnv(make);
    if (outcome.error instanceof Stuck) throw outcome.error;
    return { ...outcome, step, product: outcome.value };
  };
  /** @param {FactoryStep["pass"]} pass */
  const withKey = (pass) => attempt({ pass, key: keyName, construct }, [keyName]);

  const bare = await attempt({ pass: "nothing", construct }, []);
  let plain = bare;
  if (bare.failed) {
    plain = await attempt({ pass: /^env/i.test(parameter) ? "env" : "options", construct }, []);
  }
  const takesText = !parameter.startsWith("{") && KEY_PARAMETER.test(parameter);
  const ownKeys = plain.required.filter(looksLikeKey);
  if (takesText && factory.length > 0 && ownKeys.length === 1) {
    // A client inside it falls back on the variable, but the rest of its code may not.
    const keyed = await attempt({ pass: "key", key: ownKeys[0], construct }, plain.required);
    if (!keyed.failed) return keyed;
  }
  const findsOwnKey = [...plain.required, ...plain.unset].some(looksLikeKey);
  const asksForKey =
    (factory.length > 0 && KEY_PARAMETER.test(parameter)) ||
    [bare, plain].some(({ failed, error }) => failed && blamesKey(error));
  if (!plain.failed && (findsOwnKey || !asksForKey)) return plain;
  if (asksForKey) {
    const keyed = await withKey(takesText ? "key" : "options");
    if (!keyed.failed) return keyed;
  }
  if (plain.failed) throw bare.error;
  return plain;
}

module.exports = { tryFactory };
