"""Weigh each commit of a window as the cause of one failure.

Each signal gives a commit one piece of evidence, its strongest, so a large commit gains little from its size.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ....core.text import plural, some
from ...logs.paths import looks_like_test
from .changed_definitions import Touch
from .commits import Window
from .failing_test import Subject
from .reach import READ
from .words import names_in, words_in

PROOF = 100.0  # a drift finding or a bisect, which nothing else outweighs
CONVINCING = 6.0
PLAUSIBLE = 1.0

_VARIABLES_SOUGHT = 3
_STATEMENT = 300  # characters that hold the message of a `raise`
_VARIABLE = re.compile(r"\b([A-Z][A-Z\d]*_[A-Z\d_]+)\]?(?:=|: )[\"']?(\w*)")  # an environment variable and its value
_UNPACKING = re.compile(r"^\(?\*?\w+(?:, \*?\w+)+,?\)? = |^return \(?[^,\n(]+,", re.MULTILINE)


class Sign(NamedTuple):
    weight: float
    text: str  # empty if the evidence is too weak to show
    touch: Touch | None = None
    is_general: bool = False  # it would be as true of any other failure of this test

    @property
    def interest(self) -> float:
        """How useful this evidence is to a reader of the report."""
        return self.weight / 2 if self.is_general else self.weight


@dataclass
class Weighed:
    position: int
    signs: list[Sign] = field(default_factory=list)

    @property
    def score(self) -> float:
        return sum(sign.weight for sign in self.signs)

    @property
    def strongest(self) -> list[Sign]:
        return sorted(self.signs, key=lambda sign: -sign.interest)


Near = tuple[Touch, float]


def weigh(window: Window, touches: Sequence[Sequence[Touch]], subject: Subject) -> list[Weighed]:
    """One entry for each commit, in the window's order."""
    subject.survey({touch.path for own in touches for touch in own})
    near = [[(touch, nearness) for touch in own if (nearness := subject.nearness(touch))] for own in touches]
    scale = _Scale(window, subject, near)
    return [Weighed(position, scale.signs(position)) for position in range(len(near))]


def _quoted(names: Iterable[str]) -> str:
    return some([f"`{name}`" for name in sorted(names)])


class _Rarity:
    """From 1 for what a single commit of the window has, towards 0 for what they all have."""

    def __init__(self, per_commit: Sequence[set[str]]) -> None:
        self._counts = Counter(item for items in per_commit for item in items)
        self._total = math.log(max(len(per_commit), 10))

    def __call__(self, item: str) -> float:
        return max(0.0, 1 - math.log(self._counts[item] or 1) / self._total) ** 2


