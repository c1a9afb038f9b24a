"""The geometry of the dashboard's stacked bar charts. A template draws it as SVG."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ....core.text import plural
from ...escapes.postmortem.report import ESCAPE_NAMES
from .views import Trends

WIDTH, HEIGHT = 560, 190
LEFT, TOP, BOTTOM = 44, 10, 166
_LABELS = 6


class Bar(NamedTuple):
    series: int
    x: float
    y: float
    width: float
    height: float
    tip: str


class Chart(NamedTuple):
    unit: str
    series: list[tuple[int, str]]  # the legend: colour and name
    bars: list[Bar]
    rules: list[tuple[float, str]]  # y and value
    labels: list[tuple[float, str]]  # x and date
    summary: str


def gpu_chart(trends: Trends) -> Chart:
    small = 0 < max(day.full_gpu_seconds for day in trends.gpu) < 3600
    unit, size = ("GPU minutes", 60) if small else ("GPU hours", 3600)
    planned = [day.gpu_seconds / size for day in trends.gpu]
    saved = [max(day.full_gpu_seconds - day.gpu_seconds, 0) / size for day in trends.gpu]
    summary = f"{sum(planned):,.1f} {unit} planned and {sum(saved):,.1f} saved in {len(planned)} days"
    days = [f"{day.day:%b} {day.day.day}" for day in trends.gpu]
    return _stacked(unit, days, {(0, "Planned"): planned, (1, "Saved against running everything"): saved}, summary)


def escapes_chart(trends: Trends) -> Chart:
    series = {
        (colour, name): [float(week.escapes.get(kind, 0)) for week in trends.escapes]
        for colour, (kind, name) in enumerate(ESCAPE_NAMES.items(), 2)
        if any(kind in week.escapes for week in trends.escapes)
    }
    total = sum(sum(week.escapes.values()) for week in trends.escapes)
    weeks = [f"{week.week:%b} {week.week.day}" for week in trends.escapes]
    return _stacked("Escapes", weeks, series, f"{plural(total, 'escape')} in {len(weeks)} weeks", least_step=1)


def _stacked(
    unit: str, dates: Sequence[str], series: dict[tuple[int, str], list[float]], summary: str, least_step: float = 0.01
) -> Chart:
    highest = max((sum(column) for column in zip(*series.values(), strict=True)), default=0) or 1
    step = max(_round_step(highest / 4), least_step)
    steps = math.ceil(highest / step)
    scale, slot = (BOTTOM - TOP) / (steps * step), (WIDTH - LEFT) / len(dates)
    bars = []
    for column, date in enumerate(dates):
        y = float(BOTTOM)
        for (colour, name), values in series.items():
            if height := values[column] * scale:
                y -= height
                tip = f"{date}, {name}: {round(values[column], 2):,g}"
                bars.append(Bar(colour, LEFT + slot * (column + 0.15), y, slot * 0.7, height, tip))
    rules = [(BOTTOM - n * step * scale, f"{n * step:,g}") for n in range(steps + 1)]
    every = math.ceil(len(dates) / _LABELS)
    labels = [(LEFT + slot * (column + 0.5), dates[column]) for column in range(0, len(dates), every)]
    return Chart(unit, list(series), bars, rules, labels, summary)


def _round_step(rough: float) -> float:
    power = 10 ** math.floor(math.log10(rough))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
