"""Orders affected tests by their chance of failing, set against the time that they take.

Each signal adds to a test's log-odds. docs/selection.md says where the weights come from.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ...core.text import plural
from ..affected.causes import Cause
from ..affected.nearness import Nearness
from ..project import Change, Project
from .cochange import cochange
from .vocabulary import NAME, NAME_STEM, SETTING, TEXT, TITLE_STEM, Vocabulary, changed_text, words_of

Signal = tuple[str, float, str]  # a test, what it adds, and the reason in words
_WORTH_TELLING = 0.7
_MAX_FILES = 200  # whose lines are read
_START_UP_SECONDS = 60
# A longer test also does more, so its chance grows with its length: cost counts by this power.
_COST_POWER = 0.4
_SHARES = "it shares rare words with the change"
_DEFINED = re.compile(r"(?:def|class) (\w+)")
_ACROSS_GAP = -2.0  # a name from outside picks one of more than eight entries, so odds of about one in eight
_UNLIKELY = -8.0  # an outdated recording saw the test use nothing that changed: that outweighs any shared word


def rank(
    project: Project,
    change: Change,
    causes: Sequence[Cause],
    nearest: Mapping[str, Nearness],
    seconds: Mapping[str, float],
    failure_rates: Mapping[str, float],
    unlikely: Iterable[str] = (),
    across_gap: Iterable[str] = (),
) -> dict[str, tuple[str, ...]]:
    """The tests of `seconds`, best first, each with the signals that spoke for it. Edited tests lead."""
    odds = {test: -_COST_POWER * math.log(cost + _START_UP_SECONDS) for test, cost in seconds.items()}
    told: dict[str, dict[str, float]] = defaultdict(dict)
    signals = [_graph_signals(nearest, len(project.registry(change.head).tests)), _failure_signals(failure_rates)]
    signals.append((test, _UNLIKELY, "") for test in unlikely)
    signals.append((test, _ACROSS_GAP, "") for test in across_gap)
    paths = list(dict.fromkeys(cause.path for cause in causes if cause.tests and cause.path))
    if change.base and paths and len(seconds) > 1:
        signals += [_word_signals(project, change, paths), _history_signals(project, change, paths)]
    for test, weight, reason in (signal for group in signals for signal in group):
        if test in odds:
            odds[test] += weight
            if weight >= _WORTH_TELLING / 4:
                told[test][reason] = told[test].get(reason, 0) + weight
    order = sorted(odds, key=lambda test: (nearest[test].steps != 0, -round(odds[test], 6), test))
    return {test: _worth_telling(told.get(test, {})) for test in order}


def _worth_telling(weights: Mapping[str, float]) -> tuple[str, ...]:
    """Strongest first, but shared words last: they are the broadest signal, and tell a reader the least."""
    told = [reason for reason, weight in weights.items() if weight >= _WORTH_TELLING]
    return tuple(sorted(told, key=lambda reason: (reason.startswith(_SHARES), -weights[reason], reason)))


def _graph_signals(nearest: Mapping[str, Nearness], known: int) -> Iterator[Signal]:
    peers = Counter((near.cause.text, near.steps) for near in nearest.values())
    for test, near in nearest.items():
        if near.steps == 0:
            yield test, _WORTH_TELLING, "it changed itself, or a finding names it"
        elif near.steps and not (near.cause.on_import or near.cause.as_text):
            # The odds fall fast with distance: beyond a direct use, most chains rest on a match by name.
            # Tests that are equally near to a symbol share them.
            closeness = max(5 - math.log(peers[near.cause.text, near.steps]), 1) / near.steps**4
            yield test, closeness, f"it is {plural(near.steps, 'step')} from a changed symbol"
        reached = len(near.cause.tests)
        if near.steps != 0 and not near.cause.as_text and 0 < reached < known / 4:
            yield test, 0.6 * math.log(known / reached), f"only {plural(reached, 'test file')} can reach that change"


def _failure_signals(failure_rates: Mapping[str, float]) -> Iterator[Signal]:
    for test, rate in failure_rates.items():
        yield test, math.log1p(20 * rate), "it has failed in past runs"


def _word_signals(project: Project, change: Change, paths: list[str]) -> Iterator[Signal]:
    assert change.base
    old, new = (side.read_many(paths[:_MAX_FILES]) for side in (change.base, change.head))
    edits = [changed_text(old.get(path, b""), new.get(path, b"")) for path in old | new]
    in_code = _weights(text for edit in edits for text in edit)
    in_guards = _weights(guards for _, guards in edits)
    defined = _weights(" ".join(_DEFINED.findall("\n".join(edit))) for edit in edits)
    in_names = _weights(path.rpartition(".")[0] or path for path in paths)
    everywhere = {word: math.hypot(in_code.get(word, 0), 1.4 * in_names.get(word, 0)) for word in in_code | in_names}
    whole = {word: weight for word, weight in everywhere.items() if "_" in word}
    vocabulary = Vocabulary(change.base, project.index(change.base).tests, project.cache)
    sets = "it sets `{}`, which the changed code or its conditions mention"
    shares = _SHARES + ", such as `{}`"
    named_alike = "its path and a changed file's share `{}`"
    named_after = "its path holds `{}`, which the changed code mentions"
    for field, words, weight, reason in (
        (SETTING, in_code, 1.5, sets),
        (SETTING, in_guards, 1.0, sets),
        (SETTING, in_names, 1.6, "it sets `{}`, which a changed file is named after"),
        (TEXT, everywhere, 3.0, shares),
        (TEXT, whole, 0.4, shares),
        (NAME, in_names, 1.2, named_alike),
        (NAME_STEM, in_names, 0.7, named_alike),
        (NAME, in_code, 0.9, named_after),
        (NAME_STEM, in_code, 0.9, named_after),
        (NAME_STEM, in_guards, 0.7, named_after),
        (NAME_STEM, defined, 0.2, named_after),
        (TITLE_STEM, in_code, 0.9, "its tests are named after `{}`, which the changed code mentions"),
        (TITLE_STEM, in_names, 0.5, "its tests and a changed file are named after `{}`"),
    ):
        scores, best = vocabulary.match(field, words)
        yield from ((test, weight * score, reason.format(best[test])) for test, score in scores.items())


def _weights(texts: Iterable[str]) -> dict[str, float]:
    return {word: math.sqrt(count) for word, count in Counter(w for text in texts for w in words_of(text)).items()}


def _history_signals(project: Project, change: Change, paths: list[str]) -> Iterator[Signal]:
    if change.base and change.base.commit:
        past = cochange(project.repo, change.base.commit, paths, project.registry(change.head).tests, project.cache)
        for test, share in past.together.items():
            commits = plural(past.commits[test], "earlier commit")
            yield test, 1.5 * math.sqrt(share), f"{commits} edited it with these files"
        for test, share in past.beside.items():
            yield test, 0.9 * math.sqrt(share), "tests in its folder were edited with these files"
        for test, weight in past.fresh.items():
            yield test, 0.7 * math.log1p(3 * weight), "it was edited of late"
