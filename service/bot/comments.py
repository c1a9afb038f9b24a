"""Answers a comment. The reply is the record that a command was carried out, so a second delivery does nothing."""

from typing import get_args

from ...core.config.github import CommandName
from ...core.errors import InputError
from ...core.text import markdown_code, markdown_sentence, markdown_table, some
from ..github.client import is_person
from ..github.locks import digest
from ..github.records import Comment, Event
from ..github.reruns import start
from ..github.transport import GitHubError
from ..github.workspace import Workspace
from .access import Access
from .commands import HANDLERS
from .parsing import HELP, commands_in, spelling
from .replies import REPLY, line_marker, refresh, run_ids, set_note, unstarted
from .request import Answer, Request, or_refusal

MAX_COMMANDS = 5


def on_comment(workspace: Workspace, event: Event) -> list[str]:
    comment, issue = event.comment, event.issue
    if comment is None or issue is None or issue.pull_request is None or event.action not in ("created", "edited"):
        return []
    # Maintainers can edit anyone's comment, and must not be taken for its writer.
    if (
        comment.user is None
        or not is_person(comment.user)
        or (event.action == "edited" and event.sender != comment.user)
    ):
        return []
    commands = [] if comment.body.startswith("<!-- suitegate:") else commands_in(comment.body)
    commands = [command for command in commands if command.name not in workspace.settings.disabled_commands]
    if not commands:
        return []
    pull, login = workspace.client.pull(issue.number), comment.user.login
    access = Access(workspace, pull, comment, login)
    commands, extra = commands[:MAX_COMMANDS], commands[MAX_COMMANDS:]
    for command in commands:
        request = Request(workspace, pull, comment, command, access)
        if command.name == HELP or HANDLERS[command.name].only_reports:
            _carry_out(request)  # changes nothing, and may take longer than a lock lasts
        else:
            with workspace.client.lock(f"commands of {login}"):
                _carry_out(request)
    if extra:
        left = some([markdown_code(str(command)[:200]) for command in extra], MAX_COMMANDS)
        text = f"⛔ One comment takes {MAX_COMMANDS} commands. Give these in another: {left}."
        workspace.client.comment_once(pull.number, f"{REPLY}{comment.id} too many -->", text)
    return [f"Answered `{command}` on pull request {pull.number}." for command in commands]


def _carry_out(request: Request) -> None:
    client, number = request.workspace.client, request.pull.number
    marker = f"{REPLY}{request.comment.id} {digest(str(request.command))} -->"
    reply = client.find_comment(number, marker)
    if reply and not unstarted(reply):
        return
    answer = or_refusal(_answer, request)
    if reply is None:
        client.react(request.comment.id, "+1" if answer.done else "confused")
        reply = client.comment_once(number, marker, f"{request.access.spent_mark}\n" * answer.spent + answer.text)
    if unstarted(reply):
        _start_lines(request, reply, answer)


def _answer(request: Request) -> Answer:
    if request.command.name == HELP:
        request.access.to_report()
        return _usage(request)
    handler = HANDLERS[request.command.name]
    if not handler.only_reports and request.pull.state != "open":
        raise InputError("This pull request is closed.", "Reopen it, or ask on an open one.")
    if handler.permission:
        handler.permission(request.access)
    return handler.answer(request)


def _usage(request: Request) -> Answer:
    names = [name for name in get_args(CommandName) if name not in request.workspace.settings.disabled_commands]
    rows = ([markdown_code(f"{spelling(n)} {HANDLERS[n].arguments}".strip()), HANDLERS[n].effect] for n in names)
    return Answer(markdown_table(["Command", "What it does"], rows))


def _start_lines(request: Request, reply: Comment, answer: Answer) -> None:
    """Start each line's run, or find the one that a job which was killed here had started."""
    workspace, client = request.workspace, request.workspace.client
    batches = {batch.request: batch for batch in answer.batches}
    for index, key in unstarted(reply).items():
        if key not in batches:
            note = "interrupted, and the pull request has changed since. Ask again."
            reply = set_note(client, reply, index, note, refused=True)
            continue
        where = (str(reply.id), line_marker(index))
        try:
            run = start(workspace, batches[key], _ref(request), reply.created_at, run_ids(reply), *where)
        except GitHubError as error:
            reply = set_note(client, reply, index, markdown_sentence(error.message), refused=True)
            continue
        listing = f"{client.html_url}/actions/workflows/{workspace.settings.rerun.workflow}"
        link = f"[View workflow run]({run.html_url})" if run else f"started, but [not listed yet]({listing})"
        reply = set_note(client, reply, index, link)
    refresh(client, reply)


def _ref(request: Request) -> str:
    """The branch whose workflow file is used. A fork's branch name means nothing here; the commit is an input."""
    workflow = f".github/workflows/{request.workspace.settings.rerun.workflow}"
    own = not request.pull.from_fork and workflow in request.head.files
    return request.pull.head.ref if own else request.workspace.client.default_branch
