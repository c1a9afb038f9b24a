"""What escapes is used: code that cannot be seen may call any public member of an object that it is handed."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from ..facts.records import LOOKS_THROUGH, Call, Is, Signal, Value, parts_of
from ..libraries import is_familiar, leaves_members
from ..link.marks import Rule
from ..link.names import Definition
from ..link.reach import Reach
from .base import LinkRule
from .keys import argument_for

_MAX_DEPTH = 4


class Escapes(LinkRule):
    def prepare(self) -> None:
        self._escaping: dict[Definition, frozenset[str]] = {}
        self._classes: dict[Definition, list[Definition]] = {}
        self._callees: dict[str, dict[str, tuple[list[Definition], bool, bool]]] = defaultdict(dict)
        self._receivers: dict[Definition, int] = {}
        self._depth = 0

    def link_calls(self, code: Definition, calls: list[Call], into: Reach) -> None:
        for_tests = self.linker.is_test_side(code.path)
        for call in calls:
            if call.callee == LOOKS_THROUGH:
                continue
            if self.callee(code, call)[2]:
                into.names.update([Signal.FOREIGN] if for_tests else ())
                self.linker.files.folders(code.path, (v.text for v in call.arguments if v.kind == Is.LITERAL), into)
            # What a library's function is given is its callers' concern; a test is given fixtures.
            values = [value for value in call.arguments if value.kind > Is.LITERAL + (not for_tests)]
            if any(self._may_be_ours(code, value) for value in values):
                for value in self._lost(code, call):
                    self._expose(code, value, into)

    def classes_of(self, found: Definition) -> list[Definition]:
        """The class itself, or those of the objects that a variable holds or a function returns."""
        if found not in self._classes:
            self._classes[found] = [found] if found.is_class else []
            if not found.is_class and self._depth < 2 * _MAX_DEPTH:
                self._depth += 1
                makers = [each for chain in found.symbol.returns for each in self.names.resolve(found.path, chain)[0]]
                self._classes[found] = [*dict.fromkeys(cls for maker in makers for cls in self.classes_of(maker))]
                self._depth -= 1
        return self._classes[found]

    def _may_be_ours(self, code: Definition, value: Value) -> bool:
        return (value.kind == Is.SELF and not value.text) or bool(self._objects(code, value))

    def _objects(self, code: Definition, value: Value) -> list[Definition]:
        makers: Iterable[Definition] = ()
        if value.kind in (Is.NAMED, Is.MADE):
            makers = self.names.resolve(code.path, value.text)[0]
        elif value.kind == Is.PARAMETER and self.linker.is_test_side(code.path):
            makers = self.linker.tests.fixtures.get(value.text, ())
        elif value.kind == Is.SELF and value.text and code.owner and code.owner.is_class:
            made = (
                (cls, c) for cls in self.hierarchy.lineage(code.owner) for c in cls.symbol.fields.get(value.text, ())
            )
            makers = [each for cls, chain in made if chain != "?" for each in self.names.resolve(cls.path, chain)[0]]
            makers += self.hierarchy.inherited(code.owner, value.text)
        return [cls for maker in makers for cls in self.classes_of(maker)]

    def _expose(self, code: Definition, value: Value, into: Reach) -> None:
        members, owner = self.linker.members, code.owner
        into.nodes.update(map(members.public, self._objects(code, value)))
        if value.kind == Is.SELF and not value.text and owner and owner.is_class:
            if owner not in self._receivers:
                node = self._receivers[owner] = self.graph.add()
                for below in self.hierarchy.descendants(owner):
                    self.graph.both(node, members.live(below), members.public(below), Rule.ESCAPE)
            into.nodes.add(self._receivers[owner])

    def callee(self, code: Definition, call: Call) -> tuple[list[Definition], bool, bool]:
        """The repository's functions that it may be; whether it may be unseen code; whether of an unknown library."""
        chain = call.callee
        if chain.startswith("..") and ":" not in chain and code.owner and code.owner.is_class:
            found = self.linker.members.in_family(code.owner, chain[2:])
            return found, not found and self.hierarchy.is_open(code.owner), False
        known = self._callees[code.path]
        if chain not in known:
            if not chain or (chain[0] == "." and ":" not in chain):
                known[chain] = [], chain.lstrip(".") not in self._methods, False
            else:
                definitions, outside = self.names.resolve(code.path, chain)
                named = [name for name in outside if name != "?"]
                is_unseen = not all(map(leaves_members, named))
                is_unseen |= "?" in outside and chain.rpartition(".")[2] not in self._methods
                functions = [
                    f for d in definitions for f in (self.hierarchy.nearest(d, "__init__") if d.is_class else [d])
                ]
                known[chain] = functions, is_unseen, is_unseen and not all(map(is_familiar, named))
        return known[chain]

    def _lost(self, code: Definition, call: Call) -> Iterable[Value]:
        callees, is_unseen, _ = self.callee(code, call)
        if is_unseen:
            return call.arguments
        if not callees and call.callee[0] == "." and call.callee[1] != "." and self.linker.is_test_side(code.path):
            return [value for value in call.arguments if value.kind in (Is.MADE, Is.NAMED)]
        return [argument_for(callee, call, name) for callee in callees for name in self._parameters(callee)]

    def _parameters(self, function: Definition) -> frozenset[str]:
        """Those that it hands to unseen code, or whose methods it calls by computed names."""
        if function not in self._escaping:
            self._escaping[function] = frozenset()
            if self._depth < _MAX_DEPTH:
                self._depth += 1
                calls = (call for uses in parts_of(function.symbol) for call in uses.calls)
                calls = (call for call in calls if call.callee != LOOKS_THROUGH)
                passing = [call for call in calls if any(value.kind == Is.PARAMETER for value in call.arguments)]
                lost = (value for call in passing for value in self._lost(function, call))
                self._escaping[function] = frozenset(value.text for value in lost if value.kind == Is.PARAMETER)
                self._depth -= 1
            else:
                del self._escaping[function]
        return self._escaping.get(function, frozenset())

    @cached_property
    def _methods(self) -> set[str]:
        """A method that no class of the repository has is one of an outside object."""
        return {name for cls in self.hierarchy.classes for name in (*cls.members, *cls.symbol.fields)}
