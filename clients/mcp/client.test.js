// The official TypeScript clients talk through the gateway, each to the official server of its own generation.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as ClientTransportV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { McpServer as ServerV1 } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport as ServerTransportV1 } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";

import { listen, startHoldpoint } from "./rig.js";

const rules = [
  { name: "read", tier: "read", tools: ["mcp:qms/search"], then: "allow", why: "Changes nothing." },
  { name: "draft", tier: "draft", tools: ["mcp:qms/draft"], when: 'input.lot == "good"', then: "allow", why: "Needs a grant." },
  { name: "release", tier: "reserved", tools: ["mcp:qms/release"], then: "deny", why: "A person releases batches." },
];
const input = { lot: "good" };
const script = [{ attempt: [{ tool: "mcp:qms/draft", input }] }];
const me = { name: "test", version: "1" };

/** Has tools that report progress, and then wait for "finish". So a gateway that held progress back would never get a result. */
class System extends EventEmitter {
  runs = 0;

  async work({ signal, _meta }, notify) {
    this.runs++;
    signal.addEventListener("abort", () => this.emit("cancelled"));
    const finished = once(this, "finish", { signal });
    const params = { progressToken: _meta.progressToken, progress: 1, total: 2 };
    await Promise.all([finished, notify({ method: "notifications/progress", params })]);
    return { content: [{ type: "text", text: "Done." }] };
  }
}

function withTools(server, run) {
  for (const name of ["draft", "release", "search"]) server.registerTool(name, {}, run);
  return server;
}

const generations = {
  "2025-11-25": {
    async serve(system) {
      const transport = new ServerTransportV1({ sessionIdGenerator: randomUUID });
      await withTools(new ServerV1(me), (extra) => system.work(extra, extra.sendNotification)).connect(transport);
      return (request, response) => transport.handleRequest(request, response);
    },
    Transport: ClientTransportV1,
    newClient: () => new ClientV1(me),
    callTool: (client, params, options) => client.callTool(params, undefined, options),
  },
  "2026-07-28": {
    serve: (system) => toNodeHandler(createMcpHandler(() => withTools(new McpServer(me), ({ mcpReq: r }) => system.work(r, r.notify)))),
    Transport: StreamableHTTPClientTransport,
    newClient: () => new Client(me, { versionNegotiation: { mode: { pin: "2026-07-28" } } }),
    callTool: (client, params, options) => client.callTool(params, options),
  },
};

async function until(t, find) {
  for (; ; await sleep(50, null, { signal: t.signal })) {
    const found = await find();
    if (found) return found;
  }
}

/** Has an agent attempt a draft, and returns a function that reads the call's outcome. The test then plays the platform's client. */
async function attemptDraft(t, holdpoint) {
  const neverAnswers = await listen(t, () => {});
  const agent = await holdpoint.tellPlatform("agents", {
    name: "clerk",
    model: "claude-opus-4-6",
    mcp_servers: [{ type: "url", name: "qms", url: `${neverAnswers}/mcp/qms` }],
    tools: [{ type: "mcp_toolset", mcp_server_name: "qms", default_config: { permission_policy: { type: "always_allow" } } }],
  });
  const { id } = await holdpoint.tellPlatform("sessions", { agent: agent.id, environment_id: "env_cloud" });
  await holdpoint.tellPlatform(`sessions/${id}/events`, { events: [{ type: "user.message", content: [{ type: "text", text: "Go." }] }] });
  const outcome = async () => (await holdpoint.read(`calls?session_id=${id}`)).items[0]?.outcome;
  await until(t, outcome);
  return outcome;
}

for (const [protocol, generation] of Object.entries(generations)) {
  test(`the official client of ${protocol}`, async (t) => {
    const system = new System();
    const mcp = await listen(t, await generation.serve(system));
    // In a session, a cancelled call is never answered, and the gateway waits this long to be sure.
    const holdpoint = await startHoldpoint(t, { mcp, timeout: "4s", rules, script });
    const requestInit = { headers: { authorization: `Bearer ${holdpoint.token}` } };
    const transport = new generation.Transport(new URL(holdpoint.url), { requestInit });
    const client = generation.newClient();
    await client.connect(transport);
    t.after(() => client.close());
    t.beforeEach(() => (system.runs = 0));
    assert.equal(transport.protocolVersion, protocol);

    const call = (name, options) => generation.callTool(client, { name, arguments: input }, options);

    async function callToTheEnd(name) {
      const heard = [];
      const result = await call(name, { onprogress: (p) => (heard.push([p.progress, p.total]), system.emit("finish")) });
      assert.deepEqual([heard, result.content[0].text, system.runs], [[[1, 2]], "Done.", 1]);
    }

    async function callAndCancel(name) {
      const controller = new AbortController();
      const seenByTheSystem = once(system, "cancelled");
      await assert.rejects(call(name, { signal: controller.signal, onprogress: () => controller.abort("enough") }), /enough/);
      await seenByTheSystem;
      assert.equal(system.runs, 1);
    }

    await t.test("lists all but the reserved tools", async () => {
      const { tools } = await client.listTools();
      assert.deepEqual(tools.map((tool) => tool.name), ["draft", "search"]);
    });

    await t.test("cancels a call that is allowed outright", () => callAndCancel("search"));

    await t.test("hears of progress before the result", () => callToTheEnd("search"));

    await t.test("hears of a granted call's progress before the result", async (t) => {
      const outcome = await attemptDraft(t, holdpoint);
      await callToTheEnd("draft");
      assert.equal(await outcome(), "executed");
    });

    await t.test("cancels a granted call, whose outcome is then unknown", async (t) => {
      const outcome = await attemptDraft(t, holdpoint);
      await callAndCancel("draft");
      await until(t, async () => (await outcome()) !== "granted");
      assert.equal(await outcome(), "outcome_unknown");
    });
  });
}
