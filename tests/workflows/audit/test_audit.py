import json

import pytest
from ci_files import (
    CI,
    CORE_TEST,
    FILTERED,
    KERNEL_TEST,
    POOL,
    PROJECT,
    REGISTERED,
    registered_test,
    running,
    workflow,
)

from suitegate.suites.project import Project
from suitegate.workflows.actions import step_limit
from suitegate.workflows.audit.report import Audit


def audit(repo, files, rule=None, *options):
    repo.commit(PROJECT | files)
    return [found for found in repo.json("audit", *options)["findings"] if rule in (None, found["rule"])]


def gap_files(findings):
    return {path for found in findings for path in found["files"]}


def suites_workflow(*suites):
    return running("\n".join(f"python run_suite.py --hw cuda --suite {name} --continue-on-error" for name in suites))


def test_a_gap_names_tests_files_line_history_and_schedule(repo):
    repo.commit(PROJECT | {CI: FILTERED})
    repo.commit({POOL: "def size():\n    return 2\n"})
    gap = next(found for found in repo.json("audit")["findings"] if POOL in found["files"])
    assert (gap["rule"], gap["path"], gap["line"], gap["tests"]) == ("trigger-gap", CI, 20, [KERNEL_TEST])
    assert gap["files"] == [POOL, "shop/core/__init__.py"]
    assert "Changed in 1 of the last 1 commit; 1 of those skipped" in gap["message"]
    assert "up to 12 hours" in gap["message"]


def test_gaps_include_data_files_and_native_sources_but_not_prose(repo):
    kernel = """
        from pathlib import Path
        def attend():
            load(sources=["attend.cu"]), open("README.md", "w"), open(f"{out}/results.json")
            return (Path(__file__).parents[2] / "tuning" / "h100.json").read_text()
    """
    files = {"csrc/attend.cu": '#include "util.h"\n', "csrc/util.h": "", "csrc/other.cu": "", "tuning/h100.json": "{}"}
    files["experiments/results.json"] = "{}"
    found = gap_files(audit(repo, files | {CI: FILTERED, "shop/kernels/attend.py": kernel}, "trigger-gap"))
    assert found == {"csrc/attend.cu", "csrc/util.h", "tuning/h100.json", "shop/__init__.py"}


@pytest.mark.parametrize(
    "other",
    [running("pytest tests/kernels"), running("tox"), running("pytest", "merge_group"), running("suitegate run")],
    ids=["known", "unknown", "merge queue", "suitegate"],
)
def test_no_gap_where_another_job_may_run_the_test(repo, other):
    assert audit(repo, {CI: FILTERED, ".github/workflows/other.yml": other}, "trigger-gap") == []


def test_a_rare_label_closes_no_gap(repo):
    job = (
        "all:\n  if: contains(github.event.pull_request.labels.*.name, 'full')\n  steps: [{run: pytest tests/kernels}]"
    )
    assert POOL in gap_files(audit(repo, {CI: FILTERED, ".github/workflows/full.yml": workflow(job)}, "trigger-gap"))


def test_a_nightly_workflow_that_tries_itself_has_no_gap(repo):
    on = f"{{schedule: [{{cron: '0 0 * * *'}}], pull_request: {{paths: [{CI}]}}}}"
    assert audit(repo, {CI: running("pytest", on)}) == []


def test_a_test_whose_own_edit_does_not_run_it(repo):
    (found,) = audit(repo, {CI: running("pytest", "{pull_request: {paths: [shop/**, tests/core/**]}}")})
    assert (found["rule"], found["tests"]) == ("untriggered-test", [KERNEL_TEST])


def test_a_negated_pattern_is_modelled_as_the_action_behaves(repo):
    (found,) = audit(repo, {CI: FILTERED.replace('"tests/kernels/**"', '"!shop/**/*.md"'), "shop/kernels/a.md": ""})
    assert (found["rule"], found["line"]) == ("negated-filter", 23)
    assert "10 of 10 files" in found["message"]


@pytest.mark.parametrize(
    ("pattern", "better"),
    [("tools/setup.sh", "ci/prepare.sh"), ("tools/**", None), ("shop/core", "shop/core/**"), ("gone/*.py", None)],
)
def test_a_dead_pattern_suggests_the_new_path(repo, pattern, better):
    repo.commit({"tools/setup.sh": "echo one\necho two\n"})
    moved = {"tools/setup.sh": None, "ci/prepare.sh": "echo one\necho two\n"}
    on = f"{{pull_request: {{paths: ['**.py', '{pattern}']}}}}"
    (found,) = audit(repo, moved | {CI: running("pytest", on)})
    assert found["rule"] == "dead-filter"
    assert f"`{pattern}`" in found["message"]
    assert (f"Did you mean `{better}`?" in found["message"]) if better else ("Did you mean" not in found["message"])


