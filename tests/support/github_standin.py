"""A loopback stand-in for GitHub: REST under /api/v3 as on Enterprise Server, git over HTTP, and injected faults.

Every request and reply is checked against GitHub's OpenAPI description. Leaving the `with` block fails on a breach.
"""

import base64
import json
import os
import random
import re
import subprocess
import threading
import traceback
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import github_contract
import jwt
from github_routes import ROUTES, Refusal
from github_world import BOT, World, public

from suitegate.service.github.client import Client
from suitegate.service.github.transport import Pacing

TOKEN, READ_ONLY_TOKEN, PERSONAL_TOKEN = "ghs_workflow", "ghs_fork", "ghp_personal"
QUICK = Pacing(pause=0.001, attempts=12)
FAULTS = ("before", "after", "dropped", "secondary", "primary", "429")
PATTERNS = [(verb, template, github_contract.pattern_of(template)) for verb, template in ROUTES]


class StandIn(World):
    def __init__(self, folder, repository="acme/shop"):
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.github = self
        super().__init__(folder, repository, f"http://127.0.0.1:{self.server.server_port}")
        self.api_url = f"{self.url}/api/v3"
        self.tokens = {TOKEN: BOT, READ_ONLY_TOKEN: BOT, PERSONAL_TOKEN: "robot"}
        self.contract = github_contract.published()
        self.app_key = None
        self.page_size = 100
        self.list_lag = 0  # how many listings of runs miss a newly dispatched one
        self.requests, self.breaches, self.injected, self.planned, self.files = [], [], [], [], {}
        self.fault_rate, self.random = 0.0, random.Random(0)

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *raised):
        self.server.shutdown()
        self.server.server_close()
        assert not self.breaches, "\n".join(sorted(set(self.breaches)))

    def client(self, token=TOKEN, **options):
        return Client(self.repository, token, self.api_url, **{"pacing": QUICK} | options)

    def register_app(self):
        """Returns the private key of App 1, in PEM."""
        from cryptography.hazmat.primitives import serialization as s
        from cryptography.hazmat.primitives.asymmetric import rsa

        key = rsa.generate_private_key(65537, 2048)
        self.app_key = key.public_key()
        return key.private_bytes(s.Encoding.PEM, s.PrivateFormat.PKCS8, s.NoEncryption()).decode()

    def fail(self, request, fault, times=1):
        """Spoil the next requests whose "VERB path" matches the pattern, in one of the FAULTS' ways."""
        self.planned += [(re.compile(request), fault)] * times

    def reply_once(self, request, status, headers, body):
        """Answer the next matching request with exactly this."""
        self.fail(request, (status, tuple(headers.items()), body))

    def chaos(self, rate, seed=0):
        """Spoil this share of all requests."""
        self.fault_rate, self.random = rate, random.Random(seed)

    def answer(self, verb, target, headers, data):
        """The status, headers and body for an API request. A status of None drops the connection."""
        path, query = urlsplit(target).path.removeprefix("/api/v3"), dict(parse_qsl(urlsplit(target).query))
        self.requests.append(f"{verb} {path}")
        fault = self._fault(f"{verb} {path}")
        if isinstance(fault, tuple):
            return fault[0], dict(fault[1]), fault[2]
        limited = {
            "before": (503, {}, "Service Unavailable"),
            "secondary": (403, {"Retry-After": "0"}, "You have exceeded a secondary rate limit."),
            "429": (429, {}, "Too Many Requests"),
            "primary": (403, self._exhausted(0), "API rate limit exceeded"),
            "exhausted": (403, self._exhausted(3600), "API rate limit exceeded"),
        }.get(fault)
        if limited:
            return limited[0], limited[1], {"message": limited[2]}
        reply = self._route(verb, path, query, headers, json.loads(data) if data else None)
        return {"after": (502, {}, b"<h1>Bad Gateway</h1>"), "dropped": (None, {}, None)}.get(fault, reply)

    def _exhausted(self, seconds):
        return {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": f"{self.time() + seconds - 2:.0f}"}

    def _fault(self, request):
        planned = next((entry for entry in self.planned if entry[0].search(request)), None)
        if planned:
            self.planned.remove(planned)
        fault = planned[1] if planned else self.random.random() < self.fault_rate and self.random.choice(FAULTS)
        if fault:
            self.injected.append((request, fault))
        return fault

    def _route(self, verb, path, query, headers, body):
        found = next(((t, m) for v, t, pattern in PATTERNS if v == verb and (m := pattern.fullmatch(path))), None)
        if found is None:
            self.breaches.append(f"{verb} {path}: the stand-in has no such endpoint")
            return 404, {}, {"message": "Not Found"}
        template, parts = found[0], {name: unquote(value) for name, value in found[1].groupdict().items()}
        faults = list(self.contract.request_faults(verb, template, query, body)) if self.contract else []
        try:
            login = self._authenticate(verb, template, parts, headers.get("Authorization", "").partition(" ")[2])
            request = SimpleNamespace(path=path, query=query, body=body, login=login, **parts)
            status, reply = ROUTES[verb, template](self, request)
        except Refusal as refusal:
            status, reply = refusal.args[0], {"message": refusal.args[1]}
        except KeyError:
            status, reply = 404, {"message": "Not Found"}
        extra, reply = self._shape(path, query, status, reply)
        if self.contract:
            reply, more = self.contract.reply(verb, template, status, reply)
            self.breaches += [f"{verb} {template}: {fault}" for fault in faults + more]
        return status, extra, reply

    def _authenticate(self, verb, template, parts, token):
        if "repo" in parts and f"{parts['owner']}/{parts['repo']}" != self.repository and "activity" not in template:
            raise Refusal(404, "Not Found")
        if "installation" in template:
            try:
                jwt.decode(token, self.app_key or "", ["RS256"], options={"require": ["exp", "iat", "iss"]})
            except jwt.PyJWTError:
                raise Refusal(401, "A JSON web token could not be decoded") from None
            return "suitegate[bot]"
        if token not in self.tokens:
            raise Refusal(401, "Bad credentials")
        if token == READ_ONLY_TOKEN and verb != "GET":
            raise Refusal(403, "Resource not accessible by integration")
        return self.tokens[token]

    def _shape(self, path, query, status, reply):
        """Turn a file into a redirect, and a list into one page."""
        if status == 302:
            location = f"/storage/{next(self.ids)}"
            self.files[location] = reply
            return {"Location": self.url + location}, None
        key = next(iter(reply)) if isinstance(reply, dict) and len(reply) == 1 else None
        items = reply[key] if key else reply
        if not isinstance(items, list):
            return {}, reply and public(reply)
        size, page = min(int(query.get("per_page", 30)), self.page_size), int(query.get("page", 1))
        link = {"Link": f'<{self.api_url}{path}?{urlencode(query | {"page": page + 1})}>; rel="next"'}
        shown = [public(item) for item in items[(page - 1) * size : page * size]]
        return link if page * size < len(items) else {}, {"total_count": len(items), key: shown} if key else shown

    def serve_file(self, target, headers):
        if "Authorization" in headers:
            self.breaches.append("the token was sent to the storage host")
        return (503, {}, b"") if self._fault(f"GET {target}") else (200, {}, self.files.pop(target))

    def serve_git(self, verb, target, headers, data):
        """A private repository: it wants exactly one credential."""
        given = headers.get_all("Authorization", [])
        if len(given) != 1 or base64.b64decode(given[0].split()[1]).decode().partition(":")[2] not in self.tokens:
            return 401, {"WWW-Authenticate": 'Basic realm="GitHub"'}, b""
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": headers.get("Git-Protocol", ""),
            "HTTP_CONTENT_ENCODING": headers.get("Content-Encoding", ""),
            "CONTENT_TYPE": headers.get("Content-Type", ""),
            "REQUEST_METHOD": verb,
            "PATH_INFO": urlsplit(target).path,
            "QUERY_STRING": urlsplit(target).query,
        }
        output = subprocess.run(["git", "http-backend"], input=data, env=env, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        fields = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(fields.pop("Status", "200")[:3]), fields, body


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        github, length = self.server.github, int(self.headers.get("Content-Length", 0))
        data = self.rfile.read(length)
        if len(data) < length:  # the client was killed between its headers and its body
            self.close_connection = True
            return
        try:
            if self.path.startswith("/api/v3/"):
                with github.mutex:
                    status, headers, body = github.answer(self.command, self.path, self.headers, data)
            elif self.path.startswith("/storage/"):
                status, headers, body = github.serve_file(self.path, self.headers)
            else:
                status, headers, body = github.serve_git(self.command, self.path, self.headers, data)
        except Exception:
            github.breaches.append(traceback.format_exc())
            status, headers, body = 400, {}, {"message": "The stand-in failed"}
        if status is None:
            self.close_connection = True
            return
        if not isinstance(body, bytes):
            headers, body = (
                headers | {"Content-Type": "application/json"},
                b"" if body is None else json.dumps(body).encode(),
            )
        self.send_response_only(status)
        for name, value in (
            headers | {"Date": formatdate(github.time(), usegmt=True), "Content-Length": len(body)}
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_DELETE = respond

    def handle(self):
        try:
            super().handle()
        except ConnectionError:  # a client was killed
            return
