"""Finds the real command behind `docker exec`, `uv run`, `timeout` and their kind."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..files.problems import unknown_in

SHELLS = frozenset({"bash", "sh", "zsh", "dash"})
PYTHON = re.compile(r"(python|pypy)[\d.]*(\.exe)?|torchrun|coverage|deepspeed")
PYTEST = re.compile(r"py\.?test(-3)?")
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_OTHER_LAUNCHERS = frozenset({"make", "tox", "nox", "suitegate"})
_COMMAND_LINE = re.compile(r"(?:^|[\s;&(])(?:py\.?test|python[\d.]*|bash|make)\s+\S")
_FOLDER_OPTIONS = ("-w", "--workdir", "--directory", "--chdir", "--cwd")
_NOT_RUNNING = frozenset({"install", "uninstall", "add", "remove", "show", "create", "build", "pull", "cp", "logs"})

# Programs that may name a test or a test runner without running it.
INERT = frozenset(
    """
    apt apt-get awk aws black brew buildkite-agent cargo cat chmod chown cmake codespell cp ctest curl cut date df
    diff dnf dpkg du fgrep flake8 gh git go grep gsutil head isort jq kill killall kubectl ln ls mkdir mv mypy
    npm npx pgrep pip pip3 pkill pnpm pre-commit printenv ps pylint pyright rm rmdir rsync ruff rustup scp sed sleep
    sort stat tail tar tee touch tr trap tree type unzip wait wc wget which yarn yum zip
    """.split()
)


@dataclass(frozen=True)
class Wrapped:
    words: Sequence[str]
    folder: str | None
    variables: dict[str, str]


def program(word: str) -> str:
    return word.rpartition("/")[2]


def is_launcher(word: str) -> bool:
    name = program(word)
    return name in SHELLS or name in _OTHER_LAUNCHERS or bool(PYTHON.fullmatch(name) or PYTEST.fullmatch(name))


def unwrap(words: Sequence[str]) -> Wrapped | None:
    """The command that `words` hands on, if its arguments hold one."""
    if words[0] == "hash" or tuple(words[:2]) in (("command", "-v"), ("command", "-V")):
        return None
    folder, variables = None, {}
    for at, word in enumerate(words[1:], 1):
        previous = words[at - 1]
        option, _, value = word.partition("=")
        if word in _NOT_RUNNING or word in INERT:
            return None
        if previous in _FOLDER_OPTIONS or option in _FOLDER_OPTIONS:
            folder = word if previous in _FOLDER_OPTIONS else value
        elif previous in ("--with", "--python", "--name", "--entrypoint", "--extra", "--group"):
            continue
        elif _COMMAND_LINE.search(word) and previous not in ("-e", "--env"):
            return Wrapped(["bash", "-c", word], folder, variables)
        elif assignment := ASSIGNMENT.fullmatch(word):
            variables[assignment[1]] = assignment[2]
        elif is_launcher(word) or word.endswith(".sh") or tuple(words[at : at + 2]) == ("modal", "run"):
            return Wrapped(words[at:], folder, variables)
        elif word.endswith(".py") and (unknown_in(words[0]) or previous == "run" or "launch" in words[:at]):
            return Wrapped(["python", *words[at:]], folder, variables)
    return None
