"""Names from outside the repository. The few that shape a test are modelled; any other call just returns."""

from __future__ import annotations

import builtins
from collections import deque

from ..interpreter import calls, exceptions, functions, modules, unfollowed
from ..interpreter.machine import Machine, Model, Native
from ..interpreter.values import (
    ESCAPED,
    MISSING,
    OPEN,
    SOMETHING,
    UNKNOWN,
    Args,
    Bound,
    Class,
    Descriptor,
    External,
    Function,
    Mark,
    Value,
    join,
    present,
)
from . import autospec, builtin_functions, containers, library_bases, mocks, patches, records, testcase
from .builtin_functions import Builtin

# Their functions leave their arguments alone, and those that return something never return None.
NUMERIC = ("torch.", "numpy.", "math.", "triton.")
MAY_RETURN_NONE = ("get", "current", "find", "load")
MARKS = {
    **dict.fromkeys(("pytest.fixture", "pytest_asyncio.fixture"), "fixture"),
    **dict.fromkeys(("unittest.skip", "unittest.expectedFailure", "pytest.mark.skip", "pytest.mark.xfail"), "skip"),
    **dict.fromkeys(("functools.lru_cache", "functools.cache"), "cached"),
    **dict.fromkeys(("unittest.skipIf", "pytest.mark.skipif"), "skipif"),
    "abc.abstractmethod": "abstractmethod",
    "unittest.skipUnless": "skipunless",
    "pytest.mark.parametrize": "parametrize",
    "pytest.mark.usefixtures": "usefixtures",
}
# Decorators that change neither the signature nor what runs.
TRANSPARENT = (
    "functools.total_ordering contextlib.contextmanager "
    "contextlib.asynccontextmanager typing.final typing.override typing.overload typing.runtime_checkable "
    "typing.no_type_check typing_extensions.override typing_extensions.deprecated warnings.deprecated enum.unique "
    "torch.no_grad torch.inference_mode torch.enable_grad torch.compile torch.compiler.disable torch._dynamo.disable "
    "torch.jit.script torch.autocast torch.amp.autocast"
).split()


def builtin(m: Machine, name: str) -> Value:
    return external(m, f"builtins.{name}") if hasattr(builtins, name) and name[0] != "_" else UNKNOWN


def external(m: Machine, dotted: str) -> Value:
    if dotted in m.outside.slots:
        value = m.outside.slots[dotted]
        return value if value is present(value) else join(present(value), UNKNOWN)
    if dotted == "sys.modules":
        return m.stand_ins
    if dotted in MARKS or (dotted.startswith("pytest.mark.") and dotted.count(".") == 2):
        return Mark(MARKS.get(dotted, "other"))
    if dotted in TRANSPARENT or dotted in ("functools.cached_property", "dataclasses.dataclass", "triton.jit"):
        return Native(MODELS[dotted])  # these are used as bare decorators
    if dotted in ("builtins.property", "builtins.staticmethod", "builtins.classmethod"):
        return Native(MODELS[dotted])
    return (
        External(f"unittest.{dotted}" if dotted.startswith("mock.") else dotted) if dotted.count(".") < 8 else UNKNOWN
    )


def call(m: Machine, callee: External, args: Args) -> Value:
    dotted = callee.dotted
    if model := MODELS.get(dotted):
        return model(m, args)
    name = dotted.rpartition(".")[2]
    if dotted.startswith("builtins.") and name.endswith(("Error", "Exception", "Interrupt", "Exit")):
        return callee  # an exception is known by its class alone
    if not dotted.startswith(NUMERIC):
        for value in args.values():
            unfollowed.loosen(m, value)
            if type(value) is Class and value.test_side:  # as in `attrs.define(cls)`
                unfollowed.escape(m, [value])
    if dotted.startswith("sys.path."):
        modules.note_path_edit(m)
    calls.hand_over(m, args)
    made = name[:1].isupper() or (dotted.startswith(NUMERIC) and not name.startswith(MAY_RETURN_NONE))
    return SOMETHING if made else UNKNOWN


def _transparent(m: Machine, args: Args) -> Value:
    target = args.get(0)
    if target is MISSING or type(target) in (int, str, bool, type(None)):
        return Unchanged()
    return target if not isinstance(target, External) else UNKNOWN


class Unchanged(Model):
    """A decorator that gives its target back, or a context manager that does nothing to note."""

    def call(self, machine: Machine, args: Args) -> Value:
        return args.get(0, default=UNKNOWN)


def _wraps(m: Machine, args: Args) -> Value:
    def copy_identity(m: Machine, given: Args) -> Value:
        wrapper, wrapped = given.get(0), args.get(0)
        if type(wrapper) is Function and type(wrapped) is Function:
            wrapper.marks += [mark for mark in wrapped.marks if mark.name != "patch"]
            wrapper.slots["__wrapped__"] = wrapped
        return wrapper

    return Native(copy_identity)


def _namespace(name: str) -> Builtin:
    def create(m: Machine, args: Args) -> Value:
        is_open = args.more_named or args.positional
        return m.new_plain(name, {**args.named, OPEN: True} if is_open else dict(args.named))

    return create


def _stub_module(m: Machine, args: Args) -> Value:
    """Whether real code gets the stub depends on what was imported before it, so a name that it lacks is a warning."""
    return m.new_plain("ModuleType", {ESCAPED: True})


