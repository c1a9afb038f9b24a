"""The verdict where the repository's own jobs run the tests, so that only their logs say what ran."""

import pytest
from github_shop import CONFIG, COPY, OWN_JOBS, TAX, copy, job_log, played, tax


@pytest.fixture
def planned(github, step):
    def plan(files, config=CONFIG):
        github.push(OWN_JOBS | {"suitegate.toml": config})
        run = github.start_run(pull=github.open_pull(files))
        step(run)
        return run

    return plan


def test_a_green_job_that_never_ran_the_test_is_no_pass(github, step, planned):
    run = planned(tax(21) | copy("rows"))
    github.add_job(run, "unit", "success", job_log([TAX]))
    github.add_job(run, "kernel", "success", "nothing to do")
    done = step(run, "verdict")
    assert done.status == 1
    assert f"**Never ran at this head:** `{COPY}`" in done.summary
    played(github, github.start_run("gpu.yml", pull=1), passed=[COPY])
    assert step(run, "verdict").status == 0


def test_a_hosted_runner_does_not_pass_a_gpu_suite(github, step, planned):
    run = planned(copy("rows"))
    github.add_job(run, "kernel", "success", job_log([COPY]), labels=["ubuntu-latest"])
    assert step(run, "verdict").status == 1
    github.add_job(run, "anything", "success", job_log([COPY]), labels=["gpu-box"])
    assert step(run, "verdict").status == 0


def test_a_backend_is_a_whole_word_of_the_jobs_name(github, step, planned):
    second = '[[suites]]\nname = "kernel"\nbackend = "cuda13"\ntests = ["tests/kernel/**/test_*.py"]\n'
    run = planned(copy("rows"), second + CONFIG)
    github.add_job(run, "kernel on cuda13", "success", job_log([COPY]))
    assert step(run, "verdict").status == 1
    github.add_job(run, "kernel on cuda", "success", job_log([COPY]))
    assert step(run, "verdict").status == 0


def test_a_job_that_fails_after_its_tests_passed_is_no_pass(github, step, planned):
    run = planned(tax(21))
    github.add_job(run, "unit", "failure", job_log([TAX]))
    assert "outside their tests:** `unit`" in step(run, "verdict").summary


def test_a_new_label_does_not_forget_a_failure_that_was_not_planned(github, step, planned):
    first = planned(tax(21))
    played(github, first, passed=[TAX], failed=[COPY], name="unit")
    assert step(first, "verdict").status == 1
    github.label(1, "docs")
    second = github.start_run(pull=1)
    step(second)
    assert step(second, "verdict").status == 1


def test_a_path_that_holds_a_secrets_value(github, step, planned):
    run = planned(tax(21))
    github.add_job(run, "unit", "success", job_log([TAX.replace("tax", "***")]))
    assert step(run, "verdict").status == 0


def test_the_merge_queue_reads_other_workflows_too(github, step):
    base = github.push(OWN_JOBS)
    group = {"merge_group": {"base_sha": base, "head_sha": github.push(copy("rows"), branch="queue")}}
    run = github.start_run(event="merge_group", branch="queue")
    step(run, payload=group)
    assert step(run, "verdict", payload=group).status == 1
    played(github, github.start_run("gpu.yml", "merge_group", branch="queue"), passed=[COPY])
    assert step(run, "verdict", payload=group).status == 0
