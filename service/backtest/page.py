"""A backtest as one HTML file that needs no network and no script."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import jinja2

from ...core.text import one_line
from . import wording
from .records import Backtest

WIDTH = 1000  # in the chart's own coordinates, which the page stretches
_LABEL_GAP = 8  # per cent of a chart's height


@dataclass(frozen=True)
class Axis:
    """From zero to a round number of hours."""

    step: float
    steps: int

    @classmethod
    def up_to(cls, seconds: float) -> Axis:
        rough = max(seconds, 1) / 3600 / 4
        power = 10 ** math.floor(math.log10(rough))
        step = next(factor * power for factor in (1, 2, 2.5, 5, 10) if factor * power >= rough * 0.8)
        return cls(step, max(math.ceil(seconds / 3600 / step), 1))

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return [(100 * number / self.steps, f"{number * self.step:,g}") for number in range(self.steps + 1)]

    def percent(self, seconds: float) -> float:
        return round(100 * seconds / 3600 / (self.step * self.steps), 2)


@dataclass
class Line:
    way: wording.Way
    points: str
    label_at: float


def backtest_html(result: Backtest) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: one_line(value) if type(value) is str else value,
    )
    ways = wording.ways(result)
    drawn = [way for way in ways if way.kind in ("today" if result.today_known else "everything", "suites", "files")]
    growth = Axis.up_to(max(way.seconds for way in drawn))
    return environment.get_template("page.html").render(
        result=result,
        wording=wording,
        ways=ways,
        before=drawn[0],
        growth=growth,
        lines=_lines(result, drawn, growth),
        each=Axis.up_to(max(getattr(commit.cost, way.kind) for commit in result.commits for way in drawn)),
    )


def _lines(result: Backtest, ways: list[wording.Way], axis: Axis) -> list[Line]:
    lines, step = [], WIDTH / len(result.commits)
    for way in sorted(ways, key=lambda way: way.seconds):
        totals = accumulate((getattr(commit.cost, way.kind) for commit in reversed(result.commits)), initial=0)
        points = " ".join(
            f"{at * step:.1f},{WIDTH - axis.percent(total) * WIDTH / 100:.1f}" for at, total in enumerate(totals)
        )
        lowest = lines[-1].label_at + _LABEL_GAP if lines else 0
        lines.append(Line(way, points, max(axis.percent(way.seconds), lowest)))
    return lines[::-1]
