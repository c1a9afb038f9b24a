"""Suites that CI files define, for a repository whose configuration has none."""

from __future__ import annotations

import glob
from collections.abc import Collection

from ..core.config import SuiteRule
from ..core.snapshot import Snapshot
from ..depgraph.layout import Layout
from .buildkite import read_steps
from .invocations import CommandReader
from .shell.interpreter import Shell
from .sources import Sources

_SHARE_OF_TIMEOUT = 0.5  # a step's timeout is the only sign of how long it takes


def ci_suites(snapshot: Snapshot, tests: Collection[str], layout: Layout) -> list[SuiteRule]:
    """One suite for each Buildkite step that is seen to run some of `tests`."""
    sources = Sources(snapshot)
    reader = CommandReader(sources, tests, layout.pytest)
    rules = []
    for step in read_steps(Shell(sources)):
        invocations = [each for command in step.commands for each in reader.read(command) if not each.unknown]
        if members := sorted({test for each in invocations for test in each.tests}):
            rules.append(
                SuiteRule(
                    step.name,
                    step.backend,
                    tuple(map(glob.escape, members)),
                    runner=step.device,
                    schedule="nightly" if step.optional else "commit",
                    gpus=step.gpus,
                    seconds=step.minutes and max(round(step.minutes * 60 * _SHARE_OF_TIMEOUT / len(members)), 1),
                )
            )
    return rules
