"""A function is summarised by what it does with a parameter: `if mode == "x"`, `TABLE[name]`, `f"pkg.{name}"`.

A caller that passes a literal reaches that part, one that passes its own parameter inherits the summary, and any
other reaches every part.
"""

from collections import defaultdict

from ..facts.records import KEY, Call, Guard, Is, Kind, Lookup, Text, Uses, Value, parts_of
from ..link.following import is_transparent
from ..link.marks import BRANCH, BUILT, Rule
from ..link.names import Definition
from ..link.reach import Reach
from .base import LinkRule

_NONE: frozenset[str] = frozenset()
_MAX_FORWARDING = 6


class Keys(LinkRule):
    def prepare(self) -> None:
        self._keyed: dict[Definition, frozenset[str]] = {}
        self._given: dict[tuple[Definition, str, str | None], int] = {}
        self._called: dict[Definition, int] = {}
        self._branches: dict[Definition, list[int]] = {}
        self._callees: dict[str, dict[str, list[Definition]]] = defaultdict(dict)
        self._depth = 0
        self.names.asked_for = self._asked_for

    def define_used(self, function: Definition) -> None:
        keyed = self.parameters(function)
        if not keyed:
            function.used = self.called(function)
            return
        node = function.used = self.graph.node(function.path, function.symbol.name + BUILT, function.symbol.line)
        self.graph.edges[node] += [self.called(function), *(self.given(function, name, None) for name in sorted(keyed))]

    def called(self, function: Definition) -> int:
        """The node for a call, without the parts that depend on keys. Its nested functions may be called."""
        if not any(branch.guard.closure for branch in function.symbol.branches):
            return function.node
        if function not in self._called:
            self._called[function] = self.graph.hub(Rule.REFERENCE, [function.node])
        return self._called[function]

    def branches(self, code: Definition) -> list[int]:
        if code not in self._branches:
            symbol, nodes = code.symbol, []
            for branch in symbol.branches:
                label = f"{symbol.name}{BRANCH}{branch.line}-{branch.end_line}"
                is_taken = label in self.graph.nodes[code.path]
                nodes.append(self.graph.node(code.path, f"{label}-{len(nodes)}" if is_taken else label, branch.line))
            self._branches[code] = nodes
        return self._branches[code]

    def is_plain_call(self, member: Definition) -> bool:
        """Whether `Class.member(...)` gives its arguments to the parameters in order."""
        return not {"classmethod", "staticmethod"}.isdisjoint(member.symbol.decorators)

    def keyed_method(self, variable: Definition, name: str) -> Definition | None:
        """The method in `REGISTRY.get("x")`, where the variable is made once, of a class whose method has keys."""
        symbol = variable.symbol
        if symbol.kind != Kind.VARIABLE or not symbol.end_line or len(symbol.returns) != 1:
            return None
        classes, outside = self.names.resolve(variable.path, symbol.returns[0])
        if outside or len(classes) != 1 or not classes[0].is_class or self.hierarchy.is_open(classes[0]):
            return None
        methods = self.hierarchy.inherited(classes[0], name)
        if len(methods) != 1 or self.hierarchy.inherited(classes[0], "__new__") or not self.parameters(methods[0]):
            return None
        self.linker.members.class_attributes.add(name)
        return methods[0]

    def parameters(self, function: Definition) -> frozenset[str]:
        """Those that pick a part of the function."""
        if function not in self._keyed:
            self._keyed[function] = _NONE  # while it is worked out, a recursive call passes no key
            symbol = function.symbol
            if symbol.kind == Kind.FUNCTION and symbol.end_line and is_transparent(self.names, function):
                self._depth += 1
                found = {branch.guard.parameter for branch in symbol.branches} - {""}
                for uses in parts_of(symbol):
                    found.update(each.key.text for each in uses.lookups if self._is_keyed(function, each))
                    for call in uses.calls if self._depth < _MAX_FORWARDING else ():
                        if any(value.kind == Is.PARAMETER for value in call.arguments):
                            keys = self._keys_of(function.path, call)
                            found.update(value.text for _, _, value in keys if value.kind == Is.PARAMETER)
                self._depth -= 1
                self._keyed[function] = frozenset(found) or _NONE
        return self._keyed[function]

    def _is_keyed(self, code: Definition, lookup: Lookup) -> bool:
        if lookup.key.kind != Is.PARAMETER:
            return False
        return lookup.meaning != Text.ENTRY or self.linker.tables.find(code, lookup.target) is not None

    def _callees_of(self, path: str, chain: str) -> list[Definition]:
        """The functions that a call reaches without their keyed parts."""
        known = self._callees[path]
        if chain not in known:
            found = self.names.resolve(path, chain)[0] if chain[:1] != "." or ":" in chain else []
            start, _, name = chain.rpartition(".")
            owners = self.names.resolve(path, start)[0] if start.strip(".") and ":" not in name else []
            for owner in owners:
                if owner.is_class:
                    found = [*found, *self.hierarchy.inherited(owner, name)]
                elif method := self.keyed_method(owner, name):
                    found = [*found, method]
            known[chain] = [each for each in dict.fromkeys(found) if each.symbol.kind == Kind.FUNCTION]
        return known[chain]

    def _keys_of(self, path: str, call: Call) -> list[tuple[Definition, str, Value]]:
        found = []
        for callee in self._callees_of(path, call.callee) if call.callee else ():
            for name in sorted(self.parameters(callee)):
                found.append((callee, name, argument_for(callee, call, name)))
        return found

    def link_calls(self, code: Definition, uses: Uses, into: Reach) -> None:
        """The calls and lookups of one part, but for those that wait for a key of `code` itself."""
        waiting = self.parameters(code)
        for lookup in uses.lookups:
            if not (lookup.key.text in waiting and self._is_keyed(code, lookup)):
                self._look_up(code, lookup, _literal(lookup.key), into)
        for call in uses.calls:
            for callee, name, value in self._keys_of(code.path, call):
                if value.kind != Is.PARAMETER or value.text not in waiting:
                    into.nodes.add(self.given(callee, name, _literal(value)))

    def _look_up(self, code: Definition, lookup: Lookup, key: str | None, into: Reach) -> None:
        if lookup.meaning == Text.ENTRY:
            self.linker.tables.look_up(code, lookup.target, key, into)
        else:
            self.linker.strings.link_in(code, lookup.meaning, lookup.target.replace(KEY, key or "*"), into)

    def given(self, function: Definition, parameter: str, key: str | None) -> int:
        """The node for calling it with that key, or with None, with any."""
        if (function, parameter, key) not in self._given:
            node = self._given[function, parameter, key] = self.graph.add()
            self.linker.later(lambda: self._link_given(function, parameter, key, node))
        return self._given[function, parameter, key]

    def _link_given(self, function: Definition, parameter: str, key: str | None, node: int) -> None:
        graph, symbol, wanted = self.graph, function.symbol, Value(Is.PARAMETER, parameter)
        nodes = [function.node, *self.branches(function)]
        for at, (part, uses) in enumerate(zip(nodes, parts_of(symbol), strict=True)):
            reach = Reach()
            if function in self.linker.on_import.filing and self.linker.on_import.was_followed(function, at - 1):
                uses = self.linker.on_import.without_filing(function, uses)
            for lookup in uses.lookups:
                if lookup.key == wanted and self._is_keyed(function, lookup):
                    self._look_up(function, lookup, key, reach)
            for call in uses.calls:
                keys = self._keys_of(function.path, call) if wanted in call.arguments else ()
                reach.nodes.update(self.given(callee, name, key) for callee, name, value in keys if value == wanted)
            if reach:
                self.linker.attach(target := graph.add(), reach)
                graph.both(part, node, target, Rule.GUARD)
        for branch, target in zip(symbol.branches, nodes[1:], strict=True):
            if branch.guard.parameter == parameter and _allows(branch.guard, key):
                graph.both(nodes[branch.parent + 1], node, self._entrance(function, branch.guard, target), Rule.GUARD)

    def link_branches(self, code: Definition) -> list[int]:
        nodes, graph = [code.node, *self.branches(code)], self.graph
        for branch, target in zip(code.symbol.branches, nodes[1:], strict=True):
            parent, guard = nodes[branch.parent + 1], branch.guard
            if guard.closure and code.symbol.kind == Kind.FUNCTION:
                graph.both(self.called(code), parent, target, Rule.REFERENCE)
            elif guard.parameter not in self.parameters(code):
                graph.edges[parent].append(self._entrance(code, guard, target))
        return nodes

    def _entrance(self, code: Definition, guard: Guard, target: int) -> int:
        return self.linker.hardware.guarded(code.path, guard.flags, target) if guard.flags else target

    def _asked_for(self, hook: Definition, name: str) -> int:
        if hook.symbol.kind != Kind.FUNCTION or not (keyed := self.parameters(hook)):
            return self.linker.references.used(hook)
        return self.graph.hub(Rule.GUARD, [self.called(hook), *(self.given(hook, each, name) for each in keyed)])


def argument_for(callee: Definition, call: Call, name: str) -> Value:
    symbol = callee.symbol
    positional = len(call.arguments) - len(call.keywords)
    if name in call.keywords:
        return call.arguments[positional + call.keywords.index(name)]
    if call.spread:
        return Value()
    is_bound = callee.owner is not None and callee.owner.is_class and "staticmethod" not in symbol.decorators
    position = symbol.parameters.index(name) - is_bound if name in symbol.parameters else positional
    if 0 <= position < positional:
        return call.arguments[position]
    return Value(Is.LITERAL, symbol.defaults[name]) if name in symbol.defaults else Value()


def _literal(value: Value) -> str | None:
    return value.text if value.kind == Is.LITERAL and "*" not in value.text else None


def _allows(guard: Guard, key: str | None) -> bool:
    return key is None or (key in guard.among) != guard.negated
