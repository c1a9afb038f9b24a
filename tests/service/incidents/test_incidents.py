import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner
from github_incident import play_incident
from github_runner import Runner, checkout
from github_shop import BACKEND, CONFIG, COPY, CULPRIT, FIX, SHOP, TAX, copy, played, tax, workspace
from github_standin import TOKEN, StandIn

from suitegate.core.errors import InputError
from suitegate.service.bot.events import handle, sweep
from suitegate.service.cli.commands.triage import command

DRIFT = {"error": "AttributeError: 'FakePool' object has no attribute 'page_size'"}


@pytest.fixture
def empty(tmp_path):
    with StandIn(tmp_path) as github:
        yield github


@pytest.fixture
def github(empty):
    empty.push(SHOP)
    played(empty, empty.start_run(event="schedule"), passed=[TAX, BACKEND, COPY])
    return empty


def finished(github, run, **results):
    return handle(workspace(github), "workflow_run", played(github, run, **results))


def broken(github):
    """Break main, and let a scheduled run find it. Returns the issue."""
    github.push(CULPRIT, "Use the page size (#50)")
    finished(github, github.start_run(event="schedule"), failed=[BACKEND], **DRIFT)
    return github.issues[max(github.issues)]


def test_the_incident_through_the_bots_workflow(empty):
    runner = Runner(empty)

    def deliver(name, payload):
        inputs = {}
        if name == "workflow_run" and payload["workflow_run"]["event"] == "workflow_dispatch":
            name, inputs = "workflow_dispatch", {"run": str(payload["workflow_run"]["id"])}  # as its last job does
        if name != "pull_request":
            run = empty.start_run("suitegate-bot.yml", name) | {"_inputs": inputs}
            assert [job.log for job in runner.workflow(run, payload | {"inputs": inputs}).values() if not job.ok] == []

    body = play_incident(empty, deliver)["body"]
    assert "Filter gap" in body


def test_the_incident_with_two_jobs_for_each_event_on_a_failing_github(empty):
    empty.page_size, empty.list_lag = 2, 2
    empty.chaos(0.12, seed=1)

    def deliver(name, payload):
        jobs = [workspace(empty), workspace(empty)]
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda job: handle(job, name, payload), jobs))

    play_incident(empty, deliver)
    assert {"after", "dropped", "secondary", "primary"} <= {fault for _, fault in empty.injected}
    assert not empty.labels


def test_a_red_run_on_main_opens_one_and_later_pull_requests_are_told_once(github):
    issue = broken(github)
    assert "broken by PR 50" in issue["title"]
    pull = github.open_pull(copy("rows"))
    for _ in range(2):
        finished(github, github.start_run(pull=pull), failed=[BACKEND], **DRIFT)
    finished(github, github.start_run(event="schedule"), failed=[BACKEND], error="TypeError: in another way")
    assert (len(github.issues), len(github.replies(pull)), github.dispatches) == (1, 1, [])
    assert f"Pull requests hit: #{pull}." in issue["body"]


def test_a_miss_of_the_selection_comes_with_a_replay_case(github):
    github.push({"suitegate.toml": 'ignore = ["shop/tax.py"]\n' + CONFIG})
    played(github, github.start_run(event="schedule"), passed=[TAX])
    culprit = github.push(tax(0), "Drop the tax")
    finished(github, github.start_run(event="schedule"), failed=[TAX], name="unit")
    (issue,) = github.issues.values()
    assert "The culprit's plan did not run this test" in issue["body"]
    case = json.loads(issue["body"].rpartition("```json")[2].partition("```")[0])
    assert (case["culprit"], case["test"]) == (culprit, TAX)


def test_a_pull_requests_own_failure_and_a_lost_runner_open_nothing(github):
    finished(github, github.start_run(pull=github.open_pull(tax(0))), failed=[TAX], name="unit")
    finished(
        github, github.start_run(event="schedule"), failed=[COPY], error="OSError: [Errno 28] No space left on device"
    )
    finished(
        github, github.start_run(pull=github.open_pull(CULPRIT, branch="main", fork=True)), failed=[BACKEND], **DRIFT
    )
    assert (github.issues, github.dispatches, github.comments) == ({}, [], {})


