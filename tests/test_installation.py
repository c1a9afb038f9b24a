"""The package as users get it: from a wheel and from a git URL, outside the checkout."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from gitrepo import GitRepo
from tiny_shop import NEW_RATE, RATE_TEST, SHOP

ROOT = Path(__file__).parent.parent
SHIPPED = ("core/", "depgraph/", "fakes/", "kernels/", "service/", "suites/", "workflows/", "tests/kernels/")


def pip(python, *args):
    return subprocess.run([python, "-m", "pip", "-q", *map(str, args)], check=True, capture_output=True, text=True)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    copy = GitRepo(tmp_path_factory.mktemp("source") / "suite-gate")
    for path in GitRepo(ROOT, init=False).git("ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / path).is_file():
            (copy.path / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / path, copy.path / path)
    copy.commit()
    return copy


def test_a_wheel_holds_every_file_and_it_and_a_git_url_both_work(source, repo, tmp_path):
    pip(sys.executable, "wheel", "--no-deps", "--wheel-dir", tmp_path, source.path)
    (wheel,) = tmp_path.glob("*.whl")
    expected = {f"suitegate/{path}" for path in source.git("ls-files").splitlines() if path.startswith(SHIPPED)}
    assert expected - set(zipfile.ZipFile(wheel).namelist()) == set()

    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    python = tmp_path / "venv" / "bin" / "python"
    repo.commit(SHOP)
    repo.write(NEW_RATE)
    for requirement in ([wheel], ["--force-reinstall", "--no-deps", f"git+{source.path.as_uri()}"]):
        pip(python, "install", "--no-compile", *requirement)
        program = python.with_name("suitegate")
        plan = json.loads(subprocess.check_output([program, "select", "--drift", "--format", "json"], cwd=repo.path))
        assert [test["path"] for test in plan["tests"]] == [RATE_TEST]
        assert b"postmortem" in subprocess.check_output([program, "--help"], cwd=repo.path)
    installed = {package["name"].lower() for package in json.loads(pip(python, "list", "-v", "--format=json").stdout)}
    assert "msgspec" in installed
    assert not installed & {"torch", "triton", "fastapi", "sqlalchemy", "dbos"}
