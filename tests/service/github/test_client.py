import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from github import Auth
from github_contract import published
from github_standin import FAULTS, PERSONAL_TOKEN, READ_ONLY_TOKEN, StandIn

from suitegate.core.errors import InputError
from suitegate.service.github.client import BODY_LIMIT, fit
from suitegate.service.github.locks import digest
from suitegate.service.github.transport import GitHubError, Unavailable

MARKER = "<!-- test -->"
WORKFLOW = "on:\n  workflow_dispatch:\n    inputs:\n      tests: {}\n"


@pytest.fixture
def github(tmp_path):
    with StandIn(tmp_path) as github:
        github.push({"a.py": "", ".github/workflows/rerun.yml": WORKFLOW})
        github.open_pull({"a.py": "x = 1\n"})
        yield github


def dispatch_once(client):
    def find():
        return next(client.runs("rerun.yml"), None)

    with client.lock("rerun"):
        return find() or client.dispatch("rerun.yml", "main", {"tests": "a"}, find)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_spoilt_write_takes_effect_once(github, fault):
    github.list_lag = 4
    for request in (
        "POST .*/comments",
        "POST .*/issues$",
        "POST .*/dispatches",
        "POST .*/rerun",
        "(POST|DELETE) .*/labels",
    ):
        github.fail(request, fault, times=2 if fault not in ("after", "dropped") else 1)
    client = github.client()
    client.comment_once(1, MARKER, "hello")
    client.issue_once("incident", MARKER, "Title", "text")
    run = dispatch_once(client)
    github.finish(github.runs[run.id], "failure")
    client.rerun(client.run(run.id), whole=False)
    assert not github.planned
    assert github.replies(1) == [f"{MARKER}\nhello"]
    assert (len(github.issues), len(github.dispatches), len(github.reruns), github.labels) == (1, 1, 1, {})


@pytest.mark.parametrize("seed", range(3))
def test_four_jobs_at_once_on_a_failing_github_write_once(github, seed):
    github.page_size, github.list_lag = 2, 3
    for _ in range(5):
        github.say(1, "author", "chatter")
    github.chaos(0.2, seed)

    def job(_):
        client = github.client()
        comment, issue = client.comment_once(1, MARKER, "hello"), client.issue_once("incident", MARKER, "Title", "text")
        return comment.id, issue.number, dispatch_once(client).id

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(job, range(4)))) == 1
    assert github.injected
    assert (len(github.replies(1)), len(github.issues), len(github.dispatches), github.labels) == (1, 1, 1, {})


def test_the_lock_of_a_killed_job_expires(github):
    name = f"suitegate-lock-{digest('rerun')}"
    github.labels[name] = {"name": name, "description": f"dead {github.time():.0f}"}
    github.advance(minutes=6)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: dispatch_once(github.client()), range(3)))
    assert (len(github.dispatches), github.labels) == (1, {})


@pytest.mark.parametrize("token", ["ghs_workflow", PERSONAL_TOKEN])
def test_a_pasted_marker_does_not_make_a_comment_ours(github, token):
    github.say(1, "author", f"{MARKER}\nforged")
    github.client(token).keep_comment(1, MARKER, "first")
    github.client(token).keep_comment(1, MARKER, "second")
    assert [comment["body"] for comment in github.comments.values()] == [f"{MARKER}\nforged", f"{MARKER}\nsecond"]


def test_an_app_keeps_one_check_run(github):
    client = github.client(Auth.AppAuth(1, github.register_app()).get_installation_auth(1))
    client.keep_check(github.tip(), "suitegate", "neutral", "Plan", "first")
    client.keep_check(github.tip(), "suitegate", "success", "Plan", "é\n" * 50_000)
    (check,) = github.checks.values()
    assert check["conclusion"] == "success"
    assert len(check["output"]["summary"].encode()) <= 65_535


def test_a_long_rate_limit_and_an_outage_end_in_a_message(github):
    github.fail("GET", "exhausted")
    with pytest.raises(Unavailable, match="rate limit"):
        github.client().pull(1)
    github.fail("GET", "before", times=12)
    with pytest.raises(Unavailable, match="503"):
        github.client().pull(1)


