"""Find the first bad commit with few probes, by trying the suspects before halving."""

from collections.abc import Callable, Sequence
from functools import cache

SUSPECTS_TRIED = 3

Probe = Callable[[int], bool | None]  # whether the fault is there at a position; None: cannot tell


def first_bad(count: int, probe: Probe, suspects: Sequence[int]) -> range:
    """The positions below `count` that may have brought the fault, given that the last one has it.

    One position is an answer, and several mean that some could not be probed. None at all means that position -1,
    the supposedly good commit, has it too.
    """
    probe = cache(probe)
    clean, faulty = -2, count - 1
    untestable: set[int] = set()
    hints = [position for suspect in suspects[:SUSPECTS_TRIED] for position in (suspect, suspect - 1)] + [-1]
    while open_positions := [position for position in range(clean + 1, faulty) if position not in untestable]:
        position = next((hint for hint in hints if hint in open_positions), open_positions[len(open_positions) // 2])
        result = probe(position)
        if result is None:
            untestable.add(position)
        elif result:
            faulty = position
        else:
            clean = position
    return range(clean + 1, faulty + 1) if faulty >= 0 else range(0)
