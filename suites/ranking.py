"""Orders affected tests by their chance of failing, set against the time that they take.

Each signal adds to a test's log-odds. docs/selection.md says where the weights come from.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..core.text import plural
from .causes import Cause
from .cochange import cochange
from .nearness import Nearness
from .project import Change, Project
from .vocabulary import NAME, SETTING, TEXT, Vocabulary, changed_text, words_of

Signal = tuple[str, float, str]  # a test, what it adds, and the reason in words
_WORTH_TELLING = 0.7
_MAX_FILES = 200  # whose lines are read
_START_UP_SECONDS = 60
# A longer test also does more, so its chance grows with its length: cost counts by its square root.
_COST_POWER = 0.5
_UNLIKELY = -8.0  # an outdated recording saw the test use nothing that changed: that outweighs any shared word


def rank(
    project: Project,
    change: Change,
    causes: Sequence[Cause],
    nearest: Mapping[str, Nearness],
    seconds: Mapping[str, float],
    failure_rates: Mapping[str, float],
    unlikely: Iterable[str] = (),
) -> dict[str, tuple[str, ...]]:
    """The tests of `seconds`, best first, each with the signals that spoke for it. Edited tests lead."""
    odds = {test: -_COST_POWER * math.log(cost + _START_UP_SECONDS) for test, cost in seconds.items()}
    told: dict[str, list[tuple[float, str]]] = defaultdict(list)
    signals = [_graph_signals(nearest, len(project.registry(change.head).tests)), _failure_signals(failure_rates)]
    signals.append((test, _UNLIKELY, "") for test in unlikely)
    paths = list(dict.fromkeys(cause.path for cause in causes if cause.tests and cause.path))
    if change.base and paths and len(seconds) > 1:
        signals += [_word_signals(project, change, paths), _history_signals(project, change, paths)]
    for test, weight, reason in (signal for group in signals for signal in group):
        if test in odds:
            odds[test] += weight
            if weight >= _WORTH_TELLING:
                told[test].append((weight, reason))
    order = sorted(odds, key=lambda test: (nearest[test].steps != 0, -round(odds[test], 6), test))
    return {test: tuple(reason for _, reason in sorted(told.get(test, ()), reverse=True)) for test in order}


def _graph_signals(nearest: Mapping[str, Nearness], known: int) -> Iterator[Signal]:
    for test, near in nearest.items():
        if near.steps == 0:
            yield test, _WORTH_TELLING, "it changed itself, or a finding names it"
        elif near.steps and not (near.cause.on_import or near.cause.as_text):
            # It falls off fast: beyond a direct use, most chains rest on a match by name.
            yield test, 5 / near.steps**4, f"it is {plural(near.steps, 'step')} from a changed symbol"
        reached = len(near.cause.tests)
        if near.steps != 0 and not near.cause.as_text and 0 < reached < known / 4:
            yield test, 0.6 * math.log(known / reached), f"only {plural(reached, 'test file')} can reach that change"


def _failure_signals(failure_rates: Mapping[str, float]) -> Iterator[Signal]:
    for test, rate in failure_rates.items():
        yield test, math.log1p(20 * rate), "it has failed in past runs"


def _word_signals(project: Project, change: Change, paths: list[str]) -> Iterator[Signal]:
    assert change.base
    old, new = (side.read_many(paths[:_MAX_FILES]) for side in (change.base, change.head))
    in_code = _weights(text for path in old | new for text in changed_text(old.get(path, b""), new.get(path, b"")))
    names = [path.rpartition(".")[0] or path for path in paths]
    in_names = _weights(names)
    everywhere = {word: math.hypot(in_code.get(word, 0), 1.4 * in_names.get(word, 0)) for word in in_code | in_names}
    vocabulary = Vocabulary(change.base, project.index(change.base).tests, project.cache)
    for field, words, weight, reason in (
        (SETTING, in_code, 3.2, "it sets `{}`, which the changed code or its conditions mention"),
        (TEXT, everywhere, 2.7, "it shares rare words with the change, such as `{}`"),
        (NAME, in_names, 2.5, "its path and a changed file's share `{}`"),
        (NAME, in_code, 1.8, "its path holds `{}`, which the changed code mentions"),
        (SETTING, in_names, 1.7, "it sets `{}`, which a changed file is named after"),
    ):
        scores, best = vocabulary.match(field, words)
        yield from ((test, weight * score, reason.format(best[test])) for test, score in scores.items())


def _weights(texts: Iterable[str]) -> dict[str, float]:
    return {word: math.sqrt(count) for word, count in Counter(w for text in texts for w in words_of(text)).items()}


def _history_signals(project: Project, change: Change, paths: list[str]) -> Iterator[Signal]:
    if change.base and change.base.commit:
        past = cochange(project.repo, change.base.commit, paths, project.registry(change.head).tests, project.cache)
        for test, share in past.together.items():
            yield (
                test,
                2.1 * math.sqrt(share),
                f"{plural(past.commits[test], 'earlier commit')} edited it with these files",
            )
        for test, count in past.churn.items():
            yield test, 0.5 * math.log1p(count), f"it was edited {plural(count, 'time')} of late"
