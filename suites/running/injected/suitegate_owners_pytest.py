"""The pytest plugin of `suitegate_owners`."""

from __future__ import annotations

from suitegate_cases import CHOOSING_BY_STATE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from suitegate_owners import Owners

PARTIAL = "only some of its tests were run"


class Plugin:
    def __init__(self, owners: Owners) -> None:
        self.owners = owners
        self.is_running = False  # xdist's controller hears of tests too, and runs none

    @classmethod
    def mark_hooks(cls, pytest: Any) -> None:
        """This module is imported before pytest is, since tests may replace sys.path."""
        for hook in (cls.pytest_runtest_protocol, cls.pytest_fixture_setup):
            pytest.hookimpl(hookwrapper=True, tryfirst=True)(hook)

    def pytest_sessionstart(self, session: Any) -> None:
        self.owners.sessions += 1

    def pytest_sessionfinish(self) -> None:
        self.owners.sessions -= 1

    def pytest_deselected(self, items: list[Any]) -> None:
        for item in items:
            self.owners.report("case", _name(item), "skipped", log=self._log_of(item))

    def pytest_collection_finish(self, session: Any) -> None:
        options, config = vars(session.config.option), session.config
        is_filtered = any(map(options.get, (*CHOOSING_BY_STATE, "keyword", "setuponly", "setupplan")))
        named = (str(config.invocation_params.dir / one.partition("::")[0]) for one in config.args if "::" in one)
        logs = [self._log_of(item) for item in session.items]
        for log in set(logs if is_filtered else map(self.owners.log_of, named)):
            self.owners.report("weak", PARTIAL, log=log)
        for item, log in zip(session.items, logs):  # noqa: B905  Python 3.9
            self.owners.report("expect", _name(item), log=log)

    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        self.owners.enter(self._log_of(item))
        self.is_running = True
        yield
        self.is_running = False

    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        owners = self.owners
        if fixturedef.scope in ("session", "package") and not owners.script:
            log = owners.recorder.log
            owners.recorder.switch(owners.common)
            yield
            owners.recorder.switch(log)
        else:
            yield

    def pytest_runtest_logreport(self, report: Any) -> None:
        if self.is_running and (report.when == "call" or not report.passed):
            has_run = report.passed or (report.when == "call" and hasattr(report, "wasxfail") and report.skipped)
            self.owners.report("case", _name(report), "passed" if has_run else report.outcome)

    def _log_of(self, item: Any) -> str:
        return self.owners.log_of(getattr(item, "path", None) or item.fspath)


def _name(item: Any) -> str:
    return item.nodeid.partition("::")[2]
