"""Which rows a chunk's queries attend to. Built once for a chunk, and shared by its layers and precisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch

from ..window import WINDOW, ring_capacity

INDEX_ALIGNMENT = 128


@dataclass(frozen=True, eq=False)
class Chunk:
    """One prefill step. The sequences have an entry for each request, and stay on the host to spare device reads."""

    request_slots: Sequence[int]
    seq_lens: Sequence[int]
    extend_lens: Sequence[int]
    req_to_token: torch.Tensor  # [slot, position] -> token id
    page_table: torch.Tensor  # [request, page] -> page of the compressed caches
    replay_starts: Sequence[int] | None = None  # a replayed request has no window rows before this position

    def __post_init__(self) -> None:
        columns = (self.request_slots, self.seq_lens, self.extend_lens, self.starts, self.page_table)
        if len({len(column) for column in columns}) != 1 or not self.seq_lens:
            raise ValueError("a chunk needs a slot, two lengths and a page-table row for each of one or more requests")
        if self.req_to_token.dim() != 2 or self.req_to_token.dtype != torch.int32 or self.page_table.dim() != 2:
            raise ValueError("req_to_token must be a 2-D int32 table, and page_table 2-D")
        slots, positions = self.req_to_token.shape
        for slot, seq, extend, start in zip(*columns[:4], strict=True):
            if not 0 < extend <= seq or not 0 <= start <= seq - extend:
                raise ValueError(f"cannot extend by {extend} to {seq} tokens from a start at {start}")
            if not 0 <= slot < slots or seq > positions:
                raise ValueError(f"req_to_token {(slots, positions)} has no room for {seq} tokens in slot {slot}")

    @property
    def starts(self) -> Sequence[int]:
        return [0] * len(self.seq_lens) if self.replay_starts is None else self.replay_starts


class Runs(NamedTuple):
    """Consecutive positions of each request, laid end to end."""

    request: torch.Tensor
    position: torch.Tensor
    origin: torch.Tensor  # for each request, where its position 0 would lie


class Layout(NamedTuple):
    """A workspace for one compression ratio: compressed rows, then window rows."""

    compressed_ids: torch.Tensor
    indices: torch.Tensor  # int32 [T, 1, K] workspace rows, padded with -1
    lengths: torch.Tensor  # int32 [T]
    compressed_counts: torch.Tensor  # [T, 1]: how many of a query's indices are compressed rows
    compressed_visible: torch.Tensor  # [T, 1]: how many compressed rows lie in its past
    compressed_origin: torch.Tensor  # [T, 1]: its request's first compressed row

    def with_choices(self, choices: torch.Tensor) -> torch.Tensor:
        """`indices` with one layer's top-k choices in place. A choice outside the query's past becomes -1."""
        width = self.indices.shape[2]
        choices = torch.nn.functional.pad(choices[:, :width], (0, max(0, width - choices.shape[1])))
        chosen = torch.where((choices >= 0) & (choices < self.compressed_visible), choices + self.compressed_origin, -1)
        compressed = torch.arange(width, device=choices.device) < self.compressed_counts
        return torch.where(compressed, chosen.int(), self.indices[:, 0])[:, None]


class ChunkMetadata:
    def __init__(self, chunk: Chunk, swa_page_size: int, full_to_swa: torch.Tensor | None) -> None:
        """`full_to_swa` is None when window rows lie in each request's ring, not in a paged cache."""
        self.chunk = chunk
        self._layouts: dict[tuple[int, int, int | None], Layout] = {}
        seq_lens, extend_lens = torch.tensor(chunk.seq_lens), torch.tensor(chunk.extend_lens)
        self._queries = _runs(seq_lens, extend_lens)
        self._window = _runs(seq_lens, torch.minimum(seq_lens, extend_lens + WINDOW - 1))

        request, position, _ = self._window
        slot = torch.tensor(chunk.request_slots)[request]
        is_new = position >= (seq_lens - extend_lens)[request]
        stored = is_new
        if full_to_swa is None:
            capacity = ring_capacity(swa_page_size)
            ids = self._to_device(slot * capacity + position % capacity)
            # A long extend laps its ring. Storing only the last lap keeps the write free of races.
            stored = is_new & (position >= seq_lens[request] - capacity)
        else:
            ids = full_to_swa[chunk.req_to_token[self._to_device(slot), self._to_device(position)]]
        query = self._queries.origin[request] + position

        # Each of these three has an entry for every window row of the workspace.
        self.window_ids = ids
        self.history_ids = ids.masked_fill(self._to_device(is_new), -1)
        self.new_rows = self._to_device(query.masked_fill(~is_new, -1))
        # Which of the chunk's new rows go into the cache, and where.
        self.stored_rows = self._to_device(query[stored])
        self.stored_ids = ids[self._to_device(stored.nonzero()[:, 0])]

    def layout(self, ratio: int, page_size: int, topk: int | None) -> Layout:
        """For compressed pages of `page_size` rows. Until choices are put in, a query lists its first `topk` rows."""
        key = (ratio, page_size, topk)
        if key not in self._layouts:
            self._layouts[key] = self._build_layout(ratio, page_size, topk)
        return self._layouts[key]

    def _build_layout(self, ratio: int, page_size: int, topk: int | None) -> Layout:
        request, position, _ = self._queries
        seq_lens = torch.tensor(self.chunk.seq_lens)
        rows = seq_lens // ratio if ratio else torch.zeros_like(seq_lens)
        compressed = _runs(rows, rows)
        visible = (position + 1) // ratio if ratio else torch.zeros_like(position)
        counts = visible if topk is None else visible.clamp(max=topk)
        window_start = torch.maximum(position + 1 - WINDOW, torch.tensor(self.chunk.starts)[request])
        window_row = len(compressed.position) + self._window.origin[request] + window_start
        lengths = counts + position + 1 - window_start
        width = -(-int(lengths.max()) // INDEX_ALIGNMENT) * INDEX_ALIGNMENT

        # Only vectors cross to the device; the [T, K] table is made there.
        vectors = torch.stack([counts, visible, compressed.origin[request], window_row, lengths])
        counts, visible, origin, window_row, lengths = self._to_device(vectors.int())[:, :, None]
        column = torch.arange(width, dtype=torch.int32, device=counts.device)
        indices = torch.where(column < counts, origin + column, window_row + column - counts)
        indices = indices.masked_fill(column >= lengths, -1)[:, None]
        ids = self._compressed_ids(compressed, page_size)
        return Layout(ids, indices, lengths[:, 0].clone(), counts, visible, origin)

    def _compressed_ids(self, rows: Runs, page_size: int) -> torch.Tensor:
        table = self.chunk.page_table
        page = rows.position // page_size
        if len(page) and int(page.max()) >= table.shape[1]:
            raise ValueError(f"page_table needs {int(page.max()) + 1} pages for each request, got {table.shape[1]}")
        pages = table[self._to_device(rows.request), self._to_device(page)].long()
        return pages * page_size + self._to_device(rows.position % page_size)

    def _to_device(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(self.chunk.req_to_token.device)


def _runs(ends: torch.Tensor, counts: torch.Tensor) -> Runs:
    """The last `counts[r]` positions below `ends[r]`, for each request r."""
    request = torch.repeat_interleave(counts)
    origin = counts.cumsum(0) - ends
    return Runs(request, torch.arange(len(request)) - origin[request], origin)
