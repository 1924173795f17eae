// Run these under ../rig.py, which starts the simulator and the server.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";

import Anthropic from "@anthropic-ai/sdk";
import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";
import { betaAgentToolset20260401 } from "@anthropic-ai/sdk/tools/agent-toolset/node";
import { z } from "zod";

import { currentGrant, Gate } from "../holdpoint.js";
import { api, sign, waiting } from "./reviewer.js";

const { ANTHROPIC_BASE_URL } = process.env;
const { sessions } = new Anthropic({ baseURL: ANTHROPIC_BASE_URL }).beta;
const gate = new Gate();

async function start(agent) {
  const { id } = await sessions.create({ agent: `agent_${agent}`, environment_id: "env_self_hosted" });
  await sessions.events.send(id, { events: [{ type: "user.message", content: [{ type: "text", text: "Go." }] }] });
  return id;
}

/** Returns the runner's first results, each as "ok: …" or "error: …". */
async function serve(session, tools, { count = 1, signal } = {}) {
  const results = [];
  for await (const call of sessions.events.toolRunner(session, { tools, signal })) {
    if (results.push(`${call.isError ? "error" : "ok"}: ${call.result.content[0].text}`) === count) break;
  }
  return results;
}

/** Returns a tool, and the grants under which it has run. */
function shipper(name = "ship") {
  const runs = [];
  const run = ({ lot, carrier }) => (runs.push(currentGrant()), `shipped ${lot} by ${carrier}`);
  const inputSchema = z.object({ lot: z.string(), carrier: z.string().default("road") });
  return { runs, tool: betaZodTool({ name, description: "Ships a lot.", inputSchema, run }) };
}

/** Returns a gate on a server that gives the answers in turn, and then hangs up on everyone. */
async function mock(t, answers, { host = "127.0.0.1", ...options } = {}) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const answer = answers[requests.push(await json(request)) - 1];
    if (answer) response.writeHead(answer[0], { location: "/elsewhere", connection: "close" }).end(JSON.stringify(answer[1]));
    else response.destroy();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return { requests, gate: new Gate({ url: `http://${host}:${server.address().port}`, token: "secret", retries: 2, ...options }) };
}

const granted = { status: "granted", call_id: "c", name: "ship", idempotency_key: "k", input: { lot: "good" }, input_text: '{"lot":"good"}' };
const byName = { sessionId: "s", name: "ship", input: { lot: "the caller's copy" } };
const never = () => assert.fail("the body ran");

test("an allowed call runs once and is reported, however often its tool was wrapped", async () => {
  const [session, { tool, runs }] = [await start("allowed"), shipper()];
  const tools = gate.wrap([gate.wrap(tool, "sesn_other")], session);
  assert.equal(JSON.stringify(tools[0]), JSON.stringify(tool));
  assert.deepEqual(await serve(session, tools), ["ok: shipped good by road"]);
  const [{ callId, idempotencyKey, approvals }] = runs;
  const dossier = await api(`calls/${session}/${callId}`);
  assert.deepEqual([runs.length, idempotencyKey, approvals], [1, dossier.grant.idempotency_key, []]);
  assert.match(JSON.stringify(dossier.report), /shipped good by road/);
  await assert.rejects(gate.guard({ sessionId: session, callId }, never), /not run twice/);
  assert.throws(currentGrant, /no grant/);
});

test("of five runners, one runs the call, and the agent gets its result", async () => {
  const [session, { tool, runs }] = [await start("reviewed"), shipper()];
  const stop = new AbortController();
  const runners = Array.from({ length: 5 }, () => serve(session, [gate.wrap(tool, session)], { signal: stop.signal }));
  await sign(session, await waiting(session), "allow");
  await Promise.race(runners);
  stop.abort();
  await Promise.all(runners);
  const { data } = await sessions.events.list(session, { types: ["user.custom_tool_result"] });
  assert.deepEqual([runs.length, data.map((event) => event.content[0].text)], [1, ["shipped new by road"]]);
});

for (const [agent, name] of [["denied", "ship"], ["namesake", "read"]]) {
  test(`a denied call to the custom tool ${name} never runs`, async () => {
    const [session, { tool, runs }] = [await start(agent), shipper(name)];
    assert.match((await serve(session, gate.wrap([tool], session)))[0], /^error: .*The lot is quarantined/);
    assert.deepEqual(runs, []);
  });
}

