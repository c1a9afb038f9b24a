"""What `run` and `record` share: their options, and the way from those to results."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from ...core.errors import InputError
from ...core.files import write_file
from ...core.text import one_line
from ..render.terminal import print_json, print_text, warn
from .options import ANY_PATH, FILE, PATH, config_option, format_option, repo_option, revision_option, stacked

if TYPE_CHECKING:
    from ...suites.planning.plan import Plan
    from ...suites.project import Project
    from ...suites.running.jobs import Job
    from ...suites.running.results import RunResults
    from ...suites.running.runner import Observer

FAILED, INTERRUPTED = 1, 130

run_options = stacked(
    click.argument("tests", nargs=-1, type=PATH, metavar="[TEST]..."),
    click.option("--plan", type=PATH, metavar="FILE", help="Run this plan, the JSON of `select`; - is standard input."),
    click.option("--deferred", is_flag=True, help="Run the tests that the plan deferred, in place of the others."),
    revision_option("--base", "Run the tests affected since this revision."),
    click.option("--all", "everything", is_flag=True, help="Run every enabled per-commit test."),
    click.option("--suite", "suites", multiple=True, metavar="NAME", help="Only this suite; on its own, all of it."),
    click.option("--backend", "backends", multiple=True, metavar="NAME", help="Only suites of this backend."),
    click.option("--shard", metavar="I[/N]", help="Part I of N balanced parts, or the plan's shard I; from 1."),
    click.option("--fail-fast", is_flag=True, help="Start no more files once one has failed."),
    click.option("--retries", type=click.IntRange(0), default=0, metavar="N", help="Retry a failed file N times."),
    click.option(
        "--timeout",
        type=click.FloatRange(0),
        metavar="SECONDS",
        help="For each file; 0 is none.  [default: the suite's]",
    ),
    click.option(
        "--jobs", "parallel", type=click.IntRange(1), metavar="N", help="Files at once.  [default: as the GPUs allow]"
    ),
    click.option(
        "--python", type=PATH, metavar="PROGRAM", help="The tests' interpreter.  [default: the active environment's]"
    ),
    click.option("--results", type=FILE, metavar="FILE", help="Write the results as JSON."),
    click.option("--junit", type=FILE, metavar="FILE", help="Write the results as JUnit XML."),
    click.option("--logs", type=ANY_PATH, metavar="DIR", help="Keep each file's output here."),
    click.option("--verbose", "-v", is_flag=True, help="Show all output as it comes, not only that of failures."),
    click.option("--dry-run", is_flag=True, help="Print the commands and run nothing."),
    repo_option,
    config_option,
    format_option(),
)


class Request(msgspec.Struct, frozen=True):
    tests: Sequence[str]
    plan: str | None
    deferred: bool
    base: str | None
    everything: bool
    suites: Sequence[str]
    backends: Sequence[str]
    shard: str | None
    fail_fast: bool
    retries: int
    timeout: float | None
    parallel: int | None
    python: str | None
    results: Path | None
    junit: Path | None
    logs: Path | None
    verbose: bool
    dry_run: bool
    repo: Path
    config: Path | None
    output: str
    no_record: bool = False

    @property
    def sources(self) -> list[str]:
        given = {"test files": self.tests, "--plan": self.plan, "--base": self.base, "--all": self.everything}
        return [name for name, value in given.items() if value]


def choose_jobs(project: Project, request: Request) -> list[Job]:
    from ...suites.running.choosing import Chooser, share_of
    from ..planning.projects import current_suite_names, work_tree

    if len(request.sources) > 1:
        raise InputError(f"{' and '.join(request.sources)} each say what to run.", "Give only one of them.")
    if request.plan == "":
        raise InputError("--plan names no file.", "Give the JSON of `select`, or - for standard input.")
    if request.deferred and not request.plan:
        raise InputError("Only a plan has deferred tests.", "Pass the JSON of `select` with --plan.")
    number, count = _read_shard(request.shard or "1/1")
    tree = project.snapshot(None)
    suites = current_suite_names(project, tree, request.suites)
    chooser = Chooser(work_tree(project), project.registry(tree), suites, request.backends)
    whole = request.everything or (request.suites and not request.sources)
    if count is None and (whole or request.tests or request.deferred):
        raise InputError(f"Shard {number} of how many?", f"Write --shard {number}/N.")
    if request.tests:
        jobs = chooser.named(request.tests)
    elif whole:
        jobs = chooser.whole()
    elif count is None:
        jobs = chooser.planned_shard(_plan(project, request), number)
    else:
        jobs = chooser.planned(_plan(project, request), "deferred" if request.deferred else "run")
    if whole and not jobs:
        raise InputError(
            "There is no enabled test to run there.", "`suitegate audit` shows where tests are registered."
        )
    if request.timeout is not None:
        jobs = [msgspec.structs.replace(job, timeout=request.timeout) for job in jobs]
    return share_of(jobs, number, count) if count else jobs


def execute(project: Project, request: Request, jobs: list[Job], observers: Sequence[Observer] = ()) -> RunResults:
    from ...suites.running.interpreter import find_python
    from ...suites.running.junit import junit_xml
    from ...suites.running.report_files import Saver
    from ...suites.running.runner import Runner, Settings
    from ..planning.projects import work_tree
    from ..render.run import Console

    settings = Settings(
        root=work_tree(project),
        python=find_python(request.python),
        commit=project.repo.find("HEAD"),
        fail_fast=request.fail_fast,
        retries=request.retries,
        parallel=request.parallel,
        logs=request.logs,
    )
    if request.logs and not request.logs.is_dir():
        write_file(request.logs / ".gitignore", b"*\n")  # untracked files would count as changes
    reports = ((request.results, lambda results: msgspec.json.encode(results) + b"\n"), (request.junit, junit_xml))
    savers = [Saver(path, encode) for path, encode in reports if path]
    console = [Console(jobs, request.verbose)] if jobs else []
    return Runner(jobs, settings, [*observers, *savers, *console]).run()


def print_commands(project: Project, request: Request, jobs: list[Job]) -> None:
    from ...core.text import markdown_block
    from ...suites.running.interpreter import find_python
    from ..planning.projects import work_tree

    python, root = find_python(request.python), work_tree(project)
    if request.output == "json":
        print_json({"files": [{**msgspec.structs.asdict(job), "command": job.command(python, root)} for job in jobs]})
        return
    lines = []
    for job in jobs:
        variables = ["env", *(f"{name}={value}" for name, value in job.env.items())] if job.env else []
        line = shlex.join([*variables, *job.command(python, root)])
        lines.append(one_line(line if job.folder == "." else f"(cd {shlex.quote(job.folder)} && {line})"))
    text = "\n".join(lines) or "# no test file to run"
    print_text(markdown_block(text, "sh") if request.output == "markdown" else text)


def conclude(results: RunResults, request: Request) -> None:
    from ..render.run import results_markdown, results_text

    if request.output == "json":
        print_json(results)
    elif not results.files:
        where = " in this shard" if request.shard else " in that suite" if request.suites else ""
        print_text(f"Nothing ran: the selection has no test file{where}. `suitegate run --all` runs every test.")
    else:
        print_text((results_markdown if request.output == "markdown" else results_text)(results))
    if results.interrupted or not results.ok:
        sys.exit(INTERRUPTED if results.interrupted else FAILED)


def _plan(project: Project, request: Request) -> Plan:
    from ...suites.running.choosing import PLAN

    if request.plan is None:
        from ..planning.planner import make_plan
        from ..render.recording import left_out

        change = project.change(request.base)
        plan = make_plan(project, change, backends=request.backends, own_traces=not request.no_record).plan
        warn(plan.warnings)
        if plan.dropped_by_recordings:
            click.echo(f"suitegate: {left_out(plan)}", err=True)
        return plan
    return PLAN.read(None if request.plan == "-" else Path(request.plan))


def _read_shard(text: str) -> tuple[int, int | None]:
    match = re.fullmatch(r"([0-9]{1,6})(?:/([0-9]{1,6}))?", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]):
        raise InputError(f"`{text}` is not a shard.", "Write I/N, counting from 1: the first of four is 1/4.")
    return int(match[1]), int(match[2]) if match[2] else None
