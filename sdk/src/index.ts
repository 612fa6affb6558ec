export type JsonSchema = Record<string, unknown>;

export interface ToolyardOptions {
  /** Defaults to TOOLYARD_URL, or else to a server on this machine. */
  url?: string;
  /** Defaults to TOOLYARD_KEY. */
  key?: string;
  fetch?: typeof fetch;
}

export interface ToolInfo {
  /** `source::tool` */
  id: string;
  /** One that every model provider accepts, and that no other tool has. */
  name: string;
  description: string;
  inputSchema: JsonSchema;
  health: "working" | "needs_config" | "broken" | "unknown";
  /** Running one that is not asks a person to approve that. */
  installed: boolean;
}

export interface SearchOptions {
  limit?: number;
  collection?: string;
  signal?: AbortSignal;
}

export interface CallOptions {
  /** Run the version that this collection pins, with its grants. */
  collection?: string;
  /** Variables for the tool. They go in as they are. */
  env?: Record<string, string>;
  signal?: AbortSignal;
}

type Input = Record<string, unknown>;

/** A Standard JSON Schema, which the AI SDK takes as it is. */
export interface InputSchema<Shape> {
  readonly "~standard": {
    readonly version: 1;
    readonly vendor: string;
    readonly types?: { readonly input: Shape; readonly output: Shape };
    readonly validate: (value: unknown) => { readonly value: Shape };
    readonly jsonSchema: { readonly input: () => JsonSchema; readonly output: () => JsonSchema };
  };
}

/** A tool for the AI SDK's `streamText` and `generateText`. */
export interface Tool<Shape = Input, Output = unknown> {
  description: string;
  inputSchema: InputSchema<Shape>;
  execute: (input: Shape, options?: { abortSignal?: AbortSignal }) => Promise<Output>;
}

export class ToolyardError extends Error {
  override name = "ToolyardError";
  /** Such as `INVALID_PARAMS` or `APPROVAL_REQUIRED`. */
  readonly code: string;
  readonly status: number;
  /** The next step, as a command where there is one. It also ends the message, which is all that a model sees. */
  readonly hint: string | undefined;
  /** Seconds until trying again may work. */
  readonly retryAfter: number | undefined;

  constructor(
    status: number,
    failure: { code: string; message: string; detail?: string; hint?: string; retryAfter?: number },
  ) {
    super(
      [failure.message, failure.detail, failure.hint && `hint: ${failure.hint}`]
        .filter(Boolean)
        .join("\n"),
    );
    this.code = failure.code;
    this.status = status;
    this.hint = failure.hint;
    this.retryAfter = failure.retryAfter;
  }
}

/** The server validates, against the tool's own schema, which may say more than a provider takes. */
function schemaOf<Shape>(schema: JsonSchema): InputSchema<Shape> {
  const copy = (): JsonSchema => structuredClone(schema);
  const validate = (value: unknown) => ({ value: value as Shape });
  return {
    "~standard": {
      version: 1,
      vendor: "toolyard",
      validate,
      jsonSchema: { input: copy, output: copy },
    },
  };
}

function variable(name: string): string | undefined {
  return (
    (globalThis as { process?: { env?: Record<string, string | undefined> } }).process?.env?.[
      name
    ] || undefined
  );
}

export class Toolyard {
  readonly #url: string;
  readonly #key: string | undefined;
  readonly #fetch: typeof fetch;

  constructor(options: ToolyardOptions = {}) {
    this.#url = (options.url ?? variable("TOOLYARD_URL") ?? "http://127.0.0.1:7411").replace(
      /(\/api)?\/*$/,
      "",
    );
    this.#key = options.key ?? variable("TOOLYARD_KEY");
    this.#fetch = options.fetch ?? fetch.bind(globalThis);
  }

  /** Finds tools by what they do, the best first. */
  async search(
    query: string,
    { limit = 5, collection, signal }: SearchOptions = {},
  ): Promise<ToolInfo[]> {
    return (
      await this.#request<{ data: ToolInfo[] }>(
        "/api/model-tools",
        { query, limit, collection },
        signal,
      )
    ).data;
  }

