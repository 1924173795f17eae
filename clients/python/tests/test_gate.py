"""Run these under ../rig.py, which starts the simulator and the server."""

import asyncio
import copy
import http.server
import inspect
import json
import os
import tempfile
import threading
import types
import unittest
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from anthropic import AsyncAnthropic, beta_async_tool, beta_tool
from anthropic.lib.tools.agent_toolset import AgentToolContext, beta_agent_toolset_20260401
from reviewer import api, sign, waiting

from holdpoint import Gate, Grant, NotRun, current_grant

SIMULATOR = os.environ["ANTHROPIC_BASE_URL"]
GOOD = {"lot": "good"}
GRANTED = {"status": "granted", "call_id": "c", "name": "ship", "idempotency_key": "k", "input": GOOD, "input_text": json.dumps(GOOD)}


class Case(unittest.IsolatedAsyncioTestCase):
    def setUp(self) -> None:
        self.gate = Gate()
        self.runs: list[Grant] = []

        @beta_tool
        def ship(lot: str, carrier: str = "road") -> str:
            """Ship a lot.

            Args:
                lot: The lot's number.
            """
            self.assertIsNot(threading.current_thread(), threading.main_thread())
            return f"{self.body({'lot': lot})} by {carrier}"

        @beta_async_tool(name="ship")
        async def ship_async(lot: str, carrier: str = "road") -> str:
            await asyncio.sleep(0)
            return f"{self.body({'lot': lot})} by {carrier}"

        self.ship, self.ship_async = ship, ship_async

    async def asyncSetUp(self) -> None:
        asyncio.get_running_loop().set_debug(False)

    def body(self, input: dict[str, Any]) -> str:
        self.runs.append(current_grant())
        return f"shipped {input['lot']}"


