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


def started(model, *files):
    return [job.key for job in model.run(files).jobs if job.status == "runs"]


def test_the_generators_own_rules(repo):
    area = ".buildkite/areas/more.yaml"
    native, base = ".buildkite/scripts/hardware_ci/run-amd-test.sh", "docker/Dockerfile.rocm_base"
    more = """
        depends_on: [image-build]
        steps:
        - {label: Image, key: image-build, command: docker build .}
        - {label: "No list (2 GPUs), v1.0", command: pytest}
        - {label: Prose, key: prose, command: pytest, source_file_dependencies: [docs]}
        - {label: Native, key: native, device: mi300_1, dind: false, command: pytest}
    """
    unread = {".buildkite/areas/other.yml": "steps: [{key: unread, command: pytest}]"}
    model = model_of(repo, FILES | unread | {area: more, native: "", base: ""})
    assert started(model, "other.txt") == ["image-build"]
    assert started(model, area) == ["image-build", "no-list-2-gpus--v1-0", "prose", "native"]
    assert started(model, "docs/a.py", "shop/kernels/README.md") == []
    assert started(model, "docs/a.py", "other.txt") == ["image-build", "prose"]
    assert started(model, native) == ["image-build", "native"]
    assert started(model, base) == ["amd--fire--kernels-test-n", "image-build"]


def test_if_changed_is_a_path_filter(repo):
    pipeline = """
        steps:
        - {key: one, command: pytest tests/kernels, if_changed: "{shop,tests}/kernels/**"}
        - group: Core
          if_changed: ["shop/**", "*.md"]
          steps:
          - {key: two, command: "true", if_changed: {include: "**.py", exclude: ["shop/kernels/**"]}}
    """
    model = model_of(repo, {".buildkite/pipeline.yml": pipeline})
    assert [started(model, path) for path in (KERNEL, POOL, "README.md", CORE_TEST)] == [["one"], ["two"], [], []]
    repo.commit({})
    assert any(POOL in each["files"] for each in repo.json("audit")["findings"] if each["rule"] == "trigger-gap")


def test_a_steps_suite_runs_as_the_step_would(repo):
    pipeline = """
        steps:
        - key: all
          working_dir: /workspace/tests
          env: {MODE: fast one}
          commands:
          - export SPAWN=1
          - SIZE=1 pytest -v core -k "not slow" --shard-id=$$BUILDKITE_PARALLEL_JOB --num-shards 2
          - SIZE=2 python -m pytest core/test_pool.py::test_it
          - cd .. && torchrun --nproc-per-node=2 tests/kernels/test_attend.py --quick
    """
    repo.commit(PROJECT | {".buildkite/pipeline.yml": pipeline})
    files = repo.json("run", "--all", "--dry-run")["files"]
    env = {"MODE": "fast one", "SPAWN": "1"}
    assert [(each["folder"], each["env"], each["command"][1:]) for each in files] == [
        ("tests", env | {"SIZE": "1"}, ["-m", "pytest", "core/test_pool.py", "-v", "-k", "not slow"]),
        ("tests", env | {"SIZE": "2"}, ["-m", "pytest", "core/test_pool.py::test_it"]),
        (".", env, ["-m", "torch.distributed.run", "--nproc-per-node=2", KERNEL_TEST, "--quick"]),
    ]
    repo.write({CORE_TEST: "import os\ndef test_it(): assert os.environ['SIZE'] == '1'\n"})
    assert [each["status"] for each in repo.json("run", CORE_TEST, "--no-record")["files"]] == ["passed", "failed"]
