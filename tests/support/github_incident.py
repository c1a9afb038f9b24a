"""An incident from the merge to the close, with no red run on main, for whichever front door `deliver` reaches.

The project still gates its suites by path filters. Its tests really run, and their logs are the runs' logs.
"""

import subprocess
import tempfile
from pathlib import Path

from github_runner import PROGRAM, checkout
from github_shop import BACKEND, COPY, CULPRIT, FIX, SHOP, copy

CI = """\
name: ci
on:
  pull_request:
  schedule:
    - cron: "0 11,23 * * *"
jobs:
  changes:
    runs-on: ubuntu-latest
    outputs:
      kernel: ${{ steps.filter.outputs.kernel }}
    steps:
      - id: filter
        uses: dorny/paths-filter@v3
        with:
          filters: |
            kernel:
              - "shop/kernels/**"
              - "tests/kernel/**"
  unit:
    runs-on: ubuntu-latest
    steps:
      - run: suitegate run --suite unit
  kernel:
    needs: changes
    if: github.event_name == 'schedule' || needs.changes.outputs.kernel == 'true'
    runs-on: gpu-box
    steps:
      - run: suitegate run --suite kernel --fail-fast --jobs 1
"""
FILES = {path: text for path, text in SHOP.items() if path != ".github/workflows/suitegate.yml"}
FILES[".github/workflows/ci.yml"] = CI


def run_tests(github, run, name, commit, *arguments):
    folder = checkout(github, commit, Path(tempfile.mkdtemp(dir=github.folder)))
    done = subprocess.run([PROGRAM, "run", *arguments], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode in (0, 1), done.stdout.decode()
    github.add_job(run, name, "failure" if done.returncode else "success", done.stdout.decode())


def run_ci(github, pull=None, kernel=True):
    run = github.start_run("ci.yml", "pull_request" if pull else "schedule", pull=pull)
    github.add_job(run, "changes", "success", f"##[group]Filter kernel = {str(kernel).lower()}" if pull else "")
    suite = "kernel" if kernel else "unit"
    run_tests(github, run, suite, run["_checkout"], "--suite", suite, "--fail-fast", "--jobs", "1")
    github.finish(run)
    return run


def run_dispatched(github):
    """Play the rerun that was dispatched last."""
    run = github.dispatches[-1]
    inputs = run["_inputs"]
    run_tests(github, run, inputs["suite"], inputs["sha"], "--suite", inputs["suite"], *inputs["files"].split("\n"))
    github.finish(run)
    return run


def play_incident(github, deliver):
    """`deliver(name, payload)` returns once the event has been worked off. Returns the closed issue."""

    def settle(minutes):
        while github.events:
            deliver(*github.events.pop(0))
        github.advance(minutes=minutes)

    github.advance(hours=-5)  # GitHub's clock may not be ahead of an App's
    good = github.push(FILES, "Start")
    nightly = run_ci(github)
    settle(60)

    culprit = github.open_pull(CULPRIT, "Read the page size from the pool", "alice")
    culprit_run = run_ci(github, culprit, kernel=False)
    github.advance(minutes=10)
    github.merge(culprit)
    bad = github.push({"README.md": "# The shop\n"}, "Reword the README")
    settle(30)
    assert (culprit_run["conclusion"], github.dispatches, github.issues) == ("success", [], {})

    first = github.open_pull(copy("[*rows]"), "Copy by unpacking", "bob")
    first_run = run_ci(github, first)
    second = github.open_pull(copy("rows[:]"), "Copy by slicing @everyone", "carol", fork=True)
    assert run_ci(github, second)["conclusion"] == first_run["conclusion"] == "failure"
    settle(5)
    assert [(run["_inputs"]["sha"], run["_inputs"]["files"]) for run in github.dispatches] == [(bad, BACKEND)]
    assert not github.issues, "nothing is claimed before the default branch confirms it"

    confirmation = run_dispatched(github)
    settle(20)
    (issue,) = github.issues.values()
    assert issue["title"] == f"Postmortem: test_backend.py broken by PR {culprit}"
    for pull in (first, second):
        (notice,) = github.replies(pull)
        assert "not caused by this pull request" in notice and f"#{issue['number']}" in notice

    fix = github.open_pull(FIX, "Give the fake pool a page size", "alice")
    github.say(fix, "alice", "/rerun-test test_backend.py")
    settle(5)
    assert run_dispatched(github)["conclusion"] == "success"
    settle(10)
    (reply,) = github.replies(fix)
    (note,) = github.replies(issue["number"])
    assert "✅" in reply and "stays open" in note
    assert issue["state"] == "open"

    fixed = github.merge(fix)
    settle(5)
    assert issue["state"] == "open", "a merge is not yet a pass"
    recovery = run_dispatched(github)
    settle(0)
    assert (issue["state"], len(github.issues), len(github.dispatches)) == ("closed", 1, 3)
    for pull in (first, second):
        _, notice = github.replies(pull)
        assert "Update this branch" in notice and fixed in notice

    timeline = issue["body"].partition("## Timeline")[2].partition("\n## ")[0]
    rows = [good[:10], "`kernel = false`", f"/pull/{culprit}", f"/pull/{fix}", "| Next "]
    rows += [run["html_url"] for run in (nightly, culprit_run, first_run, confirmation, recovery)]
    assert [row for row in rows if row not in timeline] == [], timeline
    assert COPY in issue["body"], "the test that was hidden behind the failure"
    assert "@everyone" not in issue["body"]
    return issue
