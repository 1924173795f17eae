// What the reviewer does at the server that ../../rig.py starts.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

const { ANTHROPIC_BASE_URL, HOLDPOINT_URL, HOLDPOINT_TEST_SIGN_IN, HOLDPOINT_TEST_PASSWORD } = process.env;
assert(ANTHROPIC_BASE_URL && HOLDPOINT_TEST_SIGN_IN, "use npm test");

/** Asks the server as the reviewer. */
export async function api(path, body) {
  const headers = { authorization: `Bearer ${HOLDPOINT_TEST_SIGN_IN}`, "content-type": "application/json" };
  const response = await fetch(`${HOLDPOINT_URL}/api/v1/${path}`, { headers, ...(body && { method: "POST", body: JSON.stringify(body) }) });
  assert(response.ok, await response.clone().text());
  return response.json();
}

export async function sign(session, call, decision) {
  const { subject } = await api(`authority?act=decide_call&session_id=${session}&call_id=${call}`);
  const { encoded } = await api("statements", { act: "decide_call", subject, decision, reason: "Checked." });
  await api("signatures", { encoded, user: "qa", password: HOLDPOINT_TEST_PASSWORD });
}

/** Returns the id of the session's call once it waits for a person. */
export async function waiting(session) {
  for (; ; await sleep(50)) {
    const call = (await api("queue")).items.find((item) => item.session_id === session);
    if (call) return call.id;
  }
}
