// A module loader hook that hands a module's `?attempt=` on to what it imports, so that a second
// attempt evaluates the whole graph afresh.
"use strict";

/** @type {import("node:module").ResolveHook} */
exports.resolve = async (specifier, context, next) => {
  const resolved = await next(specifier, context);
  const attempt = context.parentURL?.match(/\?attempt=\d+$/)?.[0];
  if (!attempt || !/^file:[^?]*$/.test(resolved.url)) return resolved;
  return { ...resolved, url: resolved.url + attempt };
};
