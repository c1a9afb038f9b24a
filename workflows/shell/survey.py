"""A quick look at a script and those that it names, which spares following long installers line by line."""

import re
from dataclasses import dataclass
from functools import lru_cache

from ..files.sources import Sources

_IDLE_LINE = re.compile(
    r"(?m)^[ \t]*(?:#|(?:echo|printf|pkill|pgrep)\b(?!.*(?:GITHUB_|[;&|]))).*$"
    r"|(?<![^;&|\n])[^;&|\n]*\bpip\S* install\b[^;&|\n]*$"
)
_MATTERS = re.compile(
    r"py\.?test\b|(?:unit|doc)test|suitegate|\b[tn]ox\b|modal run|GITHUB_OUTPUT|(?:test|suite|bench)[\w-]*\.(?:py|sh)\b"
    r"|\bmake\b.*(?:test|check|\$)|(?:python[\d.]*|bash) +\W*\$\{?(?i:\w*test)|\btests?/\S*\.py"
)
_MAY_GATE = re.compile(
    r"(?m)\b(?:exit|false|make|eval)\b|^\s*\[|\$\{\{|GITHUB_ENV|set-output|(?<![a-zA-Z])(?:[tT]ests?|suites?)(?![a-z])|\.py\b|\./"
    r'|(?:^[ \t]*|sh +-\w*c +)"?\$\{?\w'  # a variable holds the command
)
_SCRIPT_NAME = re.compile(r"(?<![\w.-])[\w.-]+\.(?:sh|bash)\b")
_EXPORTED = re.compile(r"""(?m)^\s*echo\s+["']?(\w+)(?:=|<<)""")
_OPEN_ENDED = re.compile(r"\b(?:make|tox|modal)\b|(?:^|\s)\./[\w/-]+(?:\s|$)")


@dataclass(frozen=True)
class Survey:
    matters: bool  # it may run a test or set an output
    names: frozenset[str] | None  # the words that may be variables; None where any may be read
    exports: frozenset[str]  # what it may append to the job's environment


class Surveyor:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self._scripts: dict[str, list[str]] = {}
        for path in sources.paths.paths:
            if path.endswith((".sh", ".bash")):
                self._scripts.setdefault(path.rpartition("/")[2], []).append(path)
        self._alone: dict[str, tuple[Survey, list[str]]] = {}
        self._together: dict[str, Survey] = {}
        self._idle: dict[str, bool] = {}

    def of(self, script: str) -> Survey:
        if script not in self._together:
            found, pending = {}, [script]
            while pending:
                if (text := pending.pop()) not in found:
                    found[text], named = self._look(text)
                    pending += named
            names = [survey.names for survey in found.values()]
            self._together[script] = Survey(
                any(survey.matters for survey in found.values()),
                None if None in names else frozenset().union(*filter(None, names)),
                frozenset().union(*(survey.exports for survey in found.values())),
            )
        return self._together[script]

    def is_idle(self, script: str) -> bool:
        """Whether a step's script can neither run a test, set anything for later steps, nor fail on purpose."""
        if script not in self._idle:
            survey = self.of(script)
            self._idle[script] = not (survey.matters or survey.exports or _MAY_GATE.search(_active(script)))
        return self._idle[script]

    def _look(self, script: str) -> tuple[Survey, list[str]]:
        if script not in self._alone:
            active = _active(script)
            survey = Survey(
                bool(_MATTERS.search(active)),
                None if _OPEN_ENDED.search(active) else frozenset(re.findall(r"\$\{?[#!]?(\w+)", script)),
                frozenset(_EXPORTED.findall(script) if "GITHUB_ENV" in script else ()),
            )
            paths = [path for name in set(_SCRIPT_NAME.findall(active)) for path in self._scripts.get(name, ())]
            self._alone[script] = survey, [self.sources.text(path) or "" for path in paths]
        return self._alone[script]


@lru_cache(maxsize=1)  # `is_idle` asks right after `_look`
def _active(script: str) -> str:
    return _IDLE_LINE.sub("", "\n".join(line[:2000] for line in script.splitlines()))
