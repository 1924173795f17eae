/**
 * Returns the SHA-256, in hex, of a call's arguments in the form of RFC 8785. No arguments, or null, count as an empty object.
 * @param {unknown} args
 * @returns {string}
 */
export function canonicalDigest(args: unknown): string;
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
}
/** Checks the grants that are sent to one system. It remembers the public keys for five minutes, and fetches a new one at once. */
export class GrantChecker {
    /**
     * @param {object} options
     * @param {string} options.keysUrl Ends in /.well-known/jwks.json. It must be https, or http on loopback.
     * @param {string} options.system As the policy names it.
     */
    constructor({ keysUrl, system }: {
        keysUrl: string;
        system: string;
    });
    /**
     * Returns the grant if Holdpoint signed it for this system, tool and arguments, and it has not expired. Otherwise it throws GrantRefused.
     * @param {string | string[] | null | undefined} header The value of the request's Holdpoint-Grant header.
     * @param {string} tool
     * @param {unknown} args As decoded, before a schema adds defaults or drops keys.
     * @returns {Promise<Grant>}
     */
    check(header: string | string[] | null | undefined, tool: string, args: unknown): Promise<Grant>;
    #private;
}
/**
 * A person who signed for a call.
 */
export type Approver = {
    user: string;
    name: string;
    role: string;
    /**
     * In RFC 3339.
     */
    time: string;
};
/**
 * Holdpoint's leave for one call to one tool. From sessionId on, it is empty for a lookup, and for a tool that the policy allows outright.
 */
export type Grant = {
    /**
     * The name of Holdpoint's log.
     */
    issuer: string;
    /**
     * For the system to spot a repeat by.
     */
    idempotencyKey: string;
    /**
     * The SHA-256 of the arguments' bytes, as in Holdpoint's evidence.
     */
    inputDigest: string;
    /**
     * "human", "rule", or "lookup" for Holdpoint's own read of a record.
     */
    decidedBy: string;
    sessionId: string;
    callId: string;
    /**
     * Who started the session. Empty if nothing says.
     */
    requester: string;
    /**
     * "verified", "asserted" or "metadata".
     */
    requesterBasis: string;
    /**
     * Empty if a rule allowed the call.
     */
    approvals: Approver[];
};
