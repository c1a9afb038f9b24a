"""`suitegate run`"""

from typing import Any

import click

from ..options import open_project
from ..running import Request, choose_jobs, conclude, print_commands, run_options


@click.command("run")
@click.option("--no-record", is_flag=True, help="Neither use nor update the traces of earlier runs.")
@run_options
def command(**options: Any) -> None:
    """Run the affected tests, or a plan, a suite, a shard or named tests.

    A TEST is a file, a folder, or FILE::Class::method. Each file runs in a process of its own, as its suite prescribes,
    and a failure does not stop the files behind it.
    """
    request = Request(**options)
    project = open_project(request.repo, config=request.config)
    jobs = choose_jobs(project, request)
    if request.dry_run:
        print_commands(project, request, jobs)
    else:
        from ..recording import run_and_remember

        conclude(run_and_remember(project, request, jobs), request)
