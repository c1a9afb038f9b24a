"""A limit on what a plan may spend."""

import re
from collections.abc import Container, Mapping, Sequence

import msgspec

from ...core.errors import InputError
from ..registry.model import Registry
from .plan import Placement

_ROUNDING = 1e-6


class Budget(msgspec.Struct, frozen=True):
    """Minutes, a share of what running every per-commit test costs, or what today's filters spend on the change."""

    minutes: float | None = None
    share: float | None = None
    by_filters: bool = False  # `minutes` are then filled in for each change, and bind even the direct tests

    @classmethod
    def parse(cls, text: str) -> "Budget":
        """`90`, `90m`, `1.5h`, `10%` or `filters`."""
        if text.strip().lower() == "filters":
            return cls(by_filters=True)
        match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?|\.\d+) ?(%|m|min|h|)", text.strip().lower())
        if not match or (match[2] == "%" and float(match[1]) > 100):
            raise InputError(
                f"`{text}` is not a budget.", "Give GPU minutes (90), hours (1.5h), a share (10%) or `filters`."
            )
        amount = float(match[1])
        return cls(share=amount / 100) if match[2] == "%" else cls(minutes=amount * (60 if match[2] == "h" else 1))

    def seconds(self, whole: float) -> float:
        return whole * self.share if self.share is not None else 60 * (self.minutes or 0)

    def apply(
        self,
        ranked: Mapping[str, Sequence[Placement]],
        direct: Container[str],
        registry: Registry,
        full_seconds: float,
        full_gpu_seconds: float,
    ) -> dict[str, list[Placement]]:
        """The placements of each test, with those that do not fit deferred. `direct` tests go first.

        Only GPU time is counted and deferred, unless the repository has none.
        """
        left = self.seconds(full_gpu_seconds or full_seconds)
        limited = {path: list(placed) for path, placed in ranked.items()}
        for path in sorted(limited, key=lambda path: path not in direct):
            for position, place in enumerate(limited[path]):
                if place.status != "run" or (full_gpu_seconds and not registry.suites[place.backend, place.name].gpus):
                    continue
                if (path in direct and not self.by_filters) or place.seconds <= left + _ROUNDING:
                    left -= place.seconds
                else:
                    limited[path][position] = msgspec.structs.replace(place, status="deferred")
        return limited
