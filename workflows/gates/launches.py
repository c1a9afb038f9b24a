"""How a step's command starts its test files, as a suite's settings say it."""

import glob
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ...core.config.settings import Launch
from ..files.problems import unknown_in
from ..shell.state import Command
from ..shell.wrappers import PYTEST, program
from .invocations import CommandReader, Invocation

_SHARDING = re.compile(r"--(shard-id|num-shards|splits|group)(=.*)?")  # a file on its own runs whole


def launches_of(command: Command, invocation: Invocation, reader: CommandReader) -> Iterator[Launch]:
    """Nothing where the command is neither pytest nor a test file that is run as a script."""
    words, folder = command.words, reader.start_folder(command.folder)
    if invocation.as_script:
        start = next((at for at, word in enumerate(words) if at and word.endswith(".py")), None)
    else:
        start = next((at for at, word in enumerate(words) if PYTEST.fullmatch(program(word))), None)
    if start is None or invocation.suite:
        return
    before = list(words[1 : start - (words[start - 1] == "-m")])
    before = ["-m", "torch.distributed.run", *before] if program(words[0]) == "torchrun" else before
    targets = [] if invocation.as_script else reader.pytest_targets(words[start + 1 :], command.folder)
    arguments = [word for at, word in enumerate(words[start + 1 :]) if at not in targets]
    cases: dict[str, list[str]] = {}
    for file, _, case in (words[start + 1 + at].partition("::") for at in targets):
        for test in invocation.tests.intersection(reader.tests_under(command.folder, file)):
            cases.setdefault(test, []).append(case)
    by_cases: dict[tuple[str, ...], list[str]] = {}
    for test in sorted(invocation.tests):
        by_cases.setdefault(tuple(cases[test]) if all(cases.get(test, [""])) else (), []).append(test)
    for chosen, tests in by_cases.items():
        yield Launch(
            tests=tuple(map(glob.escape, tests)),
            style="script" if invocation.as_script else "pytest",
            cwd=folder,
            python_args=() if program(words[0]) == "coverage" else _known(before),
            args=_known(arguments),
            cases=chosen,
            env=dict(command.env),
        )


def _known(words: Sequence[str]) -> tuple[str, ...]:
    """Without sharding, and without the options whose values only a real run would show."""
    dropped: set[int] = set()
    for at, (previous, word) in enumerate(pairwise(["", *words])):
        is_value = previous.startswith("-") and "=" not in previous and not word.startswith("-")
        if unknown_in(word) or _SHARDING.fullmatch(word) or (is_value and _SHARDING.fullmatch(previous)):
            dropped |= {at, at - is_value}
    return tuple(word for at, word in enumerate(words) if at not in dropped)