for (const agent of ["reviewed", "asks"]) {
  test(`an approval reaches the body (${agent})`, async () => {
    const [session, { tool, runs }] = [await start(agent), shipper()];
    const serving = serve(session, gate.wrap([tool], session));
    const call = await waiting(session);
    assert.deepEqual(runs, []);
    await sign(session, call, "allow");
    assert.deepEqual(await serving, ["ok: shipped new by road"]);
    assert.deepEqual(runs.map((grant) => [grant.callId, grant.approvals.map((a) => a.name)]), [[call, ["QA reviewer"]]]);
  });
}

test("twins are decided apart", async () => {
  const [session, { tool, runs }] = [await start("twins"), shipper()];
  const serving = serve(session, gate.wrap([tool], session), { count: 2 });
  await sign(session, await waiting(session), "deny");
  const second = await waiting(session);
  await sign(session, second, "allow");
  assert.match((await serving).join("\n"), /^error: .*\nok: shipped/);
  assert.deepEqual(runs.map((grant) => grant.callId), [second]);
});

test("an aborted runner runs nothing", async () => {
  const [session, { tool, runs }, stop] = [await start("reviewed"), shipper(), new AbortController()];
  const serving = serve(session, gate.wrap([tool], session), { signal: stop.signal });
  const call = await waiting(session);
  stop.abort();
  await serving;
  assert.deepEqual([runs, (await api(`calls/${session}/${call}`)).grant], [[], undefined]);
});

test("an aborted wait spends no grant", async () => {
  const call = { sessionId: await start("reviewed"), name: "ship", input: { lot: "new" } };
  await assert.rejects(gate.guard({ ...call, signal: AbortSignal.abort() }, never), /cancelled/);
  await assert.rejects(gate.guard({ ...call, signal: AbortSignal.timeout(1000) }, never), /cancelled/);
  const resumed = gate.guard(call, (input) => input.lot);
  await sign(call.sessionId, await waiting(call.sessionId), "allow");
  assert.equal(await resumed, "new");
});

test("the body gets the granted input with its digits", async () => {
  const input = { lot: "good", serial: 1.2345678901234568e22, note: '" 12345678901234567890123', kg: 1500 };
  const got = await gate.guard({ sessionId: await start("large"), name: "ship", input }, (granted) => granted);
  assert.deepEqual(got, { ...input, serial: 12345678901234567890123n });
});

test("a built-in call passes through", async () => {
  const session = await start("built_in");
  const tools = new Gate({ url: "" }).wrap(betaAgentToolset20260401({ workdir: tmpdir() }), session);
  assert.match((await serve(session, tools))[0], /^ok: built-in/);
});

test("the agent is told why there is no gate to ask", async (t) => {
  const cases = [
    [new Gate({ url: "", token: "" }), /^error: .*No gate is configured/],
    [new Gate({ token: "wrong" }), /^error: .*(token|credential)/],
    [new Gate({ token: "two\nlines" }), /^error: .*malformed/],
    [(await mock(t, [])).gate, /^error: .*cannot be reached/],
  ];
  for (const [broken, why] of cases) {
    const [session, { tool, runs }] = [await start("allowed"), shipper()];
    assert.match((await serve(session, broken.wrap([tool], session)))[0], why);
    assert.deepEqual(runs, []);
  }
});

/** Returns a gate that was made while HOLDPOINT_TOKEN_FILE named a file with that content, or a missing one. */
function gateWithFile(content, { variable = "", ...options } = {}) {
  const [folder, { HOLDPOINT_TOKEN }] = [mkdtempSync(join(tmpdir(), "token-")), process.env];
  const path = join(folder, "private-name");
  if (content !== undefined) writeFileSync(path, content);
  Object.assign(process.env, { HOLDPOINT_TOKEN: variable, HOLDPOINT_TOKEN_FILE: path });
  try {
    return new Gate(options);
  } finally {
    Object.assign(process.env, { HOLDPOINT_TOKEN, HOLDPOINT_TOKEN_FILE: "" });
    rmSync(folder, { recursive: true });
  }
}