def _named_tuple(m: Machine, args: Args) -> Value:
    names = args.get(1, "field_names")
    fields, exact = (names.replace(",", " ").split(), True) if type(names) is str else containers.elements(m, names)
    if (
        not exact
        or args.named.keys() - {"field_names"}
        or not all(type(name) is str for name in (args.get(0), *fields))
    ):
        return UNKNOWN
    return records.named_tuple(m, args.get(0), fields)


def _list_like(m: Machine, args: Args) -> Value:
    """A `deque` or a `ModuleList`. Like a list it keeps what it is given, but it is none for `isinstance`."""
    items, exact = containers.elements(m, args.get(0, default=UNKNOWN if args.named else ()))
    return m.new_list(items, exact and len(args.values()) < 2, kind=deque)


def _import_module(m: Machine, args: Args) -> Value:
    name = args.get(0, "name")
    return modules.require(m, name) if type(name) is str and not name.startswith(".") else UNKNOWN


def _import_or_skip(m: Machine, args: Args) -> Value:
    with m.muting():
        return _import_module(m, args)


def _thread(m: Machine, args: Args) -> Value:
    given, exact = containers.elements(m, args.named.get("args", ()))
    call = Args(list(given) if exact else [], {}, not exact, "kwargs" in args.named)
    unfollowed.escape(m, [args.named.get("target"), *given])
    m.maybe(lambda: calls.guarded(m, args.named.get("target", UNKNOWN), call))
    return SOMETHING


def _run(m: Machine, args: Args) -> Value:
    return functions.resume(m, args.get(0, default=UNKNOWN))


class EventLoop(Model):
    def attribute(self, machine: Machine, name: str) -> Value:
        return Native(_run) if name == "run_until_complete" else UNKNOWN


def _param(m: Machine, args: Args) -> Value:
    return UNKNOWN if "marks" in args.named else Param(args.positional)


class Param(Model):
    def __init__(self, values: list[Value]) -> None:
        self.values = values


def _leave(m: Machine, args: Args) -> None:
    exceptions.skip(m)


MOCKS = ("Mock", "MagicMock", "AsyncMock", "NonCallableMock", "NonCallableMagicMock", "PropertyMock", "create_autospec")
MODELS: dict[str, Builtin] = {
    **{f"builtins.{name}": model for name, model in builtin_functions.BUILTINS.items()},
    **{f"unittest.mock.{name}": mocks.factory(name) for name in MOCKS},
    **dict.fromkeys(TRANSPARENT, _transparent),
    **dict.fromkeys(("pytest.skip", "pytest.xfail", "pytest.fail", "sys.exit"), _leave),
    **dict.fromkeys(("asyncio.run", "asyncio.wait_for"), _run),
    **dict.fromkeys(("asyncio.new_event_loop", "asyncio.get_event_loop"), lambda m, args: EventLoop()),
    **dict.fromkeys(("contextlib.ExitStack", "contextlib.AsyncExitStack"), lambda m, args: testcase.ExitStack()),
    **dict.fromkeys(("copy.copy", "dataclasses.replace", "msgspec.structs.replace"), records.copy),
    **dict.fromkeys(("dataclasses.field", "msgspec.field"), records.field),
    **dict.fromkeys(("triton.autotune", "triton.heuristics"), library_bases.tuner),
    **dict.fromkeys(("collections.deque", "torch.nn.ModuleList"), _list_like),
    "unittest.mock.patch": patches.patch,
    "unittest.mock.patch.object": patches.patch_object,
    "unittest.mock.patch.multiple": patches.patch_multiple,
    "unittest.mock.patch.dict": patches.patch_dict,
    "suitegate.fakes.autospec": lambda m, args: autospec.autospec(m, args),
    "pytest.MonkeyPatch": lambda m, args: patches.MonkeyPatch(),
    "pytest.MonkeyPatch.context": lambda m, args: patches.MonkeyPatch(),
    "pytest.raises": testcase.raises,
    "pytest.param": _param,
    "pytest.importorskip": _import_or_skip,
    "importlib.import_module": _import_module,
    "contextlib.suppress": testcase.suppress,
    "contextlib.nullcontext": lambda m, args: Model() if not args.positional else UNKNOWN,
    "types.SimpleNamespace": _namespace("SimpleNamespace"),
    "types.ModuleType": _stub_module,
    "argparse.Namespace": _namespace("Namespace"),
    "types.MethodType": lambda m, args: Bound(args.get(0), Args([args.get(1)])),
    "functools.partial": lambda m, args: Bound(args.get(0, default=UNKNOWN), args.drop(1)),
    "functools.wraps": _wraps,
    "functools.cached_property": lambda m, args: Descriptor("cached_property", args.get(0)),
    "dataclasses.dataclass": records.dataclass,
    "dataclasses.fields": records.list_fields,
    "copy.deepcopy": records.deep_copy,
    "collections.namedtuple": _named_tuple,
    "collections.OrderedDict": builtin_functions.BUILTINS["dict"],
    "collections.defaultdict": lambda m, args: m.new_dict({}, exact=False),
    "enum.auto": lambda m, args: records.AUTO,
    "typing.cast": lambda m, args: args.get(1, default=UNKNOWN),
    "threading.Thread": _thread,
    "triton.jit": library_bases.jit,
}
