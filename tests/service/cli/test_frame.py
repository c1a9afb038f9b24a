"""What every command shares: the help, completion in a real shell, and what a failure outside the input says."""

import os
import shutil
import subprocess
import sys

import pytest
from click.shell_completion import BashComplete
from click.testing import CliRunner
from tiny_shop import SHOP

from suitegate.service import cli as frame

PROGRAMS = os.path.dirname(sys.executable)


def test_the_help_lists_each_command_once_and_whole():
    text = CliRunner().invoke(frame.cli, ["--help"]).output
    sections = text.partition("Choose and run tests:")[2]
    listed = [line.split()[0] for line in sections.splitlines() if line[:2] == "  " and line[2:3].islower()]
    assert sorted(listed) == frame.cli.list_commands(None)
    assert listed[0] == "select" and "..." not in sections


@pytest.mark.parametrize(("word", "meant"), [("help", "--help"), ("SELECT", "select")])
def test_a_near_miss_of_a_command(word, meant):
    assert f"Did you mean `{meant}`?" in CliRunner().invoke(frame.cli, [word]).output


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_completion_in_bash(repo, tmp_path):
    repo.commit(SHOP)
    repo.git("branch", "topic/one")
    script = """
        eval "$(_SUITEGATE_COMPLETE=bash_source suitegate)"
        offer() {
            COMP_WORDS=(suitegate "$@") COMP_CWORD=$# COMPREPLY=()
            _suitegate_completion suitegate
            echo "${COMPREPLY[*]}"
        }
        offer se; offer fakes ch; offer select --format m; offer select --repo repo --base to; offer why --head to
    """
    env = os.environ | {"PATH": PROGRAMS + os.pathsep + os.environ["PATH"], "GIT_CEILING_DIRECTORIES": str(tmp_path)}
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.stdout.splitlines(), done.stderr) == (["select serve", "check", "markdown", "topic/one", ""], "")


@pytest.mark.parametrize(
    "words",
    [
        *("why", "run", "run a.py", "run --plan", "record", "fakes check", "fakes generate", "impact", "graph"),
        *("select --files", "select --files a.py", "select --recording a b", "postmortem --test", "triage"),
    ],
)
def test_paths_complete(words):
    completer = BashComplete(frame.cli, {}, "suitegate", "_SUITEGATE_COMPLETE")
    assert [item.type for item in completer.get_completions(words.split(), "te")] == ["file"]


@pytest.mark.parametrize("words", ["run --base", "fakes check --base", "audit --base", "backtest --head"])
def test_revisions_complete(repo, monkeypatch, words):
    repo.commit()
    monkeypatch.chdir(repo.path)
    completer = BashComplete(frame.cli, {}, "suitegate", "_SUITEGATE_COMPLETE")
    assert [item.value for item in completer.get_completions(words.split(), "ma")] == ["main"]


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (MemoryError(), "ran out of memory"),
        (OSError(28, "No space left", "a.json"), "a.json cannot be written: No space"),
    ],
)
def test_a_lack_of_room_is_named_and_decides_nothing(monkeypatch, capsys, error, said):
    def fail(**_):
        raise error

    monkeypatch.setattr(frame.cli, "main", fail)
    monkeypatch.setattr(frame.gc, "set_threshold", lambda _: None)
    monkeypatch.delenv("SUITEGATE_DEBUG", raising=False)
    with pytest.raises(SystemExit, match="3"):
        frame.main()
    assert said in capsys.readouterr().err
