"""The causes of a change to something that is built or installed."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache

import msgspec

from ....core.git.snapshot import FileChange
from ....core.text import some
from ....depgraph.facts.text import INCLUDING
from ....depgraph.link.marks import IMPORTED, NOWHERE
from ...planning.plan import Widening
from ...registry.assembly import CPU
from ...registry.hardware import backend_of
from ..causes import Cause, Inquiry
from ..job_causes import CiOwner, job_cause
from .cmake import CMake
from .crates import crate_of, python_modules
from .native import UNITS, NativeSources

_DOCKERFILE = re.compile(r"(?:Docker|Container)file(?:[.-].*)?|.*\.[Dd]ockerfile")
_REQUIREMENTS = re.compile(r".*(?:requirements|constraints).*\.(?:txt|in)")
_sources, _cmake = lru_cache(2)(NativeSources), lru_cache(2)(CMake)


def operator_cause(inquiry: Inquiry, path: str) -> Cause | None:
    """A native source affects the callers of the operators that can run it, before the change or after."""
    sides = [side for side in (inquiry.base, inquiry.head) if path in side.files and path.endswith(INCLUDING)]
    found = [_sources(side).operators_of(path) for side in sides]
    if not found or None in found:
        return None
    names = sorted({name for each in found for name in each or ()})
    text = f"{path} changed, and is built into {some([f'`{name}`' for name in names])}"
    cause = inquiry.reaching(path, text, inquiry.index.attribute(*names))
    return cause if cause.tests else None  # a test must still show that the extension loads


def on_its_devices(inquiry: Inquiry, cause: Cause) -> Cause:
    """Leaves out the accelerators that the file is not built for. A CPU suite may use any device's build."""
    devices = {CPU}
    for side in (side for side in (inquiry.base, inquiry.head) if cause.path in side.files):
        built = [path for path in _sources(side).including([cause.path]) if path.endswith((*UNITS, ".cmake"))]
        found = [_cmake(side).devices(path) for path in built]
        if not found or None in found:
            return cause
        devices.update(device for each in found for device in each or ())
    others = [name for name in inquiry.registry.backends() if backend_of(name) not in (None, *devices)]
    idle, deferrable = dict.fromkeys(others, cause.tests), dict.fromkeys(others, frozenset[str]())
    return msgspec.structs.replace(cause, idle=cause.idle | idle, deferrable=cause.deferrable | deferrable)


def build_causes(inquiry: Inquiry, file: FileChange, ci_owner: CiOwner | None) -> list[Cause]:
    """For a crate's file, a Dockerfile or a list of requirements. There are none if its users are not all known."""
    if ci_owner is None:
        return []
    if _DOCKERFILE.fullmatch(posixpath.basename(file.path)) or _REQUIREMENTS.fullmatch(file.path):
        return list(_environment_causes(inquiry, file, ci_owner))
    side = inquiry.head if file.new else inquiry.base
    if (crate := crate_of(side, file.path)) is None or not (use := ci_owner(file.path)) or not use.tests:
        return []
    if (modules := python_modules(side, crate)) is None:
        return []
    importers = [
        inquiry.reaching(
            file.path, f"{file.path} changed, and is built into `{name}`", inquiry.index.find(NOWHERE, IMPORTED + name)
        )
        for name in sorted(modules)
    ]
    by_jobs = job_cause(inquiry, file, use)
    return [by_jobs, *importers] if by_jobs and all(cause.tests for cause in importers) else []


def _environment_causes(inquiry: Inquiry, file: FileChange, ci_owner: CiOwner) -> Iterator[Cause]:
    path, registry = file.path, inquiry.registry
    hardware, use = _hardware_of(path), ci_owner(path)
    if hardware in (None, "cuda") or len(registry.backends()) < 2 or _is_shared(inquiry, path):
        # Requirements may be installed in ways that no job shows. An image is built where a job names its file.
        if use and use.tests and not _REQUIREMENTS.fullmatch(path):
            yield from filter(None, [job_cause(inquiry, file, use)])
        return
    suites = frozenset(key for key in registry.suites if backend_of(key[0]) in (hardware, None))
    tests = frozenset(test.path for test in registry.tests.values() if any(each.key in suites for each in test.entries))
    widening = Widening(path, f"{path} sets up `{hardware}` hardware, whose tests are selected.", everything=False)
    yield Cause(path, f"{path} changed, and sets up its hardware", tests, suites=suites, widening=widening)
    yield from filter(None, [job_cause(inquiry, file, use)])


def _hardware_of(path: str) -> str | None:
    return backend_of(posixpath.basename(path))


def _is_shared(inquiry: Inquiry, path: str) -> bool:
    """Whether the project's metadata, or a like file for other hardware or for all, names this one."""
    name, hardware = posixpath.basename(path), _hardware_of(path)
    others = [
        other
        for other in inquiry.head.files
        if _REQUIREMENTS.fullmatch(other) or other.endswith(("pyproject.toml", "setup.cfg", "tox.ini"))
        if _hardware_of(other) != hardware and not re.search(r"\b(docs?|lint)\b", other)
    ]
    naming = re.compile(rb"(?m)^[^#\n]*(?<![\w-])" + re.escape(name.encode()))
    return any(map(naming.search, inquiry.head.read_many(others).values()))
