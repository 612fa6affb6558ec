// What the host and the worker say to each other: lines of JSON on descriptor 3. A request has
// one answer, `{ok}` or `{error}`, which a call may lead with any number of `{yield}`.

/** A value made by a package. Nothing is known of it until it has been looked at. */
// biome-ignore lint/suspicious/noExplicitAny: packages export anything at all
export type Foreign = any;

export type JsonSchema = Record<string, Foreign>;

export type FailureKind = "input" | "tool" | "load" | "output_size";

/** An installed package. `build` holds its bundle, or is null to run it from `node_modules`. */
export interface Installed {
  root: string;
  name: string;
  build: string | null;
  codeCache?: string | null;
  env?: Record<string, string>;
}

export interface BundleRequest extends Installed {
  op: "bundle";
  build: string;
  bundler: string;
  command: string | null;
}

export interface DescribeRequest extends Installed {
  op: "describe";
  bundler: string;
}

export interface CallRequest {
  op: "call";
  locator: Locator;
  input: unknown;
  maxOutputBytes: number;
  load?: Installed;
}

/** A package's command. `file` is relative to the package's folder. */
export interface Serving {
  load: Installed;
  file: string;
  args: string[];
  folder: string | null;
}

export interface ScriptRequest {
  op: "script";
  code: string;
  maxOutputBytes: number;
}

export type Request =
  | BundleRequest
  | DescribeRequest
  | CallRequest
  | ScriptRequest
  | ({ op: "serve" } & Serving)
  | ({ op: "tryServer" } & Serving)
  | { op: "rehearse" }
  | { op: "codeCache" };

/** How to call a factory. `key` names the variable that holds its key. */
export interface FactoryStep {
  pass: "nothing" | "options" | "key" | "env";
  key?: string;
  construct?: boolean;
}

/** The way to a tool: a module of the package, then properties to read and factories to call. */
export interface Locator {
  file: string;
  path: (string | FactoryStep)[];
}

export interface EnvVariable {
  name: string;
  description: string;
  required: boolean;
  default: string | null;
}

export interface ToolDescription {
  name: string;
  description: string;
  inputSchema: JsonSchema;
  outputSchema: JsonSchema | null;
  validatesInput: boolean;
  env: EnvVariable[];
  aliases: string[];
  locator: Locator;
}

export interface Problem {
  export: string;
  message: string;
}

/** A module that the package offers, with `file` relative to the package's folder. */
export interface Entry {
  subpath: string;
  file: string;
}

/** The source map of the part of a bundle that starts at `firstLine`, counted from 0. */
export interface BundleMap {
  firstLine: number;
  version: number;
  sources: (string | null)[];
  names: string[];
  mappings: string;
}

export type Validator = (input: unknown) => Promise<unknown>;
