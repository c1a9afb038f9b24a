"""The `git` program, as the one way into a repository.

CI checkouts are often partial or sparse, which libgit2 and the other libraries do not fully read.
"""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Collection, Mapping
from pathlib import Path

from ..errors import InputError

# Git sets these for a hook. They would send our commands to the hook's repository, whichever one was asked for.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")
_PATHSPEC_MODES = tuple(f"GIT_{mode}_PATHSPECS" for mode in ("LITERAL", "GLOB", "NOGLOB", "ICASE"))
# The user's own values of these would change what git prints.
_PINNED = (
    "color.ui=never",
    "color.grep=never",
    "diff.autoRefreshIndex=true",
    "i18n.logOutputEncoding=UTF-8",
    "log.follow=false",
    "log.showRoot=true",
    "log.showSignature=false",
)
_REFUSALS = {
    "safe.directory": "If you trust its owner, add it to git's `safe.directory` setting.",
    "cannot use bare repository": "If you trust it, set git's `safe.bareRepository=all`.",
}
_OLDEST = (2, 38)
_USUAL_BRANCHES = ("origin/HEAD", "upstream/HEAD", "origin/main", "origin/master", "main", "master", "trunk")
_IDENTITY = {f"GIT_{who}_{key}": "suitegate" for who in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
_WORTH_ONE_FETCH = 8


class GitError(InputError):
    """A git command failed; the message is git's own."""


class MergeConflict(InputError):
    """Two commits do not merge cleanly."""


class Repository:
    """A checkout or a bare repository. `root` is the top of the work tree, or None."""

    def __init__(self, git_dir: Path, root: Path | None) -> None:
        self.git_dir = git_dir
        self.root = root
        self._found: dict[str, str] = {}

    @classmethod
    def open(cls, folder: str | os.PathLike[str] = ".") -> Repository:
        start = Path(folder)
        if not start.is_dir():
            raise InputError(f"{start} is not a folder.", "Pass a checkout or a bare repository with --repo.")
        # Outside a work tree the last option fails, after the first has been answered.
        done = cls(start, None).attempt("rev-parse", "--absolute-git-dir", "--show-toplevel")
        answers = [Path(os.fsdecode(line)) for line in done.stdout.splitlines()]
        if not answers:
            complaint = _complaint(done)
            remedies = (remedy for sign, remedy in _REFUSALS.items() if sign in complaint)
            raise InputError(
                f"{start.resolve()} is not a git repository that can be read: {complaint}",
                next(remedies, "Run this inside a checkout, or pass one with --repo."),
            )
        return cls(answers[0], answers[1] if len(answers) > 1 else None)

    def attempt(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        """Run git and leave its exit status to the caller."""
        inherited = {key: value for key, value in os.environ.items() if key not in _INHERITED + _PATHSPEC_MODES}
        quiet = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        pinned = [word for setting in _PINNED for word in ("-c", setting)]
        try:
            return subprocess.run(
                ["git", "-C", str(self.root or self.git_dir), *pinned, *args],
                input=stdin,
                capture_output=True,
                env={**inherited, **quiet, **(env or {})},
            )
        except FileNotFoundError:
            raise InputError("The `git` program is not on PATH.", "Install git 2.38 or newer.") from None

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        done = self.attempt(*args, stdin=stdin, env=env)
        if done.returncode:
            remedy = self.upgrade_advice() or "Check the repository with `git fsck`, or fetch again."
            raise GitError(f"git failed: {_complaint(done)}", remedy)
        return done.stdout

    def upgrade_advice(self) -> str:
        """Empty unless git is old. Most commands work with an old one, so this is asked only after a failure."""
        version = tuple(map(int, re.findall(rb"\d+", self.attempt("version").stdout)[:2]))
        return "This is git {}.{}; install {}.{} or newer.".format(*version, *_OLDEST) if () < version < _OLDEST else ""

    def find(self, revision: str, kind: str = "commit") -> str | None:
        """The id that `revision` names, or None."""
        name = f"{revision}^{{{kind}}}"
        if name in self._found:
            return self._found[name]
        done = self.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", name)
        if done.returncode:
            return None
        found = done.stdout.decode().strip()
        self._found[f"{found}^{{{kind}}}"] = found  # only ids are remembered, since a branch may move
        return found

    def resolve(self, revision: str) -> str:
        commit = self.find(revision)
        if commit is None:
            fetch = "git fetch --unshallow" if self.is_shallow() else "git fetch"
            raise InputError(f"Unknown revision `{revision}`.", f"Check its spelling, or bring it with `{fetch}`.")
        return commit

    def is_shallow(self) -> bool:
        return self.run("rev-parse", "--is-shallow-repository").strip() == b"true"

    def merge_base(self, first: str, second: str) -> str | None:
        return self.attempt("merge-base", "--end-of-options", first, second).stdout.decode().strip() or None

    def default_branch(self) -> str:
        for name in _USUAL_BRANCHES:
            if self.find(name):
                return name
        branches = self.run("for-each-ref", "--count=2", "--format=%(refname:short)", "refs/heads").split()
        if len(branches) == 1 or (branches and self.root is None):
            return "HEAD"
        remedy = "Name one with --base." if branches else "Commit something, or name one with --base."
        raise InputError("There is no default branch to compare with.", remedy)

    def may_lack_default_branch(self) -> bool:
        """A clone with one branch may hold a feature branch, and not the default one."""
        return self.root is not None and bool(self.run("remote"))

    def merge_tree(self, base: str, head: str) -> str:
        """The id of the tree that merging `head` into `base` gives. No branch or file is touched."""
        done = self.attempt("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", base, head)
        if done.returncode not in (0, 1) or not done.stdout:
            remedy = self.upgrade_advice() or "Merging needs a common ancestor."
            raise GitError(f"git could not merge: {_complaint(done)}", remedy)
        tree, *conflicts = split_paths(done.stdout)
        if done.returncode:
            raise MergeConflict(
                f"The change conflicts with its base in {', '.join(conflicts[:5])}.",
                "Merge or rebase first, or leave out --merged.",
            )
        return tree

    def commit_working_tree(self) -> str:
        """A commit on no branch that holds the working tree, untracked files included."""
        import shutil
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            env = {"GIT_INDEX_FILE": os.path.join(folder, "index"), **_IDENTITY}
            # The index alone knows what a sparse checkout leaves out, and which ignored files were added.
            if (index := self.git_dir / "index").exists():
                shutil.copy2(index, env["GIT_INDEX_FILE"])
            scratch = ("-c", "core.safecrlf=false", "-c", "core.splitIndex=false")
            self.run(*scratch, "add", "--all", "--sparse", env=env)
            tree = self.run(*scratch, "write-tree", env=env).decode().strip()
            return self.run("commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", "work", tree, env=env).decode().strip()

    def read_blobs(self, ids: Collection[str]) -> dict[str, bytes]:
        if not ids:
            return {}
        output = self.run("cat-file", "--batch", "--buffer", stdin="\n".join(ids).encode() + b"\n")
        blobs, position = {}, 0
        for blob in ids:
            body = output.index(b"\n", position) + 1
            size = output[position:body].split()[-1]
            if not size.isdigit():
                raise GitError(f"Object {blob} is missing from the repository.", "Bring it with `git fetch --refetch`.")
            position = body + int(size) + 1
            blobs[blob] = output[body : position - 1]
        return blobs

    def blob_sizes(self, ids: Collection[str]) -> dict[str, int]:
        output = self.run("cat-file", "--batch-check", "--buffer", stdin="".join(f"{id_}\n" for id_ in ids).encode())
        rows = (line.split() for line in output.decode().splitlines())
        return {row[0]: int(row[-1]) for row in rows if row[-1].isdigit()}

    def prefetch(self, tree: str, ids: Collection[str]) -> None:
        """In a partial clone, bring the absent blobs in one fetch; git would make one for each."""
        if len(ids) < _WORTH_ONE_FETCH:
            return
        promisors = self.attempt("config", "--get-regexp", r"^remote\..*\.promisor$", "true").stdout.split()
        if not promisors:
            return
        listing = self.run("rev-list", "--objects", "--missing=print", "--quiet", tree).decode().split()
        absent = {line[1:] for line in listing}.intersection(ids)
        if absent:
            remote = promisors[0].decode().removeprefix("remote.").removesuffix(".promisor")
            quietly = ("--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--filter=blob:none")
            wanted = "\n".join(absent).encode() + b"\n"
            self.run("-c", "fetch.negotiationAlgorithm=noop", "fetch", remote, *quietly, "--stdin", stdin=wanted)


def setting_variables(*settings: tuple[str, str]) -> dict[str, str]:
    """The environment variables that give git these settings, after any that it is given in that way already."""
    given = os.environ.get("GIT_CONFIG_COUNT", "")
    first = int(given) if given.isdecimal() else 0
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for position, (key, value) in enumerate(settings, first):
        variables |= {f"GIT_CONFIG_KEY_{position}": key, f"GIT_CONFIG_VALUE_{position}": value}
    return variables


def split_paths(output: bytes) -> list[str]:
    """The records of a `-z` listing. Paths are UTF-8 whatever the locale is."""
    return output.decode("utf-8", "backslashreplace").split("\0")[:-1]


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    return done.stderr.decode("utf-8", "replace").strip().removeprefix("fatal: ")
