"""Which tests were edited together with which files, in the history before a base."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection

import msgspec

from ...core.cache import Cache
from ...core.git.repository import Repository

_COMMITS = 2000
_HALF_LIFE = 60  # commits
_SWEEPING = 40  # a commit of more files says nothing about any two of them


class CoChange(msgspec.Struct, frozen=True):
    together: dict[str, float]  # for each test, how much of the changed files' history it shares, from 0 to 1
    commits: dict[str, int]  # the number of those commits
    churn: dict[str, int]  # how often the test was edited at all
    fresh: dict[str, float] = {}  # the same, with old and sweeping edits counting for little
    beside: dict[str, float] = {}  # as `together`, for the test's folder


def cochange(repo: Repository, base: str, changed: Collection[str], tests: Collection[str], cache: Cache) -> CoChange:
    edits, shared = defaultdict(int), defaultdict(lambda: defaultdict(float))
    result, changed, tests = CoChange({}, {}, {}), set(changed), set(tests)
    for age, paths in enumerate(_history(repo, base, cache)):
        edited = tests.intersection(paths)
        for test in edited:
            result.churn[test] = result.churn.get(test, 0) + 1
            result.fresh[test] = result.fresh.get(test, 0) + 0.5 ** (age / _HALF_LIFE) / math.sqrt(len(edited))
        if sources := changed.intersection(paths):
            for path in sources:
                edits[path] += 1
                for test in edited:
                    shared[test][path] += 1 / math.sqrt(len(edited) * len(paths))
            result.commits.update({test: result.commits.get(test, 0) + 1 for test in edited})
    scores = {test: sum(by[path] / (edits[path] + 2) for path in sorted(by)) for test, by in shared.items()}
    result.together.update(_scaled(scores))
    folders, sizes = defaultdict(float), Counter(test.rpartition("/")[0] for test in tests)
    for test in sorted(scores):
        folder = test.rpartition("/")[0]
        folders[folder] += scores[test] / math.sqrt(sizes[folder])
    result.beside.update(_scaled({test: share for test in tests if (share := folders.get(test.rpartition("/")[0]))}))
    return result


def _scaled(scores: dict[str, float]) -> dict[str, float]:
    top = max(scores.values(), default=1)
    return {test: score / top for test, score in scores.items()}


def _history(repo: Repository, base: str, cache: Cache) -> list[list[str]]:
    """The paths of each recent commit."""
    key = f"history:1:{base}"
    if stored := cache.get(key):
        return msgspec.msgpack.decode(stored)
    history = _read_history(repo, base, cache)
    if len(history) == _COMMITS:  # a shorter history is quick to read, and a shallow clone may be deepened
        cache.put(key, msgspec.msgpack.encode(history))
    return history


def _read_history(repo: Repository, base: str, cache: Cache) -> list[list[str]]:
    """Commits that earlier bases shared with this one are not read again."""
    listed = repo.attempt("rev-list", f"--max-count={_COMMITS}", "--first-parent", "--min-parents=1", base)
    commits = listed.stdout.decode().split()
    stored = cache.get(key := f"commits:1:{repo.git_dir.as_uri()}")
    known = msgspec.msgpack.decode(stored, type=dict[str, list[str]]) if stored else {}
    if missing := [commit for commit in commits if commit not in known]:
        if repo.attempt("config", "--get-regexp", r"\.partialclonefilter$", "tree:").returncode == 0:
            return []  # every commit's trees would be fetched, one at a time
        known |= _paths_of(repo, missing)
        cache.put(
            key, msgspec.msgpack.encode({commit: known[commit] for commit in [*known][-3 * _COMMITS :] + commits})
        )
    return [known[commit] for commit in commits]


def _paths_of(repo: Repository, commits: list[str]) -> dict[str, list[str]]:
    options = ("--stdin", "-r", "-z", "--name-only", "--no-renames", "--diff-merges=first-parent")
    output = repo.attempt("diff-tree", *options, stdin="\n".join(commits).encode() + b"\n").stdout
    paths: dict[str, list[str]] = {commit: [] for commit in commits}
    current: list[str] = []
    for word in output.decode("utf-8", "backslashreplace").split("\0")[:-1]:
        if word in paths:
            current = paths[word]
        else:
            current.append(word)
    return {commit: found if len(found) <= _SWEEPING else [] for commit, found in paths.items()}
