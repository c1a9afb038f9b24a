import os
from pathlib import Path

import pytest
from github_shop import SHOP
from github_standin import StandIn


@pytest.fixture
def parts():
    return Path(os.environ.get("RUNNER_PARTS") or pytest.skip("run by tests/runners/check.sh"))


@pytest.fixture
def github(parts, tmp_path):
    with StandIn(tmp_path) as github:
        github.push(SHOP)
        yield github
