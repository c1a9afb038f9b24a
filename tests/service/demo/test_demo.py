import importlib.util
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner
from gitrepo import GitRepo

from suitegate.core.errors import InputError
from suitegate.service.cli.commands.demo import command
from suitegate.service.demo import repository, steps
from suitegate.service.demo.history import ACCESSOR, BACKEND, FAKE, POOL, POOL_TEST, RECOMPILE, RENAME
from suitegate.service.demo.repository import build_scratch_repository, shipped_files
from suitegate.service.demo.stage import Stage, Surprise

NOW = datetime(2026, 3, 1, 12, tzinfo=UTC)
needs_kernels = pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="needs the kernels extra")


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scratch")
    return GitRepo(folder, init=False), build_scratch_repository(folder, NOW)


def test_the_history_ends_at_the_shipped_workload(scratch):
    repo, commits = scratch
    assert repo.git("rev-list", "--reverse", "main").split()[1:] == [commits[number] for number in range(101, 110)]
    assert repo.git("log", "-1", "--format=%ct") == str(int(NOW.timestamp()) - 3600)
    assert not repo.git("status", "--porcelain")
    shipped = shipped_files()
    differing = [
        path for path in shipped if (repo.path / path).exists() and (repo.path / path).read_text() != shipped[path]
    ]
    assert differing == [FAKE]


@pytest.mark.parametrize("incident", [RENAME, ACCESSOR], ids=["rename", "accessor"])
def test_the_fake_incidents_touch_only_backend_pool_and_cpu_test(scratch, incident):
    repo, commits = scratch
    for pull, expected in ((incident.culprit, [BACKEND, POOL, POOL_TEST]), (incident.fix, [FAKE])):
        assert repo.git("show", "--name-only", "--format=", commits[pull.number]).split() == expected


def test_building_needs_no_torch_and_ignores_the_user_s_git_settings(tmp_path, monkeypatch):
    (tmp_path / "gitconfig").write_text("[commit]\ngpgsign = true\n[gpg]\nprogram = false\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    script = (
        "import sys, pathlib; sys.modules['torch'] = None\n"
        "from suitegate.service.demo.repository import build_scratch_repository\n"
        "print(len(build_scratch_repository(pathlib.Path('new/folder'))))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "9\n"


def test_a_workload_that_no_longer_fits_the_story_is_named(tmp_path, monkeypatch):
    changed = shipped_files() | {RECOMPILE.test: ""}
    monkeypatch.setattr(repository, "shipped_files", lambda: changed)
    with pytest.raises(InputError, match=f"{RECOMPILE.test} no longer holds"):
        build_scratch_repository(tmp_path / "scratch")
    assert not (tmp_path / "scratch").exists()


def test_a_command_that_surprises_the_story_stops_it_and_is_shown_whole(scratch, tmp_path, capsys):
    stage = Stage(scratch[0].path, scratch[1], tmp_path)
    with pytest.raises(Surprise, match="should exit with 1, but exited with 0"):
        stage.run("git branch", status=1, only="nothing")
    assert "* main" in capsys.readouterr().out
    with pytest.raises(Surprise, match="should print `trunk`"):
        stage.run("git branch", prints=["trunk"])


def test_a_command_that_ran_ahead_did_so_at_its_commit_and_is_checked(scratch, tmp_path):
    stage = Stage(scratch[0].path, scratch[1], tmp_path / "cache")
    line = "git rev-parse HEAD --show-toplevel"
    with stage.running_ahead([(RECOMPILE.fix, line), (RECOMPILE.fix, "git status")], tmp_path):
        assert stage.run(line).split() == [scratch[1][RECOMPILE.fix.number], str(tmp_path / "ahead0")]
        with pytest.raises(Surprise):
            stage.run("git status", status=1)


@needs_kernels
def test_the_whole_demo(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "suitegate", "demo", "--keep", "kept"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"[{len(steps.STEPS)}/{len(steps.STEPS)}] The postmortem" in done.stdout
    assert all(incident.error in done.stdout for incident in (RENAME, ACCESSOR, RECOMPILE))
    assert GitRepo(tmp_path / "kept", init=False).git("status", "--short", "--branch") == "## main"


def run_demo(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)))


@needs_kernels
def test_a_surprise_fails_the_demo(monkeypatch):
    monkeypatch.setattr(steps, "STEPS", [steps.Step("Broken", lambda stage: stage.run("git branch", status=1))])
    monkeypatch.setattr(steps, "SLOW_COMMANDS", [])
    result = run_demo()
    assert (result.exit_code, "The demo stopped" in result.stderr) == (1, True)


@needs_kernels
def test_a_folder_that_holds_anything_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "is not an empty folder" in str(run_demo("--keep", tmp_path).exception)
    assert "Cannot make" in str(run_demo("--keep", tmp_path / "notes.txt" / "below").exception)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_missing_packages_are_named_with_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    error = run_demo().exception
    assert isinstance(error, InputError)
    assert "triton" in str(error) and "pip install" in str(error)
