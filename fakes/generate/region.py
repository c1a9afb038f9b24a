"""The marked part of a fake's file that suitegate owns. Everything around it is the user's."""

from __future__ import annotations

import ast
import hashlib
import re
from dataclasses import dataclass

from ...core.errors import InputError

FORMAT = 2  # adds `for:`, and the shared base; a fake that has neither is still written as format 1
MARKER = "# suitegate: begin generated fake"

_ADVICE = "# Refresh with `suitegate fakes generate`; put your own code outside these markers."
_REGION = re.compile(
    rf"^{MARKER}, format (?P<format>\d+)[ \t]*\n(?P<notes>(?:#.*\n)*?)# isort: off[ \t]*\n(?P<code>(?s:.*?))"
    r"^# isort: on[ \t]*\n# suitegate: end generated fake, checksum (?P<checksum>\w+)[ \t]*$\n?",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Recipe:
    """How a fake was made, kept in its file so that it can be made again."""

    source: str  # path.py
    qualname: str
    name: str  # of the fake class; it outlives a renaming of the real one
    real: bool = False
    used_by: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()  # it holds what these reach, and the tests that import it

    @property
    def target(self) -> str:
        return f"{self.source}::{self.qualname}"


@dataclass(frozen=True)
class FakeFile:
    before: str
    recipe: Recipe
    code: str
    after: str
    edited: bool = False  # somebody wrote between the markers

    def text(self) -> str:
        recipe = self.recipe
        notes = [f"source: {recipe.source}", f"class: {recipe.qualname}", f"fake: {recipe.name}"]
        notes += ["real: yes"] * recipe.real + [f"used by: {consumer}" for consumer in recipe.used_by]
        notes += [f"for: {test}" for test in recipe.tests]
        if not all(note.isprintable() for note in notes):
            raise InputError("A path holds a control character, so the fake's file cannot name it.", "Rename it.")
        lines = [
            f"{MARKER}, format {FORMAT if recipe.tests else 1}",
            _ADVICE,
            *(f"# {note}" for note in notes),
            "# isort: off",
            self.code,
        ]
        lines += ["# isort: on", f"# suitegate: end generated fake, checksum {_checksum(self.code)}"]
        return self.before + "\n".join(lines) + "\n" + self.after

    def means_the_same(self, other: FakeFile) -> bool:
        """Layout, quoting and comments do not count, so a formatter never puts a fake out of date."""
        try:
            return self.recipe == other.recipe and ast.dump(ast.parse(self.code)) == ast.dump(ast.parse(other.code))
        except SyntaxError:
            return False


def read_fake_file(name: str, text: str) -> FakeFile | None:
    """None: suitegate did not write this file."""
    start = re.search(rf"^{MARKER}(?:, format (\d+))?", text, re.MULTILINE)
    if start is None:
        return None
    if start[1] and int(start[1]) > FORMAT:
        raise InputError(f"{name} has fake format {start[1]}, and this suitegate reads {FORMAT}.", "Upgrade suitegate.")
    found = _REGION.search(text)
    notes = (
        re.findall(r"^# (source|class|fake|real|used by|for): (.*?)\s*$", found["notes"], re.MULTILINE) if found else []
    )
    single = dict(notes)
    if found is None or not {"source", "class"} <= single.keys() or not single.get("fake", "").isidentifier():
        raise InputError(
            f"The comments that mark the generated part of {name} are damaged.",
            "Restore them from git, or generate into a new file and move your additions there.",
        )
    used_by = tuple(value for key, value in notes if key == "used by")
    tests = tuple(value for key, value in notes if key == "for")
    recipe = Recipe(single["source"], single["class"], single["fake"], single.get("real") == "yes", used_by, tests)
    edited = _checksum(found["code"]) != found["checksum"]
    return FakeFile(text[: found.start()], recipe, found["code"].removesuffix("\n"), text[found.end() :], edited)


def _checksum(code: str) -> str:
    """Blind to what formatters change: spacing, quotes, brackets, commas and the case of number literals."""
    return hashlib.sha256(re.sub(r"""[\s'"(),\\]""", "", code).lower().encode()).hexdigest()[:12]
