"""What GitHub and its runners do beyond the plain case: containers, narrow tokens, queues, attempts and delays."""

import pytest
from github_runner import Runner
from github_shop import COPY, OWN_JOBS, TAX, copy, job_log, played, shards_ran, tax, workspace
from github_world import public

from suitegate.service.bot.events import handle


def plan_job(github, runner):
    run = github.start_run(pull=github.open_pull(tax(21)))
    job = runner.workflow(run, github.events[-1][1], only=["plan"])["plan"]
    assert job.ok, job.log
    assert TAX in job.outputs["matrix"]
    assert COPY not in job.outputs["matrix"]


def test_a_container_whose_checkout_is_another_users(github):
    plan_job(github, Runner(github, env={"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}))


def test_a_sparse_checkout_of_a_private_repository_with_no_credential_left(github, monkeypatch):
    def sparse(github, commit, folder):
        github.git("init", "-q", folder)
        github.git("-C", folder, "remote", "add", "origin", github.bare.as_uri())
        github.git("-C", folder, "sparse-checkout", "set", ".github")
        github.git("-C", folder, "fetch", "-q", "--depth=1", "--filter=blob:none", "origin", commit)
        github.git("-C", folder, "checkout", "-q", "--detach", commit)
        github.git("-C", folder, "remote", "set-url", "origin", github.html_url)

    monkeypatch.setattr("github_runner.checkout", sparse)
    plan_job(github, Runner(github))


def test_fetching_keeps_the_settings_that_the_job_gives_git(github, monkeypatch):
    clone = workspace(github).clone
    clone._url = "http://127.0.0.1:1/mirrored.git"
    given = {"COUNT": "1", "KEY_0": f"url.{github.bare}.insteadOf", "VALUE_0": clone._url}
    for name, value in given.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    assert clone.branch("main") == github.tip()


def test_a_token_that_may_not_create_labels_still_comments(github, step):
    github.may_create_labels = False
    run = github.start_run(pull=github.open_pull(tax(21)))
    step(run)
    step(run)
    (comment,) = github.replies(1)
    assert TAX in comment


@pytest.mark.parametrize(("strategy", "files"), [("ALLGREEN", {TAX}), ("HEADGREEN", {TAX, COPY}), (None, {TAX, COPY})])
def test_a_queue_entry_answers_for_those_ahead_unless_they_must_pass_too(github, step, strategy, files):
    github.queue_strategy = strategy
    ahead = github.push(copy("rows"), branch="queue")
    group = {"base_sha": ahead, "base_ref": "refs/heads/main", "head_sha": github.push(tax(21), branch="queue")}
    assert step(github.start_run(event="merge_group", branch="queue"), payload={"merge_group": group}).files == files


def test_the_full_label_in_any_case(github, step):
    assert COPY in step(github.start_run(pull=github.open_pull(tax(21), labels=["Run-All-Tests"]))).files


def test_the_verdict_waits_for_a_log_that_is_still_being_stored(github, step):
    github.push(OWN_JOBS)
    run = github.start_run(pull=github.open_pull(tax(21)))
    github.add_job(run, "unit", "success", job_log([TAX]))
    github.jobs_of(run)[0]["_unstored"] = 3
    assert step(run, "verdict").status == 0


def test_the_verdict_waits_for_a_list_of_jobs_that_lags(github, step):
    run = github.start_run(pull=github.open_pull(tax(21)))
    shards_ran(github, run, step(run).shards)
    running = public(github.add_job(run, "wheel", "failure")) | {"status": "in_progress", "conclusion": None}
    github.reply_once("GET .*/jobs$", 200, {}, {"total_count": 1, "jobs": [running]})
    assert step(run, "verdict").status == 1
    assert github.injected


def test_a_second_attempt_keeps_earlier_passes_and_drops_the_shards_of_an_old_plan(github, step):
    github.push(OWN_JOBS)
    run = github.start_run(pull=github.open_pull(tax(21) | copy("rows")))
    github.add_job(run, "kernel 1/1", "success", job_log([COPY]))
    github.add_job(run, "unit 2/2", "failure", job_log(failed=[TAX]))
    kept = github.jobs_of(run)[0]
    run["run_attempt"] = 2
    github.jobs[1] = kept | {"id": 1, "run_attempt": 2, "_log": None}
    github.add_job(run, "unit 1/1", "success", job_log([TAX]))
    done = step(run, "verdict")
    assert (done.status, "2 passed" in done.summary) == (0, True)


def test_a_reply_that_was_edited_on_the_page_is_still_brought_up_to_date(github):
    handle(workspace(github), "issue_comment", github.say(github.open_pull(tax(21)), "author", "/rerun-test test_tax"))
    reply = github.comments[max(github.comments)]
    reply["body"] = reply["body"].replace("\n", "\r\n")
    handle(workspace(github), "workflow_run", played(github, github.dispatches[0], [TAX]))
    assert "✅" in reply["body"]


def test_a_rerun_passes_where_the_service_stands_in_for_the_bots_workflow(github):
    github.push({".github/workflows/suitegate-bot.yml": None})
    run = github.start_run("suitegate-rerun.yml", "workflow_dispatch")
    report = Runner(github).workflow(run, {"repository": github.repo()}, only=["report"])["report"]
    assert report.ok and "422" in report.log
