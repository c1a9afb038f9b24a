"""The interface read from source, against what Python makes of the same class."""

import importlib
import inspect
import io

import pytest

from suitegate.fakes.interface.model import Kind, is_special
from suitegate.fakes.runtime.catalog import Catalog
from suitegate.fakes.runtime.methods import call_signature

POOLS = "suitegate.kernels"


def sparse_pool(cls):
    return cls(size=256, page_size=256, swa_page_size=128, ratios=[0, 4], device="cpu", swa_size=256)


def unified_pool(cls):
    specs = importlib.import_module(f"{POOLS}.unified.specs")
    shared = {"layers": 1, "dtype": importlib.import_module("torch").float16, "heads": 1, "head_dim": 8}
    return cls(4096, [specs.MHASpec(name=grows, grows=grows, **shared) for grows in ("up", "down")], "cpu")


INSTANCES = {
    "argparse.ArgumentParser": lambda cls: cls(),
    "logging.handlers.MemoryHandler": lambda cls: cls(1),
    "asyncio.locks.Condition": lambda cls: cls(),
    "http.cookiejar.CookieJar": lambda cls: cls(),
    "click.Group": lambda cls: cls("group"),
    "click.Option": lambda cls: cls(["--name"]),
    "jinja2.Environment": lambda cls: cls(),
    "networkx.MultiDiGraph": lambda cls: cls(),
    "requests.Session": lambda cls: cls(),
    "rich.console.Console": lambda cls: cls(file=io.StringIO()),
    "rich.table.Column": lambda cls: cls(),
    "rich.segment.Segment": lambda cls: cls("text"),
    "yaml.SafeLoader": lambda cls: cls(""),
    f"{POOLS}.sparse.pool.SparseKVPool": sparse_pool,
    f"{POOLS}.unified.pool.UnifiedKVPool": unified_pool,
}


@pytest.fixture(scope="module")
def catalog():
    return Catalog()


def kind_of(cls, name):
    value = inspect.getattr_static(cls, name)
    if isinstance(value, staticmethod | classmethod):
        return Kind.STATIC_METHOD if isinstance(value, staticmethod) else Kind.CLASS_METHOD
    return Kind.METHOD if inspect.isfunction(value) else Kind.PROPERTY if isinstance(value, property) else None


def shape(signature):
    return [(p.name, p.kind, p.default is p.empty) for p in signature.parameters.values()]


@pytest.mark.parametrize("dotted", INSTANCES)
def test_source_agrees_with_the_live_class(catalog, dotted):
    if dotted.startswith(POOLS):
        pytest.importorskip("torch")
    module, _, name = dotted.rpartition(".")
    cls = getattr(importlib.import_module(module), name)
    instance = INSTANCES[dotted](cls)
    members = catalog.named(dotted).members

    live = {name for name in dir(instance) if not is_special(name)} - {"_abc_impl", "_is_protocol"}
    assert live - members.keys() == set()
    declared = {name for name, member in members.items() if not member.declared_only and not is_special(name)}
    assert declared - live == set()

    for name in live & set(dir(cls)):
        member, kind = members[name], kind_of(cls, name)
        if kind and member.owner:
            assert member.kind is kind, name
        if kind and member.owner and member.is_method:
            bound = inspect.getattr_static(cls, name).__get__(instance, cls)
            assert shape(call_signature(member)) == shape(inspect.signature(bound)), name
            assert member.is_async == inspect.iscoroutinefunction(bound), name
