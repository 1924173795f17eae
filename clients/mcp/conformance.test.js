// The official conformance suite tests the Go SDK's reference server directly, and then through the gateway.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { after, test } from "node:test";

import { build, listen, scratch, start, startHoldpoint } from "./rig.js";

const rules = [{ name: "all", tier: "read", tools: ["*"], then: "allow", why: "The suite tests the relay." }];

// passes is how many checks the server passes directly. Two runs that both reach nothing would be the same too.
const runs = [
  { suite: "@modelcontextprotocol/conformance", protocol: "2025-11-25", stateless: false, passes: 44 },
  { suite: "conformance-2026", protocol: "2025-11-25", stateless: false, passes: 82 },
  { suite: "conformance-2026", protocol: "2026-07-28", stateless: true, passes: 153 },
];

/** The reference server cannot say which port it was given, so it has to be told one. */
async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

async function startSystem(t, program, stateless) {
  const address = `127.0.0.1:${await freePort()}`;
  await start(t, /listening/, program, ["-http", address, `-stateless=${stateless}`], {});
  return `http://${address}/mcp`;
}

/** The suite cannot send a token, so this adds one. It changes nothing else, not even Host. */
function addingToken(t, url, token) {
  return listen(t, (incoming, outgoing) => {
    const headers = [...incoming.rawHeaders, "Authorization", `Bearer ${token}`];
    const onward = request(url, { method: incoming.method, headers, agent: false }, (response) => {
      outgoing.writeHead(response.statusCode, response.rawHeaders).flushHeaders();
      pipeline(response, outgoing, () => {});
    });
    onward.on("error", () => outgoing.destroy());
    outgoing.on("close", () => onward.destroy());
    incoming.pipe(onward);
  });
}

/** Returns every check that the suite made of a server. */
async function check(t, { suite, protocol }, url, token) {
  const folder = scratch(t);
  const main = join(import.meta.dirname, "node_modules", suite, "dist/index.js");
  const front = await addingToken(t, url, token);
  const args = [main, "server", "--url", `${front}/mcp`, "--suite", "all", "--spec-version", protocol, "--output-dir", folder];
  await once(spawn(process.execPath, args, { signal: t.signal, stdio: ["ignore", "ignore", "inherit"] }), "close");
  return readdirSync(folder).sort().flatMap((name) => {
    const scenario = name.replace(/^server-|-\d{4}-\d\d-\d\dT.*/g, "");
    return JSON.parse(readFileSync(join(folder, name, "checks.json"))).map((c) => ({ ...c, line: `${c.status} ${scenario} ${c.id}` }));
  });
}

const lines = (checks) => checks.map((c) => c.line).sort();

const program = build({ after }, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server");

for (const run of runs) {
  test(`${run.suite} gives the same results through the gateway, in ${run.protocol}`, async (t) => {
    // Some scenarios change a server's lists, so each side has its own.
    const system = await startSystem(t, program, run.stateless);
    const gateway = await startHoldpoint(t, { mcp: await startSystem(t, program, run.stateless), rules });
    const [direct, through] = await Promise.all([check(t, run, system, "unread"), check(t, run, gateway.url, gateway.token)]);

    const passed = direct.filter((c) => c.status === "SUCCESS").length;
    t.diagnostic(`${passed} of ${direct.length} checks pass directly`);
    const faults = through.filter((c) => !["SUCCESS", "INFO"].includes(c.status));
    for (const c of faults) t.diagnostic(`${c.line}: ${c.errorMessage ?? c.description}`);
    assert.deepEqual(lines(through), lines(direct));
    assert.ok(passed >= run.passes, `only ${passed} checks pass directly, and not ${run.passes}`);
  });
}
