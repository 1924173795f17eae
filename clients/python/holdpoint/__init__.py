"""Runs an agent's custom tools once, and only when Holdpoint grants the call."""

import asyncio
import codecs
import collections
import contextlib
import contextvars
import functools
import http.client
import inspect
import json
import logging
import os
import re
import socket
import sys
import threading
import time
import urllib.parse
from collections.abc import Awaitable, Callable, Container, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field, fields
from typing import Any, NoReturn, TypeVar, cast, overload

__all__ = ["Approval", "Gate", "Grant", "NotRun", "current_grant"]

_T = TypeVar("_T")
_Object = dict[str, Any]

_WAIT_SECONDS = 20
_CLAIM_TIMEOUT = 70  # the wait, and the server's reads of the session before and after it
_REPORT_TIMEOUT = 5
_REPORT_RETRIES = 2
_MAX_RESULT = 1 << 20  # the server keeps no more
_MAX_TOKEN_FILE = 64 << 10
_CANCELLED = "The wait for Holdpoint was cancelled or timed out."


class NotRun(Exception):
    """The tool's body did not run. The message says why, in words that the agent may be told."""

    def __init__(self, why: str) -> None:
        super().__init__(f"The tool did not run here. {why}")


@dataclass(frozen=True)
class Approval:
    """A person's signature on a call."""

    user: str
    name: str
    role: str
    meaning: str
    reason: str
    time: str  # in RFC 3339
    entry: int  # its place in the log


@dataclass(frozen=True)
class Grant:
    """Leave to run one call, once."""

    session_id: str
    call_id: str
    idempotency_key: str  # for the destination to spot a repeat by
    approvals: tuple[Approval, ...]  # empty if a rule allowed the call
    input: _Object  # what was judged
    input_text: str  # the same, byte for byte


_grant: contextvars.ContextVar[Grant] = contextvars.ContextVar("holdpoint.grant")


def current_grant() -> Grant:
    """Return the grant under which the calling body runs. Outside one, raise LookupError."""
    return _grant.get()


@dataclass
class _Claim:
    """One caller's request to run a call. Any thread may cancel it."""

    session_id: str
    call_id: str | None
    name: str | None
    input: object
    answered: Container[str] = ()  # calls whose results the runner already has
    cancelled: threading.Event = field(default_factory=threading.Event)
    line: socket.socket | None = None

    def cancel(self) -> None:
        self.cancelled.set()
        # Hanging up keeps the server from spending the call's one grant on a caller who has left.
        with contextlib.suppress(OSError):
            if self.line:
                self.line.shutdown(socket.SHUT_RDWR)


