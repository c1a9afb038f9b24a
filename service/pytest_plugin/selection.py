"""The plugin that `--affected` registers: it leaves out what the plan does not hold, and orders the rest."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pytest

from ...core.errors import InputError
from ...core.text import one_line, plural
from ...suites.running.injected.suitegate_coverage import lift_coverage_floor

_FOR_WORKERS = "suitegate"


class Selection:
    """Files are absolute paths. One that is in neither list is unknown to suitegate, and runs."""

    def __init__(self, ranked: list[str], unaffected: list[str], notes: list[str]) -> None:
        self.ranked, self.unaffected, self.notes = ranked, frozenset(unaffected), notes

    @classmethod
    def of(cls, config: pytest.Config) -> "Selection":
        if given := getattr(config, "workerinput", {}).get(_FOR_WORKERS):
            return cls(*given)  # xdist requires every worker to collect alike, so they share one plan
        options: Any = config.option
        _refuse_lost_settings(config)
        options.loadscopereorder = False  # xdist would sort files by their number of tests
        try:
            recordings = [config.invocation_params.dir / path for path in options.affected_recording]
            return cls._planned(config, recordings)
        except InputError as error:
            raise pytest.UsageError(f"--affected: {error}") from None
        except Exception as error:
            return cls([], [], [f"running every test, after an internal error: {error!r}"])

    @classmethod
    def _planned(cls, config: pytest.Config, recordings: list[Path]) -> "Selection":
        from ..planning.planner import make_plan
        from ..planning.projects import open_project, work_tree
        from ..render.recording import left_out

        project = open_project(_asked_folder(config))
        root, change = work_tree(project), project.change(config.option.affected_base)
        plan = make_plan(project, change, recordings=recordings, own_traces=True).plan
        # A canary stands for other tests only if this run imports it.
        exposed = [each.path for each in plan.covered if not _is_asked_for(config, (root / each.by).resolve())]
        known, affected = project.registry(change.head).tests, [*dict.fromkeys([*plan.paths(), *exposed])]
        counts = f"{len(affected):,} of {plural(len(known), 'test file')}"
        notes = [f"{counts} affected by {plural(len(plan.changed), 'changed file')}"]
        notes += [left_out(plan)] if plan.dropped_by_recordings else []
        notes += [*(widening.reason for widening in plan.widened), *plan.warnings]
        ranked = [os.path.realpath(root / path) for path in affected]
        return cls(ranked, sorted({os.path.realpath(root / path) for path in known}.difference(ranked)), notes)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_FOR_WORKERS] = (self.ranked, sorted(self.unaffected), [])

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if _any_within(self.unaffected, _asked_paths(session.config)) and lift_coverage_floor(session.config):
            self.notes.append("the coverage floor does not apply, since some tests are left out")

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Unaffected files are not even imported, since imports can take longer than tests."""
        return True if os.path.realpath(collection_path) in self.unaffected else None

    # Early: pytest then groups by fixture, and --failed-first and ordering plugins still have the last word.
    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        files = {path: os.path.realpath(path) for path in {item.path for item in items}}
        if named_but_unaffected := [item for item in items if files[item.path] in self.unaffected]:
            config.hook.pytest_deselected(items=named_but_unaffected)
        places = {file: place for place, file in enumerate(self.ranked)}
        items[:] = [item for item in items if files[item.path] not in self.unaffected]
        items.sort(key=lambda item: places.get(files[item.path], len(places)))

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        """pytest fails when it collects nothing. That is a success only if the plan left the tests out."""
        if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            asked = _asked_paths(session.config)
            if _any_within(self.unaffected, asked) and not _any_within(self.ranked, asked):
                session.exitstatus = pytest.ExitCode.OK

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for note in self.notes:
            terminalreporter.write_line(f"suitegate: {one_line(note)}")


def _asked_paths(config: pytest.Config) -> list[Path]:
    """What pytest was told to collect. A module named with --pyargs may be anywhere."""
    here = config.invocation_params.dir
    paths = [(here / argument.partition("::")[0]).resolve() for argument in config.args]
    return [path if os.path.exists(path) else Path(path.anchor) for path in paths]


def _is_asked_for(config: pytest.Config, file: Path) -> bool:
    here, options = config.invocation_params.dir, config.option
    if options.pyargs or options.ignore_glob:
        return False
    ignored = [(here / path).resolve() for path in options.ignore or ()]
    return _any_within([file], _asked_paths(config)) and not _any_within([file], ignored)


def _asked_folder(config: pytest.Config) -> Path:
    """A folder of the repository. The rootdir need not be one: `-c`, `--rootdir` and settings further up move it."""
    root, here = config.rootpath.resolve(), config.invocation_params.dir.resolve()
    asked = [path if path.is_dir() else path.parent for path in _asked_paths(config) if path.name]
    candidates = [root] if _any_within(asked or [here], [root]) else []
    return next(filter(_in_git, [*candidates, *asked, here]), root)


def _refuse_lost_settings(config: pytest.Config) -> None:
    """Until it has loaded its plugins, pytest takes their options' values for test paths, and seeks settings there."""
    if "--affected-recording" in config.invocation_params.args and not config.inipath and not _in_git(config.rootpath):
        raise pytest.UsageError(
            f"pytest took the recording for a test path, and sought its settings in {config.rootpath}. "
            "Write --affected-recording=PATH."
        )


def _in_git(folder: Path) -> bool:
    return any(os.path.exists(above / ".git") for above in (folder, *folder.parents))


def _any_within(files: Iterable[str | Path], places: list[Path]) -> bool:
    return any(Path(file).is_relative_to(place) for file in files for place in places)