class _Scale:
    def __init__(self, window: Window, subject: Subject, near: list[list[Near]]) -> None:
        self.window, self.subject, self.clues, self.near = window, subject, subject.clues, near
        self.name_rarity = _Rarity([{name for touch, _ in own for name in touch.names} for own in near])
        self.word_rarity = _Rarity([{word for touch, _ in own for word in touch.words} for own in near])
        self.topics = [
            words_in(" ".join([commit.title, *(f"{touch.path} {touch.symbol}" for touch, _ in own)]))
            for commit, own in zip(window.commits, near, strict=True)
        ]
        self.topic_rarity = _Rarity(self.topics)

    def signs(self, position: int) -> list[Sign]:
        own = [(touch, nearness) for touch, nearness in self.near[position] if touch.path != self.window.test]
        by_error = (self._missing, self._raising, self._named, self._frames, self._unpacking)
        signals = (*by_error, self._shared_names, self._scanned, self._shared_topics, self._environment)
        found = [max(signal(self.near[position]), key=lambda sign: sign.weight, default=None) for signal in signals]
        found += [self._reach(own), self._test_edit(position)]
        if position != self.window.added_at:  # the title of the commit that added the test always matches it
            found.append(self._topic(position, own))
        # A pull request that edits the test has usually run it, on top of the commits before it.
        # One that adds it surely has, and what merged earlier can have broken it only in a race.
        edited, added = max(self.window.test_edits, default=0), self.window.added_at or 0
        prior = 0.5 if position < added else 0.8 if position < edited else 1
        return [sign._replace(weight=prior * sign.weight) for sign in found if sign and sign.weight > 0]

    def _reach(self, near: list[Near]) -> Sign | None:
        if not near:
            return None
        touch, nearest = max(near, key=lambda pair: pair[1])
        more = f", and {plural(len(near) - 1, 'other thing')} that it reaches" * (len(near) > 1)
        text = f"It {touch.verb} {touch.label}, which the test {self.subject.how_reached(touch)}{more}."
        return Sign(4 * nearest + 0.6 * math.log1p(sum(nearness for _, nearness in near)), text, touch, True)

    def _test_edit(self, position: int) -> Sign | None:
        if position == self.window.added_at:
            return Sign(2, "It adds the test.")
        edited = [touch for touch, _ in self.near[position] if touch.path == self.window.test]
        if not edited:
            return None
        bodies = [touch.symbol for touch in edited if touch.is_definition and touch.before]
        return Sign(2 if bodies else 0.5, f"It edits {_quoted(bodies) + ' in ' if bodies else ''}the test file.")

    def _missing(self, near: list[Near]) -> Iterator[Sign]:
        """Evidence for a missing name: the commit began to use that name, or removed it."""
        for touch, nearness in near:
            for name in self.clues.missing:
                weight = 5 + 9 * nearness
                is_gone = name == touch.stem or name not in names_in(touch.path)
                if touch.old_path != touch.path and name in names_in(touch.old_path) and is_gone:
                    yield Sign(14, f"It moves `{touch.old_path}`, which the error says is missing.", touch)
                elif not touch.after and touch.before and (name == touch.name or name == touch.stem):
                    yield Sign(weight + 2, f"It removes {touch.label}, which the error says is missing.", touch)
                elif name in touch.gained and touch.path != self.window.test:
                    first = name not in names_in(touch.before)
                    text = f"It makes {touch.label} use `{name}`, which the error names."
                    yield Sign(weight if first else weight / 2, text, touch)
                elif name in touch.lost:
                    last = name not in names_in(touch.after)
                    text = f"It takes `{name}`, which the error names, out of {touch.label}."
                    yield Sign(weight * (0.7 if last else 0.3), text, touch)
                elif name in touch.names:
                    yield Sign(weight / 3, f"It changes a line with `{name}` in {touch.label}.", touch)

    def _raising(self, near: list[Near]) -> Iterator[Sign]:
        """Evidence for a message of the repository's own: the commit wrote it, or added a call that raises it."""
        literal, kind = self.clues.literal, self.clues.kind
        for touch, nearness in near:
            if touch.path == self.window.test:
                continue
            if literal and literal in touch.added and literal not in touch.before:
                yield Sign(8 + 4 * nearness, f"It adds the error's message to {touch.label}.", touch)
            for name in self.subject.raisers & touch.gained.keys():
                # A new import may be nearer to the test than the new call, but is weaker evidence.
                beside = [(other, n) for other, n in near if other.path == touch.path and name in other.gained]
                caller = max(beside, key=lambda pair: (pair[0].is_definition, pair[1]))[0]
                text = f"It makes {caller.label} call `{name}`, which raises this error."
                yield Sign((2 + 8 * nearness) * (1 if name not in touch.before else 0.5), text, caller)
            statement = "assert " if kind == "AssertionError" else f"raise {kind}"
            if kind and not self.clues.missing and touch.added.count(statement) > touch.removed.count(statement):
                raising = [words_in(rest[:_STATEMENT]) for rest in touch.added.split(statement)[1:]]
                likeness = max(len(self.clues.words & words) for words in raising) / max(len(self.clues.words), 4)
                # The closer the text is to the error, the surer it is that the test ran this code, however far away.
                weight = math.sqrt(nearness ** (1 - likeness)) * (1.5 + 10 * likeness)
                alike = ", worded like the error" * (likeness >= 0.5)
                yield Sign(weight, f"It adds `{statement.strip()}` to {touch.label}{alike}.", touch)

    def _named(self, near: list[Near]) -> Iterator[Sign]:
        for touch, nearness in near:
            names = self.clues.named & (touch.names | set(touch.symbol.split(".")))
            weight = sum(map(self.name_rarity, names)) * (1 + 3 * nearness)
            yield Sign(
                min(weight, 5), f"Its change to {touch.label} involves {_quoted(names)}, as the error does.", touch
            )
            words = self.clues.words & touch.words
            yield Sign(min(sum(map(self.word_rarity, words)), 3) * (0.3 + nearness), "", touch)

    def _frames(self, near: list[Near]) -> Iterator[Sign]:
        for touch, _ in near:
            for depth, (frame, symbol, line) in enumerate(reversed(self.subject.frames)):
                if frame.path == touch.path and symbol == touch.symbol:
                    fading, place = max(0.75**depth, 0.3), f"`{frame.path}:{frame.line}`"
                    if line and line in touch.added.splitlines():
                        yield Sign(10 * fading, f"It wrote the line {place} of the traceback.", touch)
                    yield Sign(4 * fading, f"It changes {touch.label}, which is in the traceback.", touch)

    def _unpacking(self, near: list[Near]) -> Iterator[Sign]:
        for touch, nearness in near if self.clues.unpacking else ():
            shapes = [
                sorted(found.count(",") for found in _UNPACKING.findall(text)) for text in (touch.removed, touch.added)
            ]
            if "NamedTuple" in touch.after.partition("\n")[0] and touch.before:
                yield Sign(3 + 4 * nearness, f"It changes the fields of the tuple {touch.label}.", touch)
            elif shapes[0] != shapes[1] and touch.before:
                yield Sign(1 + 4 * nearness, f"It changes how {touch.label} returns or unpacks a tuple.", touch)

    def _shared_names(self, near: list[Near]) -> Iterator[Sign]:
        """Distinctive names of the test, such as its flags or what it scans for, in lines that the commit changes."""
        for touch, nearness in near:
            if not looks_like_test(touch.path):  # all tests share their boilerplate
                names = self.subject.distinctive & {*touch.gained, *touch.lost, *([touch.name] * (not touch.after))}
                weight = min(sum(map(self.name_rarity, names)), 2) * 2 * math.sqrt(nearness)
                text = f"Its change to {touch.label} involves {_quoted(names)}, as the test does."
                yield Sign(weight, text if weight > 1.5 else "", touch)

    def _scanned(self, near: list[Near]) -> Iterator[Sign]:
        """Evidence for a test that scans source code: the commit changed how often one of its strings occurs."""
        for touch, nearness in near:
            names = self.subject.quoted & {*touch.gained, *touch.lost} if nearness > READ / 2 else set()
            if names and not looks_like_test(touch.path) and self.subject.reach.only_reads(touch.path, touch.symbol):
                text = f"It changes how often {touch.label} has {_quoted(names)}, which the test looks for there."
                yield Sign(3 if names & touch.gained.keys() else 2, text, touch)

    def _shared_topics(self, near: list[Near]) -> Iterator[Sign]:
        """New code that singles out what the test is about, such as a branch for its model."""
        for touch, nearness in near:
            if touch.before and touch.is_definition and not looks_like_test(touch.path):
                words = words_in(" ".join(touch.gained)) & self.subject.topics.keys()
                words -= words_in(touch.before) if words else words
                weight = sum(self.subject.topics[word] * self.word_rarity(word) for word in words)
                weight = min(weight, 1.5) * (1 + 4 * math.sqrt(nearness))
                text = f"It makes {touch.label} deal with {_quoted(words)}, which the test is about."
                yield Sign(weight, text if weight > 1.5 else "")

    def _environment(self, near: list[Near]) -> Iterator[Sign]:
        for touch, nearness in near:
            if touch.path not in self.subject.surroundings:
                continue
            if packages := self.subject.packages & {name.lower() for name in touch.names}:
                yield Sign(
                    6, f"It changes how {touch.label} installs {_quoted(packages)}, which the traceback enters.", touch
                )
            variables = {*_VARIABLE.findall(touch.added)} ^ {*_VARIABLE.findall(touch.removed)}
            named = sorted({name for name, _ in variables if self.subject.reach.is_name_used(name)})
            if read := {name for name in named[:_VARIABLES_SOUGHT] if self.subject.files_with(name)}:
                yield Sign(
                    1 + 5 * nearness,
                    f"It changes {_quoted(read)} in {touch.label}, and code that the test uses names that.",
                    touch,
                )

    def _topic(self, position: int, near: list[Near]) -> Sign | None:
        if not near:
            return None
        title = words_in(self.window.commits[position].title)
        shared = {word: weight for word, weight in self.subject.topics.items() if word in self.topics[position]}
        weight = sum(own * self.topic_rarity(word) * (1 if word in title else 0.6) for word, own in shared.items())
        told = [word for word in shared if word in title and shared[word] * self.topic_rarity(word) > 0.3]
        return Sign(min(1.5 * weight, 4), f"Its title and the test both speak of {_quoted(told)}." if told else "")
