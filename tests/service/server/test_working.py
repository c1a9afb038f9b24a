"""What the worker does with deliveries, and with those that never came."""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import psutil
from github_shop import BACKEND, CONFIG, COPY, CULPRIT, TAX, copy, job_log, played, tax
from github_standin import PERSONAL_TOKEN
from postgresql import PASSWORD
from service_process import Service, eventually

from suitegate.service.server.settings import Settings
from suitegate.service.server.storage.migrating import open_database
from suitegate.service.server.work import catching_up, pulls
from suitegate.service.server.work.job import Job
from suitegate.service.server.work.mirror import Mirror


def plan_checks(github, pull):
    head = github.pulls[pull]["head"]["sha"]
    return [check for check in github.checks.values() if (check["name"], check["head_sha"]) == ("suitegate plan", head)]


def test_plans_history_and_triage_of_an_app(tmp_path, github, repo):
    with Service(tmp_path / "service", github, key=github.register_app()) as service:
        stale, plain = github.open_pull(CULPRIT), github.open_pull(tax(21))
        opened = github.events[-1]
        github.update_pull(plain, copy("rows[:]"))
        github.events.reverse()
        service.deliver_all(github)
        (check,) = plan_checks(github, stale)
        assert check["conclusion"] == "failure" and "page_size" in check["output"]["summary"]
        (check,) = plan_checks(github, plain)
        assert (check["conclusion"], check["output"]["title"]) == ("success", "2 test files to run, in 2 suites")
        assert len(github.checks) == 2, "the late event of the first head planned the second"
        chain = service.api(f"pulls/{plain}")["chains"][TAX]
        assert (chain[0]["path"], chain[-1]["path"]) == (TAX, "shop/tax.py")

        written = github.requests.count(f"PATCH /repos/acme/shop/check-runs/{check['id']}")
        service.deliver(*opened)
        assert github.requests.count(f"PATCH /repos/acme/shop/check-runs/{check['id']}") == written

        run = github.start_run(pull=plain)
        played(github, run, [TAX], [COPY])
        run |= {"run_attempt": 2, "run_started_at": github.tick()}
        played(github, run, [TAX, COPY])
        nightly = github.start_run(event="schedule")
        github.add_job(nightly, "kernel", "success", job_log([TAX, COPY]).replace("(1.0s)", "(300.0s)"))
        github.finish(nightly)
        github.events.reverse()
        service.deliver_all(github)
        assert [(test["test"], test["flakes"]) for test in service.api("flaky")] == [(COPY, 1)]
        (triaged,) = service.api(f"pulls/{plain}")["runs"]
        assert [verdict["cause"] for verdict in triaged["triage"]["verdicts"]] == ["flaky"]

        github.update_pull(plain, copy("[*rows]"))
        service.deliver_all(github)
        seconds = {suite["name"]: suite["seconds"] for suite in service.api(f"pulls/{plain}")["plan"]["suites"]}
        assert seconds["kernel"] == 300
        history = tmp_path / "history.json"
        history.write_bytes(service.get("/api/v1/repositories/acme/shop/history").content)

        github.merge(plain)
        service.deliver(*github.events[0])
        assert {pull["number"]: pull["state"] for pull in service.api("pulls")} == {stale: "open", plain: "merged"}

    repo.commit({"suitegate.toml": CONFIG, COPY: "def test_it(): pass\n"}, "Start")
    (suite,) = repo.json("select", "--files", COPY, "--history", str(history))["suites"]
    assert suite["seconds"] == 300


def test_with_a_token_the_plan_is_a_comment_and_downtime_is_caught_up(tmp_path, github):
    older = github.open_pull(tax(19))
    github.advance(minutes=1)
    service = Service(tmp_path / "service", github)
    with service:
        service.settle()
    assert github.replies(older) == [], "a first start does not comment on every open pull request"

    missed = github.open_pull(tax(21))
    played(github, github.start_run(pull=missed), [TAX])
    played(github, github.start_run(event="schedule"), [TAX, COPY], [BACKEND])
    with service:
        eventually(lambda: service.api("incidents"))
        service.settle()
        assert [result["outcome"] for result in service.api("results", test=TAX)] == ["passed"] * 2
        assert [incident["open"] for incident in service.api("incidents")] == [True]
        family = service.family()
    (plan,) = github.replies(missed)
    assert plan.startswith("<!-- suitegate:plan -->") and TAX in plan
    assert (github.checks, len(github.issues)) == ({}, 1)
    eventually(lambda: not any(map(is_alive, family)))


def test_a_command_written_during_downtime_is_answered_once(tmp_path, github):
    pull = github.open_pull(tax(21))
    github.say(pull, "maintainer", "/suitegate help")  # before the service came
    github.advance(minutes=1)
    service = Service(tmp_path / "service", github)
    with service:
        service.settle()
    github.say(pull, "maintainer", "/suitegate plan")
    unheard = github.events[-1]
    github.edit(github.add_comment(pull, "maintainer", "Thanks")["id"], "someone", "/suitegate help")
    with service:
        eventually(lambda: github.replies(pull))
        service.deliver(*unheard)
    (reply,) = github.replies(pull)
    assert TAX in reply


def test_runs_that_ended_before_the_first_start_are_left_alone(tmp_path, github):
    played(github, github.start_run(event="schedule"), [TAX], [BACKEND])
    unfinished = github.start_run(event="schedule")
    github.advance(minutes=1)
    settings = Settings(repositories=(github.repository,), data=str(tmp_path / "data"), github_url=github.url, pause=0)
    open_database(settings).engine.dispose()
    job = Job(settings, github.repository, PERSONAL_TOKEN, "push", b"{}")
    assert (catching_up.catch_up(job), catching_up.catch_up(job)) == ([], [])
    github.advance(minutes=1)
    played(github, unfinished, [TAX])
    assert catching_up.catch_up(job) == ["Caught up on 1 run and 0 pull requests."]
    job.database.engine.dispose()


