// Runs one of Blocks's custom validators, in the sandbox, on block after block.
//
// The first line of input is {file, config}, and each later one is a block. Each answer is a line that
// starts with MARK. All other output is the validator's own.
import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

/** @typedef {{ validate(context: object): Promise<unknown> }} Validator */

const MARK = "\x1e";
const write = process.stdout.write.bind(process.stdout);
// One stream keeps each block's output in order, and apart from the next one's.
process.stderr.write = write;

/** @type {(module: Record<string, any>) => Validator} */
function validatorIn(module) {
  const usual = [module.default, module.default?.default, module.OutputValidator, module.Validator];
  const exported = [...usual, ...Object.values(module), ...Object.values(module.default ?? {})];
  for (const candidate of exported) {
    if (typeof candidate?.validate === "function") return candidate;
    if (typeof candidate !== "function") continue;
    if (!usual.includes(candidate) && !candidate.prototype?.validate) continue;
    return new candidate();
  }
  throw new Error("its module exports no class with a `validate` method");
}

/** @type {{ file: string, config: object } | undefined} */
let setup;
for await (const line of createInterface({ input: process.stdin })) {
  if (!setup) {
    setup = JSON.parse(line);
    if (existsSync(".env")) process.loadEnvFile();
    continue;
  }
  let answer;
  try {
    const validator = validatorIn(await import(pathToFileURL(setup.file).href));
    const result = await validator.validate({ ...JSON.parse(line), config: setup.config });
    answer = JSON.stringify({ result });
  } catch (error) {
    if (error instanceof Error) console.error(error.stack);
    answer = JSON.stringify({ error: error instanceof Error ? error.message : String(error) });
  }
  write(`\n${MARK}${answer}\n`);
}
