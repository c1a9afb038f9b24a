"""The workflows that `init` writes, and action.yml, executed step by step from depth-1 checkouts."""

import os
import re
import shutil
import subprocess
import tomllib

import pytest
from github_runner import ROOT, Runner
from github_shop import BACKEND, CONFIG, CULPRIT, TAX, tax, unittest_file, workspace
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from suitegate.service.bot.events import handle


def run_pull(github, runner, pull):
    run = github.start_run(pull=pull)
    return run, runner.workflow(run, github.events[-1][1])


def run_bot(github, runner, event, payload):
    run = github.start_run("suitegate-bot.yml", event)
    job = runner.workflow(run, payload)["bot"]
    assert job.ok, job.log


def test_a_forks_pull_request_is_planned_run_judged_and_told(github):
    runner = Runner(github)
    run, jobs = run_pull(github, runner, github.open_pull(CULPRIT, fork=True))
    assert {name: job.ok for name, job in jobs.items()} == {"plan": True, "kernel (cuda) 1/1": False, "verdict": False}
    assert "::error file=shop/backend.py" in jobs["plan"].log
    assert (github.comments, runner.caches) == ({}, {})
    run_bot(github, runner, "workflow_run", github.finish(run))
    (comment,) = github.replies(1)
    assert f"**Failed:** `{BACKEND}`" in comment
    handle(workspace(github), "issue_comment", github.say(1, "maintainer", "/suitegate triage"))
    assert "only sums up the other jobs" in github.replies(1)[1]


def test_a_shard_starts_a_file_as_the_repositorys_own_ci_does(github):
    job = (
        "on: pull_request\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps: [{run: pytest --doctest-modules shop}]\n"
    )
    github.push({".github/workflows/ci.yml": job, "suitegate.toml": None})
    wrong = {"shop/till.py": 'def total():\n    """\n    >>> total()\n    2\n    """\n    return 1\n'}
    _, jobs = run_pull(github, Runner(github), github.open_pull(wrong))
    assert "**Failed:** `shop/till.py`" in jobs["verdict"].summary


def test_a_rerun_has_its_suites_install_step_and_environment(github):
    unit = '[[suites]]\nname = "unit"\ninstall = \'echo "TOOL=$MODE" >> "$GITHUB_ENV"\'\n'
    check = unittest_file(
        "import os", "os.environ['TOOL'] == os.environ['MODE'] == 'fast' and 'GITHUB_TOKEN' not in os.environ"
    )
    github.push({"suitegate.toml": CONFIG + unit + 'env = { MODE = "fast" }\n', TAX: check})
    runner = Runner(github)
    run_bot(github, runner, "issue_comment", github.say(github.open_pull(tax(21)), "author", "/rerun-test test_tax.py"))
    (run,) = github.dispatches
    jobs = runner.workflow(run, {"repository": github.repo()})
    assert f"PASSED {TAX}" in jobs["unit (cpu)"].log
    github.finish(run)
    _, called = github.dispatches
    assert runner.workflow(called, {"inputs": called["_inputs"]})["bot"].ok
    assert "✅" in github.replies(1)[0]


def test_the_scheduled_run_leaves_an_index_and_a_recording_for_pull_requests(github):
    till = "from shop.tax import rate\n\n\ndef total(taxed):\n    return rate() if taxed else 1\n"
    untaxed = "tests/unit/test_till.py"
    github.push({"shop/till.py": till, untaxed: unittest_file("from shop.till import total", "total(0)")})
    runner, pull = Runner(github), github.open_pull(tax(21))
    opened = github.events[-1][1]

    def plan():
        return runner.workflow(github.start_run(pull=pull), opened, only=["plan"])["plan"]

    assert untaxed in plan().outputs["matrix"]
    nightly = github.start_run(event="schedule")
    assert [job.log for job in runner.workflow(nightly, {}).values() if not job.ok] == []
    github.finish(nightly)
    narrowed = plan()
    assert "Cache restored" in narrowed.log
    assert TAX in narrowed.outputs["matrix"]
    assert untaxed not in narrowed.outputs["matrix"]


def test_the_lock_holds_every_dependency():
    lock = (ROOT / "service/action/install/requirements.txt").read_text()
    locked = re.findall(r"(?m)^([\w.-]+)==(\S+)", lock)
    for needed in map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]):
        versions = [version for name, version in locked if name == canonicalize_name(needed.name)]
        assert versions and all(map(needed.specifier.contains, versions)), "run service/action/install/lock.sh"


@pytest.mark.skipif(not os.environ.get("CI"), reason="installs from the package index; set CI=true")
def test_the_action_installs_itself(github, tmp_path):
    listing = subprocess.run(
        ["git", "ls-files", "-coz", "--exclude-standard"], cwd=ROOT, capture_output=True, text=True
    )
    for path in filter(lambda path: (ROOT / path).is_file(), listing.stdout.split("\0")):
        (tmp_path / "action" / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, tmp_path / "action" / path)
    settings = {name: value for name, value in os.environ.items() if name.startswith("PIP_") or name == "HOME"}
    runner = Runner(github, program="", action=tmp_path / "action", env=settings | {"PIP_COMPILE": "false"})
    run = github.start_run(pull=github.open_pull({"README.md": "", "pip.py": "raise SystemExit(9)\n"}))
    jobs = runner.workflow(run, github.events[-1][1], only=["plan"])
    assert jobs["plan"].ok, jobs["plan"].log
    assert jobs["plan"].outputs["matrix"].startswith('{"include":')
