"""Merges tests' chains into trees that grow from what changed to the tests that it reaches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ....core.findings import Step

LONGEST = 4  # steps that fit side by side


@dataclass
class Branch:
    step: Step
    left_out: Sequence[Step] = ()  # those between this one and the one before
    test: str = ""  # where a test's chain ends
    branches: list["Branch"] = field(default_factory=list, compare=False)


def trees(chains: Mapping[str, Sequence[Step]]) -> list[Branch]:
    roots: list[Branch] = []
    for test, chain in chains.items():
        level, steps = roots, _shortened(chain[::-1])
        for position, (step, left_out) in enumerate(steps, 1):
            new = Branch(step, left_out, test if position == len(steps) else "")
            branch = next((old for old in level if old == new), new)
            if branch is new:
                level.append(new)
            level = branch.branches
    return roots


def _shortened(steps: Sequence[Step]) -> list[tuple[Step, Sequence[Step]]]:
    if len(steps) > 1 and (steps[0].path, steps[0].line) == (steps[1].path, steps[1].line):
        steps = [steps[0], *steps[2:]]  # the changed symbol, named again as the last to be used
    if len(steps) <= LONGEST:
        return [(step, ()) for step in steps]
    return [*((step, ()) for step in steps[: LONGEST - 1]), (steps[-1], steps[LONGEST - 1 : -1])]
