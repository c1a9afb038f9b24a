"""The project's own jobs and steps that a plan runs."""

from collections.abc import Sequence

from ...core.text import markdown_sentence, markdown_table, markdown_text, one_line, plural, some
from ...suites.planning.plan import Plan
from ...workflows.gates.step_plan import PlannedStep, unplaced

_SHOWN, _SHOWN_IN_MARKDOWN = 15, 400


def steps_text(plan: Plan, steps: Sequence[PlannedStep], detail: bool) -> str:
    running = _running(steps)
    lines = [_headline(steps)]
    for step in running if detail else running[:_SHOWN]:
        lines += [f"  {step.name} ({_place(step)}), in {step.pipeline}", f"    {step.reason}"]
        lines += [f"    After: {', '.join(step.needs)}"] * bool(detail and step.needs)
        lines += [f"    {path}" for path in step.files if detail]
    lines += [f"  and {len(running) - _SHOWN:,} more; --detail lists them"] * (len(running) > _SHOWN and not detail)
    return "\n".join(map(one_line, filter(None, [*lines, _strays(plan, steps)])))


def steps_markdown(plan: Plan, steps: Sequence[PlannedStep], detail: bool) -> str:
    rows = [
        (
            markdown_text(step.name[:200]),
            markdown_text(_place(step)[:200]),
            markdown_sentence(step.reason, in_table=True),
        )
        for step in _running(steps)[: None if detail else _SHOWN_IN_MARKDOWN]
    ]
    table = markdown_table(("Step", "Runs on", "Why"), rows) if rows else ""
    return "\n\n".join(filter(None, [f"**{_headline(steps)}**", table, markdown_text(_strays(plan, steps))]))


def _running(steps: Sequence[PlannedStep]) -> list[PlannedStep]:
    return sorted((step for step in steps if step.runs), key=lambda step: -len(step.files))


def _headline(steps: Sequence[PlannedStep]) -> str:
    if not steps:
        return "No job or step that a pull request starts was found."
    return f"Of your own {plural(len(steps), 'step')}, run {len(_running(steps)):,}."


def _place(step: PlannedStep) -> str:
    return ", ".join(dict.fromkeys(filter(None, (step.backend, step.runner)))) or "any runner"


def _strays(plan: Plan, steps: Sequence[PlannedStep]) -> str:
    paths = unplaced(plan, steps)
    return f"No step is seen to run {plural(len(paths), 'planned test file')}: {some(paths, 2)}." if paths else ""
