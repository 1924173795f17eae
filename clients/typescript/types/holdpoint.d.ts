/**
 * Returns the grant under which the calling body runs. It throws outside one.
 * @returns {Grant}
 */
export function currentGrant(): Grant;
/** The tool's body did not run. The message says why, in words that the agent may be told. */
export class NotRun extends Error {
    /** @param {string} why */
    constructor(why: string);
}
/** A Holdpoint server's execution gate. One that is badly configured refuses every call. */
export class Gate {
    /** @param {Options} [options] */
    constructor({ url, token, allowHttp, retries }?: Options);
    /**
     * Returns gated copies of one or many of the SDK's runnable tools, for one session's runner.
     * Wrapping a wrapped tool replaces its gate and its session.
     * @template {{name: string, run: unknown} | readonly {name: string, run: unknown}[]} T
     * @param {T} tools
     * @param {string} sessionId
     * @returns {T}
     */
    wrap<T extends {
        name: string;
        run: unknown;
    } | readonly {
        name: string;
        run: unknown;
    }[]>(tools: T, sessionId: string): T;
    /**
     * Waits until the call is granted, runs body once on the granted input, and reports the outcome.
     * It rejects with NotRun if body was not called, and otherwise settles as body did.
     * @template R
     * @param {Call} call
     * @param {(input: Record<string, unknown>) => R} body
     * @returns {Promise<Awaited<R>>}
     */
    guard<R>(call: Call, body: (input: Record<string, unknown>) => R): Promise<Awaited<R>>;
    #private;
}
export type Options = {
    /**
     * The server. The default is HOLDPOINT_URL.
     */
    url?: string | undefined;
    /**
     * A token with the role executor. The default is HOLDPOINT_TOKEN, or the file
     * that HOLDPOINT_TOKEN_FILE names.
     */
    token?: string | undefined;
    /**
     * Send the token over plain http to a host that is not loopback.
     */
    allowHttp?: boolean;
    /**
     * How often to ask again when the server fails or lacks the call. The default is 5.
     */
    retries?: number;
};
/**
 * A custom call, named by its id or else by its tool's name and its input. These serve only to find it.
 */
export type Call = {
    sessionId: string;
    signal?: AbortSignal | null | undefined;
} & ({
    callId: string;
    name?: string;
    input?: unknown;
} | {
    callId?: undefined;
    name: string;
    input: unknown;
});
/**
 * A person's signature on a call.
 */
export type Approval = {
    user: string;
    name: string;
    role: string;
    meaning: string;
    reason: string;
    /**
     * In RFC 3339.
     */
    time: string;
    /**
     * Its place in the log.
     */
    entry: number;
};
/**
 * Leave to run one call, once.
 */
export type Grant = {
    sessionId: string;
    callId: string;
    /**
     * For the destination to spot a repeat by.
     */
    idempotencyKey: string;
    /**
     * Empty if a rule allowed the call.
     */
    approvals: Approval[];
    /**
     * What was judged. An integer that a number cannot hold is a bigint.
     */
    input: Record<string, unknown>;
    /**
     * The same, byte for byte.
     */
    inputText: string;
};
/**
 * The part of the SDK's runnable tool that a gate uses.
 */
export type Tool = {
    name: string;
    run(input: unknown, context?: Context): unknown;
    parse?(input: unknown): unknown;
};
/**
 * The part of the SDK's runnable tool that a gate uses.
 */
export type Context = {
    toolUse?: {
        type: string;
        id: string;
    };
    signal?: AbortSignal | null | undefined;
};
export type Answer = {
    status?: string;
    call_id?: string;
    cause?: string;
    detail?: string;
    busy?: boolean;
    name?: string;
    input?: unknown;
    input_text?: string;
    idempotency_key?: string;
    approvals?: Approval[];
};
