"""Triage of the run or the pull request at a web address."""

import os
import re
import tempfile
from pathlib import Path

from ...core.errors import InputError
from ...core.git.repository import Repository
from ..escapes.triage.verdicts import Triage
from .client import Client
from .clone import Clone
from .runs import latest_runs
from .triaging import triage_runs
from .workspace import Workspace

_ADDRESS = r"/(?P<repository>[\w.-]+/[\w.-]+)/(?:pull/(?P<pull>\d{1,12})|actions/runs/(?P<run>\d{1,18}))(?:[/?#]|$)"


def triage_address(address: str, repo: Path) -> Triage:
    # The token goes to the configured server alone, never to a host that an address names.
    server = os.environ.get("GITHUB_SERVER_URL") or "https://github.com"
    named = re.match(re.escape(server) + _ADDRESS, address)
    if not named:
        remedy = "For GitHub Enterprise, set GITHUB_SERVER_URL and GITHUB_API_URL."
        raise InputError(f"This is not the address of a run or a pull request on {server}.", remedy)
    token = os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN")
    if not token:
        raise InputError("GitHub gives logs only to a token.", "Set GITHUB_TOKEN, for example to `$(gh auth token)`.")
    api = "https://api.github.com" if server == "https://github.com" else f"{server}/api/v3"
    client = Client(named["repository"], token, os.environ.get("GITHUB_API_URL") or api)
    # Fetching into `repo` would move its remote branches and could make it shallow, so only its objects are used.
    with tempfile.TemporaryDirectory() as folder:
        source = Repository.open(repo)
        source.run("clone", "--quiet", "--bare", "--shared", str(source.git_dir), folder)
        workspace = Workspace(
            client, Clone(Repository.open(folder), f"{server}/{client.repository}.git", lambda: token)
        )
        if named["run"]:
            return triage_runs(workspace, [client.run(int(named["run"]))])
        pull = client.pull(int(named["pull"]))
        return triage_runs(workspace, latest_runs(workspace, pull.head.sha), pull)
