"""Splits a suite's files into shards of about equal length."""

import heapq
import math
from collections.abc import Mapping


def make_shards(seconds: Mapping[str, float], shard_seconds: float) -> tuple[tuple[str, ...], ...]:
    """Longest first, onto the lightest shard. Within a shard, files keep the order of `seconds`."""
    count = min(len(seconds), max(1, math.ceil(sum(seconds.values()) / shard_seconds)))
    loads = [(0.0, 0, shard) for shard in range(count)]
    shard_of = {}
    for path in sorted(seconds, key=lambda path: (-seconds[path], path)):
        load, files, shard = loads[0]
        heapq.heapreplace(loads, (load + seconds[path], files + 1, shard))
        shard_of[path] = shard
    shards: list[list[str]] = [[] for _ in range(count)]
    for path in seconds:
        shards[shard_of[path]].append(path)
    return tuple(map(tuple, shards))
