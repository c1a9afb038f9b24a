"""For each affected test: the cause that it is nearest to, and the sentence that says so."""

from collections.abc import Sequence

import msgspec

from ...depgraph.facts.records import MODULE
from ...depgraph.index.chains import approaches
from ...depgraph.index.lookup import Index
from ...depgraph.link.marks import symbol_of
from .causes import Cause

_EFFORT = 6000  # edges searched for tests that are near but not direct


class Nearness(msgspec.Struct, frozen=True):
    cause: Cause
    steps: int | None  # 0: the file itself changed; 1: it uses the symbol; None: far, or not through the graph
    reason: str

    @property
    def direct(self) -> bool:
        return self.steps == 0 or (
            self.steps == 1 and not (self.cause.on_import or self.cause.as_text or self.cause.widening)
        )


def nearest_causes(causes: Sequence[Cause], index: Index | None) -> dict[str, Nearness]:
    """Among causes equally near, the one that affects the fewest tests says the most."""
    nearest: dict[str, Nearness] = {}
    causes = sorted(causes, key=lambda cause: (bool(cause.widening), cause.on_import, cause.as_text, len(cause.tests)))
    for cause in causes:
        if cause.path in cause.tests and not (cause.nodes or cause.widening or cause.as_text):
            nearest[cause.path] = Nearness(cause, 0, f"{cause.text}.")
    for group in ([c for c in causes if not c.on_import], [c for c in causes if c.on_import]):
        by_node = {node: cause for cause in reversed(group) if not cause.widening for node in cause.nodes}
        for found in approaches(index, list(reversed(by_node)), _EFFORT) if index else ():
            assert index
            cause, user = by_node[found.start], index.place(found.user)
            if user.path in cause.tests and user.path not in nearest:
                steps = max(found.steps, 1)
                nearest[user.path] = Nearness(cause, steps, _sentence(cause, steps, user.label))
    for cause in causes:
        far = Nearness(cause, None, _sentence(cause, None, ""))
        nearest |= dict.fromkeys(cause.tests - nearest.keys(), far)
    return nearest


def _sentence(cause: Cause, steps: int | None, user: str) -> str:
    text = cause.text[0].upper() + cause.text[1:] if cause.text.startswith(("the ", "it ")) else cause.text
    if not cause.nodes or cause.widening:
        return f"{text}."
    if cause.on_import and (steps is None or symbol_of(user) == MODULE):
        return f"{text}. This test imports it{'' if steps == 1 else ' indirectly'}."
    who = "this test" if not user or user.startswith("<") else f"`{symbol_of(user)}`"
    if cause.as_text:
        return f"{text}, and {who} reads it."
    how = "reaches it indirectly" if steps is None else "uses it" if steps == 1 else f"reaches it in {steps} steps"
    return f"{text}, and {who} {how}."
