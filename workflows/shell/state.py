"""What is known at one point of a script."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal

from ..files.problems import Unknown

Value = str | tuple[str, ...]
Status = bool | Unknown  # True is exit status 0
Jump = Literal["", "exit", "return", "break", "continue"]

UNSET = "the environment variable "
ARGUMENTS = "@"
# Lines appended to GitHub's files are kept among the variables, so that branches merge them the same way.
OUTPUT, ENVIRONMENT = "/github/output", "/github/env"
TEST_NAMES = "/pytest.ini"  # the `python_files` that a script wrote there
PUSHED = "/pushed"  # the folders that `pushd` left, the latest last
ANY_NAME = "*"


@dataclass(frozen=True)
class Command:
    """A program that a script starts. `doubt` says why it may not be reached."""

    words: tuple[str, ...]
    folder: str
    doubt: str = ""
    hardware: str | None = None  # where it runs on another machine than its job
    env: tuple[tuple[str, str], ...] = ()  # the variables that the script has set, where their values are known


@dataclass
class State:
    variables: dict[str, Value] = field(default_factory=dict)
    folder: str = ""
    doubt: str = ""
    jump: Jump = ""
    stops_on_error: bool = True

    def fork(self, doubt: str = "") -> State:
        return State(dict(self.variables), self.folder, self.doubt or doubt, self.jump, self.stops_on_error)

    def words(self, name: str) -> tuple[str, ...]:
        value = self.variables.get(name, Unknown(UNSET + name).text)
        return value if isinstance(value, tuple) else (value,)

    def written_to(self, file: str) -> dict[str, str]:
        prefix = f"{file}:"
        return {name.removeprefix(prefix): str(v) for name, v in self.variables.items() if name.startswith(prefix)}

    def become(self, outcomes: list[State], reason: str) -> None:
        """Keep what all of `outcomes` agree on."""
        first, unknown = outcomes[0], Unknown(reason).text
        differing = {name for other in outcomes[1:] for name, _ in first.variables.items() ^ other.variables.items()}
        self.variables = first.variables | {
            n: _agreed([o.variables.get(n) for o in outcomes], unknown) for n in differing
        }
        self.folder = first.folder if all(o.folder == first.folder for o in outcomes) else unknown
        self.stops_on_error = all(outcome.stops_on_error for outcome in outcomes)


def _agreed(values: list[Value | None], unknown: str) -> Value:
    """A command line that branches only add options to is still that command."""
    lists = [value if isinstance(value, tuple) else (value or "").split(" ") for value in values]
    words = [column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*lists, strict=False))]
    if all(isinstance(value, tuple) for value in values):
        return (*words, unknown)
    return " ".join([*words, unknown]) if len(words) > 1 else unknown
