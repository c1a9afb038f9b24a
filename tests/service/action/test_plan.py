import json

import pytest
from github_shop import BACKEND, CONFIG, COPY, CULPRIT, TAX, copy, shards_ran, tax, unittest_file

from suitegate.core.findings import Finding
from suitegate.service.action.environment import annotate_findings, say
from suitegate.service.action.outputs import MAX_JOBS, MAX_MATRIX, SuiteSettings, matrix_of
from suitegate.suites.planning.plan import PlannedSuite
from suitegate.suites.project import Project

EVERYTHING = {TAX, BACKEND, COPY}


def plan_pull(github, step, number, *arguments, **options):
    return step(github.start_run(pull=number), "plan", *arguments, **options)


def test_outputs_of_a_pull_request(github, step):
    outputs = (
        '[github.outputs]\nwheel = { paths = ["docs/**"] }\ngpu = { suites = ["ker*"] }\ncpu = { suites = ["unit"] }\n'
    )
    github.push({"suitegate.toml": CONFIG + outputs})
    done = plan_pull(github, step, github.open_pull(tax(21) | {"docs/a.md": ""}))
    shard = {"name": "unit (cpu) 1/1", "suite": "unit", "backend": "cpu", "runner": "ubuntu-latest", "files": [TAX]}
    shard["settings"] = {"style": "script", "env": {"PYTHONPATH": "."}, "timeout": 1200.0}
    partitions = json.loads(done.outputs["partitions"])
    assert (partitions["unit"], partitions["kernel"]) == ({"size": 1, "arr": [0]}, {"size": 0, "arr": []})
    assert {name: json.loads(done.outputs[name]) for name in ("any", "matrix", "suites", "files", "flags")} == {
        "any": True,
        "matrix": {"include": [shard]},
        "suites": {"kernel": False, "unit": True},
        "files": {"kernel": [], "unit": [TAX]},
        "flags": {"wheel": True, "gpu": False, "cpu": True},
    }
    assert done.outputs["save-cache"] == "false"
    assert TAX in done.summary


def test_one_comment_follows_the_head(github, step):
    pull = github.open_pull({"README.md": "x"})
    stale = github.start_run(pull=pull), github.events[-1][1]
    assert plan_pull(github, step, pull).outputs["any"] == "false"
    github.update_pull(pull, tax(21))
    plan_pull(github, step, pull)
    step(stale[0], payload=stale[1])
    (comment,) = github.replies(pull)
    assert TAX in comment


def test_a_test_that_main_gained_since_the_branch_point_is_planned(github, step):
    pull = github.open_pull(tax(21))
    github.push({"tests/kernel/test_rate.py": unittest_file("from shop.tax import rate", "rate()")} | copy("rows"))
    github.test_merge(pull)
    assert plan_pull(github, step, pull).files == {TAX, "tests/kernel/test_rate.py"}


def test_a_pull_request_cannot_shrink_its_own_plan(github, step):
    pull = github.open_pull(tax(21) | {"suitegate.toml": 'ignore = ["**"]\n' + CONFIG})
    assert TAX in plan_pull(github, step, pull).files


def test_the_change_that_mends_broken_settings_runs_everything(github, step):
    github.push({"suitegate.toml": "[[suites"})
    run = github.start_run(pull=github.open_pull({"suitegate.toml": 'ignore = ["**"]\n' + CONFIG}))
    done = step(run)
    assert done.files == EVERYTHING
    shards_ran(github, run, done.shards)
    assert step(run, "verdict").status == 0


def test_drift_and_a_bad_registration_are_annotated(github, step):
    no_main = {"tests/unit/test_new.py": "def test_a():\n    assert 1\n"}
    log = plan_pull(github, step, github.open_pull(CULPRIT | no_main)).log
    assert "::error file=shop/backend.py,line=2,title=suitegate%3A missing-member::" in log
    assert "::error file=tests/unit/test_new.py," in log


