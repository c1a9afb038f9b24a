"""Defining and instantiating classes."""

from __future__ import annotations

import ast
from typing import cast

from ....depgraph.python.syntax import last_name
from ...sources import linearise
from ..models import generated_fakes, library_bases, records
from . import attributes, functions, messages, unfollowed
from .machine import NAMESPACES, Machine
from .values import (
    ESCAPED,
    MISSING,
    OPEN,
    UNKNOWN,
    Args,
    Class,
    Descriptor,
    External,
    Frame,
    Function,
    Lazy,
    Mock,
    Obj,
    Value,
)


def create(m: Machine, name: str, bases: list[Value], slots: dict[str, Value]) -> Class:
    cls = Class(m.heap.clock, slots, name, m.site, m.in_test_code, space=m.frame.space)
    known = [base for base in bases if type(base) is Class]
    cls.mro = [cls, *linearise([*(base.mro for base in known), known])]
    foreign = {base.dotted if type(base) is External else "?" for base in bases if type(base) is not Class}
    cls.outside = frozenset(foreign - {"builtins.object"}).union(*(base.outside for base in known))
    cls.abstract = any(base.abstract for base in known) or not cls.outside.isdisjoint(library_bases.ABSTRACT)
    return cls


def define(m: Machine, node: ast.ClassDef, lazily: bool = False) -> Value:
    """With `lazily`, each member that needs other modules is evaluated only when it is used."""
    outer = m.frame
    bases = [] if generated_fakes.is_generated(node) else [m.evaluate(base) for base in node.bases]
    outer.line = node.lineno
    cls = create(m, node.name, bases, {})
    cls.node = node
    keywords = {keyword.arg or "": m.evaluate(keyword.value) for keyword in node.keywords}
    if (metaclass := keywords.get("metaclass")) == External("abc.ABCMeta"):
        cls.abstract = True
    elif metaclass is not None:
        cls.outside |= {"?"}
    body = Frame(cls.born, cls.slots, outer.space, outer, outer.function, line=node.lineno, before=outer.before)
    with m.inside(body):
        for statement in node.body:
            _run_member(m, cls, statement, lazily)
    if any(_hook_adds_members(base) for base in cls.mro[1:]):
        cls.slots[OPEN] = True
    records.complete(m, cls, keywords)
    return functions.decorate(m, cls, node.decorator_list)


def _hook_adds_members(base: Class) -> bool:
    hook = base.slots.get("__init_subclass__", MISSING)
    return hook is not MISSING and not base.test_side


def _run_member(m: Machine, cls: Class, node: ast.stmt, lazily: bool) -> None:
    body = m.frame
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() if not (lazily and node.decorator_list):
            cls.slots[node.name] = functions.define(m, node, lazily, cls)
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            # `@x.setter` needs the `x` from before this statement.
            earlier = {node.name: cls.slots.get(node.name, UNKNOWN)}
            cls.slots[node.name] = Lazy(lambda: _late_method(m, cls, node, body, earlier))
        case (
            ast.Assign(targets=[ast.Name(id=name)], value=value)
            | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
        ):
            body.line = node.lineno
            shadows = isinstance(value, ast.Name) and value.id == name
            cls.slots[name] = m.defer(value, lazily and not shadows)
            if name == "__slots__":
                records.declare_slots(cls, value)
        case ast.Expr(value=ast.Constant()) | ast.AnnAssign(value=None) | ast.Pass():
            pass
        case _:
            m.run([node])


def _late_method(
    m: Machine, cls: Class, node: ast.FunctionDef | ast.AsyncFunctionDef, body: Frame, earlier: dict[str, Value]
) -> Value:
    with m.inside(Frame(m.heap.clock, body.slots | earlier, body.space, body.parent, before=body.before)):
        return functions.define(m, node, True, cls)


def allocate(m: Machine, cls: Value, args: Args | None = None) -> Value:
    """`object.__new__(cls)`. Called by a test, it makes a fake: a real object that skipped its constructor."""
    if type(cls) is not Class:
        return UNKNOWN
    function = m.frame.function
    bare = args is None and m.in_test_code and not (function and function.name.endswith(".__new__"))
    if cls.abstract and (cls.test_side or m.in_test_code):
        _check_abstract(m, cls)
    label = f"{cls.name}.__new__()" if bare else cls.name if cls.test_side else None
    if label is None and m.in_test_code and any(map(_has_stubbed_init, cls.mro)):
        label, bare = f"{cls.name}() with a patched `__init__`", True
    return Obj(m.heap.clock, {}, cls, m.site, label, bare)


def _has_stubbed_init(cls: Class) -> bool:
    initializer = cls.slots.get("__init__")
    if type(initializer) is Mock:
        return "side_effect" not in initializer.slots
    return type(initializer) is Function and initializer.test_side


def _check_abstract(m: Machine, cls: Class) -> None:
    if any(OPEN in base.slots or "__abstractmethods__" in base.slots for base in cls.mro) or library_bases.is_opaque(
        cls
    ):
        return
    for base in cls.mro:
        for node in base.node.body if base.node else []:
            decorators = getattr(node, "decorator_list", ())
            if any("abstract" in last_name(found) for found in decorators):
                name = cast(ast.FunctionDef, node).name
                method = attributes.class_member(m, cls, name)
                method = method.target if type(method) is Descriptor else method
                if type(method) is Function and method.mark("abstractmethod"):
                    messages.abstract(m, cls, method, name)


def instantiate(m: Machine, cls: Class, args: Args) -> Value:
    if cls.members is not None:
        return records.enum_member(m, cls, args.get(0))
    if (custom := attributes.class_member(m, cls, "__new__")) is not MISSING:
        obj = m.call(custom, args.prepend(cls))
        if type(obj) is not Obj or cls not in obj.cls.mro:
            return obj
    else:
        obj = allocate(m, cls, args)
    _initialise(m, obj, args, checked=custom is MISSING)
    return obj


def _initialise(m: Machine, obj: Obj, args: Args, checked: bool) -> None:
    cls = obj.cls
    for base in cls.mro:
        if "__init__" in base.slots:
            initializer = functions.force(m, base.slots["__init__"])
            is_seen = type(initializer) in (Function, Descriptor) or _has_stubbed_init(base)
            if not is_seen or getattr(initializer, "loose", False):
                m.heap.write(obj, OPEN, True)
            if OPEN in base.slots or "?" in cls.outside:  # a decorator or metaclass may take other arguments
                args = Args(args.positional, args.named, args.more_positional, True)
            m.call(attributes.bind(m, initializer, obj, cls, "__init__"), args)
            return
    if not cls.outside.isdisjoint(NAMESPACES):
        library_bases.foreign_init(m, obj, args)
    elif library_bases.is_opaque(cls) or any(OPEN in base.slots for base in cls.mro):
        for name, value in args.named.items():  # as pydantic, attrs and their like do
            m.heap.write(obj, name, value if unfollowed.holds_fake([value]) else UNKNOWN)
        m.heap.write(obj, OPEN, True)
        m.heap.write(obj, ESCAPED, True)
    elif checked and not cls.outside - library_bases.ABSTRACT and args.values():
        messages.mismatch(m, cls, "takes no arguments, but gets some", list(args.named))
