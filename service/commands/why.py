from typing import Any

import click

from ..options import ManyValues, format_option, print_json, print_text
from ._planning import PlanRequest, from_root, planning_options


@click.command(cls=ManyValues)
@click.argument("test")
@planning_options
@format_option()
def command(test: str, output: str, **options: Any) -> None:
    """Show the chain from a test to the change, or why the test is skipped.

    TEST is a test file's path, or the end of it. Lines in the chain are the base's, and the last is the head's.
    """
    from ..explain import explain, find_test
    from ..render.explanation import explanation_markdown, explanation_text

    request = PlanRequest(**options)
    project, change = request.open()
    path = find_test(project, change.head, from_root(project, test))
    found = explain(project, change, request.plan(project, change), path)
    if output == "json":
        print_json(found)
    else:
        print_text((explanation_markdown if output == "markdown" else explanation_text)(found))