def test_a_confirmation_that_passes_blames_no_one_and_is_not_repeated(github):
    github.push({"README.md": ""})
    for expression in ("rows", "[*rows]"):
        finished(github, github.start_run(pull=github.open_pull(copy(expression))), failed=[BACKEND], **DRIFT)
    finished(github, github.dispatches[0], passed=[BACKEND])
    finished(github, github.start_run(pull=1), failed=[BACKEND], **DRIFT)
    assert (github.issues, len(github.dispatches), github.comments) == ({}, 1, {})


def test_one_confirmation_is_enough_while_main_moves_and_a_fix_that_overtook_it_is_tried(github):
    github.push(CULPRIT)
    for expression in ("rows", "[*rows]", "rows[:]"):
        finished(github, github.start_run(pull=github.open_pull(copy(expression))), failed=[BACKEND], **DRIFT)
        github.push({"README.md": expression})
    (confirmation,) = github.dispatches
    fixed = github.push(FIX)
    finished(github, confirmation, failed=[BACKEND], **DRIFT)
    assert [len(github.replies(pull)) for pull in (1, 2, 3)] == [1, 1, 1]
    assert [run["_inputs"]["sha"] for run in github.dispatches[1:]] == [fixed]


def test_only_a_whole_pass_on_a_later_commit_of_main_closes_it(github):
    old = github.start_run(event="schedule")
    issue = broken(github)
    finished(github, old, passed=[BACKEND])
    fork = github.open_pull(FIX, fork=True)
    handle(workspace(github), "issue_comment", github.say(fork, "maintainer", "/rerun-test test_backend.py"))
    finished(github, github.dispatches[0], passed=[BACKEND])
    fixed = github.merge(fork)
    finished(github, github.start_run(event="push"), passed=[TAX])
    one_case = f"[rerun] {fixed} x {BACKEND}::TestBackend::test_it"
    finished(github, github.start_run("suitegate-rerun.yml", "workflow_dispatch", title=one_case), passed=[BACKEND])
    assert issue["state"] == "open"
    finished(github, github.start_run(event="push"), passed=[BACKEND])
    assert issue["state"] == "closed"


def test_after_the_close_an_old_failure_is_told_to_update_and_a_new_one_is_a_new_incident(github):
    issue = broken(github)
    pull = github.open_pull(copy("rows"))
    late_pull, late_main = github.start_run(pull=pull), github.start_run(event="schedule")
    github.push(FIX)
    finished(github, github.start_run(event="push"), passed=[BACKEND])
    finished(github, late_main, failed=[BACKEND], **DRIFT)
    finished(github, late_pull, failed=[BACKEND], **DRIFT)
    assert (issue["state"], len(github.issues)) == ("closed", 1)
    (notice,) = github.replies(pull)
    assert "Update this branch" in notice

    github.push({BACKEND: SHOP[BACKEND]})
    finished(github, github.start_run(event="schedule"), failed=[BACKEND], **DRIFT)
    assert [issue["state"] for issue in github.issues.values()] == ["closed", "open"]


def test_the_sweep_retests_when_a_dependency_changes_and_picks_up_the_result(github):
    issue = broken(github)
    github.push(tax(21))
    sweep(workspace(github))
    assert not github.dispatches
    github.push(FIX)
    for _ in range(2):
        sweep(workspace(github))
    (run,) = github.dispatches
    played(github, run, passed=[BACKEND])
    sweep(workspace(github))
    assert issue["state"] == "closed"


def test_a_deleted_test_leaves_it_open_and_says_so(github):
    issue = broken(github)
    github.push({BACKEND: None})
    for _ in range(2):
        sweep(workspace(github))
    (note,) = github.replies(issue["number"])
    assert "can no longer be run" in note
    assert issue["state"] == "open"


