from ci_files import CORE_TEST, KERNEL, KERNEL_TEST, POOL, PROJECT, model_of

from suitegate.workflows.gates.explanation import explain

STEPS = ".buildkite/areas/kernels.yaml"
FILES = {
    "csrc/cpu/a.cc": "",
    ".buildkite/ci_config.yaml": """
        job_dirs: [.buildkite/areas]
        run_all_patterns: [csrc/, shop/__init__.py]
        run_all_exclude_patterns: [csrc/cpu/]
    """,
    STEPS: """
        group: Kernels
        steps:
        - label: ":fire: Kernels Test %N"
          device: h100
          timeout_in_minutes: 10
          parallelism: 2
          source_file_dependencies:
          - shop/kernels
          - tests/kernels/
          commands:
          - pytest -v kernels --shard-id=$$BUILDKITE_PARALLEL_JOB
          mirror:
            amd:
              device: mi325_1
              source_file_dependencies: [shop/core]
        - label: Core
          optional: true
          working_dir: /workspace/
          command: pytest tests/core
    """,
}


def test_steps_run_for_their_dependencies_and_for_what_runs_everything(repo):
    model = model_of(repo, FILES)
    files = (KERNEL, POOL, "shop/kernels_old.py", "csrc/a.cu", "csrc/cpu/a.cc")
    runners = [[job.runner for job in model.run([path]).jobs if job.status == "runs"] for path in files]
    assert runners == [["h100", "mi325_1"], ["mi325_1"], [], ["h100", "mi325_1"], []]
    assert explain(model, CORE_TEST, [POOL])[0].kind == "schedule"


def test_steps_are_suites(repo):
    repo.commit(PROJECT | FILES)
    repo.write({KERNEL: "def attend():\n    return 2\n"})
    suites = [(s["name"], s["backend"], s["runner"], s["seconds"], s["shards"]) for s in repo.json("select")["suites"]]
    assert suites == [
        ("kernels-test", "amd", "mi325_1", 600, [[KERNEL_TEST]]),
        ("kernels-test", "cuda", "h100", 600, [[KERNEL_TEST]]),
    ]


def test_steps_are_audited_and_fixed_for_each_backend(repo):
    repo.commit(PROJECT | FILES)
    (gap,) = repo.json("audit")["findings"]
    assert (gap["rule"], gap["path"], gap["line"], gap["suite"]) == ("trigger-gap", STEPS, 7, "kernels-test")
    assert "1 cuda test" in gap["message"]
    assert POOL in gap["files"]
    repo.json("audit", "--apply")
    assert repo.json("audit")["findings"] == []


def test_a_pattern_that_cannot_be_read_leaves_its_steps_unknown(repo):
    settings = ".buildkite/ci_config.yaml"
    model = model_of(repo, FILES | {settings: FILES[settings].replace("shop/__init__.py", "'a{2}'")})
    outcome = model.run(["README.md"])
    assert (outcome.tests, {path for _, path in outcome.possible}) == (set(), {KERNEL_TEST})
    assert [(problem.path, problem.line) for problem in model.problems] == [(settings, 2)]
    assert model.run([KERNEL]).tests == {KERNEL_TEST}
