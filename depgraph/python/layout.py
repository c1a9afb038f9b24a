"""What the packaging and pytest files of a repository declare."""

import configparser
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import msgspec

from ...core.files import decode
from ...core.toml import parse_toml

PACKAGING_FILES = frozenset({"pyproject.toml", "setup.py", "setup.cfg"})
PYTEST_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock")
_NOT_FOR_TESTS = re.compile(r"docs?\b|documentation|lint|pre-commit|typing|release|gha-")
_NAME_NO_CODE = ("addopts", "markers", "testpaths", "python_files", "norecursedirs")
_ENTRY_POINT = re.compile(r"""([\w.-]+)\s*=\s*([\w.]+:[\w.]+)""")


class PytestSettings(msgspec.Struct):
    folder: str
    testpaths: list[str] = []
    python_files: list[str] = []
    norecursedirs: list[str] = []
    addopts: list[str] = []
    named: list[str] = []  # the modules and classes that other settings name, for pytest or a plugin to load
    words: list[str] = []  # of those settings: fixtures, and the values of variables


class Layout(msgspec.Struct):
    projects: list[str] = []  # folders that hold a packaging file
    roots: list[str] = []  # folders that are put on the import path
    aliases: dict[str, str] = {}  # package name to a folder of another name
    scripts: dict[str, str] = {}  # console script to `module:function`
    entry_points: dict[str, list[str]] = {}  # by group
    pytest_plugins: list[str] = []
    pytest: list[PytestSettings] = []
    used_by_dependencies: list[str] = []  # projects that, by their lock file, their own dependencies build on
    unreadable: list[str] = []  # files whose settings are not known


def declaring_files(files: Iterable[str]) -> list[str]:
    names = PACKAGING_FILES.union(PYTEST_FILES, _LOCK_FILES)
    endings = tuple(names)
    return sorted(path for path in files if path.endswith(endings) and path.rpartition("/")[2] in names)


def read_layout(texts: Mapping[str, bytes]) -> Layout:
    layout, pytest_tables = Layout(), {}
    for path, data in texts.items():
        folder, name = posixpath.split(path)
        text = decode(data)
        if name in _LOCK_FILES:
            manifest = decode(texts.get(posixpath.join(folder, "pyproject.toml"), b""))
            layout.used_by_dependencies += [folder] if _is_locked_as_dependency(manifest, text) else []
            continue
        if name == "setup.py" and "setup(" not in text:
            continue
        if name in PACKAGING_FILES and folder not in layout.projects:
            layout.projects.append(folder)
        try:
            reader = _read_setup_py if name == "setup.py" else _read_toml if name.endswith(".toml") else _read_ini
            table = reader(layout, folder, text)
        except (ValueError, configparser.Error, AttributeError, TypeError):
            layout.unreadable.append(path)
            continue
        if table is not None or "pytest." in name:
            pytest_tables.setdefault(folder, {})[name] = table or {}
    for folder, tables in pytest_tables.items():
        _add_pytest(layout, folder, next(tables[name] for name in PYTEST_FILES if name in tables))
    return layout


def join(folder: str, path: str) -> str:
    """A path from the repository's root, which is the empty string."""
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def _is_locked_as_dependency(manifest: str, lock: str) -> bool:
    def normal(requirement: Any) -> str:
        name = requirement["name"] if isinstance(requirement, dict) else requirement
        return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", name)[0]).lower()

    try:
        document = parse_toml(manifest)
        own = normal(document.get("project") or document["tool"]["poetry"])
        packages = [package for package in parse_toml(lock)["package"] if normal(package) != own]
        outside = [package for package in packages if not {"editable", "virtual"} & {*package.get("source", ())}]
        needs = {normal(package): [*map(normal, package.get("dependencies", ()))] for package in outside}
        groups = document.get("dependency-groups", {})
        # What only the groups for documentation and upkeep install is not there when the tests run.
        unused = [name for name in groups if _NOT_FOR_TESTS.match(name)]
        idle = _closure([each for name in unused for each in groups[name] if isinstance(each, str)], needs, normal)
        project = document.get("project", {})
        lists = [project.get("dependencies", ()), *project.get("optional-dependencies", {}).values()]
        lists += [wanted for name, wanted in groups.items() if name not in unused]
        used = _closure([each for wanted in lists for each in wanted if isinstance(each, str)], needs, normal)
        includes = any(isinstance(e, dict) and e.get("include-group") in unused for wanted in lists for e in wanted)
        return any(own in needed and (includes or name in used or name not in idle) for name, needed in needs.items())
    except (ValueError, LookupError, AttributeError, TypeError):
        return False


