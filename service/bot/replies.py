"""The reply to a rerun: one line for each run, which is also where its state is kept.

A line's marker and icons are those that a rerun workflow may rewrite by itself.
"""

import re
from collections.abc import Callable, Sequence
from datetime import timedelta

from ...core.text import markdown_block, markdown_code, markdown_sentence, plural
from ..github.client import Client
from ..github.records import Comment
from ..github.reruns import Batch
from ..github.transport import GitHubError

REPLY = "<!-- suitegate:reply "
WAITING, RUNNING = "⏳", "🔄"
PENDING_FOR = timedelta(days=2)
_ICONS = {"success": "✅", "failure": "❌", "timed_out": "❌"}
_LINE = re.compile(
    r"^(?P<head>🚀 .*: )(?P<icon>\S+) (?P<note>.*) <!--rrt:(?P<index>\d+)(?P<done>:done)?--><!--(?P<request>\w+)-->"
    r"(?=\r?$)",  # an edit on GitHub's page saves the comment with CRLF
    re.MULTILINE,
)
_RUN = re.compile(r"/runs/(\d+)\)")
_STARTING = "starting"


def reply_text(command: str, batches: Sequence[Batch], problems: Sequence[tuple[str, str]]) -> str:
    blocks = [f"Results for {markdown_code(command[:300])}:"]
    for index, batch in enumerate(batches):
        head = f"🚀 {markdown_code(batch.runner)} ({plural(len(batch.commands), 'test')}): "
        line = f"{head}{WAITING} {_STARTING} {line_marker(index)}<!--{batch.request}-->"
        blocks.append(line + "\n" + markdown_block("\n".join(batch.commands)))
    blocks += [
        f"⛔ {markdown_code(_inert(spec[:200]))}: {markdown_sentence(_inert(why))}" for spec, why in problems[:20]
    ]
    if len(problems) > 20:
        blocks.append(f"⛔ {len(problems) - 20} more cannot run.")
    return "\n\n".join([_inert(blocks[0]), *blocks[1:]])


def _inert(text: str) -> str:
    """Keep text from passing for a marker: the rerun workflow searches the whole comment, code spans included."""
    return text.replace("<!--", "<!-")


def line_marker(index: int) -> str:
    return f"<!--rrt:{index}-->"


def unstarted(reply: Comment) -> dict[int, str]:
    """The request of each line that has no run yet, by the line's index."""
    return {int(line["index"]): line["request"] for line in _LINE.finditer(reply.body) if line["note"] == _STARTING}


def run_ids(reply: Comment) -> set[int]:
    return {int(run[1]) for line in _LINE.finditer(reply.body) if (run := _RUN.search(line["note"]))}


def set_note(client: Client, reply: Comment, index: int, note: str, *, refused: bool = False) -> Comment:
    def rewrite(line: re.Match[str]) -> str:
        if int(line["index"]) != index:
            return line[0]
        return _line(line, "⛔" if refused else line["icon"], note, refused or bool(line["done"]))

    return _edit(client, reply, rewrite)


def refresh_replies(client: Client, only_run: int | None = None) -> int:
    """Bring the lines of unfinished runs up to date. Returns how many replies it looked at."""
    replies = [
        reply
        for reply in client.recent_comments(client.now() - PENDING_FOR, REPLY)
        if _pending(reply) and only_run in (None, *run_ids(reply))
        # A job that is still starting this reply's runs edits it too, and refreshes it at the end.
        if not (unstarted(reply) and (client.now() - reply.updated_at).total_seconds() < client.transport.pacing.lease)
    ]
    for reply in replies:
        with client.lock(f"reply {reply.id}"):
            refresh(client, reply)
    return len(replies)


def refresh(client: Client, reply: Comment) -> None:
    icons = {run_id: _icon(client, run_id) for run_id in _pending(reply)}

    def rewrite(line: re.Match[str]) -> str:
        run = _RUN.search(line["note"])
        icon = icons.get(int(run[1])) if run and not line["done"] else None
        return _line(line, icon, line["note"], icon not in (WAITING, RUNNING)) if icon else line[0]

    _edit(client, reply, rewrite)


def _pending(reply: Comment) -> list[int]:
    lines = (line for line in _LINE.finditer(reply.body) if not line["done"])
    return [int(run[1]) for line in lines if (run := _RUN.search(line["note"]))]


def _icon(client: Client, run_id: int) -> str:
    try:
        run = client.run(run_id)
    except GitHubError as error:
        if error.status != 404:
            raise
        return "🚫"
    if run.completed:
        return _ICONS.get(run.conclusion or "", "🚫")
    return RUNNING if run.status == "in_progress" else WAITING


def _line(line: re.Match[str], icon: str, note: str, done: bool) -> str:
    return f"{line['head']}{icon} {note} <!--rrt:{line['index']}{':done' * done}--><!--{line['request']}-->"


def _edit(client: Client, reply: Comment, rewrite: Callable[[re.Match[str]], str]) -> Comment:
    """Read the comment afresh: a run may have rewritten its own line meanwhile."""
    current = client.comment(reply.id)
    return client.edit_comment(current, _LINE.sub(rewrite, current.body))
