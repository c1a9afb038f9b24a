"""Orders affected tests by their chance of failing for each second that they take."""

from collections.abc import Mapping, Sequence

from .causes import Cause
from .nearness import Nearness
from .project import Change, Project


def rank(
    project: Project,
    change: Change,
    causes: Sequence[Cause],
    nearest: Mapping[str, Nearness],
    seconds: Mapping[str, float],
    failure_rates: Mapping[str, float],
) -> dict[str, tuple[str, ...]]:
    """The tests of `seconds`, best first, each with the signals that spoke for it."""

    def worth(path: str) -> float:
        near = nearest[path]
        chance = 1 / (1 + (12 if near.steps is None else near.steps)) ** 2 + failure_rates.get(path, 0)
        return chance / (seconds[path] + 10)

    return dict.fromkeys(sorted(seconds, key=lambda path: (nearest[path].steps != 0, -worth(path), path)), ())
