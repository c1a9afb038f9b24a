"""Runs select, the drift check, the audit and the backtest over a clone's latest commits, and prints what they gave.

python benchmarks/other_repositories.py CLONE [--commits 30] [--drift-every N] [--audit-every N] [--init]
"""

import argparse
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from suitegate.fakes.drift import check_change
from suitegate.service.backtest.measure import backtest
from suitegate.service.backtest.table import backtest_text
from suitegate.service.planning.planner import make_plan
from suitegate.service.planning.projects import open_project
from suitegate.service.planning.starter_settings import starter_config
from suitegate.suites.project import Project
from suitegate.workflows.audit.recent_commits import Commit, recent_commits
from suitegate.workflows.audit.report import Audit

NEARLY_ALL = 0.9


def with_starter_config(project: Project, clone: str) -> Project:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "suitegate.toml")
        file.write_text(starter_config(project, project.snapshot("HEAD")), encoding="utf-8")
        return open_project(clone, head="HEAD", config=file)


def select(project: Project, commit: Commit, totals: Counter[str]) -> float:
    """Returns the share of the test files that the commit selects."""
    plan = make_plan(project, project.change(commit.parent, commit.id)).plan
    share = len(plan.tests) / max(plan.known_tests, 1)
    widened = next((each.reason for each in plan.widened if each.everything), "")
    totals.update({"widened": bool(widened), "nearly all": not widened and share >= NEARLY_ALL})
    print(f"{commit.id[:9]} {len(plan.tests)}/{plan.known_tests} {commit.title[:70]}")
    if share >= NEARLY_ALL:
        print(f"    {widened or plan.tests[-1].reason}")
    return share


def check_drift(project: Project, commit: Commit, totals: Counter[str]) -> None:
    report = check_change(project, project.change(commit.parent, commit.id))
    totals.update(["drift checks", *(f"drift {finding.level}s" for finding in report.findings)])
    print(f"    drift: {report.summary()}")
    for finding in report.findings:
        print(f"    {finding.path}:{finding.line}: {finding.level}: {finding.message}")


def audit(project: Project, commit: Commit) -> None:
    report = Audit(project, project.snapshot(commit.id)).report()
    print(f"    audit: {dict(Counter(finding.rule for finding in report.findings))}; {len(report.unknown)} unknown")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone")
    parser.add_argument("--commits", type=int, default=30)
    for name in ("drift", "audit"):
        parser.add_argument(f"--{name}-every", type=int, default=1, help="counted from the newest commit; 0 is never")
    parser.add_argument("--init", action="store_true", help="use the settings that `suitegate init` writes")
    options = parser.parse_args()
    project = open_project(options.clone, head="HEAD")
    project = with_starter_config(project, options.clone) if options.init else project
    commits = recent_commits(project.repo, project.repo.resolve("HEAD"), options.commits)
    totals: Counter[str] = Counter()
    shares = []
    for age, commit in reversed(list(enumerate(commits))):
        shares.append(select(project, commit, totals))
        if options.drift_every and age % options.drift_every == 0:
            check_drift(project, commit, totals)
        if options.audit_every and age % options.audit_every == 0:
            audit(project, commit)
    print(f"Files selected: mean {statistics.mean(shares):.0%}, median {statistics.median(shares):.0%}. {dict(totals)}")
    print(backtest_text(backtest(project, "HEAD", options.commits)))
    print(f"{time.process_time():.0f} s of CPU in this process.")


if __name__ == "__main__":
    main()
