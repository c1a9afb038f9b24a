"""Repairs as suggested changes. GitHub takes one only on lines that the pull request's diff shows."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress

from ...core.findings import Edit
from ...core.text import markdown_block, markdown_sentence, printable
from ..github.client import Client
from ..github.transport import GitHubError
from .report import Report

MOST = 10


def post_suggestions(client: Client, pull: int, report: Report) -> None:
    """The report shows every repair as a diff too, so nothing is lost where GitHub refuses."""
    wanted = [(finding, edit) for finding in report.findings for edit in finding.edits if edit.old][:MOST]
    if not wanted or client.pull(pull).head.sha != report.head:
        return
    with suppress(GitHubError):
        patches = client.pull_patches(pull)
        for finding, edit in wanted:
            new = "\n".join(edit.new)
            # The edit was made for the merge result, whose lines may be numbered differently.
            places = list(_places(patches.get(edit.path, ""), edit))
            if len(places) == 1 and printable(new) == new:
                marker = (
                    f"<!-- suitegate:repair {hashlib.sha256(repr((edit.path, edit.new)).encode()).hexdigest()[:16]} -->"
                )
                part = " It is one part of the repair that suitegate's report shows." * (len(finding.edits) > 1)
                fence = markdown_block(f"{new}\n.", "suggestion")  # the dot keeps a blank last line from being trimmed
                text = f"{markdown_sentence(finding.message)}.{part}\n\n{re.sub(_LAST_LINE, '', fence)}"
                client.review_comment_once(
                    pull, marker, text, report.head, edit.path, places[0], places[0] + len(edit.old) - 1
                )


_LAST_LINE = re.compile(r"\.\n(?=`+\Z)")


def _places(patch: str, edit: Edit) -> Iterator[int]:
    """The lines of the head at which one hunk shows all of the edit's old lines."""
    parts = re.split(r"(?m)^@@ -[\d,]+ \+(\d+)[\d,]* @@.*\n", patch)
    for first, hunk in zip(parts[1::2], parts[2::2], strict=True):
        lines = tuple(line[1:].removesuffix("\r") for line in hunk.split("\n") if line.startswith((" ", "+")))
        yield from (int(first) + at for at in range(len(lines)) if lines[at : at + len(edit.old)] == edit.old)
