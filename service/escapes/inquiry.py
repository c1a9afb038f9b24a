"""Find the culprit: weigh the commits, then look for proof by drift and by bisecting."""

import math
from dataclasses import dataclass, field

from ...fakes.drift.faults import Fault
from ...suites.project import Project
from .bisect import bisect
from .breaks import DriftHistory, fits, is_among, is_named, is_sure
from .history import Version, Window
from .ranking import CONVINCING, PLAUSIBLE, PROOF, Sign, Weighed, weigh
from .records import Basis, CommitRef, Suspect
from .subject import Subject
from .touches import touches_of
from .wording import sentence

MAX_BREAKS = 3
MAX_SUSPECTS = 20


@dataclass
class Inquiry:
    project: Project
    window: Window
    subject: Subject
    drift: DriftHistory
    weighed: list[Weighed] = field(default_factory=list)
    fault: Fault | None = None
    other_faults: list[tuple[Fault, CommitRef | None]] = field(default_factory=list)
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
        told = told[:2] if found.score >= PROOF else told[:4]
        touches = [sign.touch for sign in signs if sign.touch and sign.touch.path != self.window.test]
        return Suspect(
            *(commit.id, commit.pr, commit.title, commit.time),
            score=round(found.score, 2),
            evidence=[sign.text for sign in told] or ["It changes something that the test reaches."],
            symbols=list(dict.fromkeys(f"{t.path}::{t.symbol}" if t.is_definition else t.path for t in touches)),
        )

    def _place_faults(self) -> None:
        """Date the drift faults of the bad commit. The one that gives this error decides."""
        window, clues = self.window, self.subject.clues
        faults = self.drift.faults_at(window.commits[-1].id, Version(window.test))
        before = self.drift.faults_at(window.good, window.test_at(-1)) if faults else []
        distinct = {fault.key: fault for fault in sorted(faults, key=lambda fault: fault.certain)}.values()
        telling = [
            f for f in distinct if is_sure(f) or is_named(f, clues) or (fits(f, clues) and not is_among(f, before))
        ]
        telling.sort(key=lambda fault: (not fits(fault, clues), is_among(fault, before), fault.doubt))
        order = [found.position for found in self.ranked]
        dated = [
            (fault, None if is_among(fault, before) else self.drift.origin(fault, window, order))
            for fault in telling[:MAX_BREAKS]
        ]
        proving = [(f, origin) for f, origin in dated if is_named(f, clues) or (is_sure(f) and fits(f, clues))]
        # Of several that fit, the earliest in the window is the one that turned the test red.
        for fault, origin in sorted(proving, key=lambda pair: math.inf if pair[1] is None else pair[1])[:1]:
            if origin is not None:
                self.fault, self.proof = fault, "drift"
                self.weighed[origin].signs.append(Sign(PROOF, sentence(fault.message)))
                self._note_late_test(origin)
            elif is_sure(fault) and (is_named(fault, clues) or window.added_at is not None):
                self._found_older(fault)
        for fault, origin in dated:
            if fault is not self.fault and origin is not None:
                weight = CONVINCING if fits(fault, clues) and not self.proof else 2
                self.weighed[origin].signs.append(Sign(weight, sentence(fault.message)))
            if fault is not self.fault and is_sure(fault):
                self.other_faults.append((fault, None if origin is None else window.commits[origin].ref))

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
        result = bisect(self.project, self.window, command, error, [found.position for found in self.ranked])
        if result.position is None:
            self.notes.append(result.text)
            self.older |= result.refuted
            return
        if self.older or (self.culprit and self.culprit.position != result.position):
            self.fault, self.notes = None, []
        self.proof, self.older = "bisect", False
        self.weighed[result.position].signs.append(Sign(2 * PROOF, result.text))
