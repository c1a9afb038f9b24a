"""Row counts that data-parallel ranks agree on under bounded replay.

Encoder replay computes the end of a cached prefix again, to rebuild its window. Decoder replay runs the late layers
on each request's last window only. Both change a rank's rows, and the mixture-of-experts (MoE) gather needs every
rank's; so they are counted on the host, and exchanged once, before the step.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import torch
import torch.distributed as dist

from .window import WINDOW


class Mode(Enum):
    EXTEND = auto()
    DECODE = auto()
    VERIFY = auto()
    IDLE = auto()


class Replay(NamedTuple):
    encoder: bool = False
    decoder: bool = False


class Request(NamedTuple):
    prefix: int
    new: int
    decoding: bool = False  # a decoding request can ride along in an extend batch


class Counts(NamedTuple):
    rows: int
    trim: int  # the rows that late layers leave out


@dataclass(frozen=True)
class Batch:
    """What one rank runs in one step."""

    mode: Mode
    requests: Sequence[Request]
    replay: Replay

    def __post_init__(self) -> None:
        if any(request.prefix < 0 or request.new <= 0 for request in self.requests):
            raise ValueError("a request needs a prefix of zero or more tokens, and at least one new token")

    def spans(self) -> list[range]:
        """The positions that each request computes, replayed ones included."""
        return [] if self.mode is Mode.IDLE else [self._span(request) for request in self.requests]

    def late_spans(self) -> list[range]:
        trims = self.replay.decoder and self.mode is Mode.EXTEND
        return [span[-WINDOW:] if trims else span for span in self.spans()]

    def counts(self) -> Counts:
        rows = sum(map(len, self.spans()))
        return Counts(rows, rows - sum(map(len, self.late_spans())))

    def _span(self, request: Request) -> range:
        if self.mode is Mode.DECODE or request.decoding:
            return range(request.prefix, request.prefix + 1)
        replayed = min(request.prefix, WINDOW) if self.replay.encoder and self.mode is Mode.EXTEND else 0
        return range(request.prefix - replayed, request.prefix + request.new)


def gather_counts(batch: Batch, group: dist.ProcessGroup) -> tuple[Counts, ...]:
    """Every rank's counts, by one all-gather over a group of host processes."""
    local = torch.tensor(batch.counts())
    gathered = [torch.empty_like(local) for _ in range(group.size())]
    dist.all_gather(gathered, local, group=group)
    return tuple(Counts(*counts.tolist()) for counts in gathered)


class FoldedBatch:
    """A batch with its replayed rows folded in, and the size of every rank's part of the MoE gather."""

    def __init__(self, batch: Batch, gathered: Sequence[Counts], rank: int) -> None:
        if not 0 <= rank < len(gathered):
            raise ValueError(f"rank {rank} is not among the {len(gathered)} that were gathered")
        # The peers have sized their buffers by the gathered slot, so correcting it here would only hide the fault.
        if gathered[rank] != batch.counts():
            raise ValueError(f"rank {rank} announced {gathered[rank]}, but its folded batch has {batch.counts()}")
        self.batch = batch
        self.gathered = tuple(gathered)
        self.rank = rank
        self.moe_rows = [counts.rows for counts in gathered]

    def late_rows(self) -> list[int]:
        """The local rows that go on through the late layers."""
        rows, end = [], 0
        for span, late in zip(self.batch.spans(), self.batch.late_spans(), strict=True):
            end += len(span)
            rows += range(end - len(late), end)
        return rows

    def run_layers(
        self, hidden: torch.Tensor, layers: Sequence[Callable[[torch.Tensor], torch.Tensor]], first_late_layer: int
    ) -> torch.Tensor:
        """Run the model. A rank that trims nothing still resizes the gather, since its peers may."""
        full_rows = self.moe_rows
        try:
            for index, layer in enumerate(layers):
                if index == first_late_layer:
                    self.moe_rows = [counts.rows - counts.trim for counts in self.gathered]
                    if self.gathered[self.rank].trim:
                        hidden = hidden[torch.tensor(self.late_rows()).to(hidden.device, non_blocking=True)]
                hidden = layer(hidden)
        finally:
            self.moe_rows = full_rows
        return hidden

    def moe_gather(self, hidden: torch.Tensor, group: dist.ProcessGroup) -> torch.Tensor:
        """All ranks' rows, in rank order. Parts differ in size, so each rank fills its own and they are summed."""
        if len(hidden) != self.moe_rows[self.rank]:
            raise ValueError(f"the gather expects {self.moe_rows[self.rank]} rows of this rank, got {len(hidden)}")
        rows = hidden.new_zeros(sum(self.moe_rows), *hidden.shape[1:])
        rows.split(self.moe_rows)[self.rank].copy_(hidden)
        dist.all_reduce(rows, group=group)
        return rows