def test_a_strangers_copy_of_the_issue_is_ignored_and_a_newer_version_refused(github):
    issue = broken(github)
    github.push(FIX)
    issue["user"] = {"login": "stranger", "type": "User"}
    sweep(workspace(github))
    assert not github.dispatches
    issue |= {"user": {"login": "app[bot]", "type": "Bot"}, "body": issue["body"].replace('"version":1', '"version":2')}
    with pytest.raises(InputError, match="version 2"):
        sweep(workspace(github))


def test_incidents_can_be_switched_off(github):
    github.push({"suitegate.toml": CONFIG + "incidents = false\n"})
    finished(github, github.start_run(event="schedule"), failed=[BACKEND], **DRIFT)
    assert not github.issues


def unsure(github, **options):
    """A pull request that fails a test which it reaches only indirectly."""
    pull = github.open_pull({"shop/rates.py": f"def base():\n    return -{len(github.pulls)}\n"}, **options)
    finished(github, github.start_run(pull=pull), failed=[TAX], name="unit", error=f"AssertionError: {'x' * pull}")
    return pull


INDIRECT = {"shop/rates.py": "def base():\n    return 20\n"}
INDIRECT["shop/tax.py"] = "from shop.rates import base\n\n\ndef rate():\n    return base()\n"


@pytest.mark.parametrize(("again", "heading"), [(True, "Caused by this change"), (False, "Flaky")])
def test_two_reruns_settle_an_unknown_cause(github, again, heading):
    base = github.push(INDIRECT)
    pull = unsure(github)
    on_base, at_head = github.dispatches
    assert on_base["_inputs"]["sha"] == base and "Cause unknown" in github.replies(pull)[0]
    finished(github, at_head, **{"failed" if again else "passed": [TAX]}, name="rerun", error="AssertionError: x")
    finished(github, on_base, passed=[TAX], name="rerun")
    (reply,) = github.replies(pull)
    assert heading in reply and len(github.dispatches) == 2 and not github.issues


def test_a_failure_that_may_come_twice_by_chance_is_tried_once_more(github):
    github.push(INDIRECT)
    pull, results = github.open_pull({"shop/rates.py": "def base():\n    return 0\n"}), {"error": "TimeoutError: late"}
    finished(github, github.start_run(pull=pull), failed=[TAX], **results)
    finished(github, github.dispatches[0], passed=[TAX])
    for number in 1, 2:
        assert "Cause unknown" in github.replies(pull)[0]
        finished(github, github.dispatches[number], failed=[TAX], **results)
    assert "Caused by this change" in github.replies(pull)[0] and len(github.dispatches) == 3


def test_reruns_stop_at_the_allowance_and_never_run_a_fork(github):
    base = github.push(INDIRECT | {"suitegate.toml": CONFIG + "triage_reruns = 2\n"})
    unsure(github, fork=True)
    assert [run["_inputs"]["sha"] for run in github.dispatches] == [base]
    unsure(github), unsure(github)
    assert len(github.dispatches) == 2


def test_triage_takes_an_address(github, tmp_path, monkeypatch):
    pull = github.open_pull(tax(0))
    failed = github.start_run(pull=pull)
    played(github, failed, failed=[TAX], name="unit")
    clone = checkout(github, github.tip(), tmp_path / "mine")
    for name, value in {"SERVER_URL": github.url, "API_URL": github.api_url, "TOKEN": TOKEN}.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)

    def triage(address):
        return CliRunner().invoke(command, [address, "--repo", str(clone)])

    for page in f"pull/{pull}/files", f"actions/runs/{failed['id']}/job/1":
        done = triage(f"{github.url}/{github.repository}/{page}")
        assert done.exit_code == 1 and "Caused by this change" in done.output, done.exception
    assert "not the address" in triage(f"{github.url}/{github.repository}/issues/1").exception.message


def test_a_break_that_was_mended_before_main_showed_it_is_told_too(github):
    github.push(CULPRIT)
    pull = github.open_pull(tax(21))
    run = github.start_run(pull=pull)
    github.push(FIX)
    finished(github, run, failed=[BACKEND], **DRIFT)
    (confirming,) = github.dispatches
    finished(github, confirming, passed=[BACKEND])
    sweep(workspace(github))
    (reply,) = github.replies(pull)
    assert "**Update this branch**" in reply and not github.issues
