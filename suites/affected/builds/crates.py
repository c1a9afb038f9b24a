"""A Cargo workspace: which crate a file belongs to, and which Python modules are built from that."""

import posixpath
import re
from pathlib import PurePosixPath
from typing import Any

from ....core.git.snapshot import Snapshot
from ....core.toml import parse_toml

MANIFEST = "Cargo.toml"
_PYTHON_MODULE = re.compile(rb"#\[(?:pyo3::)?pymodule\b(.{0,400}?)\b(?:fn|mod) (\w+)", re.DOTALL)


def crate_of(snapshot: Snapshot, path: str) -> str | None:
    """The folder of the nearest manifest. Where that also holds a Python project, only Rust's own files count."""
    for folder in (
        str(parent).removeprefix(".") if parent.name == "" else str(parent) for parent in PurePosixPath(path).parents
    ):
        if posixpath.join(folder, MANIFEST) in snapshot.files:
            shares = not folder or any(f"{folder}/{name}" in snapshot.files for name in ("pyproject.toml", "setup.py"))
            is_rust = path.endswith((".rs", MANIFEST, "Cargo.lock"))
            return folder if is_rust or not (shares or path.endswith(".py")) else None
    return None


def python_modules(snapshot: Snapshot, crate: str) -> set[str] | None:
    """The extension modules that hold the crate. None if a library that holds it is loaded in another way."""
    try:
        paths = (path for path in snapshot.files if posixpath.basename(path) == MANIFEST)
        manifests = {posixpath.dirname(path): parse_toml(data) for path, data in snapshot.read_many(paths).items()}
        holders = _dependents(manifests, crate)
        kinds = {each: manifests[each].get("lib", {}).get("crate-type", ()) for each in holders}
    except (ValueError, AttributeError, RecursionError):
        return None
    modules: set[str] = set()
    for folder in holders:
        sources = [path for path in snapshot.files if path.endswith(".rs") and crate_of(snapshot, path) == folder]
        found = [match for data in snapshot.read_many(sources).values() for match in _PYTHON_MODULE.findall(data)]
        if not found and {"cdylib", "staticlib", "dylib"}.intersection(kinds[folder]):
            return None
        for options, name in found:
            modules.update(each.decode() for each in re.findall(rb'name\s*=\s*"(\w+)"', options) or [name])
    return modules


def _dependents(manifests: dict[str, dict[str, Any]], crate: str) -> set[str]:
    """A workspace's own files affect all crates. Any word of a manifest may name a dependency."""
    if "workspace" in manifests[crate]:
        return set(manifests)
    words = {folder: set(re.findall(r"[\w-]+", repr(manifest))) for folder, manifest in manifests.items()}
    found, pending = {crate}, [crate]
    while pending:
        name = manifests[pending.pop()].get("package", {}).get("name")
        new = {folder for folder in manifests if name in words[folder] and "package" in manifests[folder]} - found
        found |= new
        pending += new
    return found
