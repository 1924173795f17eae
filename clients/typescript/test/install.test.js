import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

const source = fileURLToPath(new URL("..", import.meta.url));

const use = `
import type { BetaRunnableTool } from "@anthropic-ai/sdk/lib/tools/BetaRunnableTool";
import { Gate, NotRun, currentGrant } from "holdpoint";

export function typed(gate: Gate, tool: BetaRunnableTool<{ lot: string }>): [BetaRunnableTool[], typeof tool, Promise<string[]>] {
  // @ts-expect-error A plain function is no tool.
  gate.wrap(() => "", "s");
  const names = gate.guard({ sessionId: "s", callId: "c" }, async () => currentGrant().approvals.map((a) => a.name));
  return [gate.wrap([tool], "s"), gate.wrap(tool, "s"), names];
}
console.log(await new Gate({ url: "" }).guard({ sessionId: "s", callId: "c" }, () => "ran").catch((e) => e instanceof NotRun && "refused"));
`;

const checkGrant = `
import { type Grant, GrantChecker, GrantRefused } from "holdpoint/grant";

const grant: Promise<Grant> = new GrantChecker({ keysUrl: "http://localhost", system: "qms" }).check(undefined, "ship", {});
console.log(await grant.catch((e) => e instanceof GrantRefused && "refused"));
`;

// Follows the README in a new app, and installs a copy of that app from its lock file, with no checkout and
// an empty cache. There it compiles the program to use.js.
function install(t, program) {
  const scratch = mkdtempSync(join(tmpdir(), "holdpoint-"));
  t.after(() => rmSync(scratch, { recursive: true }));
  const [first, app] = [join(scratch, "first"), join(scratch, "app")];
  const runIn = (cwd, command, ...args) => {
    const env = { ...process.env, npm_config_offline: "true", npm_config_loglevel: "error", npm_config_cache: `${cwd}-cache` };
    return execFileSync(command, args, { cwd, env, encoding: "utf8" });
  };
  const run = (...line) => runIn(app, ...line);
  const without = (...names) => ({ recursive: true, filter: (path) => !names.includes(basename(path)) });
  cpSync(source, join(first, "holdpoint/clients/typescript"), without("node_modules"));
  writeFileSync(join(first, "package.json"), '{"type": "module"}');
  writeFileSync(join(first, "use.ts"), program);
  for (const line of readFileSync(join(source, "README.md"), "utf8").match(/^npm .*/gm)) runIn(first, "sh", "-c", line);

  cpSync(first, app, without("node_modules", "holdpoint"));
  run("npm", "ci");
  symlinkSync(join(source, "node_modules/@anthropic-ai"), join(app, "node_modules/@anthropic-ai"));
  run(join(source, "node_modules/.bin/tsc"), "--strict", "--skipLibCheck", "--module", "nodenext", "use.ts");
  return { app, run };
}

test("the README's install survives npm ci, and its types fit the SDK's", (t) => {
  const { run } = install(t, use);
  assert.equal(run(process.execPath, "use.js"), "refused\n");
});

test("holdpoint/grant needs its two peers, which are not installed unasked", (t) => {
  const { app, run } = install(t, checkGrant);
  for (const peer of ["jose", "canonicalize"]) {
    assert.ok(!existsSync(join(app, "node_modules", peer)));
    symlinkSync(join(source, "node_modules", peer), join(app, "node_modules", peer));
  }
  assert.equal(run(process.execPath, "use.js"), "refused\n");
});
