"""`suitegate serve` as a real process on a loopback port, with a stand-in for GitHub."""

import hmac
import json
import os
import re
import socket
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import requests
from github_standin import TOKEN

SECRET = "It's a Secret to Everybody"
PATIENCE = 600  # seconds; only a fault, or a very busy machine, makes anything wait long


def missing(what):
    """CI installs it, so there a skip would hide a broken installation."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(look, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.2)
    return found


def signed(body, event="push", key=None, secret=SECRET):
    return {
        "X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest(),
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": key or str(uuid.uuid4()),
        "Content-Type": "application/json",
    }


class Service:
    """Acts as an App if given its `key`, else with a token. `settings` are SUITEGATE_* variables, in lower case."""

    def __init__(self, folder, github, *arguments, key=None, **settings):
        self.folder, self.arguments, self.process, self.url = folder, arguments, None, None
        folder.mkdir(parents=True, exist_ok=True)
        self.data, self.log_file = folder / "data", folder / "log"
        self.repository = github.repository if github else "demo/serving"
        usual = {"port": 0}
        if github:
            usual |= {"repository": github.repository, "github_url": github.url, "data": self.data}
            usual |= {"webhook_secret": SECRET, "github_pause": 0.005}
            usual |= {"app_id": 1, "app_key": folder / "app.pem"} if key else {"github_token": TOKEN}
        if key:
            (folder / "app.pem").write_text(key)
        self.settings = usual | settings
        self.http = requests.Session()
        self.http.trust_env = False
        self.http.headers["Connection"] = "close"

    def __enter__(self):
        return self.start()

    def __exit__(self, *raised):
        self.stop()
        if raised[0]:
            print(self.log[-8000:])

    @property
    def log(self):
        return self.log_file.read_text()

    def spawn(self):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("SUITEGATE_")}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # compiling would be half of every start
        environment |= {f"SUITEGATE_{name.upper()}": str(value) for name, value in self.settings.items()}
        with self.log_file.open("a") as log:
            self._logged = log.tell()
            command = [sys.executable, "-m", "suitegate", "serve", *self.arguments]
            self.process = subprocess.Popen(command, env=environment, cwd=self.folder, stdout=log, stderr=log)

    def start(self):
        def ready():
            assert self.process.poll() is None, self.log
            return re.search(rb"Serving on (\S+)\n|Working for", self.log_file.read_bytes()[self._logged :])

        self.spawn()
        self.url = (eventually(ready)[1] or b"").decode()
        made = Path(self.settings.get("data", self.data), "password")
        self.password = self.settings.get("password") or (made.read_text().strip() if made.exists() else "")
        self.http.headers["Authorization"] = f"Bearer {self.password}".strip()
        return self

    def refusal(self):
        """What it says when it will not start."""
        self.spawn()
        try:
            assert self.process.wait(PATIENCE) == 2, self.log
        finally:
            self.kill()
        assert "Traceback" not in self.log
        return self.log

    def family(self):
        with suppress(psutil.NoSuchProcess):
            if self.process.poll() is None:
                return [parent := psutil.Process(self.process.pid), *parent.children(recursive=True)]
        return []

    def jobs(self):
        """The processes that run stages. They alone lead a process group, beside the worker."""
        found = []
        for process in self.family()[2:]:
            with suppress(ProcessLookupError):
                found += [process] * (os.getpgid(process.pid) == process.pid)
        return found

    def kill(self, victims=None):
        """kill -9, by default of every process of the service."""
        for process in self.family() if victims is None else victims:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        if victims is None:
            self.process.wait()

    def stop(self):
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            return self.process.wait(PATIENCE)
        self.kill()
        raise AssertionError("it did not stop")

    def get(self, path, **options):
        return self.http.get(self.url + path, timeout=PATIENCE, **options)

    def api(self, path, **query):
        """A path without a leading slash is the repository's. Returns the reply's one value."""
        reply = self.get(
            f"/api/v1{path if path[0] == '/' else f'/repositories/{self.repository}/{path}'}", params=query
        )
        assert reply.status_code == 200, reply.text
        schema, value = reply.json().values()
        assert schema == 1
        return value

    def post(self, body, headers):
        return self.http.post(f"{self.url}/webhook", data=body, headers=headers, timeout=PATIENCE)

    def send(self, name, payload, key=None):
        body = json.dumps(payload).encode()
        reply = self.post(body, signed(body, name, key))
        assert reply.ok, reply.text
        return reply.json()["status"]

    def counts(self):
        found = re.findall(r'suitegate_deliveries\{state="(\w+)"\} (\S+)', self.get("/metrics").text)
        return {state: int(float(count)) for state, count in found}

    def settle(self, seconds=PATIENCE, failed=0):
        """Wait until a worker has caught up, and every delivery has been worked off."""

        def settled():
            counts = self.counts()
            return counts["done"] and not counts["waiting"] + counts["working"]

        eventually(lambda: self.get("/healthz").json()["workers"] and settled(), seconds)
        assert len(self.api("/deliveries", state="failed")) == failed, self.api("/deliveries", state="failed")

    def deliver(self, name, payload):
        self.send(name, payload)
        self.settle()

    def deliver_all(self, github):
        while github.events:
            self.deliver(*github.events.pop(0))
