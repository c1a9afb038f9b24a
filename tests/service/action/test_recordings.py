"""Recordings in the shipped workflow: every job records, a merge adopts, and what is deferred runs in batches."""

from github_runner import Runner
from github_shop import CONFIG, TAX, tax, unittest_file

TILL = "from shop.tax import rate\n\n\ndef total(taxed):\n    if taxed:\n        return rate()\n    return 1\n"
UNTAXED = "tests/unit/test_till.py"
FILES = {"shop/till.py": TILL, UNTAXED: unittest_file("from shop.till import total", "total(0)")}


def play(github, runner, only=None, **start):
    """Runs the workflow for the latest event."""
    event = github.events[-1][1]
    run = github.start_run(**start)
    jobs = runner.workflow(run, event, only=only)
    github.finish(run)
    return jobs


def planned(github, runner, files):
    return play(github, runner, ["plan"], pull=github.open_pull(files))["plan"].outputs["matrix"]


def test_a_pull_requests_traces_count_once_it_is_merged(github):
    runner, pull = Runner(github), github.open_pull(FILES | tax(21))
    assert all(job.ok for job in play(github, runner, pull=pull).values())
    github.merge(pull)
    event = github.events[-1][1]
    assert UNTAXED in planned(github, runner, tax(22))

    push = github.start_run(event="push")
    assert [name for name, job in runner.workflow(push, event).items() if job.ok] == ["plan", "verdict"]
    github.finish(push)
    matrix = planned(github, runner, tax(23))
    assert (TAX in matrix, UNTAXED in matrix) == (True, False)


def test_what_an_old_trace_defers_runs_in_the_next_batch_and_is_not_missed_twice(github):
    runner = Runner(github)
    github.push(FILES | tax(21) | {"suitegate.toml": CONFIG + "batch_minutes = 60\n"})
    assert all(job.ok for job in play(github, runner, event="push").values())
    # No run of this push ends, so the trace lacks the branch that the test takes from now on.
    github.push({UNTAXED: unittest_file("from shop.till import total", "total(1) < 50")})
    pull = github.open_pull(tax(60) | {TAX: unittest_file("from shop.tax import rate", "rate() == 60")})
    assert play(github, runner, pull=pull)["verdict"].ok
    github.merge(pull)
    jobs = play(github, runner, event="push")
    assert (UNTAXED in jobs["plan"].outputs["matrix"], jobs["verdict"].ok) == (False, True)

    github.advance(minutes=61)
    github.push({"README.md": "A shop."})
    verdict = play(github, runner, event="push")["verdict"]
    assert (verdict.ok, f"the plan of #{pull} did not run `{UNTAXED}`" in verdict.log) == (False, True), verdict.log
    assert UNTAXED in planned(github, runner, tax(22))
