"""Code that reads members by computed names looks through a module only where a module can get to it."""

from functools import cached_property

from ..facts.records import LOOKS_THROUGH, THIS_MODULE, Call, Is, Signal, Text, Use, Value, parts_of
from ..libraries import roles
from ..link.names import Definition
from ..link.reach import Reach
from ..python.modules import stem_of
from .base import LinkRule
from .keys import argument_for

_MAX_DEPTH = 4
_KEPT = (Text.LOAD, Text.TRY_LOAD)


class Reflection(LinkRule):
    def prepare(self) -> None:
        self._looking: dict[Definition, frozenset[str]] = {}
        self._importing: dict[Definition, bool] = {}
        self._giving: dict[Definition, bool] = {}

    def link_calls(self, code: Definition, calls: list[Call], into: Reach) -> None:
        for call in calls:
            if call.callee == LOOKS_THROUGH:
                values = [value for value in call.arguments if self._may_be_module(code, value, is_target=True)]
            elif any(
                value.kind in (Is.NAMED, Is.MADE) and self._may_be_module(code, value) for value in call.arguments
            ):
                values = [value for value in self._looked_through(code, call, 0) if self._may_be_module(code, value)]
            else:
                continue
            for value in values:
                if stems := self._known_modules(code, value):
                    into.nodes.update(map(self.linker.module_objects.any_member, stems))
                else:
                    into.names.add(Signal.REFLECT_MODULE)

    @cached_property
    def asked_of_modules(self) -> set[str]:
        """The attributes that code uses where it gets hold of a module."""
        holders = (code for file in self.names.definitions.values() for code in file if self._imports(code))
        parts = [uses for code in holders for uses in parts_of(code.symbol)]
        return {name for uses in parts for name in (*uses.names, *uses.words, *(name for _, name in uses.receivers))}

    def _known_modules(self, code: Definition, value: Value) -> list[str]:
        """The modules that the value can be, where the code spells out each that it gets hold of."""
        path, parts, stems = code.path, parts_of(code.symbol), []
        if value.kind == Is.NAMED and (named := self.named_modules(path, value.text)):
            return named
        if any(Signal.IMPORT in uses.names or Signal.LOADED in uses.names or uses.lookups for uses in parts):
            return []
        for uses in parts:
            for meaning, text in uses.texts:
                if meaning in (Text.LOAD, Text.TRY_LOAD):
                    if "*" in text:
                        return []
                    stems += self.modules.stems(self.linker.scans.absolute(path, text), path)
            for use, chain in uses.refs:
                if chain == THIS_MODULE:
                    stems.append(stem_of(path))
                elif use <= Use.CALL and self.names.resolve(path, chain)[0] and self._is_module(path, chain, 0):
                    return []
                elif use == Use.VALUE:
                    stems += self.named_modules(path, chain)
        return stems

    def _may_be_module(self, code: Definition, value: Value, is_target: bool = False) -> bool:
        """What is looked through may also have come from a loop or a table, in code that gets hold of modules."""
        if value.kind in (Is.NAMED, Is.MADE) and self._is_module(code.path, value.text, 0):
            return True
        if not is_target or (value.kind == Is.SELF and not value.text):
            return False
        if value.kind == Is.SELF and code.owner:  # any method of the class may have put it there
            return any(
                self._imports(each) for cls in self.hierarchy.lineage(code.owner) for each in cls.members.values()
            )
        refs = (ref for uses in parts_of(code.symbol) for ref in uses.refs) if value.kind == Is.UNKNOWN else ()
        return self._imports(code) or any(
            use <= Use.CALL and self._is_module(code.path, chain, 0) for use, chain in refs
        )

    def _is_module(self, path: str, chain: str, depth: int) -> bool:
        """Whether the chain is a module, or a variable or a function that gives one."""
        if chain == THIS_MODULE:
            return True
        definitions, outside = self.names.resolve(path, chain)
        if not definitions:
            return (
                bool(self.named_modules(path, chain))
                if outside == ["?"]
                else any("imports" in roles(n) for n in outside)
            )
        for found in definitions:
            if found not in self._giving and depth < _MAX_DEPTH:
                self._giving[found] = self._imports(found) or any(
                    self._is_module(found.path, returned, depth + 1) for returned in found.symbol.returns
                )
        return any(map(self._giving.get, definitions))

    def named_modules(self, path: str, chain: str) -> list[str]:
        meaning, rest = self.names.start(path, chain)
        stems = meaning.modules
        for name in rest:
            stems = [stem for parent in stems for stem in self.names.attribute(parent, name).modules]
        return stems

    def _imports(self, code: Definition) -> bool:
        if code not in self._importing:
            self._importing[code] = any(
                Signal.IMPORT in uses.names
                or Signal.LOADED in uses.names
                or Signal.LOADS_FILE in uses.names
                or (Use.VALUE, THIS_MODULE) in uses.refs
                or (uses.texts and any(meaning in _KEPT for meaning, _ in uses.texts))
                or (uses.lookups and any(lookup.meaning in _KEPT for lookup in uses.lookups))
                for uses in parts_of(code.symbol)
            )
        return self._importing[code]

    def _looked_through(self, code: Definition, call: Call, depth: int) -> list[Value]:
        callees, is_unseen, _ = self.linker.escapes.callee(code, call)
        if call.callee == LOOKS_THROUGH or is_unseen:
            return [*call.arguments]
        return [argument_for(callee, call, name) for callee in callees for name in self._parameters(callee, depth)]

    def _parameters(self, function: Definition, depth: int) -> frozenset[str]:
        if function not in self._looking and depth < _MAX_DEPTH:
            self._looking[function] = frozenset()
            calls = (call for uses in parts_of(function.symbol) for call in uses.calls)
            passing = [call for call in calls if any(value.kind == Is.PARAMETER for value in call.arguments)]
            values = (value for call in passing for value in self._looked_through(function, call, depth + 1))
            self._looking[function] = frozenset(value.text for value in values if value.kind == Is.PARAMETER)
        return self._looking.get(function, frozenset())
