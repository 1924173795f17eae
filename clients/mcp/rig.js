// Starts what the tests need, all on loopback. Each thing ends with the test that started it.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";

export function scratch(t) {
  const folder = mkdtempSync(join(tmpdir(), "holdpoint-mcp-"));
  t.after(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** Builds a Go program, and returns its path. */
export function build(t, name) {
  const program = join(scratch(t), "program");
  execFileSync("go", ["build", "-buildvcs=false", "-o", program, name], { cwd: join(import.meta.dirname, "../..") });
  return program;
}

/** Starts a program, and returns the match of ready in what it writes. */
export function start(t, ready, program, args, env) {
  const child = spawn(program, args, { env, signal: t.signal, killSignal: "SIGKILL" });
  return new Promise((resolve, reject) => {
    let said = "";
    const hear = (text) => {
      said += text;
      if (ready.test(said)) resolve(ready.exec(said));
    };
    child.stdout.on("data", hear);
    child.stderr.on("data", hear);
    child.on("error", reject);
    child.on("close", () => reject(new Error(`${program} did not start:\n${said}`)));
  });
}

/** Serves a handler, and returns its address. */
export async function listen(t, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

/** Starts a simulator and a real server, whose gateway has the MCP server at mcp as the system qms. */
export async function startHoldpoint(t, { mcp, timeout, rules, script = [] }) {
  const binary = process.env.HOLDPOINT_TEST_BINARY ?? build(t, "./cmd/holdpoint");
  const folder = scratch(t);
  const file = (name, content) => {
    writeFileSync(join(folder, name), JSON.stringify(content));
    return join(folder, name);
  };
  const env = { HOLDPOINT_DATA: join(folder, "data"), HOLDPOINT_SYSTEM_QMS: "the-systems-own-token" };
  const run = (...args) => execFileSync(binary, args, { env, encoding: "utf8", stdio: "pipe" }).trim();
  const anyPort = "127.0.0.1:0";

  const simulate = ["simulate", "--listen", anyPort, "--scenario", file("scenario.yaml", { scripts: { clerk: script } })];
  const [, simulator, key] = await start(t, /ANTHROPIC_BASE_URL=(\S+).*ANTHROPIC_API_KEY=(\S+)\n/s, binary, simulate, env);
  Object.assign(env, { ANTHROPIC_BASE_URL: simulator, ANTHROPIC_API_KEY: key });
  const platform = { "x-api-key": key, "anthropic-version": "2023-06-01", "anthropic-beta": "managed-agents-2026-04-01" };

  const token = run("token", "add", "platform", "--role", "connector");
  const auditor = run("token", "add", "test", "--role", "auditor");
  const systems = [{ name: "qms", mcp, timeout, token_env: "HOLDPOINT_SYSTEM_QMS" }];
  const policy = file("policy.yaml", { version: 1, systems, rules });
  const serve = ["serve", "--listen", anyPort, "--gateway-listen", anyPort, "--policy", policy];
  const serving = /serving.*?(http:\/\/[\w.]+:\d+).*serving the gateway.*?(http:\/\/[\w.]+:\d+).*\n/s;
  const [, server, gateway] = await start(t, serving, binary, serve, env);

  return {
    url: `${gateway}/mcp/qms`,
    token,
    read: (path) => ask(`${server}/api/v1/${path}`, { headers: { authorization: `Bearer ${auditor}` } }),
    tellPlatform: (path, body) => ask(`${simulator}/v1/${path}`, { method: "POST", headers: platform, body: JSON.stringify(body) }),
  };
}

async function ask(url, options) {
  const response = await fetch(url, options);
  assert.ok(response.ok, await response.clone().text());
  return response.json();
}
