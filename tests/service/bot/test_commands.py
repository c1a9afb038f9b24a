import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from github_shop import BACKEND, CONFIG, COPY, SHOP, TAX, copy, played, tax, workspace
from github_standin import PERSONAL_TOKEN, StandIn

from suitegate.service.bot.events import handle, sweep
from suitegate.service.github.transport import Unavailable

PERMISSIONS = ".github/CI_PERMISSIONS.json"


@pytest.fixture
def github(tmp_path):
    with StandIn(tmp_path) as github:
        github.push(SHOP)
        github.open_pull(tax(21))
        yield github


def say(github, text, login="author", pull=1):
    """Comment, let the bot handle it, and return its newest reply there."""
    handle(workspace(github), "issue_comment", github.say(pull, login, text))
    return (github.replies(pull) or [None])[-1]


def dispatched(github):
    return [(run["_inputs"]["runner"], run["_inputs"]["files"].split("\n")) for run in github.dispatches]


def reactions(github):
    return [content for _, content in github.reactions]


def test_tests_are_grouped_by_runner_and_each_line_gets_its_result(github):
    reply = say(github, f"/rerun-test test_tax.py\u200e::TestTax.test_it kernel/*.py {COPY} test_cpy.py\r\nThanks!")
    assert dispatched(github) == [("ubuntu-latest", [f"{TAX}::TestTax::test_it"]), ("gpu-box", [BACKEND, COPY])]
    assert {run["_inputs"]["sha"] for run in github.dispatches} == {github.pulls[1]["head"]["sha"]}
    assert f"suitegate run --suite kernel --backend cuda {BACKEND}\n" in reply
    assert f"Did you mean `{COPY}`?" in reply
    assert reactions(github) == ["+1"]

    cpu, gpu = github.dispatches
    handle(workspace(github), "workflow_run", github.finish(gpu, "failure"))
    assert f"(2 tests): ❌ [View workflow run]({gpu['html_url']}) <!--rrt:1:done-->" in github.replies(1)[0]
    assert f"(1 test): 🔄 [View workflow run]({cpu['html_url']}) <!--rrt:0-->" in github.replies(1)[0]
    github.finish(cpu)
    sweep(workspace(github))
    assert "(1 test): ✅" in github.replies(1)[0]


def test_alone_it_reruns_what_failed_and_has_not_passed_since(github):
    assert "No test has failed" in say(github, "/rerun-test", "maintainer")
    played(github, github.start_run(pull=1), failed=[BACKEND, COPY])
    played(github, github.start_run(pull=1), passed=[COPY])
    say(github, "/rerun-test", "maintainer")
    assert dispatched(github) == [("gpu-box", [BACKEND])]


def test_two_files_of_one_name_are_both_offered_and_neither_runs(github):
    github.update_pull(1, {"tests/kernel/test_tax.py": SHOP[TAX]})
    reply = say(github, "/rerun-test test_tax.py")
    assert f"`tests/kernel/test_tax.py`, `{TAX}`" in reply
    assert (github.dispatches, reactions(github)) == ([], ["confused"])


def test_one_bad_group_stops_them_all(github):
    assert "Did you mean `tests/kernel`" in say(github, "/rerun-group unit kernal")
    assert not github.dispatches
    say(github, "/rerun-group kernel/")
    assert dispatched(github) == [("gpu-box", [BACKEND, COPY])]


def test_a_file_whose_name_a_shell_would_read_is_not_passed_on(github):
    names = ["test_$(id).py", "test_a b.py", "test_a;b.py", "test_`id`.py", "test_a\nb.py"]
    github.update_pull(1, {f"tests/unit/{name}": SHOP[TAX] for name in names})
    assert say(github, "/rerun-group unit").count("not safe to put in a shell") == len(names)
    assert dispatched(github) == [("ubuntu-latest", [TAX])]


def test_a_forks_commit_runs_though_its_branch_name_exists_here(github):
    github.push(tax(5), branch="feature")
    pull = github.open_pull(tax(22), author="stranger", branch="feature", fork=True)
    assert "needs write access" in say(github, "/rerun-test test_tax.py", "stranger", pull)
    say(github, "/rerun-test test_tax.py", "maintainer", pull)
    (run,) = github.dispatches
    assert (run["head_branch"], run["_inputs"]["sha"]) == ("main", github.pulls[pull]["head"]["sha"])


@pytest.mark.parametrize("command", ["/rerun-test test_tax.py", "/tag-run-ci-label"])
def test_a_fork_pushed_after_the_comment_is_refused(github, command):
    pull = github.open_pull(tax(22), author="stranger", fork=True)
    payload = github.say(pull, "maintainer", command)
    github.update_pull(pull, tax(666))
    handle(workspace(github), "issue_comment", payload)
    assert "pushed to after this comment" in github.replies(pull)[0]
    assert (github.dispatches, github.pulls[pull]["labels"]) == ([], [])


