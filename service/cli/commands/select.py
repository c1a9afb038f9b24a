from typing import Any

import click
import msgspec

from ...render.terminal import print_json, print_text, warn
from ..options import ManyValues, format_option
from ..plan_options import PlanRequest, planning_options


@click.command(cls=ManyValues)
@planning_options
@click.option("--compare", is_flag=True, help="Show what today's workflows would miss and waste.")
@click.option("--detail", is_flag=True, help="List every test and shard.")
@format_option()
@click.pass_context
def command(context: click.Context, compare: bool, detail: bool, output: str, **options: Any) -> None:
    """Say which suites and test files a change must run.

    With no options, it compares the working tree, untracked files included, with the default branch.
    """
    from ....core.findings import has_errors

    request = PlanRequest(**options)
    project, change = request.open()
    planned = request.plan(project, change)
    plan, comparison = planned.plan, None
    if compare:
        from ....workflows.gates import selection

        comparison = selection.compare(project, change, plan, request.labels or None, request.backends)
    warn(plan.warnings)
    if output == "json":
        extra = {"findings": planned.findings} if request.drift else {}
        print_json(msgspec.structs.asdict(plan) | extra | ({"comparison": comparison} if comparison else {}))
    else:
        from ...render import findings
        from ...render import plan as render

        markdown = output == "markdown"
        blocks = [(render.plan_markdown if markdown else render.plan_text)(plan, detail)]
        if planned.findings:
            show = findings.findings_markdown if markdown else findings.findings_text
            blocks.append(show(planned.findings, "The tests that they name are in the plan."))
        if comparison:
            from ...render.comparison import comparison_text

            blocks.append(comparison_text(comparison, markdown))
        print_text("\n\n".join(blocks))
    context.exit(int(has_errors(planned.findings)))
