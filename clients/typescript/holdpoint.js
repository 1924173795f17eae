// Runs an agent's custom tools once, and only when Holdpoint grants the call.

import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { closeSync, openSync, readSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/**
 * @typedef {object} Options
 * @property {string | undefined} [url] The server. The default is HOLDPOINT_URL.
 * @property {string | undefined} [token] A token with the role executor. The default is HOLDPOINT_TOKEN, or the file
 *   that HOLDPOINT_TOKEN_FILE names.
 * @property {boolean} [allowHttp] Send the token over plain http to a host that is not loopback.
 * @property {number} [retries] How often to ask again when the server fails or lacks the call. The default is 5.
 */

/**
 * A custom call, named by its id or else by its tool's name and its input. These serve only to find it.
 * @typedef {{sessionId: string, signal?: AbortSignal | null | undefined} & (
 *   {callId: string, name?: string, input?: unknown} | {callId?: undefined, name: string, input: unknown}
 * )} Call
 */

/**
 * A person's signature on a call.
 * @typedef {object} Approval
 * @property {string} user
 * @property {string} name
 * @property {string} role
 * @property {string} meaning
 * @property {string} reason
 * @property {string} time In RFC 3339.
 * @property {number} entry Its place in the log.
 */

/**
 * Leave to run one call, once.
 * @typedef {object} Grant
 * @property {string} sessionId
 * @property {string} callId
 * @property {string} idempotencyKey For the destination to spot a repeat by.
 * @property {Approval[]} approvals Empty if a rule allowed the call.
 * @property {Record<string, unknown>} input What was judged. An integer that a number cannot hold is a bigint.
 * @property {string} inputText The same, byte for byte.
 */

/**
 * The part of the SDK's runnable tool that a gate uses.
 * @typedef {{name: string, run(input: unknown, context?: Context): unknown, parse?(input: unknown): unknown}} Tool
 * @typedef {{toolUse?: {type: string, id: string}, signal?: AbortSignal | null | undefined}} Context
 */

/**
 * @typedef {object} Answer
 * @property {string} [status]
 * @property {string} [call_id]
 * @property {string} [cause]
 * @property {string} [detail]
 * @property {boolean} [busy]
 * @property {string} [name]
 * @property {unknown} [input]
 * @property {string} [input_text]
 * @property {string} [idempotency_key]
 * @property {Approval[]} [approvals]
 */

const WAIT_SECONDS = 20;
const CLAIM_TIMEOUT_MS = 70_000; // the wait, and the server's reads of the session before and after it
const REPORT_TIMEOUT_MS = 5_000;
const REPORT_RETRIES = 2;
const PAUSE_MS = 200;
const MAX_RESULT = 1 << 20; // the server keeps no more
const MAX_TOKEN_FILE = 64 << 10;
const CANCELLED = "The wait for Holdpoint was cancelled.";

/** The built-in tools that a self-hosted worker runs. */
const BUILT_IN = new Set(["bash", "read", "write", "edit", "glob", "grep"]);

/** Holds the tool inside a wrapped one. It is shared by every copy of this module. */
const INNER = Symbol.for("holdpoint.inner");

/** @type {AsyncLocalStorage<Grant>} */
const grants = new AsyncLocalStorage();

/** The tool's body did not run. The message says why, in words that the agent may be told. */
export class NotRun extends Error {
  /** @param {string} why */
  constructor(why) {
    super(`The tool did not run here. ${why}`);
    this.name = "NotRun";
  }
}

/**
 * Returns the grant under which the calling body runs. It throws outside one.
 * @returns {Grant}
 */
export function currentGrant() {
  const grant = grants.getStore();
  if (!grant) throw new Error("There is no grant, because this code was not called through a Holdpoint gate.");
  return grant;
}

/** A Holdpoint server's execution gate. One that is badly configured refuses every call. */
export class Gate {
  #url;
  #token;
  #fault;
  #retries;

  /** @param {Options} [options] */
  constructor({ url = process.env.HOLDPOINT_URL, token, allowHttp = false, retries = 5 } = {}) {
    const given = token === undefined ? tokenFromEnv() : { token };
    this.#url = (url ?? "").trim().replace(/\/+$/, "");
    this.#token = (given.token ?? "").trim();
    this.#fault = given.fault ?? faultIn(this.#url, this.#token, allowHttp);
    this.#retries = retries;
  }

  /**
   * Returns gated copies of one or many of the SDK's runnable tools, for one session's runner.
   * Wrapping a wrapped tool replaces its gate and its session.
   * @template {{name: string, run: unknown} | readonly {name: string, run: unknown}[]} T
   * @param {T} tools
   * @param {string} sessionId
   * @returns {T}
   */
  wrap(tools, sessionId) {
    const given = /** @type {Tool | Tool[]} */ (/** @type {unknown} */ (tools));
    const wrapped = Array.isArray(given) ? given.map((tool) => this.#wrap(tool, sessionId)) : this.#wrap(given, sessionId);
    return /** @type {T} */ (wrapped);
  }

  /**
   * @param {Tool & {[INNER]?: {tool: Tool, run: unknown}, close?: () => unknown}} given
   * @param {string} sessionId
   * @returns {unknown}
   */
  #wrap(given, sessionId) {
    if (typeof given.run !== "function" || typeof given.name !== "string") {
      throw new TypeError("wrap takes the SDK's runnable tools. For a plain function, use guard.");
    }
    const inner = given[INNER];
    if (inner && inner.run !== given.run) {
      throw new TypeError(`The tool ${given.name} was given another run after it was wrapped. Wrap it last.`);
    }
    const tool = inner?.tool ?? given;
    /** @type {Tool["run"]} */
    const run = async (input, context) => {
      const body = (/** @type {unknown} */ raw) => tool.run(tool.parse ? tool.parse(raw) : raw, context);
      const use = context?.toolUse;
      if (use?.type === "agent.tool_use" && BUILT_IN.has(given.name)) return await body(input);
      return this.guard({ sessionId, name: given.name, input, signal: context?.signal, ...(use && { callId: use.id }) }, body);
    };
    // The tool's own parse runs later, on the granted input.
    const parse = (/** @type {unknown} */ input) => input;
    return { ...given, name: given.name, run, parse, ...(given.close && { close: given.close.bind(given) }), [INNER]: { tool, run } };
  }

  /**
   * Waits until the call is granted, runs body once on the granted input, and reports the outcome.
   * It rejects with NotRun if body was not called, and otherwise settles as body did.
   * @template R
   * @param {Call} call
   * @param {(input: Record<string, unknown>) => R} body
   * @returns {Promise<Awaited<R>>}
   */
  async guard(call, body) {
    if (typeof body !== "function") throw new TypeError("guard takes a call, and then a function.");
    const answer = await this.#claim(call);
    const ids = { session_id: call.sessionId, call_id: answer.call_id };
    let result;
    try {
      const grant = readGrant(call, answer);
      if (call.signal?.aborted) throw new NotRun(CANCELLED);
      result = await grants.run(grant, body, grant.input);
    } catch (error) {
      // A body that was cut off may or may not have written. Silence has Holdpoint ask a person.
      if (error instanceof NotRun || !call.signal?.aborted) await this.#report(ids, true, error);
      throw error;
    }
    await this.#report(ids, false, result);
    return result;
  }

  /**
   * @param {Call} call
   * @returns {Promise<Answer>} only an answer that grants
   */
  async #claim({ sessionId, callId, name, input, signal }) {
    if (this.#fault) throw new NotRun(this.#fault);
    for (let failures = 0, wait = 0; !signal?.aborted; ) {
      const target = callId ? { call_id: callId } : { name, input };
      const claim = { session_id: sessionId, ...target, wait_seconds: wait };
      const { code, answer } = await this.#post("executions", claim, CLAIM_TIMEOUT_MS, signal);
      if (callId && answer.call_id && answer.call_id !== callId) throw new NotRun("Holdpoint answered about another call.");
      if (code === 201 && answer.status === "granted" && answer.call_id) return answer;

      if (answer.call_id && (code === 202 || (code === 409 && answer.busy))) {
        // From here on the id names the call, so that an identical twin cannot take its place.
        [callId, wait, failures] = [answer.call_id, WAIT_SECONDS, 0];
      } else if (!(passing(code) || code === 404) || !(failures++ < this.#retries)) {
        if (signal?.aborted) break;
        throw new NotRun(answer.cause ?? answer.detail ?? `Holdpoint's answer (HTTP ${String(code)}) is not a grant.`);
      }
      await sleep(pause(failures), undefined, signal ? { signal } : {}).catch(() => undefined);
    }
    throw new NotRun(CANCELLED);
  }

  /**
   * Never rejects, and ignores the call's signal: what ran should be on record.
   * @param {{session_id: string, call_id: string | undefined}} ids
   * @param {boolean} failed
   * @param {unknown} value
   */
  async #report(ids, failed, value) {
    const outcome = { ...ids, failed, result: asText(value).slice(0, MAX_RESULT).replace(/\p{Surrogate}/gu, "\ufffd") };
    for (let failures = 0; ; ) {
      const { code } = await this.#post("executions/outcomes", outcome, REPORT_TIMEOUT_MS);
      if (code === 204) return;
      if (!passing(code) || failures++ >= REPORT_RETRIES) break;
      await sleep(pause(failures));
    }
    process.emitWarning(`Holdpoint did not take the outcome of call ${String(ids.call_id)}.`, "HoldpointWarning");
  }

  /**
   * @param {string} path
   * @param {object} request
   * @param {number} timeout
   * @param {AbortSignal | null} [signal]
   * @returns {Promise<{code: number, answer: Answer}>} with the code 0 if no whole answer came
   */
  async #post(path, request, timeout, signal) {
    // The server compares numbers as doubles when it looks for a call, so rounding here loses nothing.
    const body = JSON.stringify(request, (_, /** @type {unknown} */ value) => (typeof value === "bigint" ? Number(value) : value));
    const stop = new AbortController();
    const abort = () => {
      stop.abort();
    };
    const timer = setTimeout(abort, timeout);
    signal?.addEventListener("abort", abort);
    try {
      const headers = { authorization: `Bearer ${this.#token}`, "content-type": "application/json" };
      const response = await fetch(`${this.#url}/api/v1/${path}`, { method: "POST", headers, body, redirect: "manual", signal: stop.signal });
      return { code: response.status, answer: readAnswer(await response.text()) };
    } catch (error) {
      // Only the code: the message can hold addresses, which are not the agent's business.
      const code = /** @type {{cause?: {code?: string}}} */ (error).cause?.code ?? "no answer";
      return { code: 0, answer: { cause: `Holdpoint cannot be reached (${code}).` } };
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }
}

/** Reports whether a request that got this code may do better next time. */
const passing = (/** @type {number} */ code) => code === 0 || code === 429 || code >= 500;

const pause = (/** @type {number} */ failures) => (PAUSE_MS / 2) * 2 ** Math.min(failures, 6);

/**
 * Returns the token, or else what is wrong. That never has the path, which may be a token in the wrong variable.
 * @returns {{token?: string | undefined, fault?: string}}
 */
function tokenFromEnv() {
  const { HOLDPOINT_TOKEN: token, HOLDPOINT_TOKEN_FILE: path } = process.env;
  if (!path) return { token };
  if (token) return { fault: "Set HOLDPOINT_TOKEN or HOLDPOINT_TOKEN_FILE, not both." };
  let content;
  try {
    content = readStart(path, MAX_TOKEN_FILE + 1);
  } catch (error) {
    const { code } = /** @type {{code: string}} */ (error);
    return { fault: `HOLDPOINT_TOKEN_FILE names a file that cannot be read: ${code}.` };
  }
  if (content.length > MAX_TOKEN_FILE) return { fault: "HOLDPOINT_TOKEN_FILE names a file of over 64 KiB, which is no secret." };
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[content.toString("hex", 0, 2)] ?? "utf-8";
  const text = new TextDecoder(encoding).decode(content); // which drops a byte order mark
  return text.trim() ? { token: text } : { fault: "HOLDPOINT_TOKEN_FILE names an empty file." };
}

/**
 * Reads a file, which may be a pipe, up to a limit in bytes.
 * @param {string} path
 * @param {number} limit
 */
function readStart(path, limit) {
  const [file, content] = [openSync(path, "r"), Buffer.alloc(limit)];
  try {
    let [size, read] = [0, 0];
    do {
      read = readSync(file, content, size, limit - size, null);
      size += read;
    } while (read > 0 && size < limit);
    return content.subarray(0, size);
  } finally {
    closeSync(file);
  }
}

/**
 * Says what is wrong with a gate's settings, if anything.
 * @param {string} url
 * @param {string} token
 * @param {boolean} allowHttp
 */
function faultIn(url, token, allowHttp) {
  if (!url || !token) return "No gate is configured. Set HOLDPOINT_URL and HOLDPOINT_TOKEN.";
  if (!/^https?:\/\//.test(url) || !URL.canParse(url) || !/^[!-~]+$/.test(token)) return "Holdpoint's URL or token is malformed.";
  const { protocol, hostname } = new URL(url);
  if (protocol === "https:" || allowHttp || /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname)) return undefined;
  return "Holdpoint's URL must be https, unless it is on this machine.";
}

/**
 * @param {string} text
 * @returns {Answer} empty if the text is no JSON object
 */
function readAnswer(text) {
  try {
    return { .../** @type {Answer} */ (JSON.parse(text)) };
  } catch {
    return {};
  }
}

/**
 * @param {Call} call
 * @param {Answer} answer
 * @returns {Grant}
 */
function readGrant(call, { call_id: callId, name, input, input_text: inputText, idempotency_key: idempotencyKey, approvals = [] }) {
  if (!callId || !idempotencyKey || !name || !Array.isArray(approvals)) throw new NotRun("Holdpoint's grant is malformed.");
  if (call.name !== undefined && call.name !== name) throw new NotRun("The grant is for another tool.");
  if (typeof inputText !== "string" || typeof input !== "object" || !input || Array.isArray(input)) {
    throw new NotRun("The granted input is not a JSON object that can be read in only one way.");
  }
  return { sessionId: call.sessionId, callId, idempotencyKey, approvals, input: parseExactly(inputText), inputText };
}

/**
 * JSON.parse, but with a bigint for each integer that it would round. Node.js 20 does not show a
 * reviver the digits, so they pass through it as marked strings.
 * @param {string} text
 */
function parseExactly(text) {
  const mark = randomUUID();
  const marked = text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${mark}${token}"` : token,
  );
  /** @type {unknown} */
  const input = JSON.parse(marked, (_, /** @type {unknown} */ value) =>
    typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
  return /** @type {Record<string, unknown>} */ (input);
}

/**
 * Puts a result or an error into words for the evidence. It never throws.
 * @param {unknown} value
 * @returns {string}
 */
function asText(value) {
  try {
    if (typeof value === "string" || value instanceof Error) return String(value);
    const blocks = /** @type {{type?: unknown, text?: unknown}[]} */ (Array.isArray(value) ? value : []);
    if (blocks.length > 0 && blocks.every((block) => Object(block) === block && block.type === "text")) {
      return blocks.map((block) => block.text).join("\n");
    }
    /** @type {unknown} */
    const text = JSON.stringify(value, (_, /** @type {unknown} */ v) => (typeof v === "bigint" ? String(v) : v));
    return typeof text === "string" ? text : ""; // undefined has no JSON
  } catch {
    return "(a result that JSON cannot hold)";
  }
}
