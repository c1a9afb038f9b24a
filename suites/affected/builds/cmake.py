"""For which devices a project's CMake files build a source."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from ....core.files import decode
from ....core.git.snapshot import Snapshot
from ...registry.hardware import backend_of

Devices = frozenset[str] | None  # None: any

_OTHER_BUILDS = ("setup.py", "meson.build", "Makefile", "BUILD", "BUILD.bazel", "build.toml", "pyproject.toml")
_TOKEN = re.compile(r'#\[\[.*?\]\]|#[^\n]*|("(?:\\.|[^"\\])*"|[()]|[^\s()"#]+)', re.DOTALL)
_NAMES_DEVICE = re.compile(r'(?<!NOT )(?<!\S)\S*(?:DEVICE|LANG|BACKEND|PLATFORM)\S* STREQUAL "?(\w+)')


class CMake:
    def __init__(self, snapshot: Snapshot) -> None:
        scripts = [path for path in snapshot.files if f"/{path}".endswith((".cmake", "/CMakeLists.txt"))]
        others = [path for path in snapshot.files if posixpath.basename(path) in _OTHER_BUILDS]
        self._named_by_others = set(re.findall(rb"[\w.+-]+", b"\n".join(snapshot.read_many(others).values())))
        texts = snapshot.read_many(scripts).items()
        self._mentions = [(path, *found) for path, data in texts for found in _mentions(decode(data))]

    def devices(self, path: str, via: tuple[str, ...] = ()) -> Devices:
        """None unless each mention of the file, or of the script that holds it, stands under a test of the device."""
        if path in via or (not via and posixpath.basename(path).encode() in self._named_by_others):
            return None
        found: set[str] = set()
        for script, pattern, devices in self._mentions:
            if fnmatchcase(f"/{path}", pattern):
                if (devices := devices or self.devices(script, (*via, path))) is None:
                    return None
                found |= devices
        return frozenset(found) or None


def _mentions(text: str) -> Iterator[tuple[str, Devices]]:
    """A pattern for each path that the script names, with the devices that the `if`s around it admit."""
    conditions: list[Devices] = []
    for command, words in _commands(text):
        if command in ("elseif", "else", "endif") and conditions:
            conditions.pop()
        if command in ("if", "elseif", "else"):
            conditions.append(_admitted(words) if command != "else" else None)
            continue
        devices = next(filter(None, reversed(conditions)), None)
        words = [f"{words[0]}/CMakeLists.txt"] if command == "add_subdirectory" and words else words
        for word in (word.replace('"', "") for word in words):
            if re.search(r"\.[\w*]+$", word):
                yield "*/" + re.sub(r"^(\*/|\.+/|/)+", "", re.sub(r"\$\{\w+\}", "*", word)), devices


def _admitted(words: list[str]) -> Devices:
    found = [_NAMES_DEVICE.search(part) for part in " ".join(words).split(" OR ")]
    devices = {match and backend_of(match[1].lower().replace("hip", "rocm")) for match in found}
    return None if "(" in words or None in devices else frozenset(filter(None, devices))


def _commands(text: str) -> Iterator[tuple[str, list[str]]]:
    name, words, depth = "", list[str](), 0
    for token in filter(None, _TOKEN.findall(text)):
        depth = max(depth + (token == "(") - (token == ")"), 0)
        if depth:
            words.append(token)
        elif token == ")":
            yield name.lower(), words[1:]
        else:
            name, words = token, []