class RealServer(Case):
    async def asyncSetUp(self) -> None:
        await super().asyncSetUp()
        self.sessions = (await self.enterAsyncContext(AsyncAnthropic(base_url=SIMULATOR))).beta.sessions

    async def start(self, agent: str) -> str:
        session = await self.sessions.create(agent=f"agent_{agent}", environment_id="env_self_hosted")
        await self.sessions.events.send(session.id, events=[{"type": "user.message", "content": [{"type": "text", "text": "Go."}]}])
        return session.id

    async def serve(self, session: str, tools: Sequence[Any], count: int = 1) -> list[tuple[bool, str]]:
        """Return whether each of the runner's first results is an error, and its text."""
        results = []
        async with asyncio.timeout(30):
            call: Any
            async for call in self.sessions.events.tool_runner(session, tools=tools, max_idle=0.1):
                results.append((call.is_error, call.result["content"][0]["text"]))
        self.assertEqual(len(results), count)
        return results

    async def test_an_allowed_call_runs_once_and_is_reported(self) -> None:
        for tool in (self.ship, self.ship_async):
            self.runs.clear()
            session = await self.start("allowed")
            twice = self.gate.wrap(self.gate.wrap([tool], "sesn_other"), session)
            self.assertEqual(await self.serve(session, twice), [(False, "shipped good by road")])
            [grant] = self.runs
            dossier = api(f"calls/{session}/{grant.call_id}")
            self.assertEqual((grant.idempotency_key, grant.approvals), (dossier["grant"]["idempotency_key"], ()))
            self.assertIn("shipped good by road", json.dumps(dossier["report"]))
            with self.assertRaisesRegex(NotRun, "not run twice"):
                await self.gate.aguard(self.body, session, call_id=grant.call_id)
            self.assertEqual(len(self.runs), 1)
            self.assertRaises(LookupError, current_grant)

    async def test_a_denied_call_never_runs_even_with_a_built_in_name(self) -> None:
        for agent, tool in (("denied", self.ship), ("namesake", beta_tool(self.ship.func, name="read"))):
            session = await self.start(agent)
            with self.assertLogs("anthropic"):
                [(failed, text)] = await self.serve(session, [self.gate.wrap(tool, session)])
            self.assertTrue(failed)
            self.assertIn("The lot is quarantined.", text)
        self.assertEqual(self.runs, [])

    async def test_an_approval_reaches_the_body(self) -> None:
        for agent, tool in (("reviewed", self.ship), ("asks", self.ship_async)):
            self.runs.clear()
            session = await self.start(agent)
            serving = asyncio.create_task(self.serve(session, [self.gate.wrap(tool, session)]))
            call = await waiting(session)
            self.assertEqual(self.runs, [])
            sign(session, call, "allow")
            self.assertEqual(await serving, [(False, "shipped new by road")])
            self.assertEqual([(g.call_id, a.name, a.role) for g in self.runs for a in g.approvals], [(call, "QA reviewer", "reviewer")])

    async def test_twins_are_decided_apart(self) -> None:
        session = await self.start("twins")
        serving = asyncio.create_task(self.serve(session, [self.gate.wrap(self.ship, session)], 2))
        with self.assertLogs("anthropic"):
            sign(session, await waiting(session), "deny")
            second = await waiting(session)
        sign(session, second, "allow")
        self.assertEqual([failed for failed, _ in await serving], [True, False])
        self.assertEqual([grant.call_id for grant in self.runs], [second])

    async def test_a_cancelled_wait_runs_nothing_and_spends_no_grant(self) -> None:
        session = await self.start("reviewed")
        gated: Any = self.gate.wrap(self.ship, session)
        task = asyncio.create_task(gated.call({"lot": "new"}))
        call = await waiting(session)
        with self.assertRaises(TimeoutError):
            await asyncio.wait_for(self.gate.aguard(self.body, session, call_id=call), 0.3)
        with self.assertRaisesRegex(NotRun, "timed out"):
            self.gate.guard(self.body, session, call_id=call, timeout=0.3)
        task.cancel()
        with self.assertRaises(asyncio.CancelledError):
            await task
        for thread in threading.enumerate():
            if thread.name == "holdpoint":
                thread.join()
        sign(session, call, "allow")
        self.assertEqual(self.runs, [])
        self.assertEqual(self.gate.guard(self.body, session, call_id=call), "shipped new")

    async def test_the_body_gets_the_granted_input_with_its_digits(self) -> None:
        session = await self.start("large")
        rounded = {"lot": "good", "serial": 1.2345678901234568e22, "note": '" 12345678901234567890123', "kg": 1500}
        got = self.gate.guard(lambda input: input, session, name="ship", input=rounded)
        self.assertEqual(got, {**rounded, "serial": 12345678901234567890123})

    async def test_built_in_tools_pass_through(self) -> None:
        session = await self.start("built_in")
        tools = beta_agent_toolset_20260401(AgentToolContext(workdir=self.enterContext(tempfile.TemporaryDirectory())))
        wrapped = Gate("", "").wrap(tools, session)
        self.assertEqual(wrapped, tools)
        self.assertEqual([(failed, text.strip()) for failed, text in await self.serve(session, wrapped)], [(False, "built-in")])

    async def test_the_agent_is_told_that_there_is_no_gate(self) -> None:
        for gate, why in ((Gate("", ""), "No gate is configured"), (Gate(token="wrong"), "token|credential")):
            session = await self.start("allowed")
            with self.assertLogs("anthropic"):
                [(failed, text)] = await self.serve(session, [gate.wrap(self.ship, session)])
            self.assertTrue(failed)
            self.assertRegex(text, why)
        self.assertEqual(self.runs, [])

    def gate_with_file(self, content: bytes | None, token: str = "") -> Gate:
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "private-name")
        if content is not None:
            path.write_bytes(content)
        with mock.patch.dict(os.environ, HOLDPOINT_TOKEN=token, HOLDPOINT_TOKEN_FILE=str(path)):
            return Gate()

    async def test_the_token_is_read_from_a_file_as_people_save_it(self) -> None:
        token = os.environ["HOLDPOINT_TOKEN"]
        marked = [f"\ufeff{token}\r\n".encode(encoding) for encoding in ("utf-8", "utf-16-le", "utf-16-be")]
        gates = [self.gate_with_file(content) for content in (f"{token}\n".encode(), *marked)]
        with mock.patch.dict(os.environ, HOLDPOINT_TOKEN_FILE="absent"):
            gates.append(Gate(token=token))
        for gate in gates:
            session = await self.start("allowed")
            [(failed, text)] = await self.serve(session, [gate.wrap(self.ship, session)])
            self.assertFalse(failed, text)

    async def test_a_wrong_token_file_refuses_every_call(self) -> None:
        for gate, why in (
            (self.gate_with_file(None), "cannot be read: No such file"),
            (self.gate_with_file(b""), "an empty file"),
            (self.gate_with_file("\ufeff \r\n".encode()), "an empty file"),
            (self.gate_with_file(b"k" * (64 * 1024 + 1)), "over 64 KiB"),
            (self.gate_with_file(b"two\nlines"), "malformed"),
            (self.gate_with_file(b"\xff"), "malformed"),
            (self.gate_with_file(b"k", token="k"), "not both"),
        ):
            with self.assertRaisesRegex(NotRun, why) as refusal:
                gate.guard(self.body, "s", call_id="c")
            self.assertNotIn("private-name", str(refusal.exception))


