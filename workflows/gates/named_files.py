"""The files that a job's scripts name, directly or through further scripts. Errs towards too many."""

import posixpath
import re
from collections.abc import Iterable

from ..files.sources import Sources
from ..pipelines.pipeline import JobRun

_PATH = re.compile(r"[\w./-]*\w\.\w+|[\w./-]*(?:Dockerfile|Makefile)[\w.-]*")
_NOT_A_USE = re.compile(r"(?m)^\s*(?:#|echo\b(?!.*\$\()).*$")
_FOLLOWED = re.compile(r"(\.(sh|bash|mk|hcl)|Makefile|[Dd]ockerfile[\w.-]*|(requirements|constraints).*\.(txt|in))$")


class References:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self._by_name: dict[str, list[str]] = {}
        for path in sources.paths.paths:
            self._by_name.setdefault(path.rpartition("/")[2], []).append(path)
        self._known: dict[tuple[str, str], frozenset[str]] = {}

    def of(self, job: JobRun) -> set[str]:
        found: set[str] = set()
        pending = [path for script in job.scripts for path in self._named_in(script, "")]
        while pending:
            if (path := pending.pop()) not in found:
                found.add(path)
                if _FOLLOWED.search(path):
                    pending += self._named_in(self.sources.text(path) or "", path.rpartition("/")[0])
        return found | job.uses

    def _named_in(self, script: str, folder: str) -> frozenset[str]:
        if (script, folder) not in self._known:
            text = _NOT_A_USE.sub("", script)
            words = {name for word in text.split() if len(word) < 500 for name in _PATH.findall(word)}
            words |= {"Makefile"} if re.search(r"\bmake\b", text) else set()
            self._known[script, folder] = frozenset(path for word in words for path in self._meant_by(word, folder))
        return self._known[script, folder]

    def _meant_by(self, word: str, folder: str) -> Iterable[str]:
        """The folder that a script is in at that point is not tracked, so the end of a path is enough."""
        ending = re.sub(r"^(\.{0,2}/)+", "", word)
        candidates = self._by_name.get(ending.rpartition("/")[2], [])
        spellings = (ending, f"{folder}/{ending}", posixpath.normpath(posixpath.join(folder, word)))
        exact = [path for path in candidates if path in spellings or ending.endswith(f"/{path}")]
        return exact or [
            path for path in candidates if path.endswith(f"/{ending}") and ("/" in ending or len(candidates) < 3)
        ]
