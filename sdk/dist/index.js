export class ToolyardError extends Error {
    name = "ToolyardError";
    /** Such as `INVALID_PARAMS` or `APPROVAL_REQUIRED`. */
    code;
    status;
    /** The next step, as a command where there is one. It also ends the message, which is all that a model sees. */
    hint;
    /** Seconds until trying again may work. */
    retryAfter;
    constructor(status, failure) {
        super([failure.message, failure.detail, failure.hint && `hint: ${failure.hint}`]
            .filter(Boolean)
            .join("\n"));
        this.code = failure.code;
        this.status = status;
        this.hint = failure.hint;
        this.retryAfter = failure.retryAfter;
    }
}
/** The server validates, against the tool's own schema, which may say more than a provider takes. */
function schemaOf(schema) {
    const copy = () => structuredClone(schema);
    const validate = (value) => ({ value: value });
    return {
        "~standard": {
            version: 1,
            vendor: "toolyard",
            validate,
            jsonSchema: { input: copy, output: copy },
        },
    };
}
function variable(name) {
    return (globalThis.process?.env?.[name] || undefined);
}
export class Toolyard {
    #url;
    #key;
    #fetch;
    constructor(options = {}) {
        this.#url = (options.url ?? variable("TOOLYARD_URL") ?? "http://127.0.0.1:7411").replace(/(\/api)?\/*$/, "");
        this.#key = options.key ?? variable("TOOLYARD_KEY");
        this.#fetch = options.fetch ?? fetch.bind(globalThis);
    }
    /** Finds tools by what they do, the best first. */
    async search(query, { limit = 5, collection, signal } = {}) {
        return (await this.#request("/api/model-tools", { query, limit, collection }, signal)).data;
    }
    /** Runs a tool, and returns its output. A failure is a `ToolyardError`. */
    async execute(id, input = {}, options = {}) {
        const call = { toolId: id, params: input, collection: options.collection, env: options.env };
        return (await this.#request("/api/registry/execute", call, options.signal))
            .result;
    }
    /** One tool, by its id. */
    async loadTool(id, options = {}) {
        const [tool, ...others] = Object.values(await this.tools([id], options));
        if (!tool || others.length > 0)
            throw new TypeError(`${id} is not one tool; write source::tool, or use tools()`);
        return tool;
    }
    /** Tools by name, for `streamText({ tools })`: those of these ids and sources or, with none, all of `collection`. */
    async tools(ids, options = {}) {
        const { data } = await this.#request("/api/model-tools", { ids, collection: options.collection }, options.signal);
        const tool = ({ id, description, inputSchema }) => ({
            description,
            inputSchema: schemaOf(inputSchema),
            execute: (input, call) => this.execute(id, input, { ...options, signal: call?.abortSignal }),
        });
        return Object.fromEntries(data.map((info) => [info.name, tool(info)]));
    }
    /** Two tools with which a model finds and runs all others. */
    registryTools({ collection } = {}) {
        const object = (properties, required) => ({
            type: "object",
            properties,
            required: [required],
        });
        return {
            searchTools: {
                description: "Find tools for a task. Each comes with its id and input schema, for executeTool.",
                inputSchema: schemaOf(object({ query: { type: "string", description: "What the tool must do" } }, "query")),
                execute: ({ query }, call) => this.search(query, { collection, signal: call?.abortSignal }),
            },
            executeTool: {
                description: "Run a tool that searchTools has found.",
                inputSchema: schemaOf(object({ id: { type: "string" }, input: { type: "object", additionalProperties: {} } }, "id")),
                execute: ({ id, input }, call) => this.execute(id, input, { collection, signal: call?.abortSignal }),
            },
        };
    }
    async #request(path, body, signal) {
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
        if (response.ok && answer?.success)
            return answer;
        const unexpected = {
            code: "UNEXPECTED_ANSWER",
            message: `${this.#url} answered ${response.status}, and not as Toolyard does`,
        };
        throw new ToolyardError(response.status, answer?.error?.code ? answer.error : unexpected);
    }
}
/** One tool, from the server in TOOLYARD_URL. */
export function loadTool(id, options = {}) {
    return new Toolyard(options).loadTool(id, options);
}
