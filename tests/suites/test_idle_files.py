"""Files beside the code whose change needs no test, and their look-alikes that may."""

import pytest
from tiny_shop import SHOP


@pytest.mark.parametrize(
    ("path", "runs"),
    [
        ("native/assets/speed.png", False),
        ("requirements/docs.txt", False),
        ("shop/assets/icon.png", True),
        ("tests/assets/sample.png", True),
        ("requirements/build.txt", True),
    ],
)
def test_only_what_cannot_reach_a_test_runs_nothing(repo, path, runs):
    repo.commit(SHOP | {path: "1"})
    repo.write({path: "2"})
    assert bool(repo.selected()) == runs


def test_a_new_version_runs_those_that_ask_for_it_and_a_new_dependency_runs_all(repo):
    asks = {"tests/test_about.py": "from importlib.metadata import version\ndef test(): version('shop')"}
    repo.commit(SHOP | asks | {"pyproject.toml": "[project]\nversion = '1'\ndependencies = []"})
    repo.replace("pyproject.toml", "'1'", "'2'")
    assert repo.selected() == set(asks)
    repo.replace("pyproject.toml", "[]", "['six']")
    assert repo.selected() > set(asks)
