"""Splits a suite's files into shards of about equal length."""

import heapq
import math
from collections.abc import Iterable, Iterator, Mapping


def make_shards(seconds: Mapping[str, float], shard_seconds: float) -> tuple[tuple[str, ...], ...]:
    """Longest first, onto the lightest shard. Within a shard, files keep the order of `seconds`."""
    count = min(len(seconds), max(1, math.ceil(sum(seconds.values()) / shard_seconds)))
    order = sorted(seconds, key=lambda path: (-seconds[path], path))
    shard_of = dict(zip(order, deal(((seconds[path], 1) for path in order), count), strict=True))
    shards: list[list[str]] = [[] for _ in range(count)]
    for path in seconds:
        shards[shard_of[path]].append(path)
    return tuple(map(tuple, shards))


def deal(weights: Iterable[tuple[float, int]], count: int) -> Iterator[int]:
    """For each weight in turn, the shard that is lightest so far. A weight's second part settles ties."""
    loads = [(0.0, 0, shard) for shard in range(count)]
    for first, second in weights:
        load, ties, shard = loads[0]
        heapq.heapreplace(loads, (load + first, ties + second, shard))
        yield shard
