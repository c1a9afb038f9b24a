"""Triage over simulated months of CI: `python benchmarks/triage_month.py MONTHS`."""

import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

from busy_month import SICK, Month, share, wrongly_blamed

first, final, excused, blaming, named = Counter(), Counter(), Counter(), [], 0
for seed in range(int(sys.argv[1])):
    month = Month(seed)
    first, final, excused = first + month.first, final + month.final, excused + month.excused
    blaming += [seed] * bool(month.wronged)
    named += month.named == {SICK}
for when, tally in ("At once", first), ("After the reruns", final):
    blamed, unknown = wrongly_blamed(tally), share(tally, "unknown")
    print(f"{when}: {tally.total()} failures, {blamed} wrongly blamed, {unknown:.0%} unknown")
print(*(f"  {truth}, called {cause}: {count}" for (truth, cause), count in sorted(final.items())), sep="\n")
print(f"Months with a wrong blame: {blaming}. With just the sick runner named: {named}. Excused: {dict(excused)}")
