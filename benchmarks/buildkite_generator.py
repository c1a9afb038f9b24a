"""Compares the steps that the gate model starts with those that vLLM's pipeline generator leaves unblocked.

    python benchmarks/buildkite_generator.py CI_INFRA_CHECKOUT VLLM_CLONE [REVISION] [COMMITS]

It runs the generator, which needs pydantic and requests, with its calls to git, GitHub and the image registry replaced.
"""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import yaml

from suitegate.suites.project import Project
from suitegate.workflows.files.sources import Sources
from suitegate.workflows.filters.path_filters import Changes
from suitegate.workflows.pipelines.buildkite import read_steps
from suitegate.workflows.pipelines.pipeline import Trigger
from suitegate.workflows.shell.interpreter import Shell

SETTINGS = ".buildkite/ci_config.yaml"


def generated(archive: bytes, commit: str, files: list[str]) -> set[str]:
    build = {"BUILDKITE_BRANCH": "topic", "BUILDKITE_COMMIT": commit, "BUILDKITE_PULL_REQUEST": "1"}
    answers = {"get_merge_base_commit": commit, "get_list_file_diff": files, "get_pr_labels": []}
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
        mock.patch.dict(os.environ, build),
        mock.patch.multiple("global_config", config=None, **{k: mock.Mock(return_value=v) for k, v in answers.items()}),
        mock.patch("buildkite_step.get_ecr_cache_registry", return_value=("from", "to")),
        mock.patch("pipeline_generator.subprocess"),
    ):
        subprocess.run(["tar", "x"], input=archive, check=True)
        output = Path(folder, "pipeline.yaml")
        sys.modules["pipeline_generator"].PipelineGenerator(SETTINGS, str(output)).generate()
        groups = yaml.load(output.read_text(), yaml.CSafeLoader)["steps"] if output.exists() else []
    steps = [step for group in groups for step in group["steps"]]
    blocks = {step["key"] for step in steps if "block" in step}
    return {step["key"] for step in steps if blocks.isdisjoint([step["key"], *step.get("depends_on", ())])}


def main(infra: str, clone: str, revision: str = "HEAD", count: str = "100") -> None:
    sys.path.insert(0, os.path.abspath(f"{infra}/buildkite/pipeline_generator"))
    project, same = Project.open(clone, head=revision), 0
    git = project.repo.run
    commits = git("rev-list", "--first-parent", f"-{count}", revision).decode().split()
    for commit in commits:
        files = [file.path for file in project.change(f"{commit}^", commit).files]
        theirs = generated(git("archive", commit, ".buildkite"), commit, files) - {"pre-commit"}
        steps = read_steps(Shell(Sources(project.snapshot(commit))))
        own = [step for step in steps if step.pipeline == SETTINGS and "pull_request" in step.events]
        changes = Changes(dict.fromkeys(files, "modified"))
        ours = {job.key for step in own for job in step.run(Trigger(), changes) if job.status == "runs"}
        same += ours == theirs
        if ours != theirs:
            print(commit[:9], "only the model:", sorted(ours - theirs), "only the generator:", sorted(theirs - ours))
    print(f"The same steps on {same} of {len(commits)} commits.")


if __name__ == "__main__":
    main(*sys.argv[1:])
