"""The preset's rules, against a workflow with the inputs that SGLang's rerun-test.yml declares."""

import pytest
from github_shop import workspace
from github_standin import StandIn

from suitegate.service.bot.events import handle
from suitegate.service.github.runs import read_run

OPTIONAL = (
    "runs_on",
    "install_script",
    "install_timeout",
    "rdma_devices",
    "pr_head_sha",
    "reply_comment_id",
    "reply_marker",
)
WORKFLOW = """\
run-name: "[rerun-test] ${{ inputs.test_command }} ${{ inputs.pr_head_sha }}"
on:
  workflow_dispatch:
    inputs:
      mode: {required: true, options: [cuda, multimodal_gen, cpu]}
      test_command: {required: true}
""" + "".join(f"      {name}: {{}}\n" for name in OPTIONAL)
RUNNERS = """\
runner_configs:
  1-gpu-small: {install: scripts/ci/cuda/install.sh, install_timeout: "20", runs_on: 1-gpu-5090}
  8-gpu-h20: {install: scripts/ci/cuda/deepep.sh, install_timeout: "30", runs_on: 8-gpu-h20,
    rdma_devices: "mlx5_1,mlx5_2"}
"""
DIFFUSION = "python/sglang/multimodal_gen/test/unit/test_vae.py"
CPU = 'register_cpu_ci(est_time=1, suite="base-a-test-cpu")\n'


def cuda(runner, more=""):
    return f'register_cuda_ci(est_time=1, stage="base-b", runner_config="{runner}"{more})\n'


@pytest.fixture
def github(tmp_path):
    with StandIn(tmp_path) as github:
        files = {
            "suitegate.toml": 'preset = "sglang"\n',
            ".github/workflows/rerun-test.yml": WORKFLOW,
            "scripts/ci/runner_configs.yml": RUNNERS,
            "test/registered/a/test_two.py": cuda("1-gpu-small")
            + cuda("8-gpu-h20", ', disabled="x"')
            + CPU
            + "TestA = 1\n",
            "test/registered/a/test_cpu.py": CPU,
            "test/registered/b/test_amd.py": 'register_amd_ci(est_time=1, suite="stage-b-test-1-gpu-small")\n',
            "test/registered/b/test_old.py": 'register_cuda_ci(est_time=1, suite="nightly-1-gpu")\n',
            DIFFUSION: "class TestA: ...\n",
        }
        github.push(files)
        github.open_pull({"scripts/ci/runner_configs.yml": RUNNERS.replace("deepep", "mine")}, fork=True)
        yield github


def rerun(github, specs):
    handle(workspace(github), "issue_comment", github.say(1, "maintainer", f"/rerun-test {specs}"))
    return [{name: value for name, value in run["_inputs"].items() if value} for run in github.dispatches]


def test_each_pool_runs_with_the_default_branchs_install_step(github):
    github.fail("POST .*/dispatches", "after", times=2)
    small, large = rerun(github, "registered/a/test_two.py::TestA::test_b")
    reply = max(github.comments)
    assert large == {
        "mode": "cuda",
        "test_command": "registered/a/test_two.py TestA.test_b",
        "runs_on": "8-gpu-h20",
        "install_script": "scripts/ci/cuda/deepep.sh",
        "install_timeout": "30",
        "rdma_devices": "mlx5_1,mlx5_2",
        "pr_head_sha": github.pulls[1]["head"]["sha"],
        "reply_comment_id": str(reply),
        "reply_marker": "<!--rrt:1-->",
    }
    assert (small["runs_on"], "rdma_devices" in small) == ("1-gpu-5090", False)
    lines = [line for line in github.replies(1)[0].splitlines() if "<!--rrt:" in line]
    assert [run["html_url"] in line for run, line in zip(github.dispatches, lines, strict=True)] == [True, True]
    assert "cd test/ && python3 registered/a/test_two.py TestA.test_b" in github.replies(1)[0]


def test_cpu_and_diffusion_have_their_modes_and_other_hardware_is_refused(github):
    sent = rerun(github, "test_cpu.py test_vae.py::TestA.test_b test_amd.py test_old.py")
    assert [(inputs["mode"], inputs["test_command"]) for inputs in sent] == [
        ("cpu", "registered/a/test_cpu.py"),
        ("multimodal_gen", f"{DIFFUSION}::TestA::test_b"),
    ]
    assert "no runner for amd" in github.replies(1)[0]
    assert "`nightly-1-gpu` has no `runner.install`" in github.replies(1)[0]


def test_a_forks_rerun_is_not_taken_for_a_run_of_the_default_branch(github):
    rerun(github, "test_cpu.py")
    (run,) = github.dispatches
    assert run["head_sha"] == github.tip()
    job = workspace(github)
    assert read_run(job, job.client.run(run["id"])).pr == 1
    run["display_title"] = "[rerun-test] " + "registered/a/test_cpu.py " * 20 + "..."
    assert read_run(job, job.client.run(run["id"])) is None
