"""The figures of a backtest as words and rows, the same in every format."""

from collections import Counter
from datetime import UTC, datetime
from typing import NamedTuple

from ...core.text import plural, some
from .records import Backtest


class Way(NamedTuple):
    """One way of choosing tests. `kind` picks its colour."""

    name: str
    kind: str
    seconds: float
    caught: str = ""


def hours(seconds: float) -> str:
    value = seconds / 3600
    if 0 < value < 0.005:
        return "<0.01"
    return f"{value:,.0f}" if value >= 100 or not value else f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def share(part: float, whole: float) -> str:
    return f"{part / whole:.0%}" if whole else "-"


def day(time: int) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%d")


def unit(result: Backtest) -> str:
    return "GPU hours" if result.gpu else "test hours"


def span(result: Backtest) -> str:
    first, last = day(result.commits[-1].time), day(result.commits[0].time)
    return f"{plural(len(result.commits), 'commit')}, {first if first == last else f'{first} to {last}'}"


def ways(result: Backtest) -> list[Way]:
    total = result.total
    rows = [Way("Every test on every commit", "everything", total.everything)]
    rows += [Way("Today's workflows", "today", total.today)] * result.today_known
    rows.append(Way("Selection by whole suites", "suites", total.suites))
    for each in result.budgets:
        cases = len(each.caught) + len(each.missed)
        name = f"Files, within a budget of {each.budget}" if each.budget else "Selection by files"
        rows.append(
            Way(
                name, "budget" if each.budget else "files", each.seconds, f"{len(each.caught)} of {cases}" * bool(cases)
            )
        )
    return rows + [Way("Files, behind today's filters too", "budget", total.filtered)] * result.today_known


def verdict(result: Backtest) -> str:
    if not (deferred := sum(commit.deferred for commit in result.commits)):
        return _before_the_merge(result)
    later = f"Deferred tests add up to {hours(deferred)} {unit(result)} after the merge, and fewer in batches."
    return f"{_before_the_merge(result).removesuffix('.')} before the merge. {later}"


def _before_the_merge(result: Backtest) -> str:
    total, other = result.total, "today's workflows" if result.today_known else "running every test"
    opening = "Selection by files would have used"
    before = total.today if result.today_known else total.everything
    if not before or abs(total.files - before) < 0.005 * before:
        return f"{opening} {hours(total.files)} {unit(result)}, against {hours(before)} for {other}."
    direction = "fewer" if total.files < before else "more"
    return f"{opening} {share(abs(before - total.files), before)} {direction} {unit(result)} than {other}."


def balance(result: Backtest) -> str:
    """The two sums of which the verdict is the difference."""
    total = result.total
    if not result.today_known:
        return ""
    saved, added = hours(total.today - total.filtered), hours(total.files - total.filtered)
    text = f"It saves {saved} hours on unaffected tests, and adds {added} on affected tests that are skipped today."
    if result.uncounted:
        text += f" Left out are jobs that choose their own tests, among {plural(result.uncounted, 'more file')}."
    return text


def skipped(result: Backtest) -> str:
    if not result.today_known:
        return "No job is seen to run a test before a merge, so what today's workflows run and skip is unknown."
    commits = [commit for commit in result.commits if commit.skipped]
    if not commits:
        return "Today's workflows skipped no affected test."
    files, direct = len({test for c in commits for test in c.skipped}), sum(bool(c.skipped_direct) for c in commits)
    return (
        f"Today's workflows skipped affected tests on {plural(len(commits), 'commit')} ({plural(files, 'test file')})."
        f" On {direct} of them, a skipped test was edited or uses the changed code directly."
    )


def most_skipped(result: Backtest, count: int) -> list[tuple[str, int, int]]:
    """Each test, with the commits that skipped it and those of them that affected it directly."""
    everywhere = Counter(test for commit in result.commits for test in commit.skipped)
    direct = Counter(test for commit in result.commits for test in commit.skipped_direct)
    ranked = sorted(everywhere, key=lambda test: (-direct[test], -everywhere[test], test))
    return [(test, everywhere[test], direct[test]) for test in ranked[:count]]


def notes(result: Backtest) -> list[str]:
    labels = f" with the label {', '.join(f'`{label}`' for label in result.labels)}" if result.labels else ""
    found = [
        f"Each commit counts as one pull request run{labels}, under its own workflows.",
        f"Backends counted: {', '.join(result.backends)}.",
    ]
    if result.estimated:
        found.append(
            "Hours are the repository's estimates for its test files, without set-up time, whatever the number of GPUs."
        )
    else:
        found.append(
            "The repository gives no times for its tests, so all files count alike: compare shares, not hours."
        )
    if len(result.budgets) > 1:
        found.append("A budget defers tests until after the merge; those later runs are not counted.")
    if widened := sum(bool(commit.widened) for commit in result.commits):
        found.append(
            f"Selection ran everything on {plural(widened, 'commit')}, for a file that all tests may depend on."
        )
    if places := len(result.unknown) - len(result.cases_left_out) - bool(result.unseen):
        found.append(f"What runs is not known in {plural(places, 'place')}; those tests are not counted.")
    if cases := result.cases_left_out:
        found.append(
            f"Left out for a commit that this clone lacks: {plural(len(cases), 'replay case')} ({some(cases)})."
        )
    if result.unseen:
        found.append(unseen_commits(result.unseen))
    return found


def unseen_commits(count: int) -> str:
    return (
        f"At {plural(count, 'commit')} no job is seen to run a test, so today's workflows count there"
        " as costing nothing and skipping nothing."
    )
