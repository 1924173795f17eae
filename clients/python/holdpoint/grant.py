"""Lets an MCP server check that Holdpoint's gateway has allowed a call, and learn who signed for it. It needs the extra "grant"."""

import contextlib
import decimal
import hashlib
import http.client
import ipaddress
import json
import math
import urllib.parse
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jwt

__all__ = ["Approver", "Grant", "GrantChecker", "GrantRefused", "canonical_digest"]

_TYPE = "holdpoint-grant+jwt"


class GrantRefused(Exception):
    """The call has no valid grant. The message says why, and may be shown to the caller."""


@dataclass(frozen=True)
class Approver:
    """A person who signed for a call."""

    user: str
    name: str
    role: str
    time: str  # in RFC 3339


@dataclass(frozen=True)
class Grant:
    """Holdpoint's leave for one call to one tool."""

    issuer: str  # the name of Holdpoint's log
    idempotency_key: str  # for the system to spot a repeat by
    input_digest: str  # the SHA-256 of the arguments' bytes, as in Holdpoint's evidence
    decided_by: str  # "human", "rule", or "lookup" for Holdpoint's own read of a record

    # The rest is empty for a lookup, and for a tool that the policy allows outright.
    session_id: str
    call_id: str
    requester: str  # who started the session; empty if nothing says
    requester_basis: str  # "verified", "asserted" or "metadata"
    approvals: tuple[Approver, ...]  # empty if a rule allowed the call


class GrantChecker:
    """Checks the grants that are sent to one system. Threads may share it.

    It remembers the public keys for five minutes, and fetches a new one at once.

    Args:
        keys_url: Ends in /.well-known/jwks.json. It must be https, or http on loopback.
        system: As the policy names it.
    """

    def __init__(self, keys_url: str, system: str) -> None:
        url = urllib.parse.urlsplit(keys_url)
        if not (url.scheme == "https" or (url.scheme == "http" and _is_loopback(url.hostname or ""))):
            raise ValueError("The URL of the keys must be https, unless it is on this machine.")
        self._keys = _Keys(keys_url, lifespan=300, cooldown_duration=0, timeout=10)
        self._system = system

    def check(self, header: str | None, tool: str, arguments: Mapping[str, Any] | None) -> Grant:
        """Returns the grant if Holdpoint signed it for this system, tool and arguments, and it has not expired.

        Otherwise it raises GrantRefused. It blocks while it fetches keys.

        Args:
            header: The value of the request's Holdpoint-Grant header.
            tool: The tool's name.
            arguments: As decoded, before a schema adds defaults or drops keys.
        """
        if not header:
            raise GrantRefused("The request has no Holdpoint-Grant header.")
        try:
            head = jwt.get_unverified_header(header)
            if head.get("alg") != "EdDSA" or head.get("typ") != _TYPE:
                raise GrantRefused(f"The grant is not a JWT of the type {_TYPE}, signed with EdDSA.")
            key = self._keys.get_signing_key(head.get("kid", ""))
            claims = jwt.decode(header, key, ["EdDSA"], {"require": ["exp"], "verify_iat": False}, audience=self._system, leeway=30)
            digest = canonical_digest(arguments)
        except (jwt.PyJWTError, ValueError, OverflowError, RecursionError) as error:
            raise GrantRefused(f"The grant was not verified: {error}.") from error
        if claims.get("tool") != tool:
            raise GrantRefused(f'The grant is for the tool "{claims.get("tool")}", not "{tool}".')
        if claims.get("canonical_digest") != digest:
            raise GrantRefused("The grant is for other arguments.")
        return Grant(
            issuer=claims["iss"],
            idempotency_key=claims["jti"],
            input_digest=claims["input_digest"],
            decided_by=claims["decided_by"],
            session_id=claims.get("session_id", ""),
            call_id=claims.get("call_id", ""),
            requester=claims.get("requester", ""),
            requester_basis=claims.get("requester_basis", ""),
            approvals=tuple(Approver(a["user"], a["name"], a["role"], a["time"]) for a in claims.get("approvals", ())),
        )


class _Keys(jwt.PyJWKClient):
    def fetch_data(self) -> Any:
        # PyJWT's own fetch would let the host in http_proxy answer for loopback.
        url = urllib.parse.urlsplit(self.uri)
        connect = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        try:
            with contextlib.closing(connect(url.netloc, timeout=self.timeout)) as connection:
                connection.request("GET", url.path)
                with connection.getresponse() as response:
                    if response.status != 200:
                        raise ValueError(f"the status is {response.status}")
                    return json.load(response)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise GrantRefused(f"The keys at {self.uri} were not fetched: {error}.") from error


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def canonical_digest(arguments: Mapping[str, Any] | None) -> str:
    """Returns the SHA-256, in hex, of a call's arguments in the form of RFC 8785. None counts as an empty object."""
    return hashlib.sha256(_canonical({} if arguments is None else arguments).encode()).hexdigest()


def _canonical(value: Any) -> str:
    if isinstance(value, Mapping):
        names = sorted(value, key=lambda name: name.encode("utf-16-be"))
        return "{" + ",".join(f"{_canonical(name)}:{_canonical(value[name])}" for name in names) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_canonical, value)) + "]"
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _number(float(value))
    return json.dumps(value, ensure_ascii=False)


def _number(value: float) -> str:
    """Writes a double as JavaScript does. repr has the same digits, but turns to an exponent at other sizes."""
    if not math.isfinite(value):
        raise ValueError(f"JSON has no number {value}")
    if value == 0:
        return "0"
    shortest = decimal.Decimal(repr(value).removesuffix(".0"))
    return format(shortest, "f" if 1e-6 <= abs(value) < 1e21 else "e")
