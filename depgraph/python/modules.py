"""Which file a dotted module name means."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ..libraries import is_familiar
from ..paths import is_test_side
from .layout import Layout, join

_USUAL_ROOTS = ("", "src", "lib", "python")


class ModuleMap:
    """Resolves imports as Python would, and gives every candidate where the import path is not known.

    A module is located by its *stem*: its path without `.py` or `/__init__.py`. A namespace package has a stem
    and no file.
    """

    def __init__(self, files: Iterable[str], layout: Layout, source_roots: Iterable[str] = ()) -> None:
        self.layout = layout
        self.file_of: dict[str, str] = {}
        self.folders: set[str] = {""}
        for path in files:
            if path.endswith(".py"):
                stem = stem_of(path)
                if stem not in self.file_of or path.endswith("__init__.py"):  # a package wins over a module
                    self.file_of[stem] = path
                folder = path.rpartition("/")[0]
                while folder not in self.folders:
                    self.folders.add(folder)
                    folder = folder.rpartition("/")[0]
        usual = [join(project, root) for project in ("", *layout.projects) for root in _USUAL_ROOTS]
        declared = [join("", root) for root in source_roots] + layout.roots
        self.roots = [root for root in dict.fromkeys(declared + usual) if root in self.folders]
        self._by_last_name: dict[str, list[str]] = defaultdict(list)
        self._children: dict[str, list[str]] = defaultdict(list)
        for stem in sorted(self.folders | self.file_of.keys())[1:]:
            folder, _, name = stem.rpartition("/")
            self._by_last_name[name].append(stem)
            self._children[folder].append(name)
        self._stems: dict[tuple[str, str], list[str]] = {}
        self._nearby: dict[str, list[str]] = {}
        self._libraries: dict[str, bool] = {}
        self._tops: dict[tuple[str, str], tuple[str, ...]] = {}

    def resolve(self, dotted: str, importer: str = "") -> list[str]:
        """The files that `dotted` may mean when `importer` imports it. Leading dots make it relative."""
        return [self.file_of[stem] for stem in self.stems(dotted, importer) if stem in self.file_of]

    def stems(self, dotted: str, importer: str = "") -> list[str]:
        key = (dotted, importer.rpartition("/")[0])
        found = self._stems.get(key)
        if found is None:
            tops, rest = self.start(dotted, importer)
            stems = ["/".join(filter(None, (top, *rest))) for top in tops]
            found = self._stems[key] = list(filter(self.exists, stems))
        return found

    def children(self, stem: str) -> list[str]:
        """The names of the modules and packages directly in a package."""
        return [name for name in self._children.get(stem, ()) if name != "__main__"]

    def named(self, name: str) -> list[str]:
        """Every stem whose last part is `name`."""
        return self._by_last_name.get(name, [])

    def start(self, dotted: str, importer: str = "") -> tuple[tuple[str, ...], list[str]]:
        """The stems at which `dotted` starts, and the names that are left to follow from there."""
        folder = importer.rpartition("/")[0]
        name = dotted.lstrip(".")
        parts = name.split(".") if name else []
        if name != dotted:
            for _ in range(len(dotted) - len(name) - 1):
                folder = folder.rpartition("/")[0]
            return (folder,), parts
        for alias, stem in self.layout.aliases.items():
            if (name == alias or name.startswith(alias + ".")) and stem in self.folders:
                return (stem,), parts[alias.count(".") + 1 :]
        if not parts:
            return (), []
        key = (parts[0], folder)
        if key not in self._tops:
            self._tops[key] = self._find_top(*key)
        return self._tops[key], parts[1:]

    def exists(self, stem: str) -> bool:
        return stem in self.file_of or stem in self.folders

    def is_package(self, folder: str) -> bool:
        return self.file_of.get(folder, "").endswith("__init__.py")

    def name_of(self, path: str) -> str:
        """The name under which `path` is most likely imported."""
        stem = stem_of(path)
        for alias, folder in self.layout.aliases.items():
            if not folder or stem == folder or stem.startswith(folder + "/"):
                return ".".join(filter(None, [alias, *stem[len(folder) :].split("/")]))
        holders = [root for root in self.roots if not root or stem.startswith(root + "/")]
        root = max((root for root in holders if not self.is_package(root)), key=len, default="")
        return stem[len(root) :].strip("/").replace("/", ".")

    def packages_above(self, path: str) -> Iterator[str]:
        """The `__init__.py` files that importing `path` runs first, innermost first."""
        folder = stem_of(path)
        while folder:
            folder = folder.rpartition("/")[0]
            if self.is_package(folder):
                yield self.file_of[folder]

    def _find_top(self, name: str, folder: str) -> tuple[str, ...]:
        candidates = self._by_last_name.get(name)
        if not candidates:
            return ()
        nearby = self._on_path_of(folder)
        inside = {stem.rpartition("/")[0]: stem for stem in candidates}
        if name in sys.stdlib_module_names:
            return tuple(stem for root in (*nearby, "src") if (stem := inside.get(root)) and stem in self.file_of)
        rooted = [inside[root] for root in self.roots if root in inside]
        local = [inside[root] for root in nearby if root in inside]
        beside = f"{folder}/{name}".lstrip("/")
        if beside in self.file_of and not any(stem in self.file_of for stem in rooted):
            local += [beside] if not self.in_library(folder) or is_test_side(f"{folder}/") else []
        found = list(dict.fromkeys(local + rooted))
        if regular := [stem for stem in found if stem in self.file_of]:
            return tuple(regular)
        if is_familiar(name):  # an installed package wins over a folder that has no `__init__.py`
            return ()
        # Otherwise something edits `sys.path`, and any folder outside a package may be on it.
        elsewhere = (stem for stem in candidates if not self.in_library(stem.rpartition("/")[0]))
        is_for_tests = is_test_side(f"{folder}/") or not self.in_library(folder)
        return tuple(found or (stem for stem in elsewhere if is_for_tests or not is_test_side(f"{stem}/")))

    def _on_path_of(self, folder: str) -> list[str]:
        """A script's folder, and a test's first folder that is no package, are on the import path too."""
        if folder not in self._nearby:
            self._nearby[folder] = [f for f in _upwards(folder) if not self.in_library(f) and not self.is_package(f)]
        return self._nearby[folder]

    def in_library(self, folder: str) -> bool:
        """Whether `folder` lies in a package that is not one of tests or scripts."""
        if folder not in self._libraries:
            self._libraries[folder] = self._in_library(folder)
        return self._libraries[folder]

    def _in_library(self, folder: str) -> bool:
        return any(self.is_package(above) for above in _upwards(folder) if above) and not any(
            part in ("tests", "testing", "scripts", "examples", "tools") for part in folder.split("/")
        )


def stem_of(path: str) -> str:
    return "" if path == "__init__.py" else path.removesuffix(".py").removesuffix("/__init__")


def _upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder:
        folder = folder.rpartition("/")[0]
        yield folder
