"""For each test, the files whose change runs it before a merge."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, reduce
from operator import or_
from typing import Literal

from ..files.problems import Unreadable
from ..filters.path_filters import PathFilter
from ..gates.executed import Batch, Key
from ..gates.model import GateModel, Probe
from ..pipelines.pipeline import Pipeline, Trigger


@dataclass(frozen=True)
class Site:
    """A place where a test runs, behind `gates`.

    With `needs` "any", opening one of them runs it; with "all", each must open; with "other" the link is not so plain.
    """

    pipeline: Pipeline
    trigger: Trigger
    batch: Batch
    gates: tuple[PathFilter, ...]
    needs: Literal["any", "all", "other"]


class Coverage:
    """Masks are over `model.sources.paths`. A test that may run counts as running, so a gap is certain."""

    def __init__(self, model: GateModel) -> None:
        self.model = model
        self.paths = model.sources.paths
        self.triggers: dict[Key, int] = {}
        self.homes: dict[Key, list[tuple[Pipeline, Trigger, Batch]]] = {}
        self.batches: list[tuple[Batch, int]] = []
        self._not_ci = self.paths.all & ~self.paths.folder_mask(".github")
        self.opened_by = cache(self._opened_by)
        self._runs = cache(lambda *probe: model.probe(*probe).outcome.possible)
        pulls = model.started_by("pull_request")
        usual = [(pipeline, model.triggers(pipeline, "pull_request")[0]) for pipeline in pulls]
        self._add(usual + [(pipeline, Trigger("merge_group")) for pipeline in model.started_by("merge_group")])
        # A run that needs a rare label closes no gap. Tests that only run with that label are still audited.
        widest = [(pipeline, model.widest(pipeline)) for pipeline in pulls]
        self._add([(pipeline, trigger) for pipeline, trigger in widest if trigger.labels - model.usual_labels])
        self._join_backends()

    def site(self, key: Key) -> Site | None:
        """Of the places where a test runs, the one whose filter belongs most closely to it."""
        sites = [site for home in self.homes[key] if (site := self._site(key, *home)).gates]
        return max(sites, key=lambda site: self._rank(site, key), default=None)

    def seconds_added(self, site: Site, gate: PathFilter, changed: int) -> float:
        """The estimated time that opening `gate` adds to what a change to the files `changed` runs."""
        opened = [
            each for each in self.model.probe(site.pipeline, site.trigger).asked if self.opened_by(each) & changed
        ]
        before, after = (self.model.probe(site.pipeline, site.trigger, gates) for gates in (opened, [*opened, gate]))
        return after.outcome.seconds - before.outcome.seconds

    def _site(self, key: Key, pipeline: Pipeline, trigger: Trigger, batch: Batch) -> Site:
        asked = list(self.model.probe(pipeline, trigger).asked)
        asked.sort(key=lambda gate: self._fit(gate, key), reverse=True)
        if key not in self._runs(pipeline, trigger, frozenset()):
            if enough := [gate for gate in asked if key in self._runs(pipeline, trigger, frozenset([gate]))]:
                return Site(pipeline, trigger, batch, (*enough,), "any")
            needed = [gate for gate in asked if key not in self._runs(pipeline, trigger, frozenset(asked) - {gate})]
            if needed and key in self._runs(pipeline, trigger, frozenset(needed)):
                return Site(pipeline, trigger, batch, (*needed,), "all")
        return Site(pipeline, trigger, batch, (*asked,), "other")

    def _fit(self, gate: PathFilter, key: Key) -> tuple[bool, bool, int]:
        opened = self.opened_by(gate)
        return gate.dialect != "regex", bool(opened & self.paths.bit(key[1])), opened.bit_count()

    def _opened_by(self, gate: PathFilter) -> int:
        try:
            return gate.select(self.paths)
        except Unreadable as error:
            self.model.sources.note(gate.path, error.line, error.message)
            return self.paths.all

    def _alike(self, key: Key) -> list[Key]:
        keys = self.model.default_keys(key[1])
        return keys if key in keys else [key]

    def _join_backends(self) -> None:
        for keys in {(*self._alike(key),) for key in self.homes}:
            if len(keys) > 1:
                self.triggers |= dict.fromkeys(keys, reduce(or_, (self.triggers.get(key, 0) for key in keys)))
                homed = [key for key in keys if key in self.homes]
                if self.triggers[keys[0]] != self.paths.all:  # one gap for each test is enough
                    homed.sort(
                        key=lambda key: (self._rank(site, key),) if (site := self.site(key)) else (), reverse=True
                    )
                for key in homed[1:]:
                    del self.homes[key]

    def _rank(self, site: Site, key: Key) -> tuple[bool, tuple[bool, bool, int]]:
        return not site.batch.invocation.partial, self._fit(site.gates[0], key)

    def _add(self, runs: list[tuple[Pipeline, Trigger]]) -> None:
        settled = {each for key in self.homes for each in self._alike(key)}
        for pipeline, trigger in runs:
            merged: dict[tuple[str, int], tuple[Batch, int]] = {}
            for mask, probe in self._groups(pipeline, trigger):
                for batch in probe.outcome.batches:
                    identity = batch.job.base_name, id(batch.entries)
                    first, so_far = merged.get(identity, (batch, 0))
                    merged[identity] = first, so_far | mask
            for batch, mask in merged.values():
                # A nightly workflow often also runs when its own file is edited. That filter does not gate its tests.
                tries_itself = "schedule" in pipeline.events and not mask & self._not_ci
                self.batches += [] if settled or batch.is_opaque else [(batch, mask)]
                for key in batch.entries.keys() - settled:
                    self.triggers[key] = self.triggers.get(key, 0) | mask
                    if not batch.is_opaque and not tries_itself:
                        self.homes.setdefault(key, []).append((pipeline, trigger, batch))

    def _groups(self, pipeline: Pipeline, trigger: Trigger) -> Iterator[tuple[int, Probe]]:
        """Files that open the same gates run the same jobs, so each such group is simulated once."""
        pending: list[tuple[int, dict[PathFilter, bool]]] = [(self.paths.all, {})]
        gates = list(self.model.probe(pipeline, trigger).asked)
        while pending:
            mask, decided = pending.pop()
            gate = next((gate for gate in gates if gate not in decided), None)
            if gate is None:
                probe = self.model.probe(pipeline, trigger, [each for each in decided if decided[each]])
                if further := [each for each in probe.asked if each not in gates]:
                    gates += further
                    pending.append((mask, decided))
                else:
                    yield mask, probe
                continue
            inside = mask & self.opened_by(gate)
            pending += [
                (part, decided | {gate: opens}) for part, opens in ((inside, True), (mask & ~inside, False)) if part
            ]
