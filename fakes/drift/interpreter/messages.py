"""The wording of each fault, and the fix that it suggests."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from ....core.text import nearest
from ..faults import Fault, Place
from . import syntax
from .machine import Machine
from .values import UNKNOWN, Class, EmptyResult, Function, Mock, Obj, Site, Space, Value


def _names(owner: Value) -> list[str]:
    cls = owner.cls if type(owner) is Obj else owner.spec if type(owner) is Mock else owner
    tables = [owner, *(cls.mro if type(cls) is Class else [])]
    return sorted({name for table in tables for name in table.slots if type(name) is str and name[:2] != "__"})


def _perhaps(name: str, candidates: Iterable[str]) -> str:
    close = nearest(name, candidates, cutoff=0.7)
    return f" Was it renamed to `{close[0]}`?" if close else ""


def _built(site: Site, label: str) -> Place:
    return Place(*site, f"the fake is built: {label}")


def _made(cls: Value) -> Place | None:
    return Place(*cls.site, cls.name) if type(cls) is Class and cls.test_side else None


def _defined(function: Function) -> Place:
    return Place(*function.site, f"{function.name} is defined")


def _where(m: Machine) -> str:
    return m.frame.function.name if m.frame.function else "the module"


def _real_member(cls: Value, name: str) -> Place | None:
    for base in cls.mro if type(cls) is Class else []:
        if base.node and not base.test_side and (line := syntax.members(base.node).get(name)):
            return Place(base.site.path, line, f"the real member: {base.name}.{name}")
    return None


def missing_member(
    m: Machine, owner: Obj | Mock | Class, name: str, doubt: int = 0, spelled: str = "", raises: str = "AttributeError"
) -> None:
    has = _names(owner)
    if isinstance(owner, Mock):
        label, cls = owner.name, getattr(owner.spec, "cls", owner.spec)
        fix = f"Set `{name}` on the mock: a class used as a spec does not list what `__init__` assigns."
    elif isinstance(owner, Class):
        label, cls, fix = owner.name, owner, f"Add `{name}` to the fake."
    else:
        label, cls = owner.fake or owner.cls.name, owner.cls
        when = "after `__new__`, which skips" if label.endswith(".__new__()") else "by hand, as the test skips"
        fix = f"Set `{name}` {when} `__init__`." if owner.bare else f"Add `{name}` to the fake."
    real = _real_member(cls, name)
    is_fake = owner.test_side if isinstance(owner, Class) else isinstance(owner, Mock) or owner.fake
    if not is_fake or (isinstance(owner, Mock) and not real):
        fix = f"Use a member that {getattr(cls, 'name', label)} has.{_perhaps(name, has)}"
    if isinstance(owner, Obj) and owner.strict and not real:
        hint = _perhaps(name, has + [found for base in cls.mro if base.node for found in syntax.members(base.node)])
        fix = f"Use a member that {owner.strict.imitates} has.{hint}"
        fix += " If it has this one, run `suitegate fakes generate`." * (cls.name != owner.strict.imitates)
    site = owner.cls.site if isinstance(owner, Obj) else owner.site
    shown = f"{label} in `{spelled}`" if spelled and is_fake else label
    fault = Fault(
        rule="missing-member",
        subject=label,
        member=name,
        message=f"{shown} has no `{name}`, which {_where(m)} uses",
        fix=fix,
        built=_built(owner.site, label) if is_fake else None,
        real=real if is_fake else Place(site.path, site.line, f"{label} is defined"),
        made=_made(cls),
        has=has,
    )
    m.report(fault, raises, doubt)


def missing_global(m: Machine, module: Space, name: str) -> None:
    m.report(_absent(m, "missing-member", module, name, f"{_where(m)} uses"), "AttributeError")


def missing_import(m: Machine, module: Space, name: str) -> None:
    if m.in_test_code:
        m.report(_absent(m, "stale-import", module, name, "the test imports"), "ImportError", _may_be_elsewhere(m))


def missing_patch_target(m: Machine, owner: Value, name: str) -> None:
    doubt = _may_be_elsewhere(m) if isinstance(owner, Space) else 0
    m.report(_absent(m, "stale-patch", owner, name, "the test patches"), "AttributeError", doubt)


def _may_be_elsewhere(m: Machine) -> int:
    """The test has put modules that we cannot name in `sys.modules`, or on the path."""
    return int(UNKNOWN in m.ever_replaced)


def _absent(m: Machine, rule: str, owner: Space | Class | Obj | Mock, name: str, use: str) -> Fault:
    label = owner.cls.name if isinstance(owner, Obj) else owner.name
    if isinstance(owner, Space):
        has, site = list(m.source_of(owner).scope), Site(owner.path or "", 1)
    else:
        has, site = _names(owner), owner.site
    return Fault(
        rule=rule,
        subject=label,
        member=name,
        message=f"{label} has no `{name}`, which {use}",
        fix=f"Name what the code uses now in place of `{name}`.{_perhaps(name, has)}",
        real=Place(*site, f"{label} is defined") if site.path else None,
    )


def missing_module(m: Machine, dotted: str, rule: str = "stale-import") -> None:
    if not m.in_test_code:
        return
    use = "imports" if rule == "stale-import" else "patches"
    message = f"there is no module `{dotted}`, which the test {use}"
    fault = Fault(rule=rule, subject="", member=dotted, message=message, fix="Use the module's new name.")
    m.report(fault, "ModuleNotFoundError", _may_be_elsewhere(m))


def mismatch(m: Machine, callee: Function | Class, problem: str, names: list[str]) -> None:
    if not (callee.test_side or m.in_test_code):
        return  # real code calling real code: not this test's drift, and the likeliest place for us to be wrong
    is_fake = callee.test_side and not m.in_test_code
    fault = Fault(
        rule="signature-mismatch",
        subject=callee.name,
        member=", ".join(names),
        message=f"{callee.name}() {problem} when {_where(m)} calls it",
        fix=f"Give {callee.name} the parameters of what it replaces." if is_fake else "Update the call.",
        built=_built(callee.site, callee.name) if is_fake else None,
        real=None if is_fake else Place(*callee.site, f"{callee.name} is defined"),
    )
    m.report(fault, "TypeError")


def abstract(m: Machine, cls: Class, method: Function, name: str) -> None:
    fault = Fault(
        rule="abstract-method",
        subject=cls.name,
        member=name,
        message=f"{cls.name} cannot be instantiated: it does not implement the abstract method `{name}`",
        fix=f"Define `{name}` in {cls.name}.",
        built=_built(cls.site, cls.name) if cls.test_side else None,
        made=_made(cls),
        real=_defined(method),
    )
    m.report(fault, "TypeError")


def empty_result(m: Machine, result: EmptyResult, raises: str = "TypeError") -> None:
    name, label = result.method.name.rpartition(".")[2], result.fake.cls.name
    fault = Fault(
        rule="empty-method",
        subject=label,
        member=name,
        message=f"{label} inherits `{name}`, which has no implementation, and {_where(m)} needs its result",
        fix=f"Define `{name}` in {label}.",
        built=_built(result.fake.site, label),
        made=_made(result.fake.cls),
        real=_defined(result.method),
    )
    m.report(fault, raises)


def tuple_length(m: Machine, value: tuple[Value, ...], wanted: int) -> None:
    if id(value) not in m.returned:
        return
    _, site, name, test_side = m.returned[id(value)]
    if test_side or m.in_test_code:
        fault = Fault(
            rule="tuple-length",
            subject=name,
            member="",
            message=f"{name} returns {len(value)} values, and {_where(m)} unpacks {wanted}",
            fix=f"Return {wanted} values from {name}." if test_side else f"Unpack {len(value)} values.",
            built=_built(site, name) if test_side else None,
            real=None if test_side else Place(*site, f"{name} returns"),
        )
        m.report(fault, "ValueError")


def narrow_replacement(m: Machine, replacement: Function, original: Function, names: list[str]) -> None:
    listed = ", ".join(f"`{name}`" for name in names)
    fault = Fault(
        rule="signature-mismatch",
        subject=replacement.name,
        member=", ".join(names),
        message=f"{replacement.name}() is patched in for {original.name}, but does not take its {listed}",
        fix=f"Give {replacement.name} the parameters of what it replaces.",
        built=_built(replacement.site, replacement.name),
        real=_defined(original),
    )
    m.report(fault, None, doubt=1)


def unset_value(m: Machine, mock: Mock, use: str, raises: str) -> None:
    """Doubtful always: code that was not followed may have configured the mock."""
    path = mock.path.removeprefix(f"{mock.name}.")
    fault = Fault(
        rule="tuple-length" if raises == "ValueError" else "unset-mock-value",
        subject=mock.name,
        member=path.removesuffix(".return_value").rpartition(".")[2],
        message=f"`{path}` is not set on the {mock.name}, and {_where(m)} {use} it",
        fix=f"Set `{path}` on the mock.",
        built=_built(mock.site, mock.name),
        via=path.rpartition(".")[0],
        has=_names(mock.parent) if mock.parent else [],
    )
    m.report(fault, raises, doubt=1)


def unset_flag(m: Machine, parent: Mock, node: ast.Attribute) -> None:
    fault = Fault(
        rule="unset-mock-flag",
        subject=parent.name,
        member=node.attr,
        message=f"`{node.attr}` is not set on the mock in `{ast.unparse(node.value)}`, so {_where(m)} reads it as true",
        fix=f"Set `{node.attr}` on the mock, like the flags beside it.",
        built=_built(parent.site, parent.name),
        via=parent.path.removeprefix(f"{parent.name}."),
        has=_names(parent),
    )
    m.report(fault, None, doubt=1)
