from datetime import UTC, datetime, timedelta

import pytest
from ci_files import CI, CORE_TEST, FILTERED, KERNEL, KERNEL_TEST, POOL, PROJECT, model_of, running, workflow

from suitegate.core.git.snapshot import FileChange
from suitegate.suites.project import Project
from suitegate.workflows.actions.matrix import combinations
from suitegate.workflows.files.problems import Unreadable
from suitegate.workflows.gates.explanation import explain
from suitegate.workflows.gates.model import GateModel
from suitegate.workflows.gates.schedule import Schedule

BOTH = {CORE_TEST, KERNEL_TEST}


def statuses(outcome):
    return {job.name: job.status for job in outcome.jobs}


def gated_by(step, condition):
    return workflow(f"test:\n  steps:\n    - id: f\n      {step}\n    - if: {condition}\n      run: pytest tests/core")


def test_filter_outputs_pass_through_needs(repo):
    model = model_of(repo, {CI: FILTERED})
    assert [model.run([path]).tests for path in (POOL, KERNEL, "README.md")] == [{CORE_TEST}, BOTH, set()]
    assert statuses(model.run([POOL])) == {"changes": "runs", "core": "runs", "kernels": "skipped"}
    assert model.run([], event="schedule").tests == {KERNEL_TEST}


@pytest.mark.parametrize(
    ("on", "files", "runs"),
    [
        ("{pull_request: {paths: ['shop/**', '!**.md']}}", ["shop/a.md"], False),
        ("{pull_request: {paths: ['shop/**', '!**.md']}}", ["shop/a.md", "shop/a.py"], True),
        ("{pull_request: {paths-ignore: ['**.md']}}", ["a.md", "b.md"], False),
        ("{pull_request: {paths-ignore: ['**.md']}}", ["a.md", "b.py"], True),
        ("{pull_request: {branches: ['release/**']}}", ["a"], False),
        ("{pull_request: {branches: [develop]}}", ["a"], True),
        ("{pull_request: {types: [closed]}}", ["a"], False),
        ("[push, pull_request_target]", ["a"], True),
        ("push", ["a"], False),
    ],
)
def test_triggers(repo, on, files, runs):
    assert bool(model_of(repo, {CI: running("pytest", on)}).run(files).tests) == runs


def test_a_filter_file_with_aliases_and_change_types(repo):
    filters = "shared: &shared\n  - lib/**\ncode:\n  - *shared\n  - added|deleted: 'shop/**'\n"
    step = "uses: dorny/paths-filter@v3\n      with: {filters: .github/filters.yml}"
    condition = "contains(fromJson(steps.f.outputs.changes), 'code')"
    model = model_of(repo, {".github/filters.yml": filters, CI: gated_by(step, condition)})
    changes = ["lib/a.py", POOL, FileChange(POOL, None, "1")]
    assert [bool(model.run([change]).tests) for change in changes] == [True, False, True]


@pytest.mark.parametrize(
    ("inputs", "output", "expected"),
    [
        ('{files: "shop/\\n!shop/kernels/**"}', "any_changed", [True, False, False]),
        ("{files_ignore: '**/*.md'}", "any_modified", [True, True, False]),
        ("{files_yaml: \"docs: ['*.md']\"}", "docs_only_changed", [False, False, True]),
    ],
)
def test_changed_files_action(repo, inputs, output, expected):
    step = f"uses: tj-actions/changed-files@v46\n      with: {inputs}"
    model = model_of(repo, {CI: gated_by(step, f"steps.f.outputs.{output} == 'true'")})
    assert [bool(model.run([path]).tests) for path in (POOL, KERNEL, "README.md")] == expected


def test_reusable_workflows_composite_actions_and_json(repo):
    action = """
        inputs: {folder: {default: shop/kernels}}
        outputs: {hit: {value: "${{ steps.f.outputs.hit }}"}}
        runs:
          using: composite
          steps:
            - {id: f, uses: dorny/paths-filter@v3, with: {filters: "hit: ['${{ inputs.folder }}/**']"}}
    """
    check = """
        check:
          outputs: {hit: "${{ steps.a.outputs.hit }}", parts: "${{ steps.b.outputs.parts }}"}
          steps:
            - {id: a, uses: ./.github/actions/changed}
            - id: b
              run: echo 'parts=["core", "kernels"]' >> "$GITHUB_OUTPUT"
        call:
          needs: check
          uses: ./.github/workflows/stage.yml
          with: {found: "${{ toJson(needs.check.outputs) }}"}
    """
    stage = """
        run:
          if: fromJson(inputs.found).hit == 'true'
          strategy: {matrix: {part: "${{ fromJson(fromJson(inputs.found).parts) }}"}}
          steps: [{run: "pytest tests/${{ matrix.part }}"}]
    """
    files = {".github/actions/changed/action.yml": action, CI: workflow(check)}
    model = model_of(repo, files | {".github/workflows/stage.yml": workflow(stage, "workflow_call")})
    assert statuses(model.run([KERNEL])) == {
        "check": "runs",
        "call / run (core)": "runs",
        "call / run (kernels)": "runs",
    }
    assert (model.run([KERNEL]).tests, model.run([POOL]).tests) == (BOTH, set())


