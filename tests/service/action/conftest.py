import contextlib
import json
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from github_runner import assignments, checkout, download, variables
from github_shop import SHOP
from github_standin import TOKEN, StandIn

from suitegate.service.cli import cli


@pytest.fixture
def github(tmp_path):
    with StandIn(tmp_path) as github:
        github.push(SHOP)
        yield github


@pytest.fixture
def step(github):
    """`suitegate action` for a run, in this process and a fresh depth-1 checkout. The payload is its last event's."""

    def act(run, *arguments, payload=None, token=TOKEN):
        folder = Path(tempfile.mkdtemp(dir=github.folder))
        events = [payload for name, payload in github.events if name == run["event"]]
        own = [event for event in events if event.get("pull_request", {}).get("head", {}).get("sha") == run["head_sha"]]
        payload = payload or (own or events or [{}])[-1]
        files = {name: folder / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        env = variables(github, run, payload, folder) | {name: str(path) for name, path in files.items()}
        env["SUITEGATE_ARTIFACTS"] = str(download(github, run, "suitegate-", folder / "artifacts"))
        with contextlib.chdir(checkout(github, run["_checkout"], folder / "work")):
            result = CliRunner().invoke(
                cli, ["action", *arguments], env=env | {"GITHUB_TOKEN": token}, catch_exceptions=False
            )
        outputs = assignments(files["GITHUB_OUTPUT"])
        artifact = Path(outputs["artifact-path"])
        github.upload(run, outputs["artifact-name"], {artifact.name: artifact.read_bytes()})
        shards = json.loads(outputs.get("matrix", "{}")).get("include", [])
        return SimpleNamespace(
            status=result.exit_code,
            log=result.output,
            outputs=outputs,
            summary=files["GITHUB_STEP_SUMMARY"].read_text(),
            shards=shards,
            files={path for shard in shards for path in shard["files"]},
        )

    return act
