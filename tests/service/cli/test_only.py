"""Narrowing a runner that knows nothing of suitegate."""

import json
import os
import subprocess
import sys

import pytest

A, B, C = "tests/test_a.py", "tests/deep/test_b.py", "tests/test_c.py"
TEST = """
    import glob, os, pathlib
    def test():
        assert not {"SUITEGATE_ONLY", "SUITEGATE_SORTED_TESTS"} & set(os.environ)
        here = pathlib.Path(__file__)
        assert len(glob.glob(f"{str(here).partition('/tests/')[0]}/tests/**/test_*.py", recursive=True)) == 3
        here.with_suffix(".ran").touch()
    if __name__ == "__main__":
        test()
"""
RUNNER = """
    import glob, os, pathlib, subprocess, sys
    found = {
        "glob": lambda: glob.glob("tests/**/test_*.py", recursive=True),
        "walk": lambda: [f"{top}/{name}" for top, _, names in os.walk("tests") for name in names],
        "fixed": lambda: ["tests/test_a.py", "tests/deep/test_b.py", "tests/test_c.py"],
    }[sys.argv[1]]()
    print(len(found), "found")
    sys.exit(any([subprocess.call([sys.executable, *sys.argv[2:], file]) for file in found]))
"""


@pytest.fixture
def shop(repo):
    repo.commit({A: TEST, B: TEST, C: TEST, "runner.py": RUNNER})
    return repo


def ran(repo):
    return sorted(path.relative_to(repo.path).with_suffix(".py").as_posix() for path in repo.path.rglob("*.ran"))


def only(repo, listed, *command):
    return repo.cli("only", "--", sys.executable, *command, env={"SUITEGATE_ONLY": json.dumps(listed)})


@pytest.mark.parametrize(("way", "found"), [("glob", 2), ("walk", 2), ("fixed", 3), ("fixed -m pytest", 3)])
def test_a_runner_starts_only_the_listed_files(shop, way, found):
    done = only(shop, [B, A], "runner.py", *way.split())
    assert (done.returncode, ran(shop), f"{found} found" in done.stdout) == (0, [B, A], True), done.stdout


def test_lists_that_are_empty_absent_or_wrong(shop):
    assert (only(shop, [], "runner.py", "glob").returncode, ran(shop)) == (0, [])
    for listed, message in (["tests/test_typo.py"], "no test file tests/test_typo.py"), (A, "not a JSON list"):
        done = only(shop, listed, "runner.py", "glob")
        assert (done.returncode, message in done.stderr, ran(shop)) == (2, True, [])
    assert (only(shop, None, "runner.py", "glob").returncode, ran(shop)) == (0, [B, A, C])
    assert only(shop, [A], "-c", "raise SystemExit(7)").returncode == 7


@pytest.mark.parametrize(
    ("listed", "arguments", "status", "expected"),
    [
        ([B], [], 0, [B]),
        ([B], ["-n", "1"], 0, [B]),
        ([B], ["test_a.py"], 0, []),
        ([], [], 0, []),
        ([f"!{A}"], [], 0, [B, C]),
        (["test/test_a.py"], [], 4, []),
    ],
)
def test_pytest_obeys_the_variable_without_git(tmp_path, listed, arguments, status, expected):
    from gitrepo import GitRepo

    folder = GitRepo(tmp_path, init=False)
    folder.write({A: TEST, B: TEST, C: TEST})
    env = os.environ | {"SUITEGATE_ONLY": json.dumps(listed)}
    done = subprocess.run([sys.executable, "-m", "pytest", *arguments], cwd=tmp_path / "tests", env=env)
    assert (done.returncode, ran(folder)) == (status, expected)
