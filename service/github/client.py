"""One repository on GitHub. Every write here can be repeated, by a retry or by a second job, without doubling."""

import io
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import IO, Any, TypeVar
from urllib.parse import quote

from github import Auth

from ...core.errors import InputError
from .locks import LabelLocks
from .records import Artifact, CheckRun, Comment, Issue, Pull, Push, Repo, User, WorkflowJob, WorkflowRun, decode
from .transport import GitHubError, Pacing, Transport

T = TypeVar("T")
Lock = Callable[[str], AbstractContextManager[object]]

BODY_LIMIT = 65_536
CHECK_LIMIT = 65_535
ARTIFACT_LIMIT = 64 << 20
DISPATCH_PATIENCE = 15  # how often to look for a run that a failed request may have started


class Client:
    """`lock` keeps jobs apart by subject; the default needs nothing but GitHub. Use one client per thread."""

    def __init__(
        self,
        repository: str,
        auth: Auth.Auth | str,
        api_url: str,
        *,
        pacing: Pacing | None = None,
        lock: Lock | None = None,
    ) -> None:
        self.repository = repository
        self.transport = Transport(Auth.Token(auth) if isinstance(auth, str) else auth, api_url, pacing or Pacing())
        self._url = f"/repos/{repository}"
        self._lock: Lock = lock or LabelLocks(self.transport, self._url)
        self._locked = False

    @contextmanager
    def lock(self, subject: str, *, required: bool = True) -> Iterator[None]:
        """Exclude other jobs with this subject. Locks do not nest: the outer one covers whatever is made under it.

        Unless it is `required`, a token that may not take locks goes on without one.
        """
        outer = self._locked
        with ExitStack() as stack:
            try:
                if not outer:
                    stack.enter_context(self._lock(subject))
            except GitHubError as error:
                if required or error.status != 403:
                    raise
            self._locked = True
            try:
                yield
            finally:
                self._locked = outer

    @cached_property
    def _about(self) -> dict[str, Any]:
        return self.transport.call("GET", self._url)

    @cached_property
    def default_branch(self) -> str:
        return decode(self._about, Repo).default_branch

    @property
    def html_url(self) -> str:
        return self._about["html_url"]

    def now(self) -> datetime:
        """The time on GitHub's clock, as of its last reply."""
        return datetime.fromtimestamp(time.time() + self.transport.skew, UTC)

    # People

    @cached_property
    def _login(self) -> str | None:
        with suppress(GitHubError):  # an App's or a workflow's token is nobody
            return self.transport.call("GET", "/user")["login"]

    def wrote(self, item: Comment | Issue, marker: str) -> bool:
        """Whether this is ours. Anyone can paste a marker, so the author counts too."""
        return (item.body or "").startswith(marker) and self.may_be_us(item.user)

    def may_be_us(self, user: User | None) -> bool:
        """Whether suitegate may be the author. Any bot counts: the Action and the server can replace each other."""
        return user is not None and (user.type == "Bot" or user.login == self._login)

    def can_write(self, login: str) -> bool:
        try:
            answer = self.transport.call("GET", f"{self._url}/collaborators/{quote(login)}/permission")
        except GitHubError as error:
            if error.status != 404:
                raise
            return False
        return answer["permission"] in ("admin", "write")

    # Pull requests

    def pull(self, number: int) -> Pull:
        return decode(self.transport.call("GET", f"{self._url}/pulls/{number}"), Pull)

    def pulls(self, **query: str) -> Iterator[Pull]:
        return self._list(Pull, "/pulls", **query)

    def merged_pull(self, commit: str) -> Pull | None:
        """The pull request that brought a commit to the default branch."""
        return next((pull for pull in self._list(Pull, f"/commits/{commit}/pulls") if pull.merged_at), None)

    def pull_of(self, run: WorkflowRun) -> Pull | None:
        """The pull request that a run tested. A run's own `pull_requests` is empty for forks."""
        if run.head_repository is None:
            return None
        source = run.head_repository.full_name
        pulls = [
            pull
            for pull in self.pulls(state="all", head=f"{source.partition('/')[0]}:{run.head_branch}")
            if pull.head.repo and pull.head.repo.full_name == source
            if pull.created_at is None or pull.created_at <= run.created_at
        ]
        return max(pulls, key=lambda p: (p.head.sha == run.head_sha, p.state == "open", p.number), default=None)

    def queue_checks_every_entry(self, branch: str) -> bool:
        """Whether a ruleset says that each entry of the merge queue must pass, and not only the last of a group."""
        rules = self.transport.pages(f"{self._url}/rules/branches/{quote(branch, safe='')}")
        queues = [rule.get("parameters", {}) for rule in rules if rule["type"] == "merge_queue"]
        return {queue.get("grouping_strategy") for queue in queues} == {"ALLGREEN"}

    def last_push(self, repository: str, branch: str) -> Push | None:
        """The latest update of a branch, by GitHub's clock. None if the token cannot see that repository."""
        with suppress(GitHubError):
            pushes = self.transport.call("GET", f"/repos/{repository}/activity", ref=f"refs/heads/{branch}", per_page=1)
            return decode(pushes[0], Push) if pushes else None

    def pull_patches(self, number: int) -> dict[str, str]:
        """The diff of each changed file. GitHub leaves out a large one."""
        files = self.transport.pages(f"{self._url}/pulls/{number}/files")
        return {file["filename"]: file.get("patch", "") for file in files}

    def review_comment_once(
        self, number: int, marker: str, text: str, commit: str, path: str, first: int, last: int
    ) -> None:
        """Comment on lines of the diff, unless a review comment with this marker is there already."""
        url = f"/pulls/{number}/comments"

        def find() -> Comment | None:
            return next((comment for comment in self._list(Comment, url) if self.wrote(comment, marker)), None)

        body = {"body": f"{marker}\n{text}", "commit_id": commit, "path": path, "line": last, "side": "RIGHT"}
        span = {"start_line": first, "start_side": "RIGHT"} if first < last else {}
        if find() is None:
            self.transport.once("POST", self._url + url, body | span, find)

    def edit_pull_body(self, number: int, body: str) -> None:
        self.transport.call("PATCH", f"{self._url}/pulls/{number}", {"body": body})

    def add_labels(self, number: int, labels: Iterable[str]) -> None:
        self.transport.call("POST", f"{self._url}/issues/{number}/labels", {"labels": list(labels)})

    # Comments and issues

    def comment(self, comment_id: int) -> Comment:
        return decode(self.transport.call("GET", f"{self._url}/issues/comments/{comment_id}"), Comment)

    def find_comment(self, number: int, marker: str) -> Comment | None:
        return next((c for c in self._list(Comment, f"/issues/{number}/comments") if self.wrote(c, marker)), None)

    def comments_since(self, since: datetime) -> Iterator[Comment]:
        """Anyone's, anywhere in the repository, that were written or edited since then."""
        return self._list(Comment, "/issues/comments", since=timestamp(since))

    def recent_comments(self, since: datetime, marker: str) -> list[Comment]:
        """Our comments anywhere in the repository that were written or edited since then."""
        return [c for c in self.comments_since(since) if self.wrote(c, marker)]

    def comment_once(self, number: int, marker: str, text: str) -> Comment:
        """Comment, unless a comment with this marker is there already."""

        def find() -> Comment | None:
            return self.find_comment(number, marker)

        body = {"body": fit(f"{marker}\n{text}")}
        return self._create(Comment, f"{marker} on {number}", f"/issues/{number}/comments", body, find)

    def keep_comment(self, number: int, marker: str, text: str) -> None:
        """Keep one comment with this marker, and make it say `text`."""
        self.edit_comment(self.comment_once(number, marker, text), f"{marker}\n{text}")

    def edit_comment(self, comment: Comment, body: str) -> Comment:
        if (body := fit(body)) == comment.body:
            return comment
        return decode(
            self.transport.call("PATCH", f"{self._url}/issues/comments/{comment.id}", {"body": body}), Comment
        )

    def react(self, comment_id: int, content: str) -> None:
        self.transport.call("POST", f"{self._url}/issues/comments/{comment_id}/reactions", {"content": content})

    def issue(self, number: int) -> Issue:
        return decode(self.transport.call("GET", f"{self._url}/issues/{number}"), Issue)

    def issues(self, label: str, marker: str, state: str) -> Iterator[Issue]:
        """Our issues, the latest to change first."""
        issues = self._list(Issue, "/issues", labels=label, state=state, sort="updated")
        return (issue for issue in issues if issue.pull_request is None and self.wrote(issue, marker))

    def issue_once(self, label: str, marker: str, title: str, text: str) -> Issue:
        """Open an issue, unless one with this label and marker exists, open or closed."""

        def find() -> Issue | None:
            return next(self.issues(label, marker, "all"), None)

        remedy = "Or set `incidents = false` under [github]."
        # GitHub would drop the label without a word, and an issue that cannot be found again is opened again.
        if self._about.get("permissions", {}).get("push") is False and self._login:
            raise InputError(f"{self._login} may not label issues.", f"Give that account write access. {remedy}")
        body = {"title": title[:256], "body": fit(f"{marker}\n{text}"), "labels": [label]}
        try:
            return self._create(Issue, marker, "/issues", body, find)
        except GitHubError as error:
            if error.status != 410:
                raise
            raise GitHubError(410, "The repository has issues turned off.", f"Turn them on. {remedy}") from error

    def edit_issue(self, number: int, body: str, *, close: bool = False) -> None:
        closing = {"state": "closed", "state_reason": "completed"} if close else {}
        self.transport.call("PATCH", f"{self._url}/issues/{number}", {"body": fit(body), **closing})

    def keep_check(self, commit: str, name: str, conclusion: str, title: str, summary: str) -> None:
        """Keep one completed check run of this name on a commit. Needs an App's token."""

        def find() -> CheckRun | None:
            checks = self._list(CheckRun, f"/commits/{commit}/check-runs", "check_runs", check_name=name)
            return next((check for check in checks if check.external_id == "suitegate"), None)

        output = {"title": title[:255], "summary": fit(summary, CHECK_LIMIT)}
        state = {"status": "completed", "conclusion": conclusion, "output": output}
        body = {"name": name, "head_sha": commit, "external_id": "suitegate", **state}
        check = self._create(CheckRun, f"{name} on {commit}", "/check-runs", body, find)
        self.transport.call("PATCH", f"{self._url}/check-runs/{check.id}", state)

    # Workflow runs

    def run(self, run_id: int) -> WorkflowRun:
        return decode(self.transport.call("GET", f"{self._url}/actions/runs/{run_id}"), WorkflowRun)

    def runs(self, workflow: str = "", since: datetime | None = None, **query: str) -> Iterator[WorkflowRun]:
        """Runs, newest first. Filters are GitHub's: `event`, `branch`, `head_sha`, `status`."""
        if since:
            query["created"] = f">={timestamp(since)}"
        path = f"/actions/workflows/{quote(workflow)}/runs" if workflow else "/actions/runs"
        try:
            yield from self._list(WorkflowRun, path, "workflow_runs", **query)
        except GitHubError as error:
            if error.status != 404:  # a workflow that the repository lacks has no runs
                raise

    def jobs(self, run: WorkflowRun) -> list[WorkflowJob]:
        """The jobs as of that attempt of the run, with those that it kept from earlier attempts."""
        listed = self._list(WorkflowJob, f"/actions/runs/{run.id}/jobs", "jobs", filter="all")
        return standing_jobs(job for job in listed if job.run_attempt <= run.run_attempt)

    def time_limit_notice(self, job: WorkflowJob) -> str | None:
        """What GitHub said of a cancelled job, if it ran past its time limit. Nothing else tells the two apart."""
        notes = self.transport.call("GET", f"{self._url}/check-runs/{job.id}/annotations", per_page=100)
        return next((note["message"] for note in notes if "maximum execution time" in (note["message"] or "")), None)

    def job_log(self, job_id: int) -> AbstractContextManager[IO[bytes]]:
        return self.transport.download(f"{self._url}/actions/jobs/{job_id}/logs")

    def artifacts(self, run_id: int) -> list[Artifact]:
        artifacts = self._list(Artifact, f"/actions/runs/{run_id}/artifacts", "artifacts")
        return sorted((artifact for artifact in artifacts if not artifact.expired), key=lambda artifact: -artifact.id)

    def artifact_file(self, artifact: Artifact, name: str, limit: int = ARTIFACT_LIMIT) -> bytes:
        """One file of an artifact, which a stranger may have made: nothing is unpacked to disk or past `limit`."""
        remedy = "Let only suitegate's step upload an artifact of that name."
        if artifact.size_in_bytes <= limit:
            with self.transport.download(f"{self._url}/actions/artifacts/{artifact.id}/zip") as stream:
                packed = io.BytesIO(stream.read(limit))
            try:
                with zipfile.ZipFile(packed) as archive:
                    member = archive.getinfo(name)
                    # Other compression methods expand a whole block, whatever size is asked for.
                    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                        raise KeyError(name)
                    if member.file_size <= limit:
                        return archive.open(member).read(limit)
            except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError, ValueError) as error:
                raise InputError(f"The artifact {artifact.name} holds no readable {name}.", remedy) from error
        raise InputError(f"The artifact {artifact.name} is larger than {limit >> 20} MiB.", remedy)

    def rerun(self, run: WorkflowRun, *, whole: bool) -> None:
        def restarted() -> bool | None:
            now = self.run(run.id)
            return now.run_attempt > run.run_attempt or not now.completed or None

        path = "rerun" if whole else "rerun-failed-jobs"
        try:
            self.transport.once("POST", f"{self._url}/actions/runs/{run.id}/{path}", None, restarted)
        except GitHubError:
            if not restarted():  # else another job was quicker
                raise

    def dispatch(
        self, workflow: str, ref: str, inputs: Mapping[str, str], find: Callable[[], WorkflowRun | None]
    ) -> WorkflowRun | None:
        """Start a workflow, and wait until `find` sees its run, so that the next job to look sees it too.

        Call it under a lock, once `find` has found nothing. None means that the run is not listed yet.
        """
        url = f"{self._url}/actions/workflows/{quote(workflow)}/dispatches"
        answer = self.transport.once("POST", url, {"ref": ref, "inputs": dict(inputs)}, find, DISPATCH_PATIENCE)
        return answer if isinstance(answer, WorkflowRun) else self.transport.poll(find, DISPATCH_PATIENCE)

    def _list(self, shape: type[T], path: str, key: str = "", **query: str) -> Iterator[T]:
        return (decode(item, shape) for item in self.transport.pages(self._url + path, key, **query))

    def _create(self, shape: type[T], subject: str, path: str, body: Any, find: Callable[[], T | None]) -> T:
        if found := find():
            return found
        with self.lock(subject):
            if found := find():
                return found
            made = self.transport.once("POST", self._url + path, body, find)
            self.transport.poll(find, 5)  # the next holder of the lock must see it
            return made if isinstance(made, shape) else decode(made, shape)


