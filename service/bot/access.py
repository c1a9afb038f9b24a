"""Who may give which command, on which commit, and how often."""

import json
import math
from datetime import timedelta
from functools import cached_property

import msgspec

from ...core.errors import InputError
from ..github.locks import digest
from ..github.records import Comment, Pull
from ..github.workspace import Workspace
from .replies import REPLY


class Grant(msgspec.Struct):
    """One person's entry in the permissions file."""

    can_tag_run_ci_label: bool = False
    can_rerun_failed_ci: bool = False
    can_rerun_test: bool = False
    can_rerun_stage: bool = False
    cooldown_interval_minutes: float | None = None


class Access:
    """Each check raises an InputError that is fit to reply with."""

    def __init__(self, workspace: Workspace, pull: Pull, comment: Comment, login: str) -> None:
        self._workspace, self._pull, self._comment, self._login = workspace, pull, comment, login
        self._author = pull.user is not None and pull.user.login == login
        self.spent_mark = f"<!-- spent by {digest(login)} -->"

    @cached_property
    def _writer(self) -> bool:
        return self._workspace.client.can_write(self._login)

    @cached_property
    def _grant(self) -> Grant | None:
        path = self._workspace.settings.permissions_file
        main = self._workspace.project.snapshot(self._workspace.main)
        try:
            entries = msgspec.convert(json.loads(main.read(path)) if path in main.files else {}, dict[str, Grant])
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise InputError(f"`{path}` cannot be read: {error}.", "Mend it on the default branch.") from None
        return next((grant for login, grant in entries.items() if login.lower() == self._login.lower()), None)

    def to_report(self) -> None:
        if not (self._author or self._writer or self._grant):
            raise self._denied("You may not ask for this here.", "the pull request's author")

    def to_rerun_tests(self) -> None:
        if self._pull.from_fork and not self._writer:
            raise self._denied("Running a fork's code needs write access to this repository.")
        if not (self._author or self._writer or self._has("can_rerun_test") or self._has("can_rerun_stage")):
            raise self._denied("You may not rerun tests here.", "the pull request's author", "can_rerun_test")
        self._require_seen_head()
        self._require_rest()

    def to_rerun_failed(self) -> None:
        if not (self._author or self._writer or self._has("can_rerun_failed_ci")):
            raise self._denied("You may not rerun CI here.", "the pull request's author", "can_rerun_failed_ci")
        self._require_rest()

    def to_label(self) -> None:
        if not (self._writer or self._has("can_tag_run_ci_label")):
            raise self._denied("You may not add the CI label.", grant="can_tag_run_ci_label")
        self._require_seen_head()

    def _has(self, grant: str) -> bool:
        return getattr(self._grant, grant, False)

    def _denied(self, message: str, other: str = "", grant: str = "") -> InputError:
        settings = self._workspace.settings
        listed = grant and self._workspace.project.snapshot(self._workspace.main).files.get(settings.permissions_file)
        helpers = [settings.contact, other, listed and f"someone with `{grant}` in `{settings.permissions_file}`"]
        return InputError(message, f"Ask {' or '.join([*filter(None, helpers), 'someone with write access'])}.")

    def _require_seen_head(self) -> None:
        """Refuse if a fork was pushed to after the comment. GitHub's push time counts: commit dates can be forged."""
        head, written = self._pull.head, self._comment.updated_at
        if not self._pull.from_fork:
            return
        if head.repo is not None:
            if not isinstance(head.repo.pushed_at, int | None) and head.repo.pushed_at < written:
                return
            push = self._workspace.client.last_push(head.repo.full_name, head.ref)  # it may have been another branch
            if push and push.after == head.sha and push.timestamp < written:
                return
        raise InputError(
            "The fork was pushed to after this comment, or is gone, so nothing was run.",
            f"Review {head.sha[:10]}, then write a new comment.",
        )

    def _require_rest(self) -> None:
        if self._writer:
            return
        own = self._grant and self._grant.cooldown_interval_minutes
        rest = timedelta(minutes=min(self._workspace.settings.cooldown_minutes if own is None else own, 24 * 60))
        written = self._comment.updated_at
        replies = self._workspace.client.recent_comments(written - rest, REPLY) if rest else []
        # A reply's marker holds the id of the comment that it answers. Commands of one comment share a cooldown.
        spent = [
            reply.created_at
            for reply in replies
            if self.spent_mark in reply.body.splitlines()[:2]
            and not reply.body.startswith(f"{REPLY}{self._comment.id} ")
        ]
        if spent and (left := min(max(spent) + rest - written, rest)) > timedelta(0):
            wait = math.ceil(left / timedelta(minutes=1))
            raise InputError("You started a run a short while ago.", f"Write a new comment in {wait} min.")