def test_a_pull_request_that_was_closed_or_reopened_unheard_is_caught_up(tmp_path, github):
    pull = github.open_pull(tax(21))
    settings = Settings(repositories=(github.repository,), data=str(tmp_path / "data"), github_url=github.url, pause=0)
    open_database(settings).engine.dispose()
    job = Job(settings, github.repository, PERSONAL_TOKEN, "pull_request", json.dumps(github.events[-1][1]).encode())
    pulls.plan(job)
    for state in ("closed", "open"):
        github.pulls[pull]["state"] = state
        catching_up.catch_up(job)
        assert [summary.state for summary in job.plans.summaries(None)] == [state]
    job.database.engine.dispose()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def busy_job(service):
    """Hold the stand-in's mutex, and any job waits at its first request."""
    with suppress(psutil.NoSuchProcess):
        return [job for job in service.jobs() if job.net_connections("tcp")]


def test_a_plan_whose_process_is_killed_runs_everything(tmp_path, github):
    with Service(tmp_path / "service", github) as service:
        service.settle()
        eventually(lambda: "Indexed" in service.log)
        pull = github.open_pull(tax(21))
        with github.mutex:
            service.send(*github.events.pop())
            service.kill(eventually(lambda: busy_job(service)))
        service.settle()
        plan = service.api(f"pulls/{pull}")["plan"]
    assert [test["path"] for test in plan["tests"] if test["status"] == "run"] == sorted([TAX, BACKEND, COPY])
    assert "nothing is skipped" in github.replies(pull)[0]


def test_a_rate_limit_is_waited_out_and_a_lasting_fault_is_shown(tmp_path, github):
    with Service(tmp_path / "service", github) as service:
        service.settle()
        pull = github.open_pull(tax(21))
        github.fail("POST .*/comments", "exhausted", times=2)
        service.send("issue_comment", github.say(pull, "maintainer", "/suitegate help"), "limited")
        service.settle()
        (delivery,) = (found for found in service.api("/deliveries") if found["id"] == "limited")
        assert (delivery["attempt"], delivery["faults"], len(github.replies(pull))) == (3, 0, 1)

        payload = json.loads(json.dumps(github.say(pull, "maintainer", "/suitegate help")))
        payload["issue"]["number"] = 404
        service.send("issue_comment", payload)
        service.settle(failed=1)
        assert "GitHub refused GET /repos/acme/shop/pulls/404" in service.get("/deliveries").text


def test_a_worker_takes_over_from_a_dead_one_and_outlives_the_database(tmp_path, github, cluster):
    shared = {"database_url": cluster.new_database()}
    web = Service(tmp_path / "web", github, role="web", **shared)
    first, second = (Service(tmp_path / name, github, role="worker", **shared) for name in ("first", "second"))
    with web, first:
        web.settle()
        eventually(lambda: "Indexed" in first.log)
        pull = github.open_pull(tax(21))
        with github.mutex:
            web.send(*github.events.pop())
            eventually(lambda: busy_job(first))
            first.kill()
        with second:
            web.settle()
            assert len(github.replies(pull)) == 1

            cluster.stop()
            try:
                assert web.get("/healthz").status_code == 503
                eventually(lambda: "The worker stopped" in second.log)
            finally:
                cluster.start()
            web.deliver("issue_comment", github.say(pull, "maintainer", "/suitegate help"))
            assert len(github.replies(pull)) == 2
    assert PASSWORD not in web.log + first.log + second.log


def test_a_data_folder_with_any_name_and_a_git_that_distrusts_bare_repositories(github, tmp_path, monkeypatch):
    (tmp_path / "settings").write_text("[safe]\nbareRepository = explicit\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "settings"))
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    data = tmp_path / "é 100%41 #?"
    with Service(tmp_path / "service", github, data=data) as service:
        pull = github.open_pull(tax(21))
        service.deliver(*github.events.pop())
        assert len(github.replies(pull)) == 1
        assert (data / "queue.sqlite-wal").exists()
        waiting = github.finish(github.start_run(pull=pull), "action_required")
        assert service.send("workflow_run", waiting) == "stored"
        service.settle()
        assert service.get(f"/api/v1/repositories/{github.repository}/history").json()["runs"] == []


def test_more_runs_than_one_listing_holds_are_all_found(monkeypatch):
    monkeypatch.setattr(catching_up, "LISTING_LIMIT", 4)
    start = datetime(2026, 1, 1, tzinfo=UTC)
    runs = [SimpleNamespace(id=number, created_at=start + timedelta(minutes=number // 2)) for number in range(11)]

    def listing(status, created):
        until = datetime.fromisoformat(created.partition("..")[2] or "2030-01-01T00:00Z")
        return [run for run in reversed(runs) if run.created_at <= until][:4]

    assert {run.id for run in catching_up.finished_runs(SimpleNamespace(runs=listing), start)} == set(range(11))


def test_tidying_removes_only_abandoned_locks(tmp_path):
    mirror = Mirror(tmp_path, "acme/shop")
    mirror.open()
    folder = tmp_path / "mirrors/acme/shop.git"
    (folder / "HEAD.lock").symlink_to("gone")  # listed, and then not there, as a lock that is let go
    abandoned, held = folder / "refs/heads/old.lock", folder / "refs/heads/new.lock"
    abandoned.touch()
    held.touch()
    os.utime(abandoned, (0, 0))
    mirror.tidy()
    assert (abandoned.exists(), held.exists()) == (False, True)
