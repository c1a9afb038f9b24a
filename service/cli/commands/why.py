from typing import Any

import click
import msgspec

from ...render.terminal import print_json, print_text, warn
from ..options import PATH, ManyValues, format_option
from ..plan_options import PlanRequest, from_root, planning_options


@click.command(cls=ManyValues)
@click.argument("test", type=PATH, required=False)
@click.option("--wide", is_flag=True, help="In place of one test, show what makes the whole plan large.")
@planning_options
@format_option()
def command(test: str | None, wide: bool, output: str, **options: Any) -> None:
    """Show the chain from a test to the change, or why the test is skipped.

    TEST is a test file's path, or the end of it. Lines in the chain are the base's, and the last is the head's.
    """
    from ...planning.explain import explain, find_test
    from ...render.explanation import explanation_markdown, explanation_text

    if wide == bool(test):
        raise click.UsageError("Give either a test file or --wide.")
    request = PlanRequest(**options)
    project, change = request.open()
    if not test:
        from ...planning.wide import widest_causes
        from ...render.explanation import wide_text

        causes = widest_causes(project, change, request.plan(project, change))
        if output == "json":
            print_json({"causes": causes})
        else:
            print_text(wide_text(causes, output == "markdown"))
        return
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
