"""`suitegate run`"""

from typing import Any

import click

from ..options import open_project
from ..running import Request, choose_jobs, conclude, execute, print_commands, run_options


@click.command("run")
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
        conclude(execute(project, request, jobs), request)
