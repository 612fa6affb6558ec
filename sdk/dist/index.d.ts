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
        readonly types?: {
            readonly input: Shape;
            readonly output: Shape;
        };
        readonly validate: (value: unknown) => {
            readonly value: Shape;
        };
        readonly jsonSchema: {
            readonly input: () => JsonSchema;
            readonly output: () => JsonSchema;
        };
    };
}
/** A tool for the AI SDK's `streamText` and `generateText`. */
export interface Tool<Shape = Input, Output = unknown> {
    description: string;
    inputSchema: InputSchema<Shape>;
    execute: (input: Shape, options?: {
        abortSignal?: AbortSignal;
    }) => Promise<Output>;
}
export declare class ToolyardError extends Error {
    name: string;
    /** Such as `INVALID_PARAMS` or `APPROVAL_REQUIRED`. */
    readonly code: string;
    readonly status: number;
    /** The next step, as a command where there is one. It also ends the message, which is all that a model sees. */
    readonly hint: string | undefined;
    /** Seconds until trying again may work. */
    readonly retryAfter: number | undefined;
    constructor(status: number, failure: {
        code: string;
        message: string;
        detail?: string;
        hint?: string;
        retryAfter?: number;
    });
}
export declare class Toolyard {
    #private;
    constructor(options?: ToolyardOptions);
    /** Finds tools by what they do, the best first. */
    search(query: string, { limit, collection, signal }?: SearchOptions): Promise<ToolInfo[]>;
    /** Runs a tool, and returns its output. A failure is a `ToolyardError`. */
    execute<Output = unknown>(id: string, input?: object, options?: CallOptions): Promise<Output>;
    /** One tool, by its id. */
    loadTool<Shape extends object = Input, Output = unknown>(id: string, options?: CallOptions): Promise<Tool<Shape, Output>>;
    /** Tools by name, for `streamText({ tools })`: those of these ids and sources or, with none, all of `collection`. */
    tools(ids: string[], options?: CallOptions): Promise<Record<string, Tool>>;
    /** Two tools with which a model finds and runs all others. */
    registryTools({ collection }?: {
        collection?: string;
    }): {
        searchTools: Tool<{
            query: string;
        }, ToolInfo[]>;
        executeTool: Tool<{
            id: string;
            input?: Input;
        }>;
    };
}
/** One tool, from the server in TOOLYARD_URL. */
export declare function loadTool<Shape extends object = Input, Output = unknown>(id: string, options?: ToolyardOptions & CallOptions): Promise<Tool<Shape, Output>>;
export {};
