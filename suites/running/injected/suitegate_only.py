"""Keeps another runner to some test files. It is a pytest plugin, and under `suitegate only` a part of start-up."""

from __future__ import annotations

import json
import os
import sys

TYPE_CHECKING = False  # every process of the runner imports this, so it does without `typing`
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

ONLY = "SUITEGATE_ONLY"
SORTED_TESTS = "SUITEGATE_SORTED_TESTS"  # names the file in which `suitegate only` lists what to keep and to leave out
_NO_TESTS_COLLECTED = 5
_scandir, _listdir = os.scandir, os.listdir


def listed_files(text: str) -> tuple[list[str] | None, list[str]]:
    """The files to keep, or None for all, and those written with `!`. Raises ValueError, with a message for users."""
    try:
        listed = json.loads(text.strip() or "null")
    except (ValueError, RecursionError):
        listed = text
    if listed is None:
        return None, []
    if not isinstance(listed, list) or not all(isinstance(path, str) and path.strip("!") for path in listed):
        raise ValueError(f'{ONLY} is not a JSON list of paths. Write it as ["tests/test_a.py"].')
    kept, barred = [p for p in listed if not p.startswith("!")], [p[1:] for p in listed if p.startswith("!")]
    return (kept if kept or not barred else None), barred


class Only:
    """The plugin. `leaves_out` is given a file's real path."""

    def __init__(self, leaves_out: Callable[[str], bool]) -> None:
        self._leaves_out = leaves_out
        self._has_narrowed = False
        self._hidden: dict[str, str] = {}

    def _drops(self, path: object) -> bool:
        drops = self._leaves_out(os.path.realpath(str(path)))
        self._has_narrowed |= drops
        return drops

    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        is_module = collection_path.name != "__init__.py" and collection_path.is_file()
        return True if is_module and self._drops(collection_path) else None

    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> None:
        dropped = {path for path in {item.path for item in items} if self._drops(path)}
        config.hook.pytest_deselected(items=[item for item in items if item.path in dropped])
        items[:] = [item for item in items if item.path not in dropped]

    def pytest_runtest_logstart(self) -> None:
        """A test may start pytest on files of its own. xdist's controller runs none, and may yet start a worker."""
        if not self._is_controller:
            self._hidden |= _release_children()

    def pytest_sessionstart(self, session: Any) -> None:
        self._is_controller = session.config.pluginmanager.has_plugin("dsession")

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        os.environ.update(self._hidden)
        if exitstatus == _NO_TESTS_COLLECTED and (self._has_narrowed or self._is_controller):
            session.exitstatus = 0


def pytest_configure(config: Any) -> None:
    if SORTED_TESTS in os.environ:
        from suitegate_coverage import lift_coverage_floor  # pyright: ignore[reportMissingImports]

        os.scandir, os.listdir = _scandir, _listdir
        config.pluginmanager.register(Only(_sorted_tests()[1].__contains__))
        lift_coverage_floor(config)


def start() -> None:
    """A test file that was left out ends at once. Any other program finds no such file when it lists a folder."""
    kept, left_out = _sorted_tests()
    script = os.path.realpath(sys.argv[0]) if getattr(sys, "argv", None) else ""
    if script in left_out:
        print(f"suitegate: {sys.argv[0]} is not among the files to run, and was not started.", flush=True)
        os._exit(0)
    if script in kept:
        _release_children()
        return
    names = {os.path.basename(path) for path in left_out}

    def shows(folder: Any, name: Any) -> bool:
        if isinstance(folder, int) or name not in names:
            return True
        return os.path.realpath(os.path.join(os.fsdecode(folder or "."), name)) not in left_out

    os.listdir = lambda path=None: [name for name in _listdir(path) if shows(path, name)]  # type: ignore[assignment]
    os.scandir = lambda path=None: _Entries(_scandir(path), lambda name: shows(path, name))  # type: ignore[assignment]
    os.supports_fd.update((os.listdir, os.scandir))  # shutil.rmtree asks, to choose its safe way


class _Entries:
    """What `os.scandir` gives, without some names."""

    def __init__(self, entries: Any, shows: Callable[[Any], bool]) -> None:
        self._shown = (entry for entry in entries if shows(entry.name))
        self.close = entries.close

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        return next(self._shown)

    def __enter__(self) -> Iterable[Any]:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _sorted_tests() -> tuple[set[str], set[str]]:
    with open(os.environ[SORTED_TESTS], encoding="utf-8") as file:
        kept, left_out = json.load(file)
    return set(kept), set(left_out)


def _release_children() -> dict[str, str]:
    """Takes the narrowing out of the environment, and gives what would put it back."""
    before = {name: os.environ.pop(name) for name in (ONLY, SORTED_TESTS) if name in os.environ}
    if SORTED_TESTS in before and (plugins := os.environ.pop("PYTEST_PLUGINS", None)):
        before["PYTEST_PLUGINS"] = plugins
        if others := [name for name in plugins.split(",") if name != __name__]:
            os.environ["PYTEST_PLUGINS"] = ",".join(others)
    return before
