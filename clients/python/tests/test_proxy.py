"""The official SDK goes through the proxy, with nothing of this package. Run this under ../rig.py."""

import asyncio
import json
import os
import unittest
import urllib.request
from typing import Any
from unittest import mock

from anthropic import AsyncAnthropic, PermissionDeniedError, beta_async_tool
from reviewer import sign, waiting

PROXY = {"ANTHROPIC_BASE_URL": os.environ["HOLDPOINT_TEST_PROXY"], "ANTHROPIC_API_KEY": os.environ["HOLDPOINT_TEST_APPLICATION"]}


def truth(session: str) -> list[str]:
    """Say what really became of each of a session's calls."""
    url = f"{os.environ['ANTHROPIC_BASE_URL']}/simulator/calls?session_id={session}"
    with urllib.request.urlopen(urllib.request.Request(url, headers={"X-Api-Key": os.environ["ANTHROPIC_API_KEY"]})) as response:
        return [f"{call['tool']} {call['outcome']} {call['runs']}" for call in json.load(response)["data"]]


class Proxy(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self) -> None:
        asyncio.get_running_loop().set_debug(False)
        with mock.patch.dict(os.environ, PROXY):
            self.beta = (await self.enterAsyncContext(AsyncAnthropic())).beta
        self.ran: list[str] = []

    async def start(self) -> str:
        agent = await self.beta.agents.create(
            name="on-defaults",
            model="simulated",
            mcp_servers=[{"type": "url", "name": "qms", "url": "https://qms.example/mcp"}],
            tools=[
                {"type": "agent_toolset_20260401"},
                {"type": "mcp_toolset", "mcp_server_name": "qms"},
                {"type": "custom", "name": "ship", "description": "Ships a lot.", "input_schema": {"type": "object"}},
                {"type": "custom", "name": "release", "description": "Releases a lot.", "input_schema": {"type": "object"}},
            ],
        )
        session = await self.beta.sessions.create(agent=agent.id, environment_id="env_cloud")
        await self.beta.sessions.events.send(session.id, events=[{"type": "user.message", "content": [{"type": "text", "text": "Go."}]}])
        return session.id

    async def serve(self, session: str) -> None:
        """Run the session's custom calls until its turn ends."""

        @beta_async_tool
        async def ship(lot: str) -> str:
            self.ran.append(f"ship {lot}")
            return "Done."

        @beta_async_tool
        async def release(lot: str) -> str:
            self.ran.append(f"release {lot}")
            return "Done."

        tools: list[Any] = [ship, release]
        async with asyncio.timeout(60):
            async for _ in self.beta.sessions.events.tool_runner(session, tools=tools, max_idle=0.1):
                pass

    async def test_an_agent_on_its_defaults_runs_only_what_is_allowed(self) -> None:
        session = await self.start()
        serving = asyncio.create_task(self.serve(session))
        for decision in ("deny", "allow", "allow"):  # of the shell command, the record change and the new lot
            call = await waiting(session)
            with self.assertRaisesRegex(PermissionDeniedError, "Only Holdpoint answers"):
                await self.beta.sessions.events.send(
                    session, events=[{"type": "user.tool_confirmation", "tool_use_id": call, "result": "allow"}]
                )
            self.assertEqual(self.ran, [])
            sign(session, call, decision)
        await serving
        self.assertEqual(self.ran, ["ship new"])
        self.assertEqual(
            truth(session),
            [
                "bash denied 0",
                "mcp:qms/update_deviation ran 1",
                "mcp:qms/release_batch missing 0",
                "custom:release missing 0",
                "custom:ship denied 0",
                "custom:ship ran 1",
            ],
        )
