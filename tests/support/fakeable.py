"""A package on disk to make fakes of, and the three ways to make one."""

import importlib
import sys
from contextlib import contextmanager

from suitegate.core.git.repository import Repository
from suitegate.core.git.snapshot import Snapshot
from suitegate.depgraph.python.layout import read_layout
from suitegate.depgraph.python.modules import ModuleMap
from suitegate.fakes import autospec
from suitegate.fakes.generate.generator import Generator


def generator_for(repo):
    snapshot = Snapshot.of(Repository.open(repo.path), None)
    return Generator(snapshot, ModuleMap(snapshot.files, read_layout({})))


@contextmanager
def importable(repo, package="shop"):
    sys.path.insert(0, str(repo.path))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(repo.path))
        for name in [name for name in sys.modules if name.partition(".")[0] == package]:
            del sys.modules[name]


def imported(dotted):
    module, _, name = dotted.rpartition(".")
    return getattr(importlib.import_module(module), name)


def load(path):
    names = {"__name__": path.stem}
    exec(compile(path.read_bytes(), path, "exec"), names)
    return names


def generated_class(repo, dotted, real=False, used_by=()):
    path = repo.path.parent / "fake.py"
    path.unlink(missing_ok=True)
    draft = generator_for(repo).draft(dotted, path, real, used_by)
    draft.save()
    return load(path)[draft.new.recipe.name]


def build(way, repo, dotted, real=False, **values):
    if way == "generated":
        return generated_class(repo, dotted, real)(**values)
    return autospec(imported(dotted) if way == "imported" else dotted, real=real, **values)
