"""The suites that a repository without settings gets from its CI files."""

import json
import tomllib

from ci_files import CI, CORE_TEST, FILTERED, KERNEL_TEST, POOL, PROJECT, workflow

from suitegate.core.config.github import RunnerGroup
from suitegate.service.github.runners import parse_runner
from suitegate.service.planning.projects import current_suite_names, open_project
from suitegate.workflows.templates import UNKNOWN_ACTION

NEW_POOL = {POOL: "def size():\n    return 2\n"}
STEPS = """
steps:
- {label: Unit, device: h100, command: pytest tests/core, source_file_dependencies: [shop], working_dir: /w/}
- {label: Unit, device: b200, command: pytest tests/kernels, source_file_dependencies: [tests], working_dir: /w/}
- {label: Unit, device: h100, command: pytest tests/core, working_dir: /w/}
"""


def suites(repo):
    repo.write(NEW_POOL)
    return [(s["name"], s["backend"], s["runner"], *s["shards"]) for s in repo.json("select")["suites"]]


def test_select_sees_the_hardware_and_init_keeps_it_once_the_workflow_is_gone(repo):
    expected = [("tests", "cpu", "cpu", [CORE_TEST]), ("tests", "cuda", "gpu-h100", [KERNEL_TEST])]
    repo.commit(PROJECT | {CI: FILTERED, "tests/kernels/helpers.py": ""})
    assert suites(repo) == expected
    repo.cli("init")
    written = tomllib.loads((repo.path / "suitegate.toml").read_text())["suites"]
    assert [rule["tests"] for rule in written] == [["tests/core/**/test_*.py"], ["tests/kernels/**/test_*.py"]]
    repo.git("rm", "-q", CI)
    repo.commit({POOL: PROJECT[POOL]})
    assert suites(repo) == expected


def test_a_nightly_job_places_only_the_tests_that_no_pull_request_runs(repo):
    cpu = workflow("unit:\n  runs-on: ubuntu-latest\n  steps: [{run: pytest tests/core}]")
    jobs = "all:\n  runs-on: [self-hosted, big]\n  steps: [{run: rocm-smi}, {run: pytest}]"
    repo.commit(PROJECT | {CI: cpu, ".github/workflows/late.yml": workflow(jobs, "{schedule: [{cron: 0 0 * * *}]}")})
    assert suites(repo) == [("tests", "amd", "self-hosted,big", [KERNEL_TEST]), ("tests", "cpu", "cpu", [CORE_TEST])]


def test_a_runner_group_is_not_taken_for_a_label(repo):
    jobs = "unit:\n  runs-on: {group: gpu-h100, labels: [big]}\n  steps: [{run: pytest}]"
    repo.commit(PROJECT | {CI: workflow(jobs)})
    ((_, backend, runner, _),) = suites(repo)
    assert (backend, parse_runner(runner)) == ("cuda", RunnerGroup("gpu-h100", ["big"]))


def test_suites_follow_a_makefile(repo):
    jobs = "unit:\n  runs-on: gpu\n  steps: [{run: make test}]"
    repo.commit(PROJECT | {CI: workflow(jobs), "Makefile": b"test:\n\tpytest tests/core\n"})
    assert suites(repo)[1][3] == [CORE_TEST]
    repo.commit({"Makefile": b"test:\n\tpytest tests/kernels\n", POOL: PROJECT[POOL]})
    assert suites(repo)[1][3] == [KERNEL_TEST]


def test_steps_of_one_label_are_named_apart_and_still_answer_to_their_line(repo):
    settings = "[[suites]]\nname = 'unit-3'\nrunner = 'mine'"
    repo.commit(PROJECT | {".buildkite/a.yml": STEPS.lstrip(), "suitegate.toml": settings})
    assert [(name, runner) for name, _, runner, _ in suites(repo)] == [
        ("unit", "h100"),
        ("unit-b200", "mine"),
        ("unit-no2", "h100"),
    ]
    project = open_project(repo.path)
    assert current_suite_names(project, project.snapshot(None), ["unit-3", "unit-9"]) == ["unit-b200", "unit-9"]


def test_baselines_that_name_a_line_or_the_cpu_still_hold(repo, tmp_path):
    repo.commit(PROJECT | {CI: FILTERED.replace("gpu-h100", "mi300"), ".buildkite/a.yml": STEPS.lstrip()})
    for removed, now, before in ((CI, "unit-b200", "unit-3"), (".buildkite/a.yml", "(amd)", "(cpu)")):
        repo.git("checkout", "-q", "HEAD", "--", ".")
        (repo.path / removed).unlink()
        repo.cli("audit", "--write-baseline", file := tmp_path / "baseline.json")
        assert now in file.read_text()
        file.write_text(file.read_text().replace(now, before))
        done = repo.cli("audit", "--baseline", file, "--format", "json")
        assert (json.loads(done.stdout)["findings"], done.stderr) == ([], "")


def test_the_placeholder_action_is_reported_and_closes_no_gap(repo):
    repo.commit(PROJECT | {CI: FILTERED})
    assert UNKNOWN_ACTION in repo.cli("init", "--workflows").stdout
    findings = repo.json("audit")["findings"]
    assert "placeholder" in findings[0]["message"]
    assert any(POOL in found["files"] for found in findings)
