import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from suitegate.core.errors import InputError
from suitegate.core.git.repository import Repository
from suitegate.workflows.templates import UNKNOWN_ACTION, install_command, write_workflows

ROOT = Path(__file__).parents[3]
ACTION = f"acme/suitegate@{'a' * 40}"
SEARCH = os.pathsep.join([str(Path(sys.executable).parent), str(ROOT / ".tools/actionlint/bin"), os.environ["PATH"]])
# GitHub's `cache-mode` is newer than actionlint.
LINTERS = {"actionlint": ["-ignore", 'unexpected key "cache-mode"'], "zizmor": ["--offline", "--strict-collection"]}


def lint(linter, folder):
    program = shutil.which(linter, path=SEARCH) or pytest.skip(f"{linter} is not installed: see .ci/run")
    targets = [] if linter == "actionlint" else ["action.yml", ".github"] if folder == ROOT else ["."]
    done = subprocess.run([program, *LINTERS[linter], *targets], cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("linter", LINTERS)
def test_the_written_workflows_pass(repo, linter):
    repo.commit({"pyproject.toml": "[project]\nname = 'a'\n[project.optional-dependencies]\ntest = []\n"})
    paths, _ = write_workflows(Repository.open(repo.path), ACTION)
    status, said = lint(linter, repo.path)
    assert status == 0, said
    repo.replace(paths[0], "run: python", "run: echo ${{ github.event.pull_request.title }}; python")
    assert lint(linter, repo.path)[0] != 0


@pytest.mark.parametrize("linter", LINTERS)
def test_this_projects_own_workflow_and_action_pass(linter):
    status, said = lint(linter, ROOT)
    assert status == 0, said


def test_the_default_branch_is_followed_and_a_users_file_is_kept(repo):
    repo.git("switch", "-q", "-c", "trunk")
    repo.commit({".github/workflows/suitegate-bot.yml": "mine\n"})
    paths, notes = write_workflows(Repository.open(repo.path))
    assert yaml.safe_load((repo.path / paths[0]).read_text())[True]["push"] == {"branches": ["trunk"]}
    assert (repo.path / ".github/workflows/suitegate-bot.yml").read_text() == "mine\n"
    assert "left as it is" in notes[0]
    assert UNKNOWN_ACTION in notes[1]


@pytest.mark.parametrize(("remote", "kept"), [("git@github.com:a/b.git", True), ("https://git.example.com/a/b", False)])
def test_only_github_com_is_given_cache_mode(repo, remote, kept):
    repo.commit({"a.py": ""})
    repo.git("remote", "add", "origin", remote)
    write_workflows(Repository.open(repo.path), ACTION)
    for name in ("suitegate.yml", "suitegate-rerun.yml"):
        job = yaml.safe_load((repo.path / ".github/workflows" / name).read_text())["jobs"]["test"]
        assert job.get("cache-mode") == ("read" if kept else None)


def test_a_bad_action_writes_nothing(repo):
    with pytest.raises(InputError, match="OWNER/REPOSITORY@COMMIT"):
        write_workflows(Repository.open(repo.path), "acme/suitegate\nrun: id")
    assert not (repo.path / ".github").exists()


@pytest.mark.parametrize(
    ("files", "ending"),
    [
        ({}, "pytest"),
        ({"setup.py": "", "requirements-test.txt": ""}, "pytest -e . -r requirements-test.txt"),
        ({"python/pyproject.toml": ""}, "pytest -e python"),
        ({"pyproject.toml": "[project]\n[dependency-groups]\ndev = []\n"}, "pytest -e . --group dev"),
    ],
)
def test_the_install_step_follows_the_project(repo, files, ending):
    repo.write(files)
    assert install_command(repo.path).endswith(f"pip install {ending}")
