"""`suitegate buildkite` and `select --steps`, from a pipeline to what its steps then do."""

import json
import os
import subprocess
import sys

import pytest
import yaml
from ci_files import CI, CORE_TEST, FILTERED, KERNEL, KERNEL_TEST, POOL, PROJECT

FILE = ".buildkite/pipeline.yml"
PIPELINE = """
    steps:
    - {key: image, command: docker build ., if_changed: Dockerfile}
    - wait
    - {key: both, command: pip install -e . && pytest tests, depends_on: image, if_changed: "tests/**"}
    - group: Core
      if: build.source != "schedule"
      steps:
      - {label: Only core, command: pytest tests/core}
    - {key: crate, command: cargo test, if_changed: "rust/**"}
    - {key: example, commands: [pytest tests/core, python examples/demo.py], if_changed: "shop/**"}
    - wait
    - {trigger: deploy, key: deploy}
"""


@pytest.fixture
def shop(repo):
    def change(files):
        repo.commit(PROJECT | files)
        repo.git("checkout", "-qb", "topic")
        repo.commit({KERNEL: "def attend():\n    return 2\n"})
        return repo

    return change


def upload(repo, *arguments, stdin=None, **env):
    done = repo.cli("buildkite", *arguments, stdin=stdin, env=env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["steps"]


def agent(folder, script):
    (folder / "buildkite-agent").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "buildkite-agent").chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


def test_steps_run_for_their_tests_their_own_filters_or_a_step_that_needs_them(shop):
    steps = shop({FILE: PIPELINE}).json("select", "--steps")["steps"]
    assert [(step["name"], step["runs"], step["files"], step["left_out"]) for step in steps] == [
        ("image", True, [], []),
        ("both", True, [KERNEL_TEST], [CORE_TEST]),
        ("only-core", False, [], [CORE_TEST]),
        ("crate", False, [], []),
        ("example", True, [], []),
    ]
    assert steps[0]["reason"] == "`both` needs it."
    assert [step["backend"] for step in steps] == [None, "cuda", "cuda", None, "cuda"]


def test_the_jobs_of_a_workflow_are_steps_too(repo):
    repo.commit(PROJECT | {CI: FILTERED})
    repo.replace(POOL, "1", "2")
    steps = [(s["name"], s["backend"], s["needs"], s["files"]) for s in repo.json("select", "--steps")["steps"]]
    assert steps[1:] == [("core", None, ["changes"], [CORE_TEST]), ("kernels", "cuda", ["changes"], [KERNEL_TEST])]
    assert "kernels (cuda, gpu-h100)" in repo.cli("select", "--steps").stdout


def test_unaffected_steps_wait_for_a_click_where_nothing_waits_for_them(shop, tmp_path):
    path = agent(tmp_path, f"cat > {tmp_path}/annotation")
    image, wait, both, example, _, deploy, _, held = upload(shop({FILE: PIPELINE}), FILE, "--annotate", PATH=path)
    assert (image, deploy) == ({"key": "image", "command": "docker build ."}, {"trigger": "deploy", "key": "deploy"})
    assert (both["env"], "env" in example) == ({"SUITEGATE_ONLY": f'["!{CORE_TEST}"]'}, False)
    click, core, _, crate = held["steps"]
    assert (click["input"], core["depends_on"]) == ("Run Only core", [wait["key"], click["key"]])
    assert (core["if"], "if_changed" in crate) == ('(build.source != "schedule")', False)
    assert "It runs 1 planned test file." in (tmp_path / "annotation").read_text()


