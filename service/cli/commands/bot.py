"""`suitegate bot`"""

import click


@click.command("bot")
def command() -> None:
    """Answer comments and follow incidents, as a workflow's step.

    It acts on the workflow's event: a comment, a finished run, a push, or a schedule on which to catch up.
    """
    from ...action.environment import current_step, say
    from ...bot.events import handle, on_ending_run, sweep

    with current_step() as step:
        ending = str((step.event.inputs or {}).get("run") or "")
        if step.event_name not in ("schedule", "workflow_dispatch"):
            done = handle(step.workspace, step.event_name, step.payload)
        else:
            done = on_ending_run(step.workspace, int(ending)) if ending.isdecimal() else sweep(step.workspace)
    for line in done or ["There was nothing to do."]:
        say(line)
