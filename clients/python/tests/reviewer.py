"""What the reviewer does at the server that ../../rig.py starts."""

import asyncio
import json
import os
import urllib.request
from typing import Any


def api(path: str, body: object = None) -> Any:
    """Ask the server as the reviewer."""
    headers = {"Authorization": "Bearer " + os.environ["HOLDPOINT_TEST_SIGN_IN"], "Content-Type": "application/json"}
    request = urllib.request.Request(f"{os.environ['HOLDPOINT_URL']}/api/v1/{path}", json.dumps(body).encode() if body else None, headers)
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def sign(session: str, call: str, decision: str) -> None:
    subject = api(f"authority?act=decide_call&session_id={session}&call_id={call}")["subject"]
    draft = {"act": "decide_call", "subject": subject, "decision": decision, "reason": "Checked."}
    api("signatures", {"encoded": api("statements", draft)["encoded"], "user": "qa", "password": os.environ["HOLDPOINT_TEST_PASSWORD"]})


async def waiting(session: str) -> str:
    """Return the id of the session's call once it waits for a person."""
    async with asyncio.timeout(30):
        while not (ids := [c["id"] for c in api("queue")["items"] if c["session_id"] == session]):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    return str(ids[0])
