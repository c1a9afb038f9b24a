"""The verdict on the results that the Action's own shards hand over."""

import json
from pathlib import Path

import pytest
from github_shop import BACKEND, CONFIG, COPY, CULPRIT, TAX, copy, job_log, played, shards_ran, tax, unittest_file

from suitegate.service.action.verdict_notes import HISTORY_REQUESTS


def planned(github, step, files, *arguments):
    run = github.start_run(pull=github.open_pull(files))
    return run, step(run, "plan", *arguments).shards


def relabelled(github):
    github.label(1, "docs")
    return github.start_run(pull=1)


def test_neither_a_log_nor_another_workflow_stands_in_for_a_shard(github, step):
    run, (shard,) = planned(github, step, copy("rows"))
    played(github, github.start_run("gpu.yml", pull=1), passed=[COPY], name=shard["name"])
    github.add_job(run, shard["name"], "success", job_log([COPY]))
    done = step(run, "verdict")
    assert done.status == 1
    assert f"**Never ran at this head:** `{COPY}`" in done.summary
    shards_ran(github, run, [shard])
    assert step(run, "verdict").status == 0
    (comment,) = github.replies(1)
    assert "✅" in comment
    assert "1 passed" in comment


def test_a_pass_on_one_backend_does_not_stand_for_another(github, step):
    second = '[[suites]]\nname = "kernel"\nbackend = "cuda13"\ngpus = 0\ntests = ["tests/kernel/**/test_*.py"]\n'
    github.push({"suitegate.toml": second + CONFIG})
    run, shards = planned(github, step, copy("rows"))
    shards_ran(github, run, [shard for shard in shards if shard["backend"] == "cuda13"])
    assert step(run, "verdict").status == 1
    shards_ran(github, run, [shard for shard in shards if shard["backend"] == "cuda"])
    assert step(run, "verdict").status == 0


@pytest.mark.parametrize("conclusion", ["failure", "cancelled", "timed_out"])
def test_a_red_job_without_tests_is_red(github, step, conclusion):
    run, shards = planned(github, step, tax(21))
    shards_ran(github, run, shards)
    github.add_job(run, "wheel", conclusion, None)
    done = step(run, "verdict")
    assert (done.status, "outside their tests:** `wheel`" in done.summary) == (1, True)


@pytest.mark.parametrize(
    ("needs", "status"),
    [(["success", "skipped"], 0), (["success", "failure"], 1), ({"wheel": {"result": "cancelled", "outputs": {}}}, 1)],
)
def test_a_needed_job_counts_before_github_lists_it(github, step, needs, status):
    run, shards = planned(github, step, tax(21))
    shards_ran(github, run, shards)
    assert step(run, "verdict", "--needs", json.dumps(needs)).status == status


def test_a_new_plan_does_not_go_by_the_results_of_the_one_it_replaces(github, step):
    run, shards = planned(github, step, tax(21))
    shards_ran(github, run, shards)
    run["run_attempt"] = 2
    step(run)
    github.add_job(run, "plan", "success")
    assert step(run, "verdict").status == 1


def test_without_artifacts_it_reads_the_logs_of_the_shards_only(github, step):
    run, (shard,) = planned(github, step, tax(21))
    github.artifacts.clear()
    github.add_job(run, "unit", "success", job_log([TAX]))
    assert step(run, "verdict").status == 1
    github.artifacts.clear()
    github.add_job(run, shard["name"], "success", job_log([TAX]))
    assert step(run, "verdict").status == 0


def test_a_run_that_a_push_replaced_is_not_explained(github, step):
    run, shards = planned(github, step, tax(21))
    shards_ran(github, run, shards, failed=[TAX])
    github.update_pull(1, tax(22))
    assert step(run, "verdict").status == 1
    assert not [request for request in github.requests if request.endswith("/logs")]


@pytest.mark.parametrize(("skips_on", "status"), [((), 0), (("amd",), 0), (("cuda",), 1), (("cuda", "amd"), 1)])
def test_a_canary_must_pass_where_it_stands_for_others(github, step, skips_on, status):
    github.push({"suitegate.toml": f'[[suites]]\nname = "kernel"\nbackend = "amd"\ntests = ["{COPY}"]\n{CONFIG}'})
    run = github.start_run(pull=github.open_pull(copy("rows")))
    done = step(run)
    report = json.loads(Path(done.outputs["artifact-path"]).read_text())
    report["plan"]["covered"] = [{"path": BACKEND, "by": COPY}]
    github.upload(run, "suitegate-report", {"report.json": json.dumps(report)})
    for shard in done.shards:
        shards_ran(github, run, [shard], skipped=[COPY] * (shard["backend"] in skips_on))
    done = step(run, "verdict")
    assert (done.status, "had to pass" in done.summary) == (status, bool(status))


