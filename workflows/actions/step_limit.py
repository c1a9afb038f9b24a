"""How many steps may be followed, so that matrices, labels and filters cannot multiply the work without bound."""

from collections import Counter

MAX_STEPS = 20_000  # for one event in one workflow, with matrices, calls and actions expanded
_PER_WORKFLOW = 40_000  # for all the events, labels and filters that are tried
_IN_ALL = 100_000
_ONCE_SPENT = 200  # steps for each further workflow once the total is used up, so that small ones are still read


class Allowance:
    def __init__(self) -> None:
        self._spent: Counter[str] = Counter()

    def left(self, workflow: str) -> int:
        limit = _PER_WORKFLOW if self._spent.total() < _IN_ALL else _ONCE_SPENT
        return min(limit - self._spent[workflow], MAX_STEPS)

    def charge(self, workflow: str, steps: int) -> None:
        self._spent[workflow] += steps

    def renew(self) -> None:
        self._spent.clear()
