from typing import Any

import click
import msgspec

from ...render.terminal import print_json, print_text, warn
from ..options import PATH, ManyValues, format_option
from ..plan_options import PlanRequest, from_root, planning_options


@click.command(cls=ManyValues)
@click.argument("test", type=PATH)
@planning_options
@format_option()
def command(test: str, output: str, **options: Any) -> None:
    """Show the chain from a test to the change, or why the test is skipped.

    TEST is a test file's path, or the end of it. Lines in the chain are the base's, and the last is the head's.
    """
    from ...planning.explain import explain, find_test
    from ...render.explanation import explanation_markdown, explanation_text

    request = PlanRequest(**options)
    project, change = request.open()
    path = find_test(project, change.head, from_root(project, test))
    planned = request.plan(project, change)
    found = explain(project, change, planned, path)
    warn(planned.plan.warnings)
    if request.recordings and found.affected:
        from ....suites.recording.narrowing import RecordedUse

        backends = [backend.lower() for backend in request.backends]
        if gap := RecordedUse.load(request.recordings).gap_of(project, change, path, backends):
            found = msgspec.structs.replace(found, details=(*found.details, f"Recordings cannot leave it out: {gap}."))
    if output == "json":
        print_json(found)
    else:
        print_text((explanation_markdown if output == "markdown" else explanation_text)(found))