def test_a_push_to_another_branch_of_the_fork_is_no_obstacle(github):
    pull = github.open_pull(tax(22), author="stranger", fork=True)
    payload = github.say(pull, "maintainer", "/rerun-test test_tax.py")
    github.open_pull(tax(23), author="stranger", fork=True)
    handle(workspace(github), "issue_comment", payload)
    assert len(github.dispatches) == 1


def test_permissions_come_from_the_default_branch_and_a_refusal_says_who_can_help(github):
    github.push({PERMISSIONS: "\ufeff" + json.dumps({"Helper": {"can_rerun_stage": True, "reason": "custom"}})})
    github.push({"suitegate.toml": CONFIG + 'contact = "the CI team"\n'})
    github.update_pull(1, {PERMISSIONS: json.dumps({"passerby": {"can_rerun_test": True}})})
    reply = say(github, "/rerun-test test_tax.py", "passerby")
    assert f"Ask the CI team or the pull request's author or someone with `can_rerun_test` in `{PERMISSIONS}`" in reply
    assert not github.dispatches
    say(github, "/rerun-test test_tax.py", "helper")
    assert len(github.dispatches) == 1


def test_a_broken_permissions_file_is_named_and_does_not_lock_out_writers(github):
    github.push({PERMISSIONS: "{"})
    assert f"`{PERMISSIONS}` cannot be read" in say(github, "/rerun-test test_tax.py", "passerby")
    assert "🚀" in say(github, "/rerun-test test_tax.py", "maintainer")


def test_the_cooldown_counts_runs_and_spares_writers(github):
    say(github, "/rerun-test nothing.py")
    say(github, "/rerun-test test_tax.py\n/rerun-test test_copy.py")
    assert "Write a new comment in 5 min" in say(github, "/rerun-test test_tax.py")
    assert len(github.dispatches) == 2
    for _ in range(2):
        say(github, "/rerun-test test_tax.py", "maintainer")
    github.advance(minutes=5)
    say(github, "/rerun-test test_tax.py")
    assert len(github.dispatches) == 5


def test_edits_bots_issues_and_switched_off_commands(github):
    github.push({"suitegate.toml": CONFIG + 'disabled_commands = ["rerun-failed-ci"]\n'})
    assert say(github, "/rerun-test test_tax.py", "other[bot]") is None
    assert say(github, "/rerun-failed-ci") is None
    assert say(github, "/rerun-test test_tax.py", pull=77) is None
    assert "/rerun-failed-ci" not in say(github, "/suitegate")

    comment = github.say(1, "maintainer", "Looks good")["comment"]["id"]
    for editor, text in [("passerby", ""), ("maintainer", ""), ("maintainer", "\nA second thought.")]:
        handle(workspace(github), "issue_comment", github.edit(comment, editor, f"/rerun-test test_tax.py{text}"))
        assert len(github.dispatches) == (editor == "maintainer")


def test_a_bot_with_a_persons_token_does_not_answer_itself(github):
    github.permissions["robot"] = "write"
    github.events.clear()
    github.say(1, "author", "/rerun-test test_tax.py")
    while github.events:
        handle(workspace(github, PERSONAL_TOKEN), *github.events.pop(0))
    assert (len(github.comments), len(github.dispatches)) == (2, 1)


def test_a_closed_pull_request_runs_nothing(github):
    github.merge(1)
    assert "is closed" in say(github, "/rerun-test test_tax.py")


def test_a_missing_rerun_workflow_is_reported_on_its_line(github):
    github.push({".github/workflows/suitegate-rerun.yml": None})
    pull = github.open_pull(tax(22))
    assert "(1 test): ⛔ GitHub refused" in say(github, "/rerun-test test_tax.py", pull=pull)


def test_failed_skipped_and_timed_out_runs_restart_and_superseded_ones_do_not(github):
    github.finish(github.start_run("a.yml", pull=1), "cancelled")
    runs = {state: github.start_run(f"{state}.yml", pull=1) for state in ("failure", "skipped", "cancelled", "success")}
    for state, run in runs.items():
        github.finish(run, state)
    github.start_run("a.yml", pull=1)
    reply = say(github, "/rerun-failed-ci")
    how = {"failure": "rerun-failed-jobs", "skipped": "rerun", "cancelled": "rerun-failed-jobs"}
    assert sorted(github.reruns) == [(runs[state]["id"], how[state]) for state in how]
    assert "Restarted 3 runs" in reply
    assert "still running" in reply


def test_a_comments_sixth_command_is_answered(github):
    reply = say(github, "\n".join(f"/rerun-test test_{number}.py" for number in range(1, 7)), "maintainer")
    assert "Give these in another: `/rerun-test test_6.py`" in reply