def test_a_lost_matrix_is_named(github, step):
    done = step(planned(github, step, tax(21))[0], "verdict")
    assert (done.status, "No shard was started" in done.summary) == (1, True)


def test_with_no_plan_job_it_plans_again_and_fails(github, step):
    assert step(github.start_run(pull=github.open_pull(tax(21))), "verdict").status == 1


def test_a_new_label_runs_again_what_failed_and_can_go_green(github, step):
    first, shards = planned(github, step, tax(21) | copy("rows"))
    shards_ran(github, first, shards, failed=[TAX])
    assert step(first, "verdict").status == 1
    second = relabelled(github)
    again = step(second)
    assert again.files == {TAX}
    assert step(second, "verdict").status == 1
    shards_ran(github, second, again.shards)
    assert "2 passed" in step(second, "verdict").summary
    third = relabelled(github)
    assert (step(third).files, step(third, "verdict").status) == (set(), 0)


def test_a_new_label_runs_again_what_passed_in_a_job_that_failed_afterwards(github, step):
    first, shards = planned(github, step, tax(21) | copy("rows"))
    for shard in shards:
        shards_ran(github, first, [shard], conclusion="failure" if TAX in shard["files"] else None)
    assert "outside their tests:** `unit (cpu) 1/1`" in step(first, "verdict").summary
    assert step(relabelled(github)).files == {TAX}


def test_red_checks_that_are_not_this_changes(github, step):
    github.push(CULPRIT)
    played(github, github.start_run(event="schedule"), failed=[BACKEND])
    run, shards = planned(github, step, tax(0))
    played(github, github.start_run("gpu.yml", pull=1), failed=[BACKEND])
    shards_ran(github, run, shards, failed=[TAX], error="AssertionError: 0")
    table = step(run, "verdict").summary.partition("not this change's")[2].partition("\n\n#")[0]
    assert f"| `kernel` | `{BACKEND}` | broken on main |" in table
    assert "`unit" not in table


def test_it_says_when_main_has_changed_what_the_tests_depend_on(github, step):
    run, shards = planned(github, step, tax(21))
    shards_ran(github, run, shards)
    github.push(copy("rows"))
    assert "changed nothing that these tests depend on" in step(run, "verdict").summary
    github.push({"tests/unit/test_rate.py": unittest_file("from shop.tax import rate", "rate() == 20")})
    done = step(run, "verdict")
    assert "changes that also affect `tests/unit/test_rate.py`" in done.summary
    assert done.status == 0


def test_a_retarget_voids_the_verdict(github, step):
    github.push({}, branch="release")
    run, _ = planned(github, step, {"README.md": ""})
    assert step(run, "verdict").status == 0
    github.retarget(1, "release")
    assert step(run, "verdict").status == 1


def test_shadow_mode_reports_a_failure_that_the_plan_would_have_skipped(github, step):
    run, shards = planned(github, step, tax(21), "--shadow")
    shards_ran(github, run, shards, failed=[COPY])
    done = step(run, "verdict")
    assert done.status == 0
    assert f"the plan would have skipped it:** `{COPY}`" in done.summary


@pytest.mark.parametrize(("red", "most"), [(0, 15), (1, 60), (150, 60)])
def test_requests_do_not_grow_with_the_jobs(github, step, red, most):
    suite = '[[suites]]\nname = "s{0}"\ntests = ["tests/many/test_{0}.py"]\n'
    tests = {f"tests/many/test_{number}.py": unittest_file("from shop.till import n", "n") for number in range(150)}
    github.push(tests | {"shop/till.py": "n = 1\n", "suitegate.toml": "".join(map(suite.format, range(150))) + CONFIG})
    other = github.open_pull(tax(5))
    for _ in range(HISTORY_REQUESTS * bool(red)):
        played(github, github.start_run(event="push"), failed=[TAX])
        played(github, github.start_run(pull=other), failed=[TAX])
    run, shards = planned(github, step, {"shop/till.py": "n = 2\n"})
    assert len(shards) == 150
    shards_ran(github, run, shards, failed=list(tests)[:red])
    github.requests.clear()
    done = step(run, "verdict", "--needs", json.dumps(["success", "failure" if red else "success"]))
    assert done.status == bool(red)
    assert len(github.requests) <= most
