"""What follows once the culprit is known: the chain, the fix, the gate that let it through, and earlier breaks."""

from datetime import datetime

from ....suites.project import Change
from ..culprit.commits import is_ancestor
from ..culprit.finding import Inquiry
from ..records import Escape, Postmortem, Suspect
from ..wording import span
from .earlier_breaks import is_test_code, repeats
from .escape_classes import REMEDIES, Gates
from .fixes import FixFinder
from .remedies import check_selection, lasting_repair
from .replay import Case, saved_cases
from .timeline import Course


class Aftermath:
    def __init__(self, inquiry: Inquiry, found: Postmortem, culprit: Suspect, course: Course) -> None:
        self._inquiry, self._found, self._culprit, self._course = inquiry, found, culprit, course
        self._project = inquiry.project
        self._commit = inquiry.window.commits[inquiry.window.position_of(culprit.commit)]
        self._fake_files = [path for path in found.finding.files if is_test_code(path)] if found.finding else []

    def fill_in(self) -> datetime | None:
        """Complete the postmortem. Returns the time of the test's first scheduled run after the merge."""
        found, inquiry = self._found, self._inquiry
        found.chain = list(found.finding.steps) if found.finding else inquiry.subject.reach.chain(self._culprit.symbols)
        repairs = [found.finding and found.finding.fix, *(fault.fix for fault in inquiry.related)]
        found.remedy.repair = " ".join(dict.fromkeys(filter(None, repairs)))
        found.remedy.lasting = lasting_repair(inquiry.fault)
        if not found.fix:
            self._find_fix()
        if not found.test_at_culprit:
            found.escape, found.remedy.gate = self._late_test(), REMEDIES["merge-race"]
            return None
        change = Change.between(self._project.snapshot(self._commit.parent), self._project.snapshot(self._commit.id))
        if change.base and found.test_at_culprit in change.base.files:
            files, cases = [found.test_at_culprit, *self._fake_files], saved_cases(self._project)
            found.repeats = repeats(self._project, inquiry.drift, str(self._commit.parent), files, cases)
        return self._examine_gates(change).next_scheduled_run()

    def _find_fix(self) -> None:
        found, inquiry, recovery = self._found, self._inquiry, self._course.recovery
        files = [found.test, *self._fake_files]
        sources = list(dict.fromkeys(symbol.partition("::")[0] for symbol in self._culprit.symbols))
        repo, clues = self._project.repo, inquiry.subject.clues
        finder = FixFinder(self._project, inquiry.drift, found.bad, self._commit, inquiry.fault, files, sources, clues)
        # A commit cannot be the fix if the default branch still failed after it.
        failed = (repo.find(seen.run.commit) for seen in reversed(self._course.sightings) if seen.run.pr is None)
        latest = next((commit for commit in failed if commit and is_ancestor(repo, found.bad, commit)), found.bad)
        if landed := finder.landed(latest, repo.find(recovery.commit) if recovery else None):
            found.fix, found.fix_evidence = landed.commit.ref, landed.evidence
        elif not recovery:
            found.remedy.holders = finder.holders(self._course.records)

    def _examine_gates(self, change: Change) -> Gates:
        found, remedy, test = self._found, self._found.remedy, self._found.test_at_culprit
        pull = self._course.records.pull(self._commit.pr)
        labels = pull.labels if pull and pull.labels else None
        gates = Gates(self._project, self._commit, change, test, self._course.culprit_runs, labels)
        case = Case(culprit=self._commit.id, test=test, backend=gates.backend)
        replayed, remedy.selection = check_selection(self._project, change, self._project.snapshot(found.bad), case)
        remedy.caught = replayed.caught
        found.escape = gates.escape(self._roles(), selected=replayed.status != "unaffected")
        if found.escape.kind == "unknown" and any(other.change is None for other in found.other_breaks):
            found.escape.reason += (
                " The file had an older break too, so that job was already red, or skips these tests."
            )
        remedy.gate, remedy.filter_lines = gates.remedy(found.escape)
        return gates

    def _roles(self) -> dict[str, str]:
        """The files of the failure, the test first."""
        roles = {self._found.test_at_culprit: "the test"}
        for step in self._found.chain:
            roles.setdefault(step.path, "test code that it uses" if is_test_code(step.path) else "code that it runs")
        told = [symbol.partition("::")[0] for symbol in self._culprit.symbols[:1]]
        changed = [path for path in [*list(roles)[1:], *told] if path in self._commit.paths]
        return roles | dict.fromkeys(changed, "changed by the culprit")

    def _late_test(self) -> Escape:
        added = self._found.test_added
        wait = f" {span(added.time - self._commit.time)}" if added else ""
        reason = f"The test merged{wait} after the change that it conflicts with, so that change could not have run it."
        return Escape(kind="merge-race", reason=reason)
