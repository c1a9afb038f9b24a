"""The classes that `fakes generate` writes. Their base class is known, so it is modelled and not followed."""

from __future__ import annotations

import ast
from typing import Any

from ....depgraph.python.syntax import last_name
from ..interpreter import attributes, messages
from ..interpreter.machine import Machine
from ..interpreter.values import MISSING, UNKNOWN, Args, Bound, Class, Descriptor, Function, Obj, Value
from .strict_fakes import Strict, class_at


def is_generated(node: ast.ClassDef) -> bool:
    return [last_name(base) for base in node.bases] == ["_Fake"] and "_fake_of" in _declared(node)


def instantiate(m: Machine, cls: Class, args: Args) -> Value:
    """The fake that a call builds, or MISSING if the class is no generated one."""
    if not any("_fake_of" in base.slots and base.node and is_generated(base.node) for base in cls.mro):
        return MISSING
    if any(hook in base.slots for base in cls.mro for hook in ("__init__", "__new__", "__getattr__", "__setattr__")):
        return m.call(UNKNOWN, args)  # the user's subclass builds it in its own way
    return Generated(m, cls).configure(m, args)


def _declared(node: ast.ClassDef) -> dict[str, ast.AnnAssign]:
    return {last_name(line.target): line for line in node.body if isinstance(line, ast.AnnAssign)}


class Generated(Strict):
    def __init__(self, m: Machine, cls: Class, parent: Strict | None = None, name: str = "") -> None:
        super().__init__(m, cls, cls.name, parent, name)
        self.declared = {k: v for base in reversed(cls.mro) if base.node for k, v in _declared(base.node).items()}
        self.passes_for = [dotted.rpartition(".")[2] for dotted in self._setting("of")]
        self.imitates = next(iter(self.passes_for), "")

    def _setting(self, name: str) -> Any:
        line = self.declared.get(f"_fake_{name}")
        return ast.literal_eval(line.value) if line and line.value else {}

    def _member(self, m: Machine, name: str) -> Value:
        return attributes.class_member(m, self.obj.cls, name)

    def _refuses(self, m: Machine, name: str) -> bool:
        return self._member(m, name) is MISSING and name not in self.declared and not self._setting("open")

    def is_method(self, m: Machine, name: str) -> bool:
        member = self._member(m, name)
        return type(member) is Function or (type(member) is Descriptor and member.kind.endswith("method"))

    def checked_against(self, m: Machine, name: str) -> Value:
        member = self._member(m, name)
        return Bound(member, Args([UNKNOWN])) if type(member) is Function else MISSING

    def call_unset(self, m: Machine, name: str, args: Args) -> Value:
        member = self._member(m, name)
        match getattr(getattr(member, "target", member), "node", None):
            case (
                ast.FunctionDef(body=[ast.Raise(exc=ast.Call(func=ast.Name(id="_unset")))])
                | ast.AsyncFunctionDef(body=[ast.Raise(exc=ast.Call(func=ast.Name(id="_unset")))])
            ):
                return self.unset(m, name)
        return m.call(attributes.bind(m, member, self.obj, self.obj.cls, name), args)

    def read_unset(self, m: Machine, obj: Obj, name: str) -> Value:
        if (member := self._member(m, name)) is not MISSING:
            return attributes.bind(m, member, obj, obj.cls, name)
        if name in self._setting("defaults"):
            return UNKNOWN
        if name not in self.declared:
            return self.unset(m, name) if self._setting("open") else MISSING
        if last_name(self.declared[name].annotation) == self._setting("nested").get(name):
            return self.nested(m, name)
        return self.unset(m, name)

    def write(self, m: Machine, obj: Obj, name: str, value: Value) -> None:
        if self._refuses(m, name):
            messages.missing_member(m, obj, name)
        super().write(m, obj, name, value)

    def make_nested(self, m: Machine, name: str) -> Strict | None:
        if self._refuses(m, name):
            messages.missing_member(m, self.obj, name)
        space = next(base.space for base in self.obj.cls.mro if "_fake_of" in base.slots)
        cls = class_at(m, space, inner) if (inner := self._setting("nested").get(name)) else None
        return cls and Generated(m, cls, self, name)