class Gate:
    """A Holdpoint server's execution gate. One that is badly configured refuses every call.

    Args:
        url: The server. The default is HOLDPOINT_URL.
        token: A token with the role executor. The default is HOLDPOINT_TOKEN, or the file that HOLDPOINT_TOKEN_FILE names.
        allow_http: Send the token over plain http to a host that is not loopback.
        retries: How often to ask again when the server fails or lacks the call.
    """

    def __init__(self, url: str | None = None, token: str | None = None, *, allow_http: bool = False, retries: int = 5) -> None:
        self._url = (os.environ.get("HOLDPOINT_URL", "") if url is None else url).strip().rstrip("/")
        token, fault = _token_from_env() if token is None else (token, None)
        self._token = token.strip()
        self._fault = fault or _fault_in(self._url, self._token, allow_http)
        self._retries = retries

    def wrap(self, tools: _T, session_id: str = "") -> _T:
        """Gate one of the SDK's runnable tools, or a list or tuple of them, for one session's runner.

        Wrapping a wrapped tool replaces its gate and its session. Without a session, as when this
        is a decorator, the tool refuses every call. The SDK's built-in tools come back as they are.
        """
        if isinstance(tools, list | tuple):
            return cast(_T, type(tools)(self.wrap(tool, session_id) for tool in tools))
        tool: Any = tools.inner if isinstance(tools, _Gated) else tools
        if not callable(getattr(tool, "call", None)) or not isinstance(getattr(tool, "name", None), str):
            # Below the SDK's decorator, a function sees neither its tool's name nor the agent's own input.
            raise TypeError(
                "wrap takes the SDK's runnable tools: put it above @beta_tool or @beta_async_tool. For a plain function, use guard."
            )
        return cast(_T, tool if _built_in(tool) else _Gated(self, session_id, tool))

    def guard(
        self,
        body: Callable[[_Object], _T],
        session_id: str,
        *,
        call_id: str | None = None,
        name: str | None = None,
        input: object = None,
        timeout: float | None = None,
    ) -> _T:
        """Block until the call is granted, run body once on the granted input, and report the outcome.

        Name the call by call_id, or else by name and input, which serve only to find it. The timeout,
        in seconds, bounds the wait and not body. NotRun means that body was not called.
        """
        misuse = TypeError("An async body needs aguard.")
        if inspect.iscoroutinefunction(body):
            raise misuse
        claim = _Claim(session_id, call_id, name, input)
        timer = threading.Timer(timeout or 0, claim.cancel)
        if timeout is not None:
            timer.start()
        try:
            _, result = self._start(claim, body)
        finally:
            timer.cancel()
        if inspect.isawaitable(result):
            self._report(claim, misuse)
            raise misuse
        return cast(_T, result)

    @overload
    async def aguard(
        self,
        body: Callable[[_Object], Awaitable[_T]],
        session_id: str,
        *,
        call_id: str | None = None,
        name: str | None = None,
        input: object = None,
    ) -> _T: ...

    @overload
    async def aguard(
        self,
        body: Callable[[_Object], _T],
        session_id: str,
        *,
        call_id: str | None = None,
        name: str | None = None,
        input: object = None,
    ) -> _T: ...

    async def aguard(
        self,
        body: Callable[[_Object], object],
        session_id: str,
        *,
        call_id: str | None = None,
        name: str | None = None,
        input: object = None,
    ) -> object:
        """Do as guard does, under asyncio. A sync body runs on a thread, and an async one in this task.

        Once the task is cancelled, a body that has not started never will.
        """
        return await self._run(_Claim(session_id, call_id, name, input), body)

    async def _run(self, claim: _Claim, body: Callable[[_Object], object]) -> object:
        try:
            grant, result = await _in_thread(lambda: self._start(claim, body))
        finally:
            claim.cancel()
        if not inspect.isawaitable(result):
            return result
        try:
            with _under(grant):
                result = _whole(await result)
        except Exception as error:
            # Not for a cancelled body, which may or may not have written. Silence has Holdpoint ask a person.
            await _in_thread(functools.partial(self._report, claim, error))
            raise
        await _in_thread(lambda: self._report(claim, result))
        return result

    def _start(self, claim: _Claim, body: Callable[[_Object], object]) -> tuple[Grant, object]:
        """Claim the call, call body, and report, unless body returns something to await."""
        answer = self._claim(claim)
        try:
            grant = _read_grant(claim, answer)
            if claim.cancelled.is_set():
                raise NotRun(_CANCELLED)
            with _under(grant):
                result = _whole(body(grant.input))
        except Exception as error:
            self._report(claim, error)
            raise
        if not inspect.isawaitable(result):
            self._report(claim, result)
        return grant, result

    def _claim(self, claim: _Claim) -> _Object:
        """Return an answer that grants, with claim.call_id set, or raise NotRun."""
        if self._fault:
            raise NotRun(self._fault)
        if not claim.session_id:
            raise NotRun("It has no session. Give the runner gate.wrap(tools, session_id).")
        failures = wait = 0
        while not claim.cancelled.is_set():
            target = {"call_id": claim.call_id} if claim.call_id else {"name": claim.name, "input": claim.input}
            code, answer = self._post("executions", {"session_id": claim.session_id, **target, "wait_seconds": wait}, claim)
            named = answer.get("call_id")
            if named and claim.call_id and named != claim.call_id:
                raise NotRun("Holdpoint answered about another call.")
            if code != 201 and not claim.call_id and named and named in claim.answered:
                # History can lag a twin's result, and until it catches up this call is not the oldest.
                named, code, answer = None, 404, {"cause": "An identical call before this one is still open."}
            # From here on the id names the call, so that an identical twin cannot take its place.
            claim.call_id = claim.call_id or named
            if named and code == 201 and answer.get("status") == "granted":
                return answer
            if named and (code == 202 or (code == 409 and answer.get("busy"))):
                failures, wait = 0, _WAIT_SECONDS
            elif (_passing(code) or code == 404) and failures < self._retries:
                failures += 1
            elif not claim.cancelled.is_set():
                raise NotRun(answer.get("cause") or answer.get("detail") or f"Holdpoint's answer (HTTP {code}) is not a grant.")
            claim.cancelled.wait(_pause(failures))
        raise NotRun(_CANCELLED)

    def _report(self, claim: _Claim, value: object) -> None:
        """Never raises, and ignores cancellation: what ran should be on record."""
        text = _as_text(value).encode(errors="replace")[:_MAX_RESULT].decode(errors="ignore")
        outcome = {"session_id": claim.session_id, "call_id": claim.call_id, "failed": isinstance(value, Exception), "result": text}
        for failures in range(_REPORT_RETRIES + 1):
            if failures:
                time.sleep(_pause(failures))
            code, _ = self._post("executions/outcomes", outcome)
            if code == 204:
                return
            if not _passing(code):
                break
        logging.getLogger(__name__).warning("Holdpoint did not take the outcome of call %s.", claim.call_id)

    def _post(self, path: str, request: Mapping[str, object], claim: _Claim | None = None) -> tuple[int, _Object]:
        """Return the status and the JSON object, if any. The status is 0 if no whole answer came."""
        url, body = urllib.parse.urlsplit(self._url), json.dumps(request).encode()
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        # Unlike urllib, http.client follows no redirect and asks no proxy, so the token goes to one host.
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        try:
            with contextlib.closing(kind(url.netloc, timeout=_CLAIM_TIMEOUT if claim else _REPORT_TIMEOUT)) as connection:
                connection.connect()
                if claim:
                    claim.line = connection.sock
                    if claim.cancelled.is_set():
                        return 0, {}
                connection.request("POST", f"{url.path}/api/v1/{path}", body, headers)
                response = connection.getresponse()
                text = response.read()
        except (OSError, http.client.HTTPException) as error:
            # Only the type: the message can hold addresses, which are not the agent's business.
            return 0, {"cause": f"Holdpoint cannot be reached ({type(error).__name__})."}
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(answer := json.loads(text), dict):
                return response.status, answer
        return response.status, {}