def test_registry_rules(repo):
    files = {
        CI: suites_workflow("unit-1-gpu", "kernel-1-gpu"),
        "suites/fine.py": registered_test("unit-1-gpu"),
        "suites/night.py": registered_test("unit-1-gpu", arguments=", nightly=True"),
        "suites/off.py": registered_test("unit-1-gpu", arguments=", disabled='slow'", main=False),
        "suites/no_main.py": registered_test("unit-1-gpu", main=False),
        "suites/spare.py": registered_test("spare-1-gpu"),
        "suites/typo.py": registered_test("kernels-1-gpu"),
        "suites/forgotten.py": "def test_it():\n    pass\n",
    }
    findings = [found for found in audit(repo, REGISTERED | files) if found["path"].startswith("suites/")]
    assert {(found["rule"], found["path"], found["suite"]) for found in findings} == {
        ("unregistered-test", "suites/forgotten.py", None),
        ("missing-entry-point", "suites/no_main.py", "unit-1-gpu"),
        ("unlisted-suite", "suites/typo.py", "kernels-1-gpu"),
        ("undispatched-suite", "suites/typo.py", "kernels-1-gpu"),
        ("undispatched-suite", "suites/spare.py", "spare-1-gpu"),
        ("undispatched-test", "suites/night.py", "unit-1-gpu"),
    }
    assert "`kernel-1-gpu`" in next(found["message"] for found in findings if found["rule"] == "unlisted-suite")


def test_a_suite_whose_name_is_computed_is_not_accused(repo):
    files = {CI: suites_workflow("${{ vars.KIND }}-1-gpu"), "suites/spare.py": registered_test("spare-1-gpu")}
    assert audit(repo, REGISTERED | files, "undispatched-suite") == []


def test_a_job_that_runs_a_pytest_file_as_a_script(repo):
    findings = audit(repo, {CI: running(f"python {CORE_TEST}")})
    assert [(found["rule"], found["level"], found["tests"]) for found in findings] == [
        ("missing-entry-point", "error", [CORE_TEST]),
        ("undispatched-test", "warning", [KERNEL_TEST]),
    ]


@pytest.mark.parametrize(
    ("condition", "script", "levels"),
    [
        ("success()", "echo ok", ["error"]),
        ("always()", "if [ ${{ needs.kernels.result }} = failure ]; then exit 1; fi", ["warning"]),
        ("always()", "if echo '${{ toJson(needs) }}' | grep -q failure; then exit 1; fi", ["warning"]),
        ("always()", "test ${{ needs.kernels.result }} = success", []),
        ("success()", "./deploy", []),
    ],
)
def test_a_skipped_job_that_satisfies_the_final_check(repo, condition, script, levels):
    final = (
        f"  finish:\n    needs: [core, kernels]\n    if: {condition}\n    steps:\n      - run: |\n          {script}\n"
    )
    assert [found["level"] for found in audit(repo, {CI: FILTERED + final}, "skipped-check")] == levels


@pytest.mark.parametrize(
    ("script", "count"),
    [("pytest -x", 1), (f"pytest -x {CORE_TEST}", 0), ("python run_suite.py --suite unit-1-gpu", 1), ("pytest", 0)],
)
def test_a_shard_that_stops_at_its_first_failure(repo, script, count):
    files = {f"suites/{name}.py": registered_test("unit-1-gpu") for name in "ab"} | {CI: running(script)}
    assert len(audit(repo, REGISTERED | files, "stops-at-first-failure")) == count


def test_broken_files_are_named_and_the_others_still_audited(repo):
    broken = {
        ".github/workflows/yaml.yml": "on: push\njobs:\n  a: [\n",
        ".github/workflows/expression.yml": workflow("a:\n  if: github.ref ==\n  steps: [{run: a}]"),
        ".github/workflows/retired.yml": "# on: pull_request\n# pytest\n",
    }
    findings = audit(repo, broken | {CI: FILTERED})
    places = [(found["path"], found["line"]) for found in findings if found["rule"] == "unreadable-workflow"]
    assert places == [(".github/workflows/expression.yml", 4), (".github/workflows/yaml.yml", 4)]
    assert POOL in gap_files(findings)


def test_a_workflow_saved_on_windows_gives_the_same_findings(repo):
    saved = FILTERED.replace("\n", "\r\n").encode("utf-8-sig")
    repo.commit(PROJECT | {CI: FILTERED})
    clean = repo.json("audit")["findings"]
    repo.write({CI: saved})
    assert repo.json("audit")["findings"] == clean != []