class Decorators(Case):
    async def test_above_the_sdks_it_gates_and_keeps_the_definition(self) -> None:
        gated: Any = self.gate.wrap(self.ship)
        self.assertEqual(gated.to_dict(), self.ship.to_dict())
        self.assertEqual(copy.copy(gated).name, "ship")
        self.assertEqual((inspect.signature(gated.func), gated.__doc__), (inspect.signature(self.ship.func), self.ship.func.__doc__))
        with self.assertRaisesRegex(NotRun, "no session"):
            await gated.call(GOOD)
        self.assertRaises(NotRun, gated, lot="good")
        self.assertRaises(NotRun, gated.func, lot="good")
        self.assertEqual(self.runs, [])

    def test_below_the_sdks_it_fails_at_once(self) -> None:
        for func in (self.ship.func, self.ship_async.func):
            self.assertRaisesRegex(TypeError, "above @beta_tool", self.gate.wrap, func)
            self.assertRaises(TypeError, self.gate.guard, func)
            self.assertRaises(TypeError, self.gate.aguard, func)

    def test_a_context_manager_named_bash_is_gated(self) -> None:
        @asynccontextmanager
        async def bash() -> AsyncIterator[object]:
            yield self.ship_async.func

        factory: Any = bash
        tool = beta_async_tool(factory, input_schema={"type": "object"})
        self.assertIsNot(self.gate.wrap(tool, "s"), tool)