class _Gated:
    """A runnable tool behind a gate. Its name, schema and clean-up are the inner tool's.

    It is no subclass of the SDK's tools, and its call is async even for a sync tool. The runner
    would put a sync tool on a thread and abandon it at a timeout, still waiting to run the body.
    """

    def __init__(self, gate: Gate, session_id: str, inner: Any) -> None:
        self._gate, self._session_id, self.inner = gate, session_id, inner
        self._answered: collections.deque[str] = collections.deque(maxlen=64)

        def refuse(*_args: object, **_kwargs: object) -> NoReturn:
            raise NotRun("A wrapped tool runs only through its call method.")

        self.func = functools.update_wrapper(refuse, getattr(inner, "func", refuse), updated=())
        self.__name__, self.__doc__ = inner.name, self.func.__doc__

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "inner"), name)

    def __call__(self, *args: object, **kwargs: object) -> object:
        return self.func(*args, **kwargs)

    async def call(self, input: object) -> object:
        claim = _Claim(self._session_id, None, self.inner.name, input, self._answered)
        try:
            return await self._gate._run(claim, self.inner.call)
        finally:
            # A call whose wait was cancelled may come again, from the next runner.
            if claim.call_id and not isinstance(sys.exc_info()[1], asyncio.CancelledError):
                self._answered.append(claim.call_id)


def _built_in(tool: object) -> bool:
    """Report whether the tool's code is the SDK's agent toolset. A name proves nothing, and doubt means no."""
    toolset, func = sys.modules.get("anthropic.lib.tools.agent_toolset"), getattr(tool, "func", None)
    if toolset is None or not inspect.isfunction(func):
        return False
    code = func.__code__
    if func.__globals__["__name__"] == "anthropic.lib.tools._beta_functions":
        # A context manager, as bash is, lies two closures deep in a function of the decorator's.
        with contextlib.suppress(KeyError, AttributeError, TypeError):
            enter = inspect.getclosurevars(func).nonlocals["_entered"]
            code = inspect.getclosurevars(enter).nonlocals["cm"].gen.ag_code
    return code.co_filename == toolset.__file__