def test_skips_and_failures_pass_down_needs(repo):
    jobs = """
        off: {if: false, steps: [{run: a}]}
        broken: {steps: [{run: exit 1}]}
        after-off: {needs: off, steps: [{run: a}]}
        tolerant: {needs: off, if: "!failure()", steps: [{run: a}]}
        after-tolerant: {needs: tolerant, steps: [{run: a}]}
        after-broken: {needs: broken, if: "!failure()", steps: [{run: a}]}
        maybe: {if: vars.ON, steps: [{run: a}]}
        after-maybe: {needs: maybe, steps: [{run: a}]}
    """
    found = statuses(model_of(repo, {CI: workflow(jobs)}).run(["a"]))
    assert list(found.values()) == ["skipped", "fails", "skipped", "runs", "skipped", "skipped", "unknown", "unknown"]


def test_matrix_includes_and_excludes():
    matrix = {"a": [1, 2], "b": ["x", "y"], "exclude": [{"a": 2, "b": "y"}], "include": [{"a": 1, "c": 0}, {"a": 3}]}
    expected = [{"a": 1, "b": "x", "c": 0}, {"a": 1, "b": "y", "c": 0}, {"a": 2, "b": "x"}, {"a": 3}]
    assert combinations(matrix) == expected
    with pytest.raises(Unreadable, match="more than 256"):
        combinations({name: list(range(100)) for name in "abcdefgh"})


LABELLED = workflow("""
    gate:
      steps:
        - id: pr
          uses: actions/github-script@v8
          with:
            script: core.setOutput("labels", JSON.stringify(pr.data.labels.map(l => l.name)));
        - run: |
            if [[ "${{ contains(fromJson(steps.pr.outputs.labels), 'run-ci') }}" == "false" ]]; then exit 1; fi
    core:
      needs: gate
      if: "!contains(github.event.pull_request.labels.*.name, 'skip')"
      steps: [{run: pytest tests/core}]
    kernels:
      needs: gate
      if: contains(github.event.pull_request.labels.*.name, 'gpu')
      steps: [{run: pytest tests/kernels}]
""")


def test_label_gates(repo):
    model = model_of(repo, {CI: LABELLED})
    assert model.usual_labels == {"run-ci"}
    cases = [[], None, ["RUN-CI", "gpu"], ["run-ci", "skip"]]
    assert [model.run(["a"], labels).tests for labels in cases] == [set(), {CORE_TEST}, BOTH, set()]
    (needed,), (barred,) = explain(model, KERNEL_TEST, ["a"]), explain(model, CORE_TEST, ["a"], ["run-ci", "skip"])
    assert [(each.kind, each.labels) for each in (needed, barred)] == [("label", ("gpu",)), ("label", ("skip",))]


def test_a_workflow_that_runs_when_a_label_is_added(repo):
    job = "test: {if: \"github.event.label.name == 'go'\", steps: [{run: pytest}]}"
    model = model_of(repo, {CI: workflow(job, "{pull_request: {types: [opened, labeled]}}")})
    assert (model.run(["a"], []).tests, model.run(["a"], ["go"]).tests) == (set(), BOTH)


def test_explain_names_the_filter_its_line_and_the_schedule(repo):
    model = model_of(repo, {CI: FILTERED})
    (verdict,) = explain(model, KERNEL_TEST, [POOL])
    assert (verdict.kind, verdict.gate, verdict.path, verdict.line) == ("filter", "kernels", CI, 20)
    assert verdict.schedule.next_after(datetime(2026, 1, 1, 12, tzinfo=UTC)) == datetime(2026, 1, 1, 23, tzinfo=UTC)
    assert explain(model, KERNEL_TEST, [KERNEL])[0].kind == "runs"