class FaultyServer(Case):
    def mock(self, *answers: tuple[int, object], host: str = "127.0.0.1", allow_http: bool = False) -> Gate:
        """Return a gate on a server that gives the answers in turn, and then hangs up on everyone."""
        left = list(answers)
        requests = self.requests = list[dict[str, Any]]()

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                if left:
                    code, body = left.pop(0)
                    self.send_response_only(code)
                    self.send_header("Location", "/elsewhere")
                    self.end_headers()
                    self.wfile.write(json.dumps(body).encode())

        server = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.shutdown)
        return Gate(f"http://{host}:{server.server_port}", "secret", retries=2, allow_http=allow_http)

    def guard(self, gate: Gate, body: Callable[[dict[str, Any]], object] | None = None) -> object:
        return gate.guard(body or self.body, "s", name="ship", input={"lot": "the caller's copy"})

    def test_nothing_but_a_whole_grant_runs_the_body(self) -> None:
        cases: list[tuple[list[tuple[int, object]], str, int]] = [
            ([], "cannot be reached", 3),
            ([(404, {"cause": "No such call."})] * 3, "No such call", 3),
            ([(307, GRANTED)], "HTTP 307", 1),
            ([(200, GRANTED)], "HTTP 200", 1),
            ([(201, "<html>")], "HTTP 201", 1),
            ([(202, {"call_id": "twin"}), (201, GRANTED)], "another call", 2),
            ([(201, {**GRANTED, "name": "other"}), (204, "")], "another tool", 2),
            ([(201, {**GRANTED, "input": None}), (204, "")], "only one way", 2),
            ([(201, {**GRANTED, "approvals": [{}]}), (204, "")], "malformed", 2),
        ]
        for answers, why, requests in cases:
            with self.subTest(why):
                self.assertRaisesRegex(NotRun, why, self.guard, self.mock(*answers))
                self.assertEqual((self.runs, len(self.requests)), ([], requests))

    def test_it_asks_again_by_id_and_a_lost_report_is_no_error(self) -> None:
        gate = self.mock((404, {}), (503, {}), (202, {"call_id": "c"}), (409, {"call_id": "c", "busy": True}), (201, GRANTED))
        with self.assertLogs("holdpoint", "WARNING"):
            self.assertEqual(self.guard(gate), "shipped good")
        self.assertEqual(self.requests[3:5], [{"session_id": "s", "call_id": "c", "wait_seconds": 20}] * 2)
        self.assertEqual(self.requests[5:], [{"session_id": "s", "call_id": "c", "failed": False, "result": "shipped good"}] * 3)

    async def test_a_twin_is_not_taken_for_the_call_just_answered(self) -> None:
        lagging = (409, {"call_id": "c", "cause": "It may have run."})
        gate = self.mock((201, GRANTED), (204, ""), lagging, (201, {**GRANTED, "call_id": "twin"}), (204, ""))
        tool = gate.wrap(types.SimpleNamespace(name="ship", call=self.body), "s")
        self.assertEqual([await tool.call({}), await tool.call({})], ["shipped good"] * 2)
        self.assertEqual(self.requests[-1]["call_id"], "twin")

    async def test_a_failure_is_reported_and_raised(self) -> None:
        async def fail_later() -> None:
            raise KeyError(current_grant().call_id)

        bodies: list[Callable[[dict[str, Any]], object]] = [lambda input: input["c"], lambda _: fail_later()]
        for body in bodies:
            with self.assertRaises(KeyError):
                await self.mock((201, GRANTED), (204, "")).aguard(body, "s", call_id="c")
            self.assertEqual(self.requests[1:], [{"session_id": "s", "call_id": "c", "failed": True, "result": "KeyError('c')"}])

    async def test_a_body_that_is_cut_off_leaves_its_outcome_unknown(self) -> None:
        started = asyncio.Event()

        async def hang(_: object) -> None:
            started.set()
            await asyncio.Event().wait()

        task = asyncio.create_task(self.mock((201, GRANTED)).aguard(hang, "s", call_id="c"))
        await started.wait()
        task.cancel()
        with self.assertRaises(asyncio.CancelledError):
            await task
        self.assertEqual(len(self.requests), 1)

    def test_a_generator_runs_under_its_grant(self) -> None:
        self.guard(self.mock((201, GRANTED), (204, "")), lambda input: ({"type": "text", "text": self.body(input)} for _ in "."))
        self.assertEqual(self.requests[1]["result"], "shipped good")

    def test_plain_http_beyond_loopback_must_be_asked_for(self) -> None:
        # 0.0.0.0 reaches the mock, but is no loopback address.
        self.assertRaisesRegex(NotRun, "must be https", self.guard, self.mock((201, GRANTED), host="0.0.0.0"))
        self.assertEqual(self.requests, [])
        self.assertEqual(self.guard(self.mock((201, GRANTED), (204, ""), host="0.0.0.0", allow_http=True)), "shipped good")
