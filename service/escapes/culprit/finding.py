"""Find the culprit: weigh the commits, then look for proof by drift and by bisecting."""

import math
from dataclasses import dataclass, field

from ....fakes.drift.faults import Fault
from ....suites.project import Project
from ..records import Basis, CommitRef, Suspect
from ..wording import sentence
from .bisect import bisect
from .changed_definitions import touches_of
from .commits import Version, Window
from .drift_history import DriftHistory, fits, is_named, is_sure
from .failing_test import Subject
from .ranking import CONVINCING, PLAUSIBLE, PROOF, Sign, Weighed, weigh

MAX_BREAKS = 3
HINT = 1.0  # the weight of a drift finding that is not shown to be this failure
MAX_SUSPECTS = 20

Dated = tuple[Fault, int | None]


@dataclass
class Inquiry:
    project: Project
    window: Window
    subject: Subject
    drift: DriftHistory
    weighed: list[Weighed] = field(default_factory=list)
    fault: Fault | None = None
    other_faults: list[tuple[Fault, CommitRef | None]] = field(default_factory=list)
    unconfirmed: list[Dated] = field(default_factory=list)  # warnings that would fit the error
    related: list[Fault] = field(default_factory=list)  # the culprit's other faults
    proof: Basis | None = None
    older: bool = False  # the fault is there at the good commit already
    notes: list[str] = field(default_factory=list)

    def run(self, error: str, command: str | None) -> None:
        self.weighed = weigh(self.window, touches_of(self.project.repo, self.window.commits), self.subject)
        self._place_faults()
        if command:
            self._bisect(command, error)

    @property
    def ranked(self) -> list[Weighed]:
        """Best first; of equals, the later."""
        return sorted((found for found in self.weighed if found.score), key=lambda w: (-w.score, -w.position))

    @property
    def culprit(self) -> Weighed | None:
        return next((found for found in self.ranked[:1] if found.score >= PLAUSIBLE and not self.older), None)

    @property
    def basis(self) -> Basis | None:
        if not self.culprit:
            return None
        first, second = [*(found.score for found in self.ranked), 0][:2]
        return self.proof or ("evidence" if first >= CONVINCING and first >= 1.3 * second else "reach")

    def suspects(self) -> list[Suspect]:
        return [self._suspect(found) for found in self.ranked[:MAX_SUSPECTS]]

    def _suspect(self, found: Weighed) -> Suspect:
        commit, signs = self.window.commits[found.position], found.strongest
        told = [sign for sign in signs if sign.text]
        told = [sign for sign in told if sign.interest >= 0.4 * min(told[0].interest, 2.5 * CONVINCING)][:4]
        touches = [sign.touch for sign in signs if sign.touch and sign.touch.path != self.window.test]
        return Suspect(
            *(commit.id, commit.pr, commit.title, commit.time),
            score=round(found.score, 2),
            evidence=[sign.text for sign in told] or ["It changes something that the test reaches."],
            symbols=list(dict.fromkeys(f"{t.path}::{t.symbol}" if t.is_definition else t.path for t in touches)),
        )

    def _dated_faults(self) -> list[Dated]:
        """The bad commit's drift faults that may matter, each with the position of the commit that brought it."""
        window, clues = self.window, self.subject.clues
        found = self.drift.faults_at(window.commits[-1].id, Version(window.test))
        faults = {fault.key: fault for fault in sorted(found, key=lambda fault: fault.certain)}.values()

        def is_new(fault: Fault) -> bool:
            return not self.drift.has(fault, window.good, window.test_at(-1))

        telling = [f for f in faults if is_sure(f) or is_named(f, clues) or (fits(f, clues) and is_new(f))]
        many = len(telling) > 1
        telling.sort(key=lambda fault: (not fits(fault, clues), many and not is_new(fault), fault.doubt))
        order = [found.position for found in self.ranked]
        return [
            (fault, None if many and not is_new(fault) else self.drift.origin(fault, window, order))
            for fault in telling[:MAX_BREAKS]
        ]

    def _place_faults(self) -> None:
        """Blame the commit whose drift fault explains the error. Other faults only raise their commits' scores."""
        clues, dated = self.subject.clues, self._dated_faults()
        proving = [(f, origin) for f, origin in dated if self._explains(f)]
        # Of several that fit, the earliest in the window is the one that turned the test red.
        for fault, origin in sorted(proving, key=lambda pair: math.inf if pair[1] is None else pair[1])[:1]:
            if origin is not None:
                self.fault, self.proof = fault, "drift"
                self.weighed[origin].signs.append(Sign(PROOF, sentence(fault.message)))
                self._note_late_test(origin)
            elif is_sure(fault) and (is_named(fault, clues) or self.window.added_at is not None):
                self._found_older(fault)
        others = [(fault, origin) for fault, origin in dated if fault is not self.fault]
        for fault, origin in others:
            if origin is not None:
                doubt = "" if is_sure(fault) else "A drift warning, which the error does not confirm: "
                self.weighed[origin].signs.append(Sign(HINT, doubt + sentence(fault.message)))
        first = self.culprit.position if self.culprit else -1
        for fault, origin in others:
            if not is_sure(fault):
                self.unconfirmed += [(fault, origin)] * fits(fault, clues)
            elif origin == first:
                self.related.append(fault)
            else:
                self.other_faults.append((fault, None if origin is None else self.window.commits[origin].ref))

    def _explains(self, fault: Fault) -> bool:
        """A warning is on a path that may not run, so the error must name its member, or be raised at its line."""
        clues, use = self.subject.clues, fault.chain[-1]
        at_its_line = any((one.frame.path, one.frame.line) == (use.path, use.line) for one in self.subject.frames[-1:])
        return is_named(fault, clues) or (fits(fault, clues) and (is_sure(fault) or at_its_line))

    def _note_late_test(self, origin: int) -> None:
        added = self.window.added_at
        if added is not None and added > origin:
            self.weighed[added].signs.append(
                Sign(CONVINCING, "It adds the test, which conflicts with an earlier change.")
            )

    def _found_older(self, fault: Fault) -> None:
        self.fault = fault
        if (added := self.window.added_at) is not None:
            self.proof = "drift"
            text = f"It adds the test, which does not fit code older than these commits: {fault.message}."
            self.weighed[added].signs.append(Sign(PROOF, text))
        else:
            self.older = True
            self.notes.append(
                "Which commit brought the fault: it is there at the good commit already. Try an earlier `--good`."
            )

    def _bisect(self, command: str, error: str) -> None:
        suspects, culprit = [found.position for found in self.ranked], self.culprit.position if self.culprit else None
        result = bisect(self.project, self.window, command, error, suspects, culprit)
        if result.position is None:
            self.notes.append(result.text)
            self.older |= result.refuted
            return
        if self.older or (self.culprit and self.culprit.position != result.position):
            self.fault, self.related, self.notes = None, [], []
        self.proof, self.older = "bisect", False
        if self.subject.clues.kind:  # the run has confirmed the commit, and the error is of this warning's kind
            self.fault = self.fault or next((f for f, origin in self.unconfirmed if origin == result.position), None)
        self.weighed[result.position].signs.append(Sign(2 * PROOF, result.text))
