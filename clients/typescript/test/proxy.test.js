// The official SDK goes through the proxy, with nothing of this package. Run this under ../rig.py.

import assert from "node:assert/strict";
import { test } from "node:test";

import Anthropic from "@anthropic-ai/sdk";
import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";
import { z } from "zod";

import { sign, waiting } from "./reviewer.js";

const { ANTHROPIC_BASE_URL: simulator, ANTHROPIC_API_KEY: workspaceKey } = process.env;
process.env.ANTHROPIC_BASE_URL = process.env.HOLDPOINT_TEST_PROXY;
process.env.ANTHROPIC_API_KEY = process.env.HOLDPOINT_TEST_APPLICATION;

/** Says what really became of each of a session's calls. */
async function truth(session) {
  const response = await fetch(`${simulator}/simulator/calls?session_id=${session}`, { headers: { "x-api-key": workspaceKey } });
  return (await response.json()).data.map((call) => `${call.tool} ${call.outcome} ${call.runs}`);
}

test("through the proxy, an agent on its defaults runs only what is allowed", async (t) => {
  const { agents, sessions } = new Anthropic().beta;
  const names = ["ship", "release"];
  const agent = await agents.create({
    name: "on-defaults",
    model: "simulated",
    mcp_servers: [{ type: "url", name: "qms", url: "https://qms.example/mcp" }],
    tools: [
      { type: "agent_toolset_20260401" },
      { type: "mcp_toolset", mcp_server_name: "qms" },
      ...names.map((name) => ({ type: "custom", name, description: "Acts on a lot.", input_schema: { type: "object" } })),
    ],
  });
  const { id } = await sessions.create({ agent: agent.id, environment_id: "env_cloud" });
  await sessions.events.send(id, { events: [{ type: "user.message", content: [{ type: "text", text: "Go." }] }] });

  const ran = [];
  const tools = names.map((name) => {
    const run = ({ lot }) => (ran.push(`${name} ${lot}`), "Done.");
    return betaZodTool({ name, description: "Acts on a lot.", inputSchema: z.object({ lot: z.string() }), run });
  });
  const serving = (async () => {
    for await (const call of sessions.events.toolRunner(id, { tools, signal: t.signal })) if (call.posted) return;
  })();

  // A person decides the shell command, the record change and the new lot.
  for (const decision of ["deny", "allow", "allow"]) {
    const call = await waiting(id);
    const confirming = sessions.events.send(id, { events: [{ type: "user.tool_confirmation", tool_use_id: call, result: "allow" }] });
    await assert.rejects(confirming, (e) => e instanceof Anthropic.PermissionDeniedError && /Only Holdpoint answers/.test(e.message));
    assert.deepEqual(ran, []);
    await sign(id, call, decision);
  }
  await serving;
  assert.deepEqual(ran, ["ship new"]);
  assert.deepEqual(await truth(id), [
    "bash denied 0",
    "mcp:qms/update_deviation ran 1",
    "mcp:qms/release_batch missing 0",
    "custom:release missing 0",
    "custom:ship denied 0",
    "custom:ship ran 1",
  ]);
});
