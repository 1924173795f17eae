// Lets an MCP server check that Holdpoint's gateway has allowed a call, and learn who signed for it.

import { createHash } from "node:crypto";
import canonicalize from "canonicalize";
import { createRemoteJWKSet, jwtVerify } from "jose";

/**
 * A person who signed for a call.
 * @typedef {object} Approver
 * @property {string} user
 * @property {string} name
 * @property {string} role
 * @property {string} time In RFC 3339.
 */

/**
 * Holdpoint's leave for one call to one tool. From sessionId on, it is empty for a lookup, and for a tool that the policy allows outright.
 * @typedef {object} Grant
 * @property {string} issuer The name of Holdpoint's log.
 * @property {string} idempotencyKey For the system to spot a repeat by.
 * @property {string} inputDigest The SHA-256 of the arguments' bytes, as in Holdpoint's evidence.
 * @property {string} decidedBy "human", "rule", or "lookup" for Holdpoint's own read of a record.
 * @property {string} sessionId
 * @property {string} callId
 * @property {string} requester Who started the session. Empty if nothing says.
 * @property {string} requesterBasis "verified", "asserted" or "metadata".
 * @property {Approver[]} approvals Empty if a rule allowed the call.
 */

/** The call has no valid grant. The message says why, and may be shown to the caller. */
export class GrantRefused extends Error {
  /** @override */
  name = "GrantRefused";
}

/** Checks the grants that are sent to one system. It remembers the public keys for five minutes, and fetches a new one at once. */
export class GrantChecker {
  #keys;
  #system;

  /**
   * @param {object} options
   * @param {string} options.keysUrl Ends in /.well-known/jwks.json. It must be https, or http on loopback.
   * @param {string} options.system As the policy names it.
   */
  constructor({ keysUrl, system }) {
    const url = new URL(keysUrl);
    if (url.protocol !== "https:" && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname)) {
      throw new TypeError("The URL of the keys must be https, unless it is on this machine.");
    }
    this.#keys = createRemoteJWKSet(url, { cacheMaxAge: 300_000, cooldownDuration: 0, timeoutDuration: 10_000 });
    this.#system = system;
  }

  /**
   * Returns the grant if Holdpoint signed it for this system, tool and arguments, and it has not expired. Otherwise it throws GrantRefused.
   * @param {string | string[] | null | undefined} header The value of the request's Holdpoint-Grant header.
   * @param {string} tool
   * @param {unknown} args As decoded, before a schema adds defaults or drops keys.
   * @returns {Promise<Grant>}
   */
  async check(header, tool, args) {
    if (!header) throw new GrantRefused("The request has no Holdpoint-Grant header.");
    let claims, digest;
    try {
      const options = { algorithms: ["EdDSA"], typ: "holdpoint-grant+jwt", requiredClaims: ["exp"], clockTolerance: 30 };
      /** @type {import("jose").JWTVerifyResult<Record<string, string | undefined> & {approvals?: Approver[]}>} */
      const verified = await jwtVerify(String(header), this.#keys, options);
      claims = verified.payload;
      digest = canonicalDigest(args);
    } catch (cause) {
      throw new GrantRefused(`The grant was not verified: ${cause instanceof Error ? cause.message : String(cause)}.`, { cause });
    }
    if (claims.aud !== this.#system) throw new GrantRefused(`The grant is for the system "${String(claims.aud)}", not "${this.#system}".`);
    if (claims.tool !== tool) throw new GrantRefused(`The grant is for the tool "${String(claims.tool)}", not "${tool}".`);
    if (claims.canonical_digest !== digest) throw new GrantRefused("The grant is for other arguments.");
    return {
      issuer: claims.iss ?? "",
      idempotencyKey: claims.jti ?? "",
      inputDigest: claims.input_digest ?? "",
      decidedBy: claims.decided_by ?? "",
      sessionId: claims.session_id ?? "",
      callId: claims.call_id ?? "",
      requester: claims.requester ?? "",
      requesterBasis: claims.requester_basis ?? "",
      approvals: claims.approvals ?? [],
    };
  }
}

/**
 * Returns the SHA-256, in hex, of a call's arguments in the form of RFC 8785. No arguments, or null, count as an empty object.
 * @param {unknown} args
 * @returns {string}
 */
export function canonicalDigest(args) {
  return createHash("sha256").update(canonicalize(args ?? {}) ?? "").digest("hex");
}
