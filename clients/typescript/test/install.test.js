import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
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

// Installs a fresh checkout in a new app, and compiles the program to use.js.
function install(t, program, ...flags) {
  const scratch = mkdtempSync(join(tmpdir(), "holdpoint-"));
  t.after(() => rmSync(scratch, { recursive: true }));
  const app = join(scratch, "app");
  const run = (command, ...args) => execFileSync(command, args, { cwd: app, encoding: "utf8" });
  cpSync(source, join(scratch, "checkout"), { recursive: true, filter: (path) => basename(path) !== "node_modules" });
  mkdirSync(app);
  writeFileSync(join(app, "package.json"), '{"type": "module"}');
  writeFileSync(join(app, "use.ts"), program);

  run("npm", "install", "--offline", "--no-audit", ...flags, "../checkout");
  symlinkSync(join(source, "node_modules/@anthropic-ai"), join(app, "node_modules/@anthropic-ai"));
  run(join(source, "node_modules/.bin/tsc"), "--strict", "--skipLibCheck", "--module", "nodenext", "use.ts");
  return { app, run };
}

test("a fresh checkout installs with no build, and its types fit the SDK's", (t) => {
  const { run } = install(t, use);
  assert.equal(run(process.execPath, "use.js"), "refused\n");
});

test("holdpoint/grant needs its two peers, which are not installed unasked", (t) => {
  const { app, run } = install(t, checkGrant, "--install-links");
  for (const peer of ["jose", "canonicalize"]) {
    assert.ok(!existsSync(join(app, "node_modules", peer)));
    symlinkSync(join(source, "node_modules", peer), join(app, "node_modules", peer));
  }
  assert.equal(run(process.execPath, "use.js"), "refused\n");
});