  /** Runs a tool, and returns its output. A failure is a `ToolyardError`. */
  async execute<Output = unknown>(
    id: string,
    input: object = {},
    options: CallOptions = {},
  ): Promise<Output> {
    const call = { toolId: id, params: input, collection: options.collection, env: options.env };
    return (await this.#request<{ result: Output }>("/api/registry/execute", call, options.signal))
      .result;
  }

  /** One tool, by its id. */
  async loadTool<Shape extends object = Input, Output = unknown>(
    id: string,
    options: CallOptions = {},
  ): Promise<Tool<Shape, Output>> {
    const [tool, ...others] = Object.values(await this.tools([id], options));
    if (!tool || others.length > 0)
      throw new TypeError(`${id} is not one tool; write source::tool, or use tools()`);
    return tool as unknown as Tool<Shape, Output>;
  }

  /** Tools by name, for `streamText({ tools })`: those of these ids and sources or, with none, all of `collection`. */
  async tools(ids: string[], options: CallOptions = {}): Promise<Record<string, Tool>> {
    const { data } = await this.#request<{ data: ToolInfo[] }>(
      "/api/model-tools",
      { ids, collection: options.collection },
      options.signal,
    );
    const tool = ({ id, description, inputSchema }: ToolInfo): Tool => ({
      description,
      inputSchema: schemaOf(inputSchema),
      execute: (input, call) => this.execute(id, input, { ...options, signal: call?.abortSignal }),
    });
    return Object.fromEntries(data.map((info) => [info.name, tool(info)]));
  }

  /** Two tools with which a model finds and runs all others. */
  registryTools({ collection }: { collection?: string } = {}): {
    searchTools: Tool<{ query: string }, ToolInfo[]>;
    executeTool: Tool<{ id: string; input?: Input }>;
  } {
    const object = (properties: JsonSchema, required: string) => ({
      type: "object",
      properties,
      required: [required],
    });
    return {
      searchTools: {
        description:
          "Find tools for a task. Each comes with its id and input schema, for executeTool.",
        inputSchema: schemaOf(
          object({ query: { type: "string", description: "What the tool must do" } }, "query"),
        ),
        execute: ({ query }, call) => this.search(query, { collection, signal: call?.abortSignal }),
      },
      executeTool: {
        description: "Run a tool that searchTools has found.",
        inputSchema: schemaOf(
          object(
            { id: { type: "string" }, input: { type: "object", additionalProperties: {} } },
            "id",
          ),
        ),
        execute: ({ id, input }, call) =>
          this.execute(id, input, { collection, signal: call?.abortSignal }),
      },
    };
  }

  async #request<Answer>(path: string, body: object, signal?: AbortSignal): Promise<Answer> {
    const headers = {
      "content-type": "application/json",
      ...(this.#key && { authorization: `Bearer ${this.#key}` }),
    };
    const response = await this.#fetch(this.#url + path, {
      method: "POST",
      headers,
      body: JSON.stringify(body),
      signal,
    });
    const isJson = response.headers.get("content-type")?.startsWith("application/json");
    const answer = isJson ? await response.json() : await response.body?.cancel();
    if (response.ok && answer?.success) return answer;
    const unexpected = {
      code: "UNEXPECTED_ANSWER",
      message: `${this.#url} answered ${response.status}, and not as Toolyard does`,
    };
    throw new ToolyardError(response.status, answer?.error?.code ? answer.error : unexpected);
  }
}

/** One tool, from the server in TOOLYARD_URL. */
export function loadTool<Shape extends object = Input, Output = unknown>(
  id: string,
  options: ToolyardOptions & CallOptions = {},
): Promise<Tool<Shape, Output>> {
  return new Toolyard(options).loadTool(id, options);
}
