"""A postmortem in a few lines, for a terminal."""

from ....core.text import one_line, plural, some
from ..records import CommitRef, Postmortem
from .report import BASES, ESCAPE_NAMES

SUSPECTS_SHOWN = 5


def postmortem_text(found: Postmortem) -> str:
    among = f"{plural(found.examined, 'commit')} in {found.good[:10]}..{found.bad[:10]}"
    lines = [
        f"{found.test}: {some(found.cases)}" if found.cases else found.test,
        *([f"  {found.error}"] if found.error else []),
        "",
    ]
    if found.culprit and found.basis:
        lines += [f"Culprit, of {among}: {_name(found.culprit)}", f"  {BASES[found.basis]}"]
        lines += [f"  - {evidence}" for evidence in found.culprit.evidence]
    else:
        lines.append(f"None of the {among} explains the failure.")
    if others := [suspect for suspect in found.suspects if suspect != found.culprit][:SUSPECTS_SHOWN]:
        lines += ["", "Other suspects:"]
        lines += [line for other in others for line in (f"  {_name(other)}", f"    {other.evidence[0]}")]
    facts = [("Also broken", other.finding.message) for other in found.other_breaks]
    facts += [(ESCAPE_NAMES[found.escape.kind], found.escape.reason)] if found.escape else []
    facts += [("Repeat", repeat.text) for repeat in found.repeats if repeat.verified]
    if found.fix:
        label = "Probably fixed by" if found.fix_evidence else "Fixed by"
        facts.append((label, " ".join([f"{_name(found.fix)}.", *found.fix_evidence])))
    facts += [("Repair", "" if found.fix else found.remedy.repair), ("For good", found.remedy.lasting)]
    facts += [("The gate", found.remedy.gate)]
    facts += [("A fix exists", f"{holder.name}. {holder.text}") for holder in found.remedy.holders]
    facts += [("Selection", found.remedy.selection), ("Prove it", "" if found.impact.fixed else found.remedy.rerun)]
    facts += [("Not known", note) for note in found.notes]
    lines += [
        "",
        *(f"{label}: {text}" for label, text in facts if text),
        "",
        "`--format markdown` gives the full report.",
    ]
    return "\n".join(map(one_line, lines))


def _name(suspect: CommitRef) -> str:
    return f"{suspect.commit[:10]} {suspect.title}" + (f" (#{suspect.pr})" if suspect.pr else "")
