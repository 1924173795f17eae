import base64
import http.server
import json
import os
import threading
import time
import unittest
from pathlib import Path
from typing import Any
from unittest import mock

import jwt
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from holdpoint.grant import Approver, Grant, GrantChecker, GrantRefused, canonical_digest

KEYS = {"k1": Ed25519PrivateKey.generate(), "k2": Ed25519PrivateKey.generate()}
KEYS_PATH = "/.well-known/jwks.json"
BATCH = {"batch_id": "B-1"}


def public(kid: str) -> bytes:
    return KEYS[kid].public_key().public_bytes_raw()


def jwk(kid: str) -> dict[str, str]:
    x = base64.urlsafe_b64encode(public(kid)).decode().rstrip("=")
    return {"kty": "OKP", "crv": "Ed25519", "alg": "EdDSA", "use": "sig", "kid": kid, "x": x}


def sign(kid: str = "k1", alg: str = "EdDSA", typ: str = "holdpoint-grant+jwt", key: Any = None, **claims: Any) -> str:
    now = int(time.time())
    usual = {"iss": "log", "aud": "qms", "jti": "once", "iat": now, "exp": now + 120, "tool": "release_batch", "decided_by": "rule"}
    payload = usual | {"input_digest": "ab", "canonical_digest": canonical_digest(BATCH)} | claims
    return jwt.encode(payload, KEYS[kid] if key is None else key, alg, {"kid": kid, "typ": typ})


class GrantTest(unittest.TestCase):
    def setUp(self) -> None:
        self.published, self.fetches = ["k1"], 0
        test = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                test.fetches += 1
                self.send_response_only(200 if self.path == KEYS_PATH else 302)
                self.send_header("Location", KEYS_PATH)
                self.end_headers()
                self.wfile.write(json.dumps({"keys": [jwk(kid) for kid in test.published]}).encode())

        server = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        self.addCleanup(server.shutdown)
        self.url = f"http://127.0.0.1:{server.server_port}"
        self.checker = GrantChecker(self.url + KEYS_PATH, "qms")

    def check(self, token: str | None, arguments: dict[str, Any] = BATCH) -> Grant:
        return self.checker.check(token, "release_batch", arguments)

    def test_a_good_grant_names_its_requester_and_approvers(self) -> None:
        qa = {"user": "qa", "name": "QA reviewer", "role": "quality", "time": "2026-01-01T00:00:00Z"}
        token = sign(decided_by="human", session_id="s", call_id="c", requester="operator", requester_basis="verified", approvals=[qa])
        self.assertEqual(self.check(token), Grant("log", "once", "ab", "human", "s", "c", "operator", "verified", (Approver(**qa),)))
        self.assertEqual(self.check(sign(exp=int(time.time()) - 1)).approvals, ())

    def test_other_grants_are_refused_with_the_cause_and_are_not_quoted(self) -> None:
        for cause, token in [
            ("no Holdpoint-Grant", None),
            ("segments", "nonsense"),
            ("expired", sign(exp=int(time.time()) - 31)),
            ('"exp"', sign(exp=None)),
            ("Audience", sign(aud="lims")),
            ('the tool "get_batch"', sign(tool="get_batch")),
            ("signing key", sign("k2")),
            ("Signature", sign(key=KEYS["k2"])),
            ("of the type", sign(typ="JWT")),
            ("EdDSA", sign(alg="none", key="")),
            ("EdDSA", sign(alg="HS256", key=public("k1"))),
        ]:
            with self.subTest(cause):
                with self.assertRaisesRegex(GrantRefused, cause) as refusal:
                    self.check(token)
                self.assertFalse([part for part in (token or "").split(".") if part and part in str(refusal.exception)])

    def test_altered_arguments_are_refused(self) -> None:
        for value in ["B-2", "\ud800", float("inf"), 10**400]:
            with self.assertRaises(GrantRefused):
                self.check(sign(), {"batch_id": value})

    def test_a_new_key_works_at_once_and_a_retired_key_is_forgotten(self) -> None:
        self.check(sign())
        self.check(sign())
        self.assertEqual(self.fetches, 1)
        self.published = ["k1", "k2"]
        self.check(sign("k2"))
        self.check(sign())
        self.assertEqual(self.fetches, 2)
        self.published = ["k2"]
        with mock.patch("time.monotonic", return_value=time.monotonic() + 301):
            self.assertRaisesRegex(GrantRefused, "signing key", self.check, sign())
            self.check(sign("k2"))

    def test_keys_come_only_over_https_or_from_loopback_with_no_redirect_or_proxy(self) -> None:
        self.assertRaisesRegex(ValueError, "https", GrantChecker, "http://keys.invalid" + KEYS_PATH, "qms")
        self.assertRaisesRegex(GrantRefused, "302", GrantChecker(self.url + "/moved", "qms").check, sign(), "release_batch", BATCH)
        with mock.patch.dict(os.environ, http_proxy=self.url, no_proxy=""):  # as a proxy, the server would answer 302
            self.check(sign())

    def test_digests_agree_with_the_other_languages(self) -> None:
        for vector in json.loads((Path(__file__).parents[2] / "testdata/digests.json").read_text()):
            self.assertEqual(canonical_digest(json.loads(vector["arguments"] or "null")), vector["digest"], vector["name"])