def test_triage_reads_a_job_that_timed_out_and_not_one_that_was_cancelled(github):
    run = github.start_run(pull=1)
    for name, path, notices in (
        ("slow", COPY, ["The job has exceeded the maximum execution time of 1h"]),
        ("stopped", TAX, []),
    ):
        log = f"suitegate: running 1 file\nsuitegate: [1/1] START {path}\n##[error]The operation was canceled."
        github.add_job(run, name, "cancelled", log).update(started_at="2020-01-01T00:00:00Z", _notices=notices)
    github.finish(run, "cancelled")
    reply = say(github, "/suitegate triage", "maintainer")
    assert (COPY in reply, "maximum execution time" in reply, TAX in reply) == (True, True, False)


def test_tag_and_rerun_checks_each_half(github):
    planned = github.start_run(pull=1)
    github.upload(planned, "suitegate-report", {"report.json": b"{}"})
    github.finish(planned)
    github.finish(github.start_run("gate.yml", pull=1), "failure")
    assert "may not add the CI label" in say(github, "/tag-and-rerun-ci")
    assert (len(github.reruns), github.pulls[1]["labels"]) == (1, [])
    say(github, "/tag-and-rerun-ci extra", "maintainer")
    assert github.pulls[1]["labels"] == [{"name": "run-ci"}, {"name": "run-ci-extra"}]
    assert github.reruns[1:] == [(planned["id"], "rerun")]


def test_the_states_block_leaves_the_author_and_other_bots_alone(github):
    github.push({"suitegate.toml": CONFIG + 'states = [{ workflow = "suitegate.yml", title = "Tests" }]\n'})
    example = "```\n<!-- pr-states:start -->\nmine\n<!-- pr-states:end -->\n```"
    github.pulls[1]["body"] = text = f"My \\1 change.\r\n\r\n{example}  "
    handle(workspace(github), *github.events[1])
    assert github.pulls[1]["body"].startswith(f"{text}\n\n<!-- pr-states:start -->\n---\n### CI States")
    edited = github.pulls[1]["body"].replace("States\n\n", "States\n\nAnother bot's line\n") + "\nP.S."
    github.pulls[1]["body"] = edited
    run = github.start_run(pull=1)
    handle(workspace(github), "workflow_run", github.finish(run))
    state = f":white_check_mark: [Run #{run['id']}]({run['html_url']})"
    assert github.pulls[1]["body"] == edited.replace("_Not run at this head_", state) != edited
    github.start_run(pull=1)["actor"] = {"login": "suitegate[bot]", "type": "Bot"}
    assert handle(workspace(github), *github.events[1]) == [], "its own edit must not lead to another"


@pytest.mark.parametrize("seed", range(2))
def test_three_jobs_at_once_on_a_failing_github_answer_once(github, seed):
    github.page_size, github.list_lag = 1, 3
    github.finish(github.start_run(pull=1), "failure")
    payload = github.say(1, "author", "/rerun-test test_tax.py test_copy.py\n/rerun-failed-ci")
    jobs = [workspace(github) for _ in range(3)]
    github.chaos(0.2, seed)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda job: handle(job, "issue_comment", payload), jobs))
    assert dispatched(github) == [("ubuntu-latest", [TAX]), ("gpu-box", [COPY])]
    assert (len(github.replies(1)), len(github.reruns), reactions(github)) == (2, 1, ["+1"])
    assert all(run["html_url"] in github.replies(1)[0] for run in github.dispatches)


def test_a_job_that_dies_after_a_dispatch_is_finished_by_the_next(github):
    payload = github.say(1, "author", "/rerun-test test_tax.py test_copy.py")
    github.fail("PATCH .*/comments", "exhausted")
    with pytest.raises(Unavailable):
        handle(workspace(github), "issue_comment", payload)
    assert len(github.dispatches) == 1
    handle(workspace(github), "issue_comment", payload)
    assert len(github.dispatches) == 2
    assert all(run["html_url"] in github.replies(1)[0] for run in github.dispatches)


def test_plan_why_triage_and_postmortem(github):
    assert TAX in say(github, "/suitegate plan")
    assert "shop/tax.py" in say(github, "/suitegate why test_tax.py")
    assert "is not affected" in say(github, "/suitegate why test_copy.py")
    assert "No finished run has failed" in say(github, "/suitegate triage")
    played(github, github.start_run(pull=1), failed=[TAX], name="unit")
    assert "Caused by this change" in say(github, "/suitegate triage")
    assert "may not ask" in say(github, "/suitegate plan", "passerby")

    broken = github.push(copy("None"), "Simplify the copy (#9)")
    played(github, github.start_run(event="schedule"), failed=[COPY])
    assert broken[:10] in say(github, "/suitegate postmortem test_copy.py")
