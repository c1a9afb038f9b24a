"""Plans each recent commit against its parent, and adds up what each way of choosing tests would have run."""

import re
from collections.abc import Collection, Mapping, Sequence

from ...core.errors import InputError
from ...suites.planning.budget import Budget
from ...suites.planning.plan import Plan
from ...suites.project import Change, Project
from ...workflows.audit.recent_commits import Commit, recent_commits
from ...workflows.gates.model import GateModel
from ..escapes.postmortem.replay import Case, judge
from ..planning.planner import make_plan
from .budgets import within
from .records import Backtest, BudgetResult, CommitResult, Cost, SuiteResult
from .wording import unseen_commits
from .workload import Unit, Workload


def backtest(
    project: Project,
    tip: str,
    count: int,
    *,
    backends: Collection[str] = (),
    labels: Collection[str] | None = None,
    budgets: Mapping[str, Budget] | None = None,
    cases: Sequence[Case] = (),
) -> Backtest:
    """With no `labels`, pull requests carry the usual ones."""
    commits = recent_commits(project.repo, project.repo.resolve(tip), count)
    if not commits:
        remedy = "Run `git fetch --unshallow`." if project.repo.is_shallow() else "Run it on a longer history."
        raise InputError(f"`{tip}` has no commit with a parent, so there is nothing to test on.", remedy)
    run = _Run(project, commits[0], backends, labels, budgets or {})
    results = []
    with project.progress("Planning commits", len(commits) + len(cases)) as advance:
        for commit in reversed(commits):  # each index is then built from the facts of the one before
            results.append(run.measure(commit))
            advance(1)
        verdicts = {}
        for case in cases:
            verdicts[next(name for name in case.names() if name not in verdicts)] = run.replay(case)
            advance(1)
    return run.summary(results[::-1], verdicts)


class _Run:
    def __init__(
        self,
        project: Project,
        newest: Commit,
        backends: Collection[str],
        labels: Collection[str] | None,
        budgets: Mapping[str, Budget],
    ) -> None:
        self.project = project
        self.backends = backends
        self.budgets = budgets
        change = self._change(newest.parent, newest.id)
        model = GateModel.of(project, change.head)
        self.models = [model]  # of the latest commit that was measured, and of the one before
        self.labels = model.usual_labels if labels is None else labels
        self.latest = Workload.of(model, change, self.labels, backends)
        if not self.latest.units:
            known = sorted({unit.backend for unit in Workload.of(model, change, self.labels, ()).units})
            if known:
                raise InputError(f"No test runs on `{', '.join(backends)}`.", f"The backends here: {', '.join(known)}.")
            raise InputError("No test file was found.", "Name the tests under `tests` in suitegate.toml.")
        self.gpu = any(unit.gpu for unit in self.latest.units)
        self.estimated = len({unit.seconds for unit in self.latest.units}) > 1
        self.unseen = 0  # commits at which no job is seen to run a test
        self.by_suite: dict[tuple[str, str], Cost] = {}

    def measure(self, commit: Commit) -> CommitResult:
        change = self._change(commit.parent, commit.id)
        self.models = [GateModel.of(self.project, change.head, like=self.models[0]), self.models[0]]
        load = Workload.of(self.models[0], change, self.labels, self.backends)
        self.unseen += load.today is None
        plan, *budgeted = self._plans(change, self.backends)
        chosen, promoted = load.chosen_by(plan), load.promoted_by(plan)
        groups = {(unit.group, unit.backend) for unit in chosen}
        cost = Cost()
        for unit in filter(self._counts, load.units | promoted):
            key, extra = (unit.group, unit.backend), unit in promoted
            today, needed = unit in (load.today or ()), unit in chosen
            ways = (not extra, today, extra or key in groups, extra or needed, today and needed)
            share = Cost(*(unit.seconds * runs for runs in ways))
            cost.add(share)
            self.by_suite.setdefault(key, Cost()).add(share)
        limited = [sum(u.seconds for u in load.chosen_by(p) | load.promoted_by(p) if self._counts(u)) for p in budgeted]
        unrun = () if load.today is None else chosen - load.today
        skipped = {unit.path for unit in unrun if (unit.backend, unit.path) not in load.possible}
        direct = sorted(test.path for test in plan.tests if test.direct and test.path in skipped)
        widened = next((each.reason for each in plan.widened if each.everything), None)
        return CommitResult(
            commit.id,
            commit.time,
            commit.title,
            len(commit.files),
            cost,
            (*limited,),
            (*sorted(skipped),),
            (*direct,),
            widened,
            sum(unit.seconds for unit in load.deferred_by(plan) if self._counts(unit)),
        )

    def replay(self, case: Case) -> list[bool]:
        """Whether each plan catches the case; empty if its commit is not in this clone."""
        parent = self.project.repo.find(f"{case.culprit}^")
        return (
            [judge(case, plan).caught for plan in self._plans(self._change(parent, case.culprit), ())] if parent else []
        )

    def summary(self, commits: list[CommitResult], verdicts: Mapping[str, list[bool]]) -> Backtest:
        total = Cost()
        for commit in commits:
            total.add(commit.cost)
        seconds = [total.files, *map(sum, zip(*(commit.budgets for commit in commits), strict=True))]
        budgets = [
            BudgetResult(
                name,
                seconds[at],
                tuple(case for case, caught in verdicts.items() if caught and caught[at]),
                tuple(case for case, caught in verdicts.items() if caught and not caught[at]),
            )
            for at, name in enumerate([None, *self.budgets])
        ]
        suites = sorted(
            (SuiteResult(name, backend, cost) for (name, backend), cost in self.by_suite.items()),
            key=lambda suite: (-max(suite.cost.today, suite.cost.files), suite.name, suite.backend),
        )
        left_out = tuple(name for name in verdicts if not verdicts[name])
        unseen = self.unseen if self.latest.today is not None else 0
        unknown = [f"The replay case {name} is left out: its commit is not in this clone." for name in left_out]
        unknown += [unseen_commits(unseen)] * bool(unseen)
        repo = self.project.repo
        origin = repo.attempt("config", "remote.origin.url").stdout.decode(errors="replace").strip().rstrip("/")
        return Backtest(
            (re.split("[/:]", origin)[-1] or (repo.root or repo.git_dir).name).removesuffix(".git"),
            (*sorted(self.labels),),
            (*sorted({unit.backend for unit in self.latest.units if self._counts(unit)}),),
            self.gpu,
            self.latest.today is not None,
            self.estimated,
            total,
            (*budgets,),
            (*suites,),
            (*commits,),
            (*self.latest.unknown, *unknown),
            self.latest.uncounted,
            left_out,
            unseen,
        )

    def _counts(self, unit: Unit) -> bool:
        return unit.gpu or not self.gpu

    def _change(self, parent: str, commit: str) -> Change:
        return Change.between(self.project.snapshot(parent), self.project.snapshot(commit))

    def _plans(self, change: Change, backends: Collection[str]) -> list[Plan]:
        """The plan without a budget, then one for each."""
        known = self.project.registry(change.head).backends()
        backends = backends if set(backends) <= set(known) else ()
        plan = make_plan(self.project, change, backends=backends, labels=self.labels, near=self.models).plan
        limited = [
            make_plan(self.project, change, backends=backends, labels=self.labels, budget=text, near=self.models).plan
            if budget.by_filters
            else within(plan, budget, self.project.registry(change.head))
            for text, budget in self.budgets.items()
        ]
        return [plan, *limited]