def _closure(requirements: list[str], needs: Mapping[str, list[str]], normal: Callable[[Any], str]) -> list[str]:
    found = [*map(normal, requirements)]
    for name in found:
        found += [each for each in needs.get(name, ()) if each not in found]
    return found


def _read_toml(layout: Layout, folder: str, text: str) -> Mapping[str, Any] | None:
    document = parse_toml(text)
    project, tool = document.get("project", {}), document.get("tool", {})
    setuptools, poetry = tool.get("setuptools", {}), tool.get("poetry", {})
    _add_package_dirs(layout, folder, setuptools.get("package-dir", {}).items())
    packages = setuptools.get("packages")
    roots = list(packages.get("find", {}).get("where", [])) if isinstance(packages, dict) else []
    roots += [package.get("from", "") for package in poetry.get("packages", [])]
    roots += [tool.get("maturin", {}).get("python-source", "")]
    hatch = tool.get("hatch", {}).get("build", {}).get("targets", {}).get("wheel", {}).get("packages", [])
    roots += map(posixpath.dirname, [*hatch, *tool.get("scikit-build", {}).get("wheel", {}).get("packages", [])])
    layout.roots += [join(folder, root) for root in roots if root]
    for scripts in (project.get("scripts", {}), project.get("gui-scripts", {}), poetry.get("scripts", {})):
        _add_entry_points(layout, "console_scripts", scripts.items())
    for group, entries in (project.get("entry-points", {}) | poetry.get("plugins", {})).items():
        _add_entry_points(layout, group, entries.items())
    table = tool.get("pytest", document.get("pytest"))
    return table and table.get("ini_options", table)


def _read_ini(layout: Layout, folder: str, text: str) -> Mapping[str, Any] | None:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.read_file(text.splitlines())
    _add_package_dirs(layout, folder, _pairs(parser.get("options", "package_dir", fallback="")))
    if parser.has_section("options.entry_points"):
        for group, entries in parser.items("options.entry_points"):
            _add_entry_points(layout, group, _pairs(entries))
    return next((dict(parser[name]) for name in ("pytest", "tool:pytest") if parser.has_section(name)), None)


def _read_setup_py(layout: Layout, folder: str, text: str) -> None:
    for mapping in re.findall(r"package_dir\s*=\s*\{([^}]*)\}", text):
        _add_package_dirs(layout, folder, re.findall(r"""["']([\w.]*)["']\s*:\s*["']([^"']*)["']""", mapping))
    _add_entry_points(layout, "console_scripts", _ENTRY_POINT.findall(text))
    for group, entries in re.findall(r"""([\w.]+)["']?\s*[:=]\s*\[([^\]]*)\]""", text.partition("entry_points")[2]):
        _add_entry_points(layout, group, re.findall(r"""["']([\w.-]+)\s*=\s*([\w.:]+)["' ]""", entries))


def _pairs(text: str) -> list[tuple[str, str]]:
    rows = (line.partition("=") for line in text.splitlines() if "=" in line)
    return [(key.strip(), value.strip()) for key, _, value in rows]


def _add_package_dirs(layout: Layout, folder: str, pairs: Iterable[tuple[str, str]]) -> None:
    for package, location in pairs:
        if package:
            layout.aliases[package] = join(folder, location)
        else:
            layout.roots.append(join(folder, location))


def _add_entry_points(layout: Layout, group: str, entries: Iterable[tuple[str, Any]]) -> None:
    for name, value in entries:
        target = str(value).partition("[")[0].replace(" ", "")
        if group in ("console_scripts", "gui_scripts"):
            layout.scripts[name] = target
        elif group == "pytest11":
            layout.pytest_plugins.append(target)
        else:
            layout.entry_points.setdefault(group, []).append(target)


def _add_pytest(layout: Layout, folder: str, table: Mapping[str, Any]) -> None:
    def words(key: str) -> list[str]:
        value = table.get(key) or []
        parts = value if isinstance(value, list) else [value]
        return [word.strip("\"'") for part in parts for word in str(part).split()]

    options = words("addopts")
    layout.roots += [join(folder, root) for root in words("pythonpath")]
    layout.pytest_plugins += re.findall(r"(?:^| )-p ?([\w.]+)(?= |$)", " ".join(options))
    testpaths = [join(folder, path) for path in words("testpaths")]
    others = [word for key in table if key.lower() not in _NAME_NO_CODE for word in words(key)]
    named = re.findall(r"[A-Za-z_]\w*(?:\.\w+)+", " ".join(others + re.findall(r"--ds[= ](\S+)", " ".join(options))))
    layout.pytest.append(
        PytestSettings(folder, testpaths, words("python_files"), words("norecursedirs"), options, named, others)
    )
