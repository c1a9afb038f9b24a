"""Members that come from base classes without source here, and Triton kernels."""

from __future__ import annotations

from ..interpreter import signatures
from ..interpreter.machine import NAMESPACES, Machine, Model, Native
from ..interpreter.values import (
    MISSING,
    OPEN,
    SOMETHING,
    UNKNOWN,
    Args,
    Class,
    Function,
    Map,
    Obj,
    Value,
    declares,
    fields_of,
    present,
)
from . import testcase

ABSTRACT = frozenset({"abc.ABC", "typing.Protocol", "typing_extensions.Protocol"})
MODULE = frozenset({"torch.nn.Module", "torch.nn.modules.Module", "torch.nn.modules.module.Module"})
TUPLE = frozenset({"typing.NamedTuple", "typing_extensions.NamedTuple"})
TRANSPARENT = ABSTRACT | MODULE | TUPLE | NAMESPACES | {"typing.Generic", "msgspec.Struct", "enum.Enum"}
CHAINING = frozenset({"to", "cuda", "cpu", "eval", "train", "half", "float", "double", "bfloat16", "requires_grad_"})
REGISTERING = frozenset({"register_buffer", "register_parameter", "register_module", "add_module"})
MODULE_PREFIXES = ("_", "named_", "register_", "get_", "set_", "load_", "to_")
MODULE_MEMBERS = frozenset(
    "apply buffers children compile dump_patches extra_repr forward ipu modules mtia parameters share_memory "
    "state_dict training type xpu zero_grad".split()
)
# Arguments of a kernel launch that belong to the launcher.
LAUNCH_OPTIONS = ("num_", "enable_", "launch_", "max", "waves_", "matrix_", "kpack", "debug", "extern_", "stream")


def is_opaque(cls: Class) -> bool:
    """It inherits members that we cannot list."""
    return not cls.outside <= TRANSPARENT


def is_tuple(cls: Class) -> bool:
    return not cls.outside.isdisjoint(TUPLE)


def is_valued_enum(cls: Class) -> bool:
    """Its members equal their values, as in `IntEnum`."""
    return cls.outside != {"enum.Enum"}


def instance_member(m: Machine, obj: Obj, name: str) -> Value:
    cls = obj.cls
    if cls.outside:
        if not cls.outside.isdisjoint(MODULE) and (value := _of_module(obj, name)) is not MISSING:
            return value
        if testcase.is_case(cls) and (value := testcase.member(obj, name)) is not MISSING:
            return value
        if is_tuple(cls) and (name[0] == "_" or name in ("count", "index")):
            return UNKNOWN
    if not (name.startswith("__") and name.endswith("__")):
        return MISSING
    if name == "__class__":
        return cls
    if name == "__dict__":
        return fields_view(obj)
    if name == "__init__":
        return Native(lambda m, args: foreign_init(m, obj, args))
    if name == "__setattr__":
        return Native(lambda m, args: set_field(m, args.prepend(obj)))
    return UNKNOWN


def fields_view(obj: Obj) -> Map:
    """`vars(obj)`: a dict that shares the object's fields."""
    return Map(obj.born, obj.slots)


def set_field(m: Machine, args: Args) -> None:
    """`object.__setattr__(obj, name, value)`."""
    obj, name = args.get(0), args.get(1)
    if type(obj) is Obj:
        m.heap.write(obj, *((name, args.get(2, default=UNKNOWN)) if type(name) is str else (OPEN, True)))


def own_field(m: Machine, args: Args) -> Value:
    """`object.__getattribute__(obj, name)`."""
    obj, name = args.get(0), args.get(1)
    return present(obj.slots.get(name, UNKNOWN)) if type(obj) is Obj and type(name) is str else UNKNOWN


def foreign_init(m: Machine, obj: Obj, args: Args) -> None:
    if not obj.cls.outside.isdisjoint(NAMESPACES):
        for name, value in args.named.items():
            m.heap.write(obj, name, value)
    if is_opaque(obj.cls) or args.more_named:
        m.heap.write(obj, OPEN, True)


def _of_module(obj: Obj, name: str) -> Value:
    if name == "__call__":
        return Native(lambda m, args: m.call(m.read(obj, "forward"), args))
    if name in CHAINING:
        return Native(lambda m, args: obj)
    if name in REGISTERING:
        return Native(lambda m, args: set_field(m, args.prepend(obj)))
    if name in MODULE_MEMBERS or name == "__getattr__":
        return UNKNOWN
    is_theirs = name.startswith(MODULE_PREFIXES) and not name.endswith("__") and not declares(obj.cls, name)
    return UNKNOWN if is_theirs else MISSING


def class_member(m: Machine, cls: Class, name: str) -> Value:
    if name in ("__name__", "__qualname__"):
        return cls.name
    if name == "__new__":
        return Native(lambda m, args: m.allocate(args.get(0)))
    if name == "__mro__":
        return m.new_list(cls.mro, exact=False)
    if (name.startswith("__") and name.endswith("__")) or name in ("mro", "register"):
        return SOMETHING if name == "__dict__" else UNKNOWN
    if name in fields_of(cls) or any(name in base.declared for base in cls.mro):
        return UNKNOWN
    if not cls.outside.isdisjoint(MODULE | TUPLE):
        return UNKNOWN
    return MISSING


class Kernel(Model):
    """A Triton kernel. A launch is checked against its signature; its body is not Python to follow."""

    def __init__(self, function: Function, tuned: bool = False) -> None:
        self.function = function
        self.tuned = tuned  # `autotune` or `heuristics` supplies some arguments

    def call(self, machine: Machine, args: Args) -> Value:
        signature = signatures.of(self.function.node.args)
        parameters = signature.positional + signature.keyword_only
        named = {k: v for k, v in args.named.items() if k in parameters or not k.startswith(LAUNCH_OPTIONS)}
        optional = [*self.function.defaults, *(self._tunable() if self.tuned else [])]
        launch = Args(args.positional, named, args.more_positional, args.more_named)
        signatures.match(machine, self.function, signature, optional, launch, check=True)
        return SOMETHING

    def _tunable(self) -> list[str]:
        return [found.arg for found in self.function.node.args.args if found.annotation or found.arg.isupper()]


def jit(m: Machine, args: Args) -> Value:
    target = args.get(0)
    return Kernel(target) if type(target) is Function else Native(jit) if target is MISSING else UNKNOWN


def tuner(m: Machine, args: Args) -> Value:
    def tune(m: Machine, args: Args) -> Value:
        kernel = args.get(0)
        return Kernel(kernel.function, tuned=True) if type(kernel) is Kernel else UNKNOWN

    return Native(tune)
