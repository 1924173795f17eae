"""Runs a command beside a simulator and a real server, both on loopback, for the clients' tests.

The binary is the one that HOLDPOINT_TEST_BINARY names, or else a new build. The command finds:

    ANTHROPIC_BASE_URL, ANTHROPIC_API_KEY    the simulator, which plays testdata/scenario.yaml
    HOLDPOINT_URL, HOLDPOINT_TOKEN           the server, and an executor's token
    HOLDPOINT_TEST_PROXY, …_APPLICATION      the server's proxy, and an application's token
    HOLDPOINT_TEST_SIGN_IN, …_PASSWORD       the credentials of the reviewer, whose user name is qa
"""

import base64
import contextlib
import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main(command: list[str], scratch: Path, stack: contextlib.ExitStack) -> int:
    binary = os.environ.get("HOLDPOINT_TEST_BINARY") or str(scratch / "holdpoint")
    if not os.environ.get("HOLDPOINT_TEST_BINARY"):
        subprocess.run(["go", "build", "-o", binary, "./cmd/holdpoint"], cwd=HERE.parent, check=True)
    env = {name: value for name, value in os.environ.items() if not re.match(r"(?i)ANTHROPIC_|HOLDPOINT_|.*_PROXY$", name)}
    env["HOLDPOINT_DATA"] = str(scratch / "data")

    def run(*args: str) -> str:
        return subprocess.run([binary, *args], env=env, check=True, capture_output=True, text=True).stdout.strip()

    def start(ready: str, *args: str) -> str:
        """Returns what the process has written, once that matches ready."""
        log = scratch / f"{args[0]}.log"
        with log.open("w") as out:
            process = subprocess.Popen([binary, *args, "--listen", "127.0.0.1:0"], env=env, stdout=out, stderr=out)
        stack.enter_context(process)
        stack.callback(process.kill)
        deadline = time.monotonic() + 60
        while not re.search(ready, log.read_text()):
            if process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"holdpoint {args[0]} did not start:\n{log.read_text()}")
            time.sleep(0.02)
        return log.read_text()

    exports = start(r"SIGNING_KEY=.*\n", "simulate", "--scenario", str(HERE / "testdata/scenario.yaml"))
    env.update(re.findall(r"export (ANTHROPIC_BASE_URL|ANTHROPIC_API_KEY)=(\S+)", exports))
    token = run("token", "add", "worker", "--role", "executor")
    application = run("token", "add", "portal", "--role", "application")
    invite = urllib.parse.urlsplit(run("user", "add", "qa", "--name", "QA reviewer")).path
    serving = r"(?s)serving.*?(http://[\w.]+:\d+).*serving the proxy.*?(http://[\w.]+:\d+).*\n"
    said = start(serving, "serve", "--policy", str(HERE / "testdata/policy.yaml"), "--proxy-listen", "127.0.0.1:0")
    url, proxy = re.findall(serving, said)[0]

    web, password = urllib.request.build_opener(urllib.request.ProxyHandler({})), secrets.token_urlsafe()
    web.open(url + invite, urllib.parse.urlencode({"password": password, "again": password}).encode()).close()
    basic = {"Authorization": "Basic " + base64.b64encode(f"qa:{password}".encode()).decode()}
    with web.open(urllib.request.Request(f"{url}/api/v1/sign-in", headers=basic, method="POST")) as response:
        sign_in = json.load(response)["secret"]
    env.update(HOLDPOINT_URL=url, HOLDPOINT_TOKEN=token, HOLDPOINT_TEST_SIGN_IN=sign_in, HOLDPOINT_TEST_PASSWORD=password)
    env.update(HOLDPOINT_TEST_PROXY=proxy, HOLDPOINT_TEST_APPLICATION=application)
    return subprocess.run(command, env=env, check=False).returncode


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as running:
        sys.exit(main(sys.argv[1:], Path(folder), running))