def test_the_verdict_passes_only_if_every_step_that_had_to_run_did(shop, tmp_path):
    repo = shop({FILE: PIPELINE})

    def passes(steps, outcomes):
        (verdict,) = (step for step in steps if step.get("key") == "suitegate-verdict")
        path = agent(tmp_path, f'case "$5" in {outcomes} *) echo passed;; esac')
        return not subprocess.run(["sh", "-ec", "\n".join(verdict["commands"])], env={"PATH": path}).returncode

    steps = upload(repo, FILE, "--skip", BUILDKITE_AGENT_META_DATA_QUEUE="small")
    assert (bool(steps[4]["skip"]), steps[-1]["agents"]) == (True, {"queue": "small"})
    assert passes(steps, "crate) echo neutral;;")
    for outcomes in ("both) echo hard_failed;;", "image) echo errored;;", "both) echo;;", "deploy) exit 1;;"):
        assert not passes(steps, outcomes)
    assert not passes(upload(repo, stdin="steps: [{key: image, command: x}]"), "")


def test_a_generators_blocks_give_way_to_the_plan(shop):
    area = """
        depends_on: [image-build]
        steps:
        - {label: Image, key: image-build, command: docker build ., depends_on: [base]}
        - {label: Base, key: base, command: docker build base, depends_on: [none]}
        - {label: Kernels, key: kernels, command: pytest tests/kernels}
        - {label: Core, key: core, command: pytest tests/core}
    """
    repo = shop({".buildkite/ci.yaml": "job_dirs: [.buildkite/areas]", ".buildkite/areas/all.yaml": area})
    assert json.loads(repo.cli("buildkite", "--keys").stdout) == ["image-build", "base", "kernels"]
    generated = [{"key": "image-build", "command": "x"}]
    for key in ("kernels", "core"):
        generated += [{"block": "Run", "key": f"block-{key}", "depends_on": []}]
        generated += [{"key": key, "command": "x", "depends_on": ["image-build", f"block-{key}"]}]
    steps = upload(repo, "--no-verdict", stdin=json.dumps(generated))
    assert steps == [generated[0], generated[2] | {"depends_on": ["image-build"]}, *generated[3:]]

    repo.git("checkout", "-q", "main")
    repo.commit({".buildkite/areas/all.yaml": area.replace("key: kernels, ", "")})
    repo.git("rebase", "-q", "main", "topic")
    done = repo.cli("buildkite", "--keys")
    assert (done.stdout, "no `key` of their own: kernels" in done.stderr) == ("", True)


def test_other_builds_and_bad_input(shop):
    repo = shop({FILE: PIPELINE})
    assert len(upload(repo, FILE, BUILDKITE_PULL_REQUEST="false")) == 8
    labelled = upload(repo, FILE, BUILDKITE_PULL_REQUEST_LABELS="x,run-all-tests")
    assert ("env" in labelled[2], labelled[3]["group"]) == (False, "Core")
    for text, message in (("", "no list of `steps`"), ("steps: [", "invalid YAML"), ("steps: [3]", "is not a step")):
        done = repo.cli("buildkite", stdin=text)
        assert (done.returncode, done.stdout, message in done.stderr) == (2, "", True)
    done = repo.cli("buildkite", FILE, env={"BUILDKITE_PULL_REQUEST_BASE_BRANCH": "gone"})
    assert (done.returncode, "lacks the branch `gone`" in done.stderr) == (2, True)


def test_init_writes_a_step_that_uploads_the_filtered_pipeline(shop, tmp_path):
    repo = shop({FILE: PIPELINE})
    assert "Wrote .buildkite/suitegate.yml." in repo.cli("init", "--workflows").stdout
    assert not (repo.path / ".github").exists()
    repo.git("remote", "add", "origin", repo.path)
    (step,) = yaml.safe_load((repo.path / ".buildkite/suitegate.yml").read_text())["steps"]
    path = os.path.dirname(sys.executable) + os.pathsep + agent(tmp_path, f"[ $1 = annotate ] || cp $3 {tmp_path}/sent")
    env = os.environ | {"PATH": path, "BUILDKITE_PULL_REQUEST": "1", "BUILDKITE_PULL_REQUEST_BASE_BRANCH": "main"}
    subprocess.run(
        ["sh", "-ec", "\n".join(step["commands"][1:]).replace("$$", "$")], cwd=repo.path, env=env, check=True
    )
    assert json.loads((tmp_path / "sent").read_text())["steps"][-1]["group"] == "Not affected"
