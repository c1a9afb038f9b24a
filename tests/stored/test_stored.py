"""What an earlier release stored still opens whole.

Each folder beside this file was written by the release that it is named after, while it played `github_incident`.
Never write a sample again: add a folder for a new release. `repository.bundle` is their repository, with the tags
`good` and `bad`.
"""

import itertools
import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
from github_shop import BACKEND, COPY, SHOP, TAX, tax
from github_standin import StandIn
from gitrepo import GitRepo
from service_process import Service

from suitegate.service.github.records import Issue
from suitegate.service.incidents.state import read_incident
from suitegate.service.reports.report import REPORT
from suitegate.service.runs.records import RUN_RECORDS
from suitegate.suites.running.choosing import PLAN
from suitegate.suites.running.results import RESULTS

ERROR = "AttributeError: 'FakePool' object has no attribute 'page_size'"


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda folder: folder.name)
def samples(request):
    return request.param


@pytest.fixture
def shop(samples, tmp_path):
    GitRepo(tmp_path, init=False).git("clone", "-q", "--branch", "main", samples / "repository.bundle", "shop")
    repo = GitRepo(tmp_path / "shop", init=False)
    repo.git("reset", "-q", "--hard", "bad")
    return repo


def like(new, old):
    """`new` without the keys that a later release added, so that it equals `old` if nothing was lost."""
    if isinstance(old, dict) and isinstance(new, dict):
        markers = {key: old[key] for key in ("version", "schema") if key in old}
        return {key: like(value, old[key]) for key, value in new.items() if key in old} | markers
    if isinstance(old, list) and isinstance(new, list) and len(new) == len(old):
        return [like(*pair) for pair in zip(new, old, strict=True)]
    return new


def assert_holds(loaded, text):
    old = json.loads(text)
    assert like(json.loads(msgspec.json.encode(loaded)), old) == old


@pytest.mark.parametrize(
    ("name", "form"),
    [("plan.json", PLAN), ("results.json", RESULTS), ("report.json", REPORT), ("history.json", RUN_RECORDS)],
)
def test_no_value_is_lost(samples, name, form):
    old = json.loads((samples / name).read_text())
    old.pop("reused", None)  # a report's note from its plan job to its verdict job, which no later run reads
    assert_holds(form.read(samples / name), json.dumps(old))


def test_a_plan_runs(samples, shop):
    assert [file["path"] for file in shop.json("run", "--dry-run", "--plan", samples / "plan.json")["files"]] == [
        BACKEND
    ]


@pytest.mark.parametrize("name", ["results.json", "junit.xml", "run.log"])
def test_results_are_triaged(samples, shop, name):
    (verdict,) = shop.json("triage", samples / name, "--base", "good")["verdicts"]
    assert (verdict["failure"]["path"], verdict["failure"]["error"]) == (BACKEND, ERROR)


def test_a_recording(samples, shop, tmp_path):
    recording = samples / "recording.sgrec"
    plan = shop.json("select", "--base", "good", "--recording", recording)
    assert ([test["path"] for test in plan["tests"]], plan["warnings"]) == ([BACKEND], [])
    merged = shop.json("record", "--merge", recording, "--output", tmp_path / "merged.sgrec")
    assert {test["path"]: test["gap"] for test in merged["tests"]} == dict.fromkeys([BACKEND, COPY, TAX])


def test_settings(samples, shop):
    plan = shop.json("select", "--files", COPY, "--config", samples / "settings.toml")
    assert [(suite["name"], suite["backend"], suite["runner"]) for suite in plan["suites"]] == [
        ("kernel", "cuda", "gpu-box")
    ]


def test_a_baseline(samples, shop):
    def rules(*options):
        return {finding["rule"] for finding in shop.json("audit", *options)["findings"]}

    assert rules() - rules("--baseline", samples / "baseline.json") == {"stops-at-first-failure", "trigger-gap"}


def test_a_replay_case(samples, shop):
    replayed = shop.json("replay", samples / "replay_case.json")
    assert replayed["caught"] == 1
    assert_holds(replayed["cases"][0]["case"], (samples / "replay_case.json").read_text())


def test_a_generated_fake_is_refreshed(samples, shop):
    file = Path(shutil.copy(samples / "fake_pool.py.txt", shop.path / "tests/fake_pool.py"))
    assert "page_size" not in file.read_text()
    shop.json("fakes", "generate", "-o", file)
    assert "page_size" in file.read_text()


def test_an_incident(samples):
    body = (samples / "incident.md").read_text()
    tracked = read_incident(Issue(number=4, body=body))
    assert_holds(tracked.state, body.splitlines()[1].removeprefix("<!--").removesuffix("-->"))
    assert "## Timeline" in tracked.text


def test_the_service_answers_as_it_did_and_finishes_what_was_waiting(samples, tmp_path):
    with StandIn(tmp_path / "github") as github:
        service = Service(tmp_path / "service", github, role="web")
        service.data.mkdir()
        for name in ("suitegate", "queue"):
            with closing(sqlite3.connect(service.data / f"{name}.sqlite")) as database:
                database.executescript((samples / f"{name}.sql").read_text())
        answers = (samples / "service_answers.json").read_text()
        with service:
            assert_holds({path: service.api(path) for path in json.loads(answers)}, answers)

        with closing(sqlite3.connect(service.data / "suitegate.sqlite")) as database, database:
            database.execute("UPDATE deliveries SET time = ?", [time.time()])  # old ones are pruned
        github.push(SHOP)
        github.numbers = itertools.count(6)
        pull = github.open_pull(tax(21))
        service.settings["role"] = "all"
        with service:
            service.settle()
            assert {each["id"]: each["state"] for each in service.api("/deliveries")}["waiting"] == "done"
        assert TAX in github.replies(pull)[0]