@pytest.mark.parametrize("in_the_diff", [True, False])
def test_a_repair_is_shown_as_a_diff_and_suggested_where_github_allows(github, step, in_the_diff):
    real = "class Till:\n    def __init__(self):\n        self.cash = 0\ndef count(till):\n    return till.cash\n"
    path, imports = "tests/unit/test_till.py", "from types import SimpleNamespace\nfrom shop.till import count"
    test = unittest_file(imports, "count(SimpleNamespace(cash=1))")
    github.push({"shop/till.py": real, path: test})
    edited = {path: test.replace("cash=1", "cash=2")} if in_the_diff else {}
    pull = github.open_pull({"shop/till.py": real.replace("cash", "coins")} | edited)
    plan_pull(github, step, pull)
    plan_pull(github, step, pull)
    (comment,) = github.replies(pull)
    assert "```diff" in comment and "SimpleNamespace(coins=" in comment
    suggestions = github.pulls[pull].get("_review_comments", [])
    assert len(suggestions) == in_the_diff
    for suggestion in suggestions:
        lines = edited[suggestion["path"]].splitlines(keepends=True)
        lines[suggestion["start_line"] - 1 : suggestion["line"]] = suggestion["body"].split("```suggestion\n")[1][:-3]
        assert "".join(lines) == edited[path].replace("cash", "coins")


def test_a_stacked_pull_request_through_a_squash_merge_and_a_retarget(github, step):
    parent = github.open_pull(copy("[*rows]"), branch="parent")
    child = github.open_pull(tax(21), base="parent")
    stacked = plan_pull(github, step, child)
    assert stacked.files == {TAX}
    assert f"Stacked on #{parent}" in stacked.summary
    assert f"Its changes affect `{COPY}`" in stacked.summary

    github.retarget(child, "main")
    assert plan_pull(github, step, child).files == {TAX, COPY}, "the parent's changes would now merge with it"
    github.merge(parent)
    assert plan_pull(github, step, child).files == {TAX}, "on the old merge commit"
    github.test_merge(child)
    assert plan_pull(github, step, child).files == {TAX}, "on the new one"


def test_a_layer_of_githubs_own_stack_does_not_answer_for_what_main_gained(github, step):
    parent = github.open_pull({"README.md": "x"}, branch="parent")
    child = github.open_pull(tax(21), base="parent")
    github.push(copy("rows"))
    below, pull = github.test_merge(parent), github.pulls[child]
    tree = github.git("merge-tree", "--write-tree", below, pull["head"]["sha"])
    pull["_merge"] = github.git("commit-tree", tree, "-p", below, "-p", pull["head"]["sha"], "-m", "Merge")
    github.set_ref(f"refs/pull/{child}/merge", pull["_merge"])
    payload = {"pull_request": github.pull(child) | {"stack": {"position": 2}}}
    assert plan_pull(github, step, child, payload=payload).files == {TAX}


@pytest.mark.parametrize("merged", [True, False])
def test_a_label_on_a_closed_pull_request_runs_nothing_and_says_nothing(github, step, merged):
    pull = github.open_pull(tax(21))
    github.merge(pull) if merged else github.pulls[pull].update(state="closed")
    github.label(pull, "docs")
    run = github.start_run(pull=pull)
    assert step(run).outputs["any"] == "false"
    assert step(run, "verdict").status == int(not merged), "reopened, it must not find a green check"
    assert github.replies(pull) == []


def test_a_runner_may_be_several_labels_or_a_group(github, step):
    runners = 'runners = { cpu = ["self-hosted", "big"], gpu-box = { group = "h100" } }\n'
    github.push({"suitegate.toml": CONFIG + runners})
    shards = plan_pull(github, step, github.open_pull(tax(21) | copy("rows"))).shards
    assert {one["suite"]: one["runner"] for one in shards} == {
        "unit": ["self-hosted", "big"],
        "kernel": {"group": "h100"},
    }


def test_a_label_is_read_live_and_runs_what_has_no_result(github, step):
    pull = github.open_pull(tax(21))
    first, opened = github.start_run(pull=pull), github.events[-1][1]
    shards_ran(github, first, step(first).shards)
    step(first, "verdict")
    github.label(pull, "docs")
    assert plan_pull(github, step, pull).outputs["any"] == "false"
    github.label(pull, "run-all-tests")
    assert plan_pull(github, step, pull).files == {BACKEND, COPY}
    assert step(first, payload=opened).files == EVERYTHING


def test_shadow_mode_asks_for_everything_and_reports_the_plan(github, step):
    done = plan_pull(github, step, github.open_pull(tax(21)), "--shadow")
    assert done.files == EVERYTHING
    assert "Shadow mode" in done.summary
    assert COPY not in done.summary


def test_backends_narrow_the_plan(github, step):
    assert plan_pull(github, step, github.open_pull(tax(21) | copy("rows")), "--backends", "cuda").files == {COPY}


