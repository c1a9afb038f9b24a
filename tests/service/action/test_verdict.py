import io
import json
import zipfile

import pytest
from github_shop import BACKEND, COPY, CULPRIT, TAX, copy, job_log, played, tax, unittest_file, workspace
from github_standin import READ_ONLY_TOKEN
from markdown_it import MarkdownIt

from suitegate.service.action.results import results_of
from suitegate.service.bot.events import handle
from suitegate.service.escapes.runs import Job, Run
from suitegate.service.logs.records import LogReport
from suitegate.suites.planning.plan import Plan, PlannedSuite


def planned(github, step, files, *arguments, **options):
    run = github.start_run(pull=github.open_pull(files, **options))
    step(run, "plan", *arguments, **{"token": READ_ONLY_TOKEN} if options.get("fork") else {})
    return run


def test_a_green_job_that_never_ran_the_test_is_no_pass(github, step):
    run = planned(github, step, tax(21) | copy("rows"))
    github.add_job(run, "unit", "success", job_log([TAX]))
    github.add_job(run, "kernel", "success", "nothing to do")
    done = step(run, "verdict")
    assert done.status == 1
    assert f"**Never ran at this head:** `{COPY}`" in done.summary

    played(github, github.start_run("gpu.yml", pull=1), passed=[COPY])
    assert step(run, "verdict").status == 0
    (comment,) = github.replies(1)
    assert "✅" in comment
    assert "2 passed" in comment


def test_a_job_that_fails_after_its_tests_passed_is_no_pass(github, step):
    run = planned(github, step, tax(21))
    github.add_job(run, "unit", "failure", job_log([TAX]))
    assert "**Failed outside their tests:** `unit`" in step(run, "verdict").summary


def test_with_no_plan_job_it_plans_again_and_fails(github, step):
    assert step(github.start_run(pull=github.open_pull(tax(21))), "verdict").status == 1


def test_a_new_title_keeps_the_heads_earlier_failure(github, step):
    first = planned(github, step, tax(0))
    played(github, first, failed=[TAX], name="unit")
    github.label(1, "docs")
    second = github.start_run(pull=1)
    assert step(second).files == set()
    done = step(second, "verdict")
    assert done.status == 1
    assert f"**Failed:** `{TAX}`" in done.summary


def test_a_new_label_runs_again_what_passed_in_a_job_that_failed_afterwards(github, step):
    first = planned(github, step, tax(21) | copy("rows"))
    github.add_job(first, "unit", "failure", job_log([TAX]))
    played(github, first, passed=[COPY])
    github.label(1, "docs")
    second = github.start_run(pull=1)
    assert step(second).files == {TAX}
    assert step(second, "verdict").status == 1
    github.add_job(second, "unit", "success", job_log([TAX]))
    assert step(second, "verdict").status == 0


def test_a_new_label_keeps_the_failure_of_a_test_that_was_not_planned(github, step):
    played(github, planned(github, step, tax(21)), passed=[TAX], failed=[COPY])
    github.label(1, "docs")
    second = github.start_run(pull=1)
    assert step(second).files == set()
    done = step(second, "verdict")
    assert (done.status, COPY in done.summary) == (1, True)


def test_red_checks_that_are_not_this_changes(github, step):
    github.push(CULPRIT)
    played(github, github.start_run(event="schedule"), failed=[BACKEND])
    run = planned(github, step, tax(0))
    played(github, github.start_run("gpu.yml", pull=1), failed=[BACKEND])
    github.add_job(run, "unit", "failure", job_log(failed=[TAX], error="AssertionError: 0"))
    table = step(run, "verdict").summary.partition("not this change's")[2].partition("\n\n#")[0]
    assert f"| `kernel` | `{BACKEND}` | broken on main |" in table
    assert "`unit`" not in table


def test_it_says_when_main_has_changed_what_the_tests_depend_on(github, step):
    run = planned(github, step, tax(21))
    github.add_job(run, "unit", "success", job_log([TAX]))
    github.push(copy("rows"))
    assert "changed nothing that these tests depend on" in step(run, "verdict").summary
    github.push({"tests/unit/test_rate.py": unittest_file("from shop.tax import rate", "rate() == 20")})
    done = step(run, "verdict")
    assert "changes that also affect `tests/unit/test_rate.py`" in done.summary
    assert done.status == 0