@pytest.mark.parametrize(
    ("on", "kind"),
    [("push", "post-merge"), ("{schedule: [{cron: '0 0 * * *'}]}", "schedule"), ("workflow_dispatch", "manual")],
)
def test_explain_tests_that_no_pull_request_runs(repo, on, kind):
    model = model_of(repo, {CI: running("pytest tests/core", on)})
    assert [explain(model, test, [POOL])[0].kind for test in (CORE_TEST, KERNEL_TEST)] == [kind, "undispatched"]


@pytest.mark.parametrize(
    ("crons", "hours"), [(["0 11,23 * * *"], 12), (["0 0 * * 0", "0 0 * * 3"], 96), (["*/5 * * * 1-5"], 48 + 1 / 12)]
)
def test_the_longest_wait_for_a_scheduled_run(crons, hours):
    assert Schedule(tuple(crons), CI, 1).longest_wait == timedelta(hours=hours)


def test_calls_that_never_end_or_multiply_are_refused(repo):
    def calling(path):
        return "\n".join(f"j{number}: {{uses: ./{path}}}" for number in range(9))

    model = model_of(repo, {CI: workflow(calling(CI))})
    assert {job.status for job in model.run(["a"]).jobs} == {"unknown"}
    assert "calls itself" in model.problems[0].message
    chain = {f"w{number}.yml": workflow(calling(f"w{number + 1}.yml"), "workflow_call") for number in range(8)}
    model = model_of(repo, chain | {CI: workflow(calling("w0.yml"))})
    assert "more than 20,000 steps" in model.run(["a"]).jobs[0].reason


def test_a_nearby_commit_shares_the_work_only_while_the_ci_files_hold(repo):
    repo.commit(PROJECT | {CI: running("bash ci.sh"), "ci.sh": "pytest tests/core/test_*.py\n"})
    project, model, seen = Project.open(repo.path), None, []
    for change in ({}, {POOL: ""}, {"tests/core/test_new.py": ""}, {"ci.sh": "pytest tests/kernels\n"}):
        earlier, model = model, GateModel.of(project, project.snapshot(repo.commit(change)), like=model)
        seen.append((bool(earlier) and model.simulation is earlier.simulation, model.run(["a"]).tests))
    assert seen == [
        (False, {CORE_TEST}),
        (True, {CORE_TEST}),
        (False, {CORE_TEST, "tests/core/test_new.py"}),
        (False, {KERNEL_TEST}),
    ]


def test_a_script_that_may_leave_before_its_failure_closes_no_gate(repo):
    pause = 'if [ "$(gh issue view 1)" != OPEN ]; then exit 0; fi; exit 1'
    model = model_of(repo, {CI: workflow(f"test:\n  steps:\n    - run: {pause}\n    - run: pytest")})
    assert model.run(["a"]).tests == BOTH


def test_a_failure_that_may_be_tolerated_closes_no_gate(repo):
    jobs = """
        first:
          steps: [{run: exit 1, continue-on-error: "${{ vars.LAX }}"}, {run: pytest tests/core}]
        trial: {continue-on-error: "${{ vars.LAX }}", steps: [{run: exit 1}]}
        last: {needs: trial, steps: [{run: pytest tests/kernels}]}
    """
    assert {path for _, path in model_of(repo, {CI: workflow(jobs)}).run(["a"]).possible} == BOTH


def test_explain_passes_over_another_filter_that_cannot_be_read(repo):
    other = f"  other:\n    steps: [{{uses: dorny/paths-filter@v3, with: {{filters: 'long: {'a' * 2001}'}}}}]\n"
    (verdict,) = explain(model_of(repo, {CI: FILTERED + other}), KERNEL_TEST, [POOL])
    assert (verdict.kind, verdict.gate) == ("filter", "kernels")


def test_parallel_steps_and_own_actions_are_followed_and_other_kinds_are_unknown(repo):
    action = {"ci/action.yml": "runs: {using: composite, steps: [{run: pytest tests/kernels, shell: bash}]}"}
    job = "test: {runs-on: gpu, steps: [STEPS]}"
    known = job.replace("STEPS", "{parallel: [{run: pytest tests/core}, {uses: $/ci}]}, {wait-all: null}")
    outcome = model_of(repo, action | {CI: workflow(known)}).run([POOL])
    assert (outcome.tests, outcome.unknown) == ({CORE_TEST, KERNEL_TEST}, [])
    outcome = model_of(repo, {CI: workflow(job.replace("STEPS", "{someday: pytest}"))}).run([POOL])
    assert (outcome.tests, len(outcome.possible), len(outcome.unknown)) == (set(), 2, 1)
