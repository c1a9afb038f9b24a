"""The written workflows under act. GitHub's own actions are replaced by a few lines of shell each."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest
import yaml
from github_runner import ROOT, checkout
from github_shop import BACKEND, CULPRIT, TAX, tax
from github_standin import TOKEN

from suitegate.workflows.templates import render_workflows

ACTION = f"acme/suitegate@{'a' * 40}"
# act does not know `cache-mode` yet, so these are the workflows as written for Enterprise Server.
WORKFLOWS = render_workflows(ACTION, "main", "echo installed", own_server=True)
STAND_INS = {
    "checkout": 'git init -q; git fetch -q --depth=1 "$ORIGIN" "${REF:-$GITHUB_SHA}"; git checkout -q FETCH_HEAD',
    "setup-python": "true",
    "cache/restore": "true",
    "cache/save": 'test -d "$WHERE"',
    "upload-artifact": 'mkdir -p "$STORE/$NAME"; cp "$WHERE" "$STORE/$NAME"',
    "download-artifact": 'cp -R "$STORE" "$WHERE"',
}


def local_actions(folder):
    """act's options that put a local folder in the place of each action."""
    env = {"REF": "${{ inputs.ref }}", "NAME": "${{ inputs.name }}", "WHERE": "${{ inputs.path }}"}
    for name, script in STAND_INS.items():
        steps = [{"run": script, "shell": "bash", "env": env}]
        action = {"inputs": {"ref": {}, "name": {}, "path": {}}, "runs": {"using": "composite", "steps": steps}}
        (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / name / "action.yml").write_text(yaml.safe_dump(action))
    texts = "".join([*WORKFLOWS.values(), (ROOT / "action.yml").read_text()])
    used = set(re.findall(r"uses: actions/([\w-]+)[\w/]*@(\w+)", texts))
    return [f"--local-repository=actions/{name}@{commit}={folder / name}" for name, commit in used]


@pytest.fixture
def act(github, parts, tmp_path):
    github.push(WORKFLOWS)
    action = tmp_path / "action"
    action.mkdir()
    subprocess.run(f"git ls-files -z | xargs -0 cp --parents -t '{action}'", shell=True, cwd=ROOT, check=True)

    def start(run, payload):
        folder = tmp_path / f"run-{run['id']}"
        (folder / "store").mkdir(parents=True)
        (folder / "event.json").write_text(json.dumps(payload))
        given = {"GITHUB_API_URL": github.api_url, "GITHUB_SERVER_URL": github.url, "GITHUB_RUN_ID": run["id"]}
        given |= {"GITHUB_REPOSITORY": github.repository, "SHA_REF": run["_checkout"], "SUITEGATE_GITHUB_PAUSE": 0.001}
        given |= {"ORIGIN": github.bare.as_uri(), "STORE": folder / "store"}
        options = [f"--env={name}={value}" for name, value in given.items()]
        options += [f"--platform={label}=-self-hosted" for label in ("ubuntu-latest", "gpu-box")]
        options += [*local_actions(tmp_path / "actions"), f"--local-repository={ACTION}={action}"]
        options += [
            "--use-new-action-cache",
            "--no-skip-checkout",
            "--no-cache-server",
            f"--secret=GITHUB_TOKEN={TOKEN}",
        ]
        path = os.pathsep.join([str(parts / "python/bin"), str(Path(sys.executable).parent), "/usr/bin", "/bin"])
        env = {"PATH": path, "HOME": str(folder), "ACT_DISABLE_VERSION_CHECK": "1"}
        env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(parts / "wheels")}
        command = [parts / "act/bin/act", run["event"], "-W", run["path"], "-e", folder / "event.json", *options]
        work = checkout(github, run["_checkout"], folder / "work")
        done = subprocess.run(command, cwd=work, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        return done.returncode, click.unstyle(done.stdout)

    return start


def test_a_harmless_change_is_green(github, act):
    status, log = act(github.start_run(pull=github.open_pull(tax(21))), github.events[-1][1])
    assert status == 0, log
    (comment,) = github.replies(1)
    assert re.search("✅ Verdict at .*: 1 passed", comment)


def test_a_breaking_change_is_red(github, act):
    status, log = act(github.start_run(pull=github.open_pull(CULPRIT)), github.events[-1][1])
    assert status == 1, log
    assert f"**Failed:** `{BACKEND}`" in github.replies(1)[0]


def test_a_push_is_tested(github, act):
    github.push(tax(21))
    status, log = act(github.start_run(event="push"), github.events[-1][1])
    assert (status, f"PASSED {TAX}" in log, "Verdict: 1 passed" in log) == (0, True, True), log


def test_a_comment_starts_a_rerun_that_calls_the_bot(github, act):
    said = github.say(github.open_pull(tax(21)), "author", "/rerun-test test_tax.py")
    status, log = act(github.start_run("suitegate-bot.yml", "issue_comment"), said)
    assert status == 0, log
    (rerun,) = github.dispatches
    status, log = act(rerun, {"repository": github.repo(), "inputs": rerun["_inputs"]})
    assert (status, f"PASSED {TAX}" in log) == (0, True), log
    assert github.dispatches[1]["_inputs"] == {"run": str(rerun["id"])}
