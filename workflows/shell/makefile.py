"""The recipe lines that `make TARGET` would run. `make -n` is not asked, since it runs `$(shell …)`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ..files.problems import Unknown, unknown_in
from .words import MAX_WORD

_ASSIGNMENT = re.compile(r"(?:export\s+|override\s+)?([\w.-]+)\s*(::?=|\?=|\+=|!=|=)\s*(.*)")
_INNERMOST = re.compile(r"\$(?:\(([^()$]*)\)|\{([^{}$]*)\}|([@<^]))")
_DOLLAR = "\2"
_MAX_PASSES = 20


@dataclass
class _Target:
    needs: str = ""
    recipe: list[tuple[str, bool]] = field(default_factory=list)  # each line, and whether it is under a conditional


class Makefile:
    def __init__(self, text: str, environment: Mapping[str, str], overrides: Mapping[str, str]) -> None:
        self.variables = {**environment, "MAKE": "make", "CURDIR": "."}
        self.targets: dict[str, _Target] = {}
        self.one_shell = ".ONESHELL" in text
        self._read(text)
        self.variables |= overrides

    @property
    def default(self) -> str:
        first = next((name for name in self.targets if not name.startswith(".")), "")
        return self.variables.get(".DEFAULT_GOAL", first)

    def scripts(self, name: str, done: set[str]) -> Iterator[tuple[str, bool]]:
        """Each script that making `name` runs, and whether a conditional decides that."""
        if name in done or name not in self.targets:
            return
        done.add(name)
        target = self.targets[name]
        for need in self._expand(target.needs, name).split():
            yield from self.scripts(need, done)
        lines = [(self._expand(line, name).lstrip("@-+ \t"), conditional) for line, conditional in target.recipe]
        if self.one_shell:
            lines = [("\n".join(line for line, _ in lines), any(conditional for _, conditional in lines))]
        yield from lines

    def _read(self, text: str) -> None:
        current: list[_Target] = []
        conditionals = 0
        for line in re.sub(r"\\\n\s*", " ", text).splitlines():
            if line.startswith("\t") and current:
                for target in current:
                    target.recipe.append((line[1:], conditionals > 0))
                continue
            line = line.partition("#")[0].strip()
            if re.match(r"ifn?(eq|def)\b|endif\b", line):
                conditionals += -1 if line.startswith("endif") else 1
            elif assignment := _ASSIGNMENT.fullmatch(line):
                self._assign(assignment[1], assignment[2], assignment[3], conditionals > 0)
            elif ":" in line and "=" not in line.partition(";")[0]:
                names, _, rest = line.partition(":")
                needs, _, inline = rest.lstrip(":").partition(";")
                current = [self.targets.setdefault(name, _Target()) for name in self._expand(names, "").split()]
                for target in current:
                    target.needs += f" {needs}"
                    target.recipe += [(inline, conditionals > 0)] if inline else []

    def _assign(self, name: str, operator: str, value: str, conditional: bool) -> None:
        if conditional or operator == "!=":
            self.variables[name] = Unknown(f"the Makefile's variable {name}").text
        elif operator == "+=":
            self.variables[name] = f"{self.variables.get(name, '')} {value}"
        elif operator != "?=" or name not in self.variables:
            self.variables[name] = self._expand(value, "") if operator.startswith(":") else value

    def _expand(self, text: str, target: str) -> str:
        room = MAX_WORD

        def value(found: re.Match[str]) -> str:
            nonlocal room
            name = found[1] or found[2] or found[3] or ""
            if name.startswith("if ") and not unknown_in(name.partition(",")[0]):
                condition, chosen, otherwise, *_ = [*name[3:].split(",", 2), "", ""]
                return chosen if condition.strip() else otherwise
            if " " in name or ":" in name or name in ("<", "^"):
                return Unknown(f"the Makefile's $({name.split(' ')[0]})").text
            result = target if name == "@" else self.variables.get(name, "")
            room -= len(result)
            return result if room > 0 else Unknown("a very long string").text

        for _ in range(_MAX_PASSES):
            text, count = _INNERMOST.subn(value, text.replace("$$", _DOLLAR))
            if not count:
                break
        return text.replace(_DOLLAR, "$")