def test_a_retarget_voids_the_verdict(github, step):
    github.push({}, branch="release")
    run = planned(github, step, {"README.md": ""})
    assert step(run, "verdict").status == 0
    github.retarget(1, "release")
    assert step(run, "verdict").status == 1


def test_shadow_mode_reports_a_failure_that_the_plan_would_have_skipped(github, step):
    run = planned(github, step, tax(21), "--shadow")
    github.add_job(run, "all", "failure", job_log([TAX, BACKEND], [COPY]))
    done = step(run, "verdict")
    assert done.status == 0
    assert f"the plan would have skipped it:** `{COPY}`" in done.summary


def test_a_pass_on_one_backend_does_not_stand_for_another():
    suites = tuple(PlannedSuite("kernel", backend, "", 1, (("a.py",),)) for backend in ("cuda", "amd"))
    plan = Plan(base=None, head=None, changed=(), tests=(), suites=suites)

    def result(*names):
        jobs = [Job(name=name, log=LogReport(source="", outcome="passed", passed=["a.py"])) for name in names]
        return results_of(plan, [Run(id=1, commit="", started=None, jobs=jobs)])["a.py"]

    assert result("kernel (cuda) 1/1") == "never ran"
    assert result("kernel (cuda) 1/1", "kernel (amd) 1/1") == "passed"


def uploaded(github):
    return json.loads(zipfile.ZipFile(io.BytesIO(github.artifacts[max(github.artifacts)]["_zip"])).read("report.json"))


def relayed(github, run, report):
    github.upload(run, "suitegate-report", {"report.json": report if isinstance(report, bytes) else json.dumps(report)})
    return " ".join(handle(workspace(github), "workflow_run", github.finish(run, "success")))


def test_the_relay_posts_a_forks_plan_where_the_run_belongs_and_nowhere_else(github, step):
    other = github.open_pull(tax(5))
    run = planned(github, step, tax(21), fork=True)
    report = uploaded(github)
    assert not github.comments
    assert "not about that run's pull request" in relayed(github, run, report | {"pull": other})
    assert "version 2" in relayed(github, run, report | {"version": 2})
    assert "not a report" in relayed(github, run, b"[" * 100_000)
    absurd = report["plan"] | {"seconds": -1e308, "full_seconds": 1e-308}
    assert "make no sense" in relayed(github, run, report | {"plan": absurd})
    assert not github.comments
    relayed(github, run, report)
    (comment,) = github.replies(2)
    github.update_pull(2, tax(22))
    relayed(github, run, report | {"shadow": True})
    assert github.replies(2) == [comment]
    assert TAX in comment


@pytest.mark.parametrize(
    "attack", ["[x](http://e.invalid) @all", "`\n\n# <img src=e>|`", "```\n</details>\n<img src=e>"]
)
def test_no_string_of_a_relayed_report_adds_markup(github, step, attack):
    run = planned(github, step, CULPRIT, fork=True)
    step(run, "verdict", token=READ_ONLY_TOKEN)
    report = uploaded(github)
    report["plan"] |= {"warnings": ["w"], "widened": [{"path": "p", "reason": "r", "everything": False}], "rerun": "r"}
    report["verdict"] |= {"notes": ["n"], "not_ours": [dict.fromkeys(("job", "test", "cause", "evidence"), "x")]}

    def poisoned(value, key=""):
        if isinstance(value, dict):
            return {name: poisoned(part, name) for name, part in value.items()}
        if isinstance(value, list):
            return [poisoned(part) for part in value]
        return attack if isinstance(value, str) and key not in ("status", "level") else value

    relayed(github, run, poisoned(report | {"parent": 1, "inherited": ["i"]}) | {"head": report["head"]})
    (comment,) = github.replies(1)
    blocks = MarkdownIt("commonmark").enable("table").parse(comment)
    pieces = [piece for block in blocks for piece in block.children or [block]]
    assert not [piece for piece in pieces if piece.type in ("link_open", "image")]
    assert not [piece for piece in pieces if piece.type.startswith("html") and "<img" in piece.content]
    assert not [piece for piece in pieces if piece.type == "text" and "@all" in piece.content]