def test_nothing_examined_is_not_nothing_wrong(repo):
    repo.commit(PROJECT)
    assert "no GitHub workflow" in repo.json("audit")["summary"]


NEW_DEPENDENCY = {"shop/util.py": "", "shop/kernels/__init__.py": "import shop.util\n"}


def test_only_new_findings_since_the_base(repo):
    repo.commit(PROJECT | {CI: FILTERED})
    repo.write({CI: "# moves every line\n" + FILTERED})
    assert repo.cli("audit", "--base", "main").returncode == 0
    repo.write(NEW_DEPENDENCY)
    assert [found["files"] for found in repo.json("audit", "--base", "main")["findings"]] == [["shop/util.py"]]


def test_a_baseline_file(repo, tmp_path):
    baseline = tmp_path / "accepted.json"
    repo.commit(PROJECT | {CI: FILTERED})
    assert repo.cli("audit", "--write-baseline", baseline).returncode == 0
    repo.write(NEW_DEPENDENCY)
    assert gap_files(repo.json("audit", "--baseline", baseline)["findings"]) == {"shop/util.py"}
    repo.write({CI: running("pytest")})
    assert "no longer found" in repo.cli("audit", "--baseline", baseline).stderr
    baseline.write_text('{"version": 9}')
    refused = repo.cli("audit", "--baseline", baseline)
    assert (refused.returncode, "version 9" in refused.stderr) == (2, True)


def test_every_format(repo):
    repo.commit(PROJECT | {CI: FILTERED.replace("tests/core/**", "<b>@me</b>")})
    text, markdown, sarif = (repo.cli("audit", "--format", name) for name in ("text", "markdown", "sarif"))
    assert (text.returncode, f"{CI}:20: error [trigger-gap]" in text.stdout) == (1, True)
    assert "`<b>@me</b>`" in markdown.stdout
    assert "trigger-gap" in {result["ruleId"] for result in json.loads(sarif.stdout)["runs"][0]["results"]}


def test_of_a_widely_reached_file_only_plain_importers_are_accused(repo):
    chain = {
        "shop/kernels/near.py": "from .far import work\ndef run():\n    work()\n",
        "shop/kernels/far.py": "import shop.core.plain\ndef work():\n    import shop.core.lazy\n",
        "shop/core/plain.py": "",
        "shop/core/lazy.py": "",
    }
    tests = {
        f"tests/kernels/test_{n}.py": "from shop.kernels.near import run\ndef test():\n    run()\n" for n in range(12)
    }
    found = gap_files(audit(repo, chain | tests | {CI: FILTERED}, "trigger-gap"))
    assert ("shop/core/plain.py" in found, "shop/core/lazy.py" in found) == (True, False)
    repo.write(dict.fromkeys(list(tests)[2:]))
    assert "shop/core/lazy.py" in gap_files(repo.json("audit")["findings"])


def test_a_workflow_that_multiplies_its_trials_is_refused_and_the_others_are_audited(repo, monkeypatch):
    monkeypatch.setattr(step_limit, "_PER_WORKFLOW", 500)
    crons = ", ".join(f"{{cron: '{minute} 0 * * *'}}" for minute in range(60))
    jobs = f"all:\n  strategy: {{matrix: {{part: {list(range(20))}}}}}\n  steps: [{{run: pytest}}]"
    repo.commit(PROJECT | {CI: FILTERED, ".github/workflows/a.yml": workflow(jobs, f"{{schedule: [{crons}]}}")})
    project = Project.open(repo.path)
    refusal, *others = Audit(project, project.snapshot(None)).report().findings
    assert (refusal.path, "too many steps" in refusal.message) == (".github/workflows/a.yml", True)
    assert POOL in {path for found in others for path in found.files}


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        ('NAMES = ["conf/train.sh"]', {"conf/train.sh"}),
        ('import subprocess; subprocess.run(["bash", "conf/train.sh"])', {"conf/train.sh", "conf/a.yml", "conf/b.yml"}),
        ('open("conf/a.yml").read()', {"conf/a.yml"}),
        ('import yaml; yaml.safe_load(open("conf/a.yml"))', {"conf/a.yml", "conf/b.yml"}),
    ],
)
def test_what_a_script_or_setting_names_counts_only_for_code_that_follows_it(repo, use, expected):
    files = {"conf/train.sh": "train conf/a.yml", "conf/a.yml": "base: conf/b.yml", "conf/b.yml": "a: 1"}
    found = gap_files(audit(repo, files | {CI: FILTERED, KERNEL_TEST: f"def test():\n    {use}"}, "trigger-gap"))
    assert found == expected
