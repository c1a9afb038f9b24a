"""What every rule has at hand."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..link.linker import Linker


class LinkRule:
    def __init__(self, linker: Linker) -> None:
        self.linker = linker
        self.graph = linker.graph
        self.names = linker.names
        self.hierarchy = linker.hierarchy
        self.modules = linker.names.modules
        self.prepare()

    def prepare(self) -> None:
        """Sets up the rule's own state."""

    def link(self) -> None:
        """Adds the edges that no single piece of code asks for. It runs once all code has been read."""
