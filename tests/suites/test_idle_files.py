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


def test_a_new_maintainer_runs_nothing_but_a_new_version_does(repo):
    repo.commit(SHOP | {"pyproject.toml": "[project]\nversion = '1'\nmaintainers = []"})
    repo.replace("pyproject.toml", "[]", "[{name = 'A'}]")
    assert not repo.selected()
    repo.replace("pyproject.toml", "'1'", "'2'")
    assert repo.selected()
