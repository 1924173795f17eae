import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { test } from "node:test";
import { SignJWT } from "jose";
import { canonicalDigest, GrantChecker, GrantRefused } from "holdpoint/grant";

const typ = "holdpoint-grant+jwt";
const keys = { k1: generateKeyPairSync("ed25519"), k2: generateKeyPairSync("ed25519") };
const jwk = (kid) => ({ ...keys[kid].publicKey.export({ format: "jwk" }), kid, alg: "EdDSA", use: "sig" });
const batch = { batch_id: "B-1" };
const approvals = [{ user: "qa", name: "QA reviewer", role: "quality", time: "2026-01-01T00:00:00Z" }];
const now = () => Math.floor(Date.now() / 1000);

function sign(claims = {}, header = {}, key = keys[header.kid ?? "k1"].privateKey) {
  const usual = { iss: "log", aud: "qms", jti: "once", iat: now(), exp: now() + 120, tool: "release_batch", decided_by: "rule" };
  const payload = { ...usual, input_digest: "ab", canonical_digest: canonicalDigest(batch), ...claims };
  return new SignJWT(payload).setProtectedHeader({ alg: "EdDSA", typ, kid: "k1", ...header }).sign(key);
}

// Serves the keys that gateway.published names.
async function start(t, path = "/.well-known/jwks.json") {
  const gateway = { published: ["k1"], fetches: 0 };
  const server = createServer((request, response) => {
    if (request.url === "/moved") return response.writeHead(302, { location: "/.well-known/jwks.json" }).end();
    gateway.fetches++;
    response.setHeader("connection", "close").end(JSON.stringify({ keys: gateway.published.map(jwk) }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const checker = new GrantChecker({ keysUrl: `http://127.0.0.1:${server.address().port}${path}`, system: "qms" });
  return { gateway, check: async (token, args = batch) => checker.check(await token, "release_batch", args) };
}

test("a good grant names its requester and approvers", async (t) => {
  const { check } = await start(t);
  const claims = { decided_by: "human", session_id: "s", call_id: "c", requester: "operator", requester_basis: "verified", approvals };
  assert.deepEqual(await check(sign(claims)), {
    issuer: "log",
    idempotencyKey: "once",
    inputDigest: "ab",
    decidedBy: "human",
    sessionId: "s",
    callId: "c",
    requester: "operator",
    requesterBasis: "verified",
    approvals,
  });
  assert.deepEqual((await check(sign({ exp: now() - 1 }))).approvals, []);
});

test("other grants are refused with the cause, and are not quoted", async (t) => {
  const { check } = await start(t);
  const unsigned = `${Buffer.from(JSON.stringify({ alg: "none", typ, kid: "k1" })).toString("base64url")}.${(await sign()).split(".")[1]}.`;
  for (const [cause, token, args] of [
    [/no Holdpoint-Grant/, undefined],
    [/Invalid Compact JWS/, "nonsense"],
    [/"exp"/, await sign({ exp: now() - 31 })],
    [/"exp"/, await sign({ exp: undefined })],
    [/the system "lims"/, await sign({ aud: "lims" })],
    [/the tool "get_batch"/, await sign({ tool: "get_batch" })],
    [/other arguments/, await sign(), { batch_id: "B-2" }],
    [/Infinity/, await sign(), JSON.parse('{"n": 1e999}')],
    [/no applicable key/, await sign({}, { kid: "k2" })],
    [/signature/, await sign({}, {}, keys.k2.privateKey)],
    [/"typ"/, await sign({}, { typ: "JWT" })],
    [/"alg"/, unsigned],
    [/"alg"/, await sign({}, { alg: "HS256" }, Buffer.from(jwk("k1").x, "base64url"))],
  ]) {
    await assert.rejects(check(token, args), (error) => {
      assert.match(error.message, cause);
      return error instanceof GrantRefused && !token?.split(".").some((part) => part && error.message.includes(part));
    });
  }
});

test("a new key works at once, and a retired key is forgotten", async (t) => {
  t.mock.timers.enable({ apis: ["Date"], now: Date.now() });
  const { gateway, check } = await start(t);
  await check(sign());
  await check(sign());
  assert.equal(gateway.fetches, 1);
  gateway.published = ["k1", "k2"];
  await check(sign({}, { kid: "k2" }));
  await check(sign());
  assert.equal(gateway.fetches, 2);
  gateway.published = ["k2"];
  t.mock.timers.tick(300_000);
  await assert.rejects(check(sign()), /no applicable key/);
  await check(sign({}, { kid: "k2" }));
});

test("keys come only over https or from loopback, with no redirect", async (t) => {
  assert.throws(() => new GrantChecker({ keysUrl: "http://keys.invalid/.well-known/jwks.json", system: "qms" }), /https/);
  const { gateway, check } = await start(t, "/moved");
  await assert.rejects(check(sign()), GrantRefused);
  assert.equal(gateway.fetches, 0);
});

test("digests agree with the other languages", () => {
  for (const vector of JSON.parse(readFileSync(new URL("../../testdata/digests.json", import.meta.url), "utf8"))) {
    assert.equal(canonicalDigest(vector.arguments ? JSON.parse(vector.arguments) : undefined), vector.digest, vector.name);
  }
});