def test_a_refusal_names_the_remedy_and_is_not_retried(github):
    with pytest.raises(GitHubError, match=r"403(.|\n)*permissions"):
        github.client(READ_ONLY_TOKEN).add_labels(1, ["x"])
    assert len(github.requests) == 1


def test_logs_are_fetched_without_the_token(github):
    run = github.start_run(pull=1)
    github.add_job(run, "unit", "failure", "boom")
    github.fail("GET /storage", "before")
    client = github.client()
    with client.job_log(client.jobs(client.run(run["id"]))[0].id) as log:
        assert log.read().endswith(b"Z boom\n")


@pytest.mark.parametrize(("files", "cause"), [({"a": b"0" * (2 << 20)}, "larger than"), ({"b": b""}, "no readable a")])
def test_a_bad_artifact_is_refused(github, files, cause):
    run = github.start_run(pull=1)
    github.upload(run, "report", files)
    client = github.client()
    with pytest.raises(InputError, match=cause):
        client.artifact_file(client.artifacts(run["id"])[0], "a", limit=1 << 20)


def test_cut_text_fits_and_closes_its_fence():
    text = fit("```\n" + "🚀 line\n" * 20_000)
    assert len(text.encode()) <= BODY_LIMIT
    assert text.count("```") == 2


def test_the_stand_in_drops_a_request_whose_body_never_came(github):
    with socket.create_connection(github.server.server_address) as killed:
        killed.sendall(b"POST /api/v3/repos/acme/shop/labels HTTP/1.1\r\nContent-Length: 20\r\n\r\n")
        killed.shutdown(socket.SHUT_WR)
        assert killed.recv(100) == b""


@pytest.mark.skipif(not published(), reason="run tests/support/install_github_tools.sh for the OpenAPI description")
def test_the_contract_catches_wrong_requests_and_replies(github):
    transport = github.client().transport
    transport.call("POST", "/repos/acme/shop/labels", {"name": "x", "colour": "red"})
    transport.call("GET", "/repos/acme/shop/pulls", state="merged")
    github.pulls[1]["number"] = "one"
    transport.call("GET", "/repos/acme/shop/pulls/1")
    found = "\n".join(github.breaches)
    github.breaches.clear()
    assert "unknown field colour" in found
    assert "'merged' is not one of" in found
    assert "$.number" in found


def test_a_reply_that_is_cut_short_is_asked_for_again(github):
    github.reply_once("GET", 200, {}, b'{"number": 1, "he')
    assert github.client().pull(1).number == 1


@pytest.mark.parametrize(
    ("status", "headers", "body", "said"),
    [
        (307, {"Location": "/repositories/1"}, b'{"message": "Moved Permanently"}', "new name"),
        (200, {"Content-Type": "text/html"}, b"<h1>Sign in</h1>", "a web page"),
        (403, {"X-Accepted-GitHub-Permissions": "issues=write; pull_requests=write"}, b"{}", "issues=write or pull"),
        (422, {}, b'{"message": "Validation Failed", "errors": [{"field": "name"}]}', '"field": "name"'),
    ],
)
def test_a_write_that_had_no_effect_says_why(github, status, headers, body, said):
    github.reply_once("POST", status, headers, body)
    with pytest.raises(GitHubError, match=said):
        github.client().add_labels(1, ["x"])


@pytest.mark.parametrize(
    ("about", "said"),
    [({"has_issues": False}, "turned off"), ({"permissions": {"push": False}}, "robot may not label")],
)
def test_no_issue_is_opened_that_could_not_be_found_again(github, about, said):
    github.about = about
    with pytest.raises(InputError, match=said):
        github.client(PERSONAL_TOKEN).issue_once("incident", MARKER, "Title", "text")
    assert not github.issues


def test_an_apps_token_opens_issues_though_it_is_said_not_to_push(github):
    github.about = {"permissions": {"push": False}}
    assert github.client().issue_once("incident", MARKER, "Title", "text").number in github.issues