test("the token is read from a file as people save it", async () => {
  const token = process.env.HOLDPOINT_TOKEN;
  const marked = `\ufeff${token}\r\n`;
  const contents = [`${token}\n`, marked, Buffer.from(marked, "utf16le"), Buffer.from(marked, "utf16le").swap16()];
  for (const fromFile of [...contents.map((content) => gateWithFile(content)), gateWithFile(undefined, { token })]) {
    const session = await start("allowed");
    assert.match((await serve(session, fromFile.wrap([shipper().tool], session)))[0], /^ok: /);
  }
});

test("a wrong token file refuses every call", async () => {
  const cases = [
    [gateWithFile(undefined), /cannot be read: ENOENT\.$/],
    [gateWithFile(""), /an empty file/],
    [gateWithFile("\ufeff \r\n"), /an empty file/],
    [gateWithFile("k".repeat(64 * 1024 + 1)), /over 64 KiB/],
    [gateWithFile("two\nlines"), /malformed/],
    [gateWithFile(Buffer.of(0xff)), /malformed/],
    [gateWithFile("k", { variable: "k" }), /not both/],
  ];
  for (const [broken, message] of cases) {
    await assert.rejects(broken.guard({ sessionId: "s", callId: "c" }, never), { name: "NotRun", message });
  }
});

test("wrap refuses what it could not gate", () => {
  assert.throws(() => gate.wrap(never, "s"), /use guard/);
  assert.throws(() => gate.wrap({ ...gate.wrap(shipper().tool, "s"), run: never }, "s"), /Wrap it last/);
});

test("nothing but a whole grant runs the body", async (t) => {
  const absent = [404, { cause: "No such call." }];
  const cases = [
    [[absent, absent, absent], /No such call/],
    [[[307, granted]], /HTTP 307/],
    [[[200, granted]], /HTTP 200/],
    [[[201, "<html>"]], /HTTP 201/],
    [[[202, { call_id: "twin" }], [201, granted]], /another call/],
    [[[201, { ...granted, name: "other" }], [204]], /another tool/],
    [[[201, { ...granted, input: undefined }], [204]], /only one way/],
    [[[201, { ...granted, idempotency_key: undefined }], [204]], /malformed/],
  ];
  for (const [answers, message] of cases) {
    const { gate, requests } = await mock(t, answers);
    await assert.rejects(gate.guard(byName, never), { name: "NotRun", message });
    assert.equal(requests.length, answers.length);
  }
});

test("it asks again by id, and a lost report is no error", async (t) => {
  const { gate, requests } = await mock(t, [[404], [503], [202, { call_id: "c" }], [409, { call_id: "c", busy: true }], [201, granted]]);
  const warned = once(process, "warning");
  assert.equal(await gate.guard(byName, (input) => input.lot), "good");
  assert.deepEqual(requests.slice(3, 5), Array(2).fill({ session_id: "s", call_id: "c", wait_seconds: 20 }));
  assert.deepEqual(requests.slice(5), Array(3).fill({ session_id: "s", call_id: "c", failed: false, result: "good" }));
  assert.equal((await warned)[0].name, "HoldpointWarning");
});

test("a failure is reported and thrown, unless the body was cut off", async (t) => {
  const failed = await mock(t, [[201, granted], [204]]);
  await assert.rejects(failed.gate.guard(byName, () => Promise.reject(new RangeError("full"))), RangeError);
  assert.deepEqual(failed.requests.slice(1), [{ session_id: "s", call_id: "c", failed: true, result: "RangeError: full" }]);

  const [cut, stop] = [await mock(t, [[201, granted]]), new AbortController()];
  await assert.rejects(cut.gate.guard({ ...byName, signal: stop.signal }, () => (stop.abort(), stop.signal.throwIfAborted())), { name: "AbortError" });
  assert.equal(cut.requests.length, 1);
});

test("plain http beyond loopback must be asked for", async (t) => {
  const host = "0.0.0.0"; // reaches the mock, but is no loopback address
  const strict = await mock(t, [], { host });
  await assert.rejects(strict.gate.guard(byName, never), /must be https/);
  assert.deepEqual(strict.requests, []);
  const lax = await mock(t, [[201, granted], [204]], { host, allowHttp: true });
  assert.equal(await lax.gate.guard(byName, (input) => input.lot), "good");
});
