"""Intake alone: these services have no worker, so what is stored stays as it was stored."""

import http.client
import json
import socket
from contextlib import ExitStack, suppress
from urllib.parse import urlencode, urlsplit

import pytest
from github_standin import StandIn
from service_process import Service, signed

from suitegate.service.server.connections import MAX_CONNECTIONS
from suitegate.service.server.web.webhooks import MAX_BODY

PUSH = {"ref": "refs/heads/main", "repository": {"full_name": "acme/shop", "default_branch": "main"}}
BODY = json.dumps(PUSH).encode()


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("intake")
    with StandIn(folder / "github") as github, Service(folder / "service", github, role="web") as started:
        yield started
    assert "Traceback" not in started.log and not github.requests


def raw(service, headers, chunks):
    """The status of a request whose body need not be sent to its end."""
    connection = http.client.HTTPConnection(urlsplit(service.url).netloc, timeout=30)
    connection.putrequest("POST", "/webhook")
    for name, value in headers.items():
        connection.putheader(name, value)
    connection.endheaders()
    for chunk in chunks:
        connection.send(chunk)
    return connection.getresponse().status


def test_a_delivery_is_stored_once(service):
    assert [service.send("push", PUSH, "once") for _ in range(2)] == ["stored", "duplicate"]
    (stored,) = (delivery for delivery in service.api("/deliveries") if delivery["id"] == "once")
    assert (stored["event"], stored["repository"], stored["state"]) == ("push", "acme/shop", "waiting")


def test_githubs_published_signature_is_right_and_its_body_is_no_event(service):
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert service.post(b"Hello, World!", signed(b"") | {"X-Hub-Signature-256": f"sha256={digest}"}).status_code == 400


def test_a_form_and_another_case_of_the_name_are_the_same_event(service):
    payload = {**PUSH, "repository": {"full_name": "Acme/Shop", "default_branch": "main"}, "after": "a+b c&é"}
    body = urlencode({"payload": json.dumps(payload)}).encode()
    reply = service.post(body, signed(body) | {"Content-Type": "application/x-www-form-urlencoded"})
    assert (reply.status_code, reply.json()) == (202, {"status": "stored"})


def signed_json(payload, event="push"):
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    return body, signed(body, event)


REFUSED = {
    "no signature": (401, BODY, signed(BODY) | {"X-Hub-Signature-256": None}),
    "another secret": (401, BODY, signed(BODY, secret="other")),
    "an empty secret": (401, BODY, signed(BODY, secret="")),
    "another body": (401, BODY + b" ", signed(BODY)),
    "a signature that is not ASCII": (401, BODY, signed(BODY) | {"X-Hub-Signature-256": "sha256=" + "é" * 64}),
    "no delivery id": (400, BODY, signed(BODY) | {"X-GitHub-Delivery": None}),
    "an id of the service's own kind": (400, BODY, signed(BODY, key="catch-up:acme/shop:1")),
    "no event name": (400, BODY, signed(BODY) | {"X-GitHub-Event": None}),
    "empty": (400, *signed_json(b"")),
    "cut short": (400, *signed_json(BODY[:-5])),
    "not UTF-8": (400, *signed_json(b'{"ref": "\xff"}')),
    "a list": (400, *signed_json([])),
    "deeply nested": (400, *signed_json(b'{"changes": {"a": ' + b"[" * 200_000 + b"]" * 200_000 + b"}}")),
    "a wrong type": (400, *signed_json(PUSH | {"ref": 7})),
    "no repository": (400, *signed_json({"ref": "refs/heads/main"})),
    "another event's body": (400, *signed_json(PUSH, "pull_request")),
    "a malformed ping": (400, *signed_json(b"{", "ping")),
    "an unknown repository": (404, *signed_json(PUSH | {"repository": {"full_name": "acme/../shop"}})),
}
IGNORED = {
    "a ping": (200, *signed_json({"zen": "Keep it logically awesome."}, "ping")),
    "the service's own event": (200, *signed_json(PUSH, "catch-up")),
    "a push to a branch": (200, *signed_json(PUSH | {"ref": "refs/heads/topic"})),
}


@pytest.mark.parametrize("case", [*REFUSED, *IGNORED])
def test_what_is_refused_or_ignored_changes_nothing(service, case):
    status, body, headers = (REFUSED | IGNORED)[case]
    before = service.counts()
    reply = service.post(body, headers)
    assert (reply.status_code, list(reply.json())) == (status, ["error" if case in REFUSED else "status"])
    assert service.counts() == before


def test_an_oversized_body_is_refused_before_it_is_sent(service):
    assert raw(service, signed(b"") | {"Content-Length": str(MAX_BODY + 1)}, []) == 413


def test_a_body_of_no_stated_length_is_refused_at_the_limit(service):
    chunks = [b"%x\r\n%b\r\n" % (size, b" " * size) for size in (MAX_BODY, 1)]
    assert raw(service, signed(b"") | {"Transfer-Encoding": "chunked"}, chunks) == 413


def test_the_largest_body_is_taken(service):
    body = BODY.ljust(MAX_BODY)
    assert service.post(body, signed(body)).status_code == 202


def test_a_plain_proxy_carries_webhooks_but_shows_nothing(service):
    for path in ("/", "/r/acme/shop", "/deliveries", "/api/v1/deliveries", "/metrics"):
        assert service.get(path).status_code == 200
        assert service.get(path, headers={"Authorization": None}).status_code == 401
    assert service.post(BODY, signed(BODY) | {"Authorization": None}).status_code == 202


def test_idle_connections_give_way_and_are_dropped(service):
    address = urlsplit(service.url)
    with ExitStack() as stack:
        idle = [socket.create_connection((address.hostname, address.port), 120) for _ in range(MAX_CONNECTIONS + 8)]
        for connection in idle:
            stack.enter_context(connection)
        idle[-1].sendall(b"GET /healthz HTTP/1.1\r\nHost: half")
        assert service.post(BODY, signed(BODY)).status_code == 202
        for connection in idle:
            with suppress(ConnectionResetError):
                assert connection.recv(1) == b""


def test_health_answers_a_head_request(service):
    assert service.http.head(f"{service.url}/healthz").status_code == 200


def test_metrics_count_the_answers(service):
    service.post(BODY, signed(b""))
    assert 'suitegate_webhook_seconds_count{status="401"}' in service.get("/metrics").text
    assert service.get("/healthz").json() == {"status": "ok", "workers": 0}


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("repositories/acme/other/pulls", 404),
        ("repositories/acme/shop/pulls/7", 404),
        ("repositories/acme/shop/incidents/7", 404),
        (f"repositories/acme/shop/pulls/{10**30}", 422),
        ("repositories/acme/shop/pulls?limit=100000", 422),
        ("repositories/acme/shop/results", 422),
        ("deliveries?state=lost", 422),
    ],
)
def test_a_bad_question_is_told_why(service, path, status):
    reply = service.get(f"/api/v1/{path}")
    assert reply.status_code == status and reply.json()["error"].endswith(".")


def test_an_empty_history_is_not_called_healthy(service):
    assert "nothing is known" in service.get("/r/acme/shop/flaky").text