def standing_jobs(listed: Iterable[WorkflowJob]) -> list[WorkflowJob]:
    """Of the jobs of several attempts, those that no later attempt has replaced."""
    jobs = sorted(listed, key=lambda job: job.run_attempt)
    last = {job.name: job.run_attempt for job in jobs}
    # GitHub lists a job that an attempt kept once more, under a new id. The log is the original's.
    originals = {(job.name, job.started_at, job.completed_at, job.conclusion): job for job in reversed(jobs)}
    standing = []
    for job in jobs:
        # A red job that the latest attempt neither kept nor ran again is a shard of a plan that was made anew.
        replaced = job.red and job.run_attempt < jobs[-1].run_attempt
        if job.run_attempt == last[job.name] and not replaced:
            original = originals[job.name, job.started_at, job.completed_at, job.conclusion]
            standing.append(original if job.completed_at and original.run_attempt < job.run_attempt else job)
    return standing


def is_person(user: User | None) -> bool:
    return user is not None and user.type != "Bot" and not user.login.endswith("[bot]")


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def fit(text: str, limit: int = BODY_LIMIT) -> str:
    """Cut Markdown at a line, within `limit` however GitHub counts: bytes are the strictest measure."""
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return data.decode()
    notice = "\n\n_Cut to fit GitHub's size limit._"
    kept = data[: limit - len(notice) - 8].decode(errors="ignore").rpartition("\n")[0]
    in_fence = sum(line.startswith("```") for line in kept.splitlines()) % 2
    return kept + "\n```" * in_fence + notice