def test_an_internal_error_runs_everything(github, step, monkeypatch):
    monkeypatch.setattr(Project, "_index", lambda *_: 1 / 0)
    done = plan_pull(github, step, github.open_pull(tax(21)))
    assert (done.status, done.files) == (0, EVERYTHING)
    assert "ZeroDivisionError" in done.summary


def test_the_plan_survives_an_outage_of_the_api(github, step):
    pull = github.open_pull(tax(21))
    github.fail("GET /repos|POST", "exhausted", times=50)
    done = plan_pull(github, step, pull)
    assert (done.status, done.files) == (0, {TAX})
    assert "::warning::The comment is not up to date" in done.log


def test_a_push_is_planned_from_where_the_branch_was(github, step):
    github.push(tax(21))
    done = step(github.start_run(event="push"))
    assert (done.files, done.outputs["save-cache"]) == ({TAX}, "true")


@pytest.mark.parametrize("before", ["0" * 40, "f" * 40, "--upload-pack=x", "abandoned"])
def test_a_push_with_no_usable_before_goes_by_the_default_branch_or_runs_everything(github, step, before):
    before = github.push(tax(21), branch="old") if before == "abandoned" else before
    github.push(tax(21) | {"README.md": ""}, branch="topic")
    done = step(github.start_run(event="push", branch="topic"), payload={"before": before})
    assert (done.files, done.outputs["save-cache"]) == ({TAX}, "false")
    assert step(github.start_run(event="push"), payload={"before": before}).files == EVERYTHING


def test_a_distant_merge_base_is_fetched(github, step):
    commit = github.push(tax(21), branch="topic")
    for number in range(120):
        commit = github.git("commit-tree", f"{commit}^{{tree}}", "-p", commit, "-m", number)
    github.set_ref("refs/heads/topic", commit)
    assert step(github.start_run(event="workflow_dispatch", branch="topic")).files == {TAX}


def test_a_merge_group_is_planned_against_its_base(github, step):
    base = github.push(copy("rows"), branch="queue")
    group = {"merge_group": {"base_sha": base, "head_sha": github.push(tax(21), branch="queue")}}
    assert step(github.start_run(event="merge_group", branch="queue"), payload=group).files == {TAX}


def test_a_schedule_runs_nightly_suites_too_and_a_manual_run_does_not(github, step):
    github.push({"suitegate.toml": CONFIG + '[[suites]]\nname = "kernel"\nschedule = "nightly"\n'})
    assert step(github.start_run(event="schedule")).files == EVERYTHING
    assert step(github.start_run(event="workflow_dispatch")).files == {TAX}


def test_the_matrix_keeps_to_githubs_limits_and_loses_no_file():
    many = PlannedSuite("many", "cuda", "gpu", 1, tuple((f"t{number}.py",) for number in range(400)))
    huge = PlannedSuite(
        "huge", "cpu", "cpu", 1, tuple(tuple(f"{'x' * 80}{s}{n}" for n in range(900)) for s in range(9))
    )
    shards = matrix_of([many, huge], lambda suite: (suite.runner, SuiteSettings()), {})
    assert len(shards) == MAX_JOBS
    assert sum(len(json.dumps(shard.files)) for shard in shards) < MAX_MATRIX
    assert sorted(path for shard in shards for path in shard.files) == sorted(path for (path,) in many.shards)
    assert [shard.part for shard in shards if shard.suite == "huge"] == [f"{number}/9" for number in range(1, 10)]


def test_text_cannot_become_a_workflow_command(capsys):
    annotate_findings([Finding("rule", "error", "50%\n::add-mask::x", "a,b:\n.py", 1)] * 12)
    say("::error::a\n::error::b ##[error]c")
    *annotations, line = capsys.readouterr().out.splitlines()
    assert annotations == ["::error file=a%2Cb%3A%0A.py,line=1,title=suitegate%3A rule::50%25%0A::add-mask::x"] * 10
    assert line == "- ::error::a ::error::b ## [error]c"


def test_outside_a_workflow_it_says_what_is_missing(repo, monkeypatch):
    monkeypatch.delenv("GITHUB_EVENT_NAME", raising=False)
    done = repo.cli("action")
    assert done.returncode == 2
    assert "GITHUB_EVENT_NAME is not set" in done.stderr
