from typing import Any

import click
import msgspec

from ...render.terminal import print_json, print_text, warn
from ..options import ManyValues, format_option
from ..plan_options import PlanRequest, planning_options


@click.command(cls=ManyValues)
@planning_options
@click.option("--compare", is_flag=True, help="Show what today's workflows would miss and waste.")
@click.option("--steps", "with_steps", is_flag=True, help="Say which of your own CI jobs or steps must run.")
@click.option("--detail", is_flag=True, help="List every test and shard.")
@format_option()
@click.pass_context
def command(context: click.Context, compare: bool, with_steps: bool, detail: bool, output: str, **options: Any) -> None:
    """Say which suites and test files a change must run.

    With no options, it compares the working tree, untracked files included, with the default branch.
    """
    from ....core.findings import has_errors

    request = PlanRequest(**options)
    project, change = request.open()
    planned = request.plan(project, change, against_today=compare or output != "json")
    plan, comparison = planned.plan, None
    if compare:
        from ....workflows.gates import selection

        comparison = selection.compare(project, change, plan, request.labels or None, request.backends)
    steps = None
    if with_steps:
        from ....workflows.gates.model import GateModel
        from ....workflows.gates.step_plan import plan_steps

        backends = [backend.lower() for backend in request.backends]
        steps = plan_steps(GateModel.of(project, change.head), change, plan, request.labels or None, backends)
    warn(plan.warnings)
    if output == "json":
        extra: dict[str, object] = {"findings": planned.findings} if request.drift else {}
        extra |= {} if steps is None else {"steps": steps}
        print_json(msgspec.structs.asdict(plan) | extra | ({"comparison": comparison} if comparison else {}))
    else:
        from ...render import findings
        from ...render import plan as render

        markdown = output == "markdown"
        blocks = [(render.plan_markdown if markdown else render.plan_text)(plan, detail)]
        if planned.findings:
            show = findings.findings_markdown if markdown else findings.findings_text
            blocks.append(show(planned.findings, "The tests that they name are in the plan."))
        if steps is not None:
            from ...render.steps import steps_markdown, steps_text

            blocks.append((steps_markdown if markdown else steps_text)(plan, steps, detail))
        if comparison:
            from ...render.comparison import comparison_text

            blocks.append(comparison_text(comparison, markdown))
        print_text("\n\n".join(blocks))
    context.exit(int(has_errors(planned.findings)))
