import json
import re

import pytest
from ci_files import CI, FILTERED, KERNEL, KERNEL_TEST, POOL, PROJECT, running

from suitegate.service.backtest.budgets import within
from suitegate.service.planning.planner import make_plan
from suitegate.service.planning.projects import open_project
from suitegate.suites.planning.budget import Budget

OTHER = {"tests/kernels/test_other.py": "def test_it():\n    pass\n"}
HOSTILE = '<script>alert("x")</script>'


@pytest.fixture
def commits(repo):
    repo.commit(PROJECT | OTHER | {CI: FILTERED})
    return [
        repo.commit({POOL: "def size():\n    return 2\n"}, HOSTILE),
        repo.commit({KERNEL: PROJECT[KERNEL].replace("size()", "size() + 1")}),
        repo.commit({"README.md": "More\n"}),
    ]


def test_gpu_time_three_ways_and_the_skipped_tests(repo, commits):
    result = repo.json("backtest")
    rows = [(row["commit"], *row["cost"].values(), row["skipped"]) for row in reversed(result["commits"])]
    assert rows == [
        (commits[0], 20, 0, 20, 10, 0, [KERNEL_TEST]),
        (commits[1], 20, 20, 20, 10, 10, []),
        (commits[2], 20, 0, 0, 0, 0, []),
    ]
    assert result["total"] == {"everything": 60, "today": 20, "suites": 40, "files": 20, "filtered": 10}
    assert (result["backends"], [suite["name"] for suite in result["suites"]]) == (["cuda"], ["ci / kernels"])


def test_budgets_with_the_cases_that_each_catches(repo, commits):
    case = {"version": 1, "culprit": commits[0], "test": KERNEL_TEST}
    repo.write(
        {
            ".suitegate/escapes/a.json": json.dumps(case),
            ".suitegate/escapes/b.json": json.dumps(case | {"culprit": "f" * 40}),
        }
    )
    result = repo.json("backtest", "--budget", "100%", "0")
    rows = [(row["budget"], row["seconds"], len(row["caught"]), len(row["missed"])) for row in result["budgets"]]
    assert rows == [(None, 20, 1, 0), ("100%", 20, 1, 0), ("0", 10, 0, 1)]
    assert "not in this clone" in result["unknown"][0]
    printed = repo.cli("backtest", "-n", "1").stdout
    assert "this clone lacks: 1 replay case" in printed and "not known" not in printed


def test_cases_of_one_name_are_each_counted(repo, commits):
    tests = {"a": KERNEL_TEST.replace("kernels", "core"), "b": KERNEL_TEST}
    for name, test in tests.items():
        repo.write({f".suitegate/escapes/{name}.json": json.dumps({"version": 1, "culprit": commits[0], "test": test})})
    unlimited = repo.json("backtest", "-n", "1")["budgets"][0]
    assert (len(unlimited["caught"]), len(unlimited["missed"])) == (1, 1)


def test_commits_from_before_the_workflows_are_owned_up_to(repo):
    repo.commit(PROJECT)
    repo.commit({POOL: "def size():\n    return 2\n"})
    repo.commit({CI: running("pytest")})
    (line,) = repo.json("backtest")["unknown"]
    assert line.startswith("At 1 commit no job is seen to run a test")
    printed = repo.cli("backtest", "--format", "markdown").stdout
    assert line in printed and "not known" not in printed


def test_the_page_is_self_contained_and_titles_stay_text(repo, commits, tmp_path):
    done = repo.cli("backtest", "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert re.search(r"Today's workflows +0\.01 +33% +100%", done.stdout)
    assert (page.count("<polyline"), page.count('class="column"')) == (3, 3)
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|https?:|src=|href=", page)


def test_a_figure_that_leaves_out_a_job_says_so_first(repo):
    repo.commit(PROJECT | {CI: running("pytest tests/core"), ".github/workflows/more.yml": running("nox")})
    repo.commit({POOL: "def size():\n    return 2\n"})
    assert "among 1 more file" in repo.cli("backtest").stdout.splitlines()[1]


def test_workflows_that_cannot_be_read_are_not_given_a_figure(repo):
    repo.commit(PROJECT | {CI: running("tox")})
    repo.commit({POOL: "def size():\n    return 2\n"})
    printed = repo.cli("backtest", "--format", "markdown").stdout
    assert "is unknown" in printed
    assert "| Today" not in printed


@pytest.mark.parametrize(
    ("options", "cause"), [(["--backend", "tpu"], "cpu, cuda"), (["--head", "main~3"], "no commit")]
)
def test_bad_input(repo, commits, options, cause):
    done = repo.cli("backtest", *options)
    assert (done.returncode, cause in done.stderr) == (2, True)


@pytest.mark.parametrize("workflows", [{}, {CI: FILTERED}], ids=["cpu", "gpu"])
def test_a_budget_defers_what_select_defers(repo, workflows):
    more = {f"tests/kernels/test_{name}.py": PROJECT[KERNEL_TEST] for name in "abc"}
    repo.commit(PROJECT | more | workflows)
    repo.write({POOL: "def size():\n    return 2\n"})
    project = open_project(repo.path)
    change = project.change()
    whole = make_plan(project, change).plan
    for budget in ("0", "50%", "100%"):
        limited = within(whole, Budget.parse(budget), project.registry(change.head))
        assert limited.tests == make_plan(project, change, budget=budget).plan.tests
        assert bool(limited.paths("deferred")) == (budget != "100%")