def _token_from_env() -> tuple[str, str | None]:
    """Return the token, or else what is wrong. That never has the path, which may be a token in the wrong variable."""
    token, path = os.environ.get("HOLDPOINT_TOKEN", ""), os.environ.get("HOLDPOINT_TOKEN_FILE", "")
    if not path:
        return token, None
    if token:
        return "", "Set HOLDPOINT_TOKEN or HOLDPOINT_TOKEN_FILE, not both."
    try:
        with open(path, "rb") as file:
            content = file.read(_MAX_TOKEN_FILE + 1)
    except OSError as error:
        return "", f"HOLDPOINT_TOKEN_FILE names a file that cannot be read: {error.strerror}."
    if len(content) > _MAX_TOKEN_FILE:
        return "", "HOLDPOINT_TOKEN_FILE names a file of over 64 KiB, which is no secret."
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    token = content.decode("utf-16" if wide else "utf-8-sig", "replace")
    return token, None if token.strip() else "HOLDPOINT_TOKEN_FILE names an empty file."


def _fault_in(url: str, token: str, allow_http: bool) -> str | None:
    if not url or not token:
        return "No gate is configured. Set HOLDPOINT_URL and HOLDPOINT_TOKEN."
    parts = re.fullmatch(r"(https?)://([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?(/[!-~]*)?", url, re.ASCII)
    if not parts or not re.fullmatch(r"[!-~]+", token):
        return "Holdpoint's URL or token is malformed."
    if parts[1] == "https" or allow_http or re.fullmatch(r"localhost|127(\.(25[0-5]|(2[0-4]|1\d|[1-9])?\d)){3}|\[::1\]", parts[2]):
        return None
    return "Holdpoint's URL must be https, unless it is on this machine."


def _read_grant(claim: _Claim, answer: _Object) -> Grant:
    try:
        approvals = tuple(Approval(*(a[f.name] for f in fields(Approval))) for a in answer.get("approvals", ()))
        call_id, name, key = answer["call_id"], answer["name"], answer["idempotency_key"]
    except (KeyError, TypeError):
        raise NotRun("Holdpoint's grant is malformed.") from None
    if claim.name is not None and claim.name != name:
        raise NotRun("The grant is for another tool.")
    if not isinstance(answer.get("input"), dict) or not isinstance(answer.get("input_text"), str):
        raise NotRun("The granted input is not a JSON object that can be read in only one way.")
    return Grant(claim.session_id, call_id, key, approvals, answer["input"], answer["input_text"])


def _passing(code: int) -> bool:
    """Report whether a request that got this code may do better next time."""
    return code in (0, 429) or code >= 500


def _pause(failures: int) -> float:
    return 0.1 * (1 << min(failures, 6))


@contextlib.contextmanager
def _under(grant: Grant) -> Iterator[None]:
    token = _grant.set(grant)
    try:
        yield
    finally:
        _grant.reset(token)


def _whole(result: object) -> object:
    """Run a generator to its end, so that its work falls under the grant and in the report."""
    return list(result) if inspect.isgenerator(result) else result


def _as_text(value: object) -> str:
    """Put a result or an error into words for the evidence. Never raises."""
    try:
        if isinstance(value, str | Exception):
            return value if isinstance(value, str) else repr(value)
        if isinstance(value, list) and value and all(isinstance(b, dict) and b.get("type") == "text" for b in value):
            return "\n".join(block["text"] for block in value)
        return json.dumps(value, ensure_ascii=False, default=str)
    except Exception:
        return "(a result that JSON cannot hold)"


def _in_thread(work: Callable[[], _T]) -> Awaitable[_T]:
    """Start work at once on a thread of its own. A wait for a person would starve the loop's small pool."""
    future: Future[_T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except StopIteration as error:  # asyncio cannot pass it on, and would wait for ever
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), name="holdpoint").start()
    return asyncio.wrap_future(future)
