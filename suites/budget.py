"""A limit on what a plan may spend."""

import re

import msgspec

from ..core.errors import InputError


class Budget(msgspec.Struct, frozen=True):
    """Minutes, or a share of what running every per-commit test costs."""

    minutes: float | None = None
    share: float | None = None

    @classmethod
    def parse(cls, text: str) -> "Budget":
        """`90`, `90m`, `1.5h` or `10%`."""
        match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?|\.\d+) ?(%|m|min|h|)", text.strip().lower())
        if not match or (match[2] == "%" and float(match[1]) > 100):
            raise InputError(f"`{text}` is not a budget.", "Give GPU minutes (90), hours (1.5h) or a share (10%).")
        amount = float(match[1])
        return cls(share=amount / 100) if match[2] == "%" else cls(minutes=amount * (60 if match[2] == "h" else 1))

    def seconds(self, whole: float) -> float:
        return whole * self.share if self.share is not None else 60 * (self.minutes or 0)
