"""Sparse prefill: unpack the rows that a chunk needs into a workspace, then attend over them."""

import torch

from ..ops.gather import gather_rows
from ..ops.packed_format import ROW_VALUES, to_fp8
from ..ops.sparse_attention import HEAD_BLOCK, sparse_attention
from .metadata import Chunk, ChunkMetadata, Layout
from .packing import empty_pages, write_rows
from .pool import SparseKVPool, require_ratio

PRECISIONS = {"auto": torch.bfloat16, "bf16": torch.bfloat16, "q8kv8": torch.float8_e4m3fn}
CHOSEN_RATIO = 4  # its layers attend to the caller's top-k choices; those of ratio 128, to every compressed row


def workspace_dtype(precision: str) -> torch.dtype:
    if precision not in PRECISIONS:
        raise ValueError(f"precision must be one of {', '.join(PRECISIONS)}, got {precision!r}")
    return PRECISIONS[precision]


class SparsePrefillBackend:
    """Serves one stream: it keeps the current chunk's metadata, and a workspace for each precision."""

    def __init__(self, pool: SparseKVPool) -> None:
        self.pool = pool
        self._metadata: ChunkMetadata | None = None
        self._workspaces: dict[torch.dtype, torch.Tensor] = {}

    def forward(
        self,
        q: torch.Tensor,
        layer: int,
        ratio: int,
        chunk: Chunk,
        sink: torch.Tensor,
        *,
        topk_indices: torch.Tensor | None = None,
        new_rows: torch.Tensor | None = None,
        precision: str = "auto",
    ) -> torch.Tensor:
        """Attend from `q[T,1,H,512]` and return BF16 `[T,H,512]`.

        `topk_indices[T,topk]` numbers compressed rows within each request. `new_rows[T,512]` are the chunk's own
        window rows, which this stores; a paged cache that holds them already needs none.
        """
        dtype = workspace_dtype(precision)
        _check_inputs(q, ratio, chunk, sink, topk_indices, new_rows)
        metadata = self.metadata(chunk)
        choices = topk_indices if ratio == CHOSEN_RATIO else None
        extra_page_size = self.pool.get_extra_key_page_size(layer) if ratio else 1
        layout = metadata.layout(ratio, extra_page_size, None if choices is None else choices.shape[1])

        compressed_rows = len(layout.compressed_ids)
        rows = compressed_rows + len(metadata.window_ids)
        workspace = self._workspace(rows + 1, dtype, q.device)
        self._gather_window(layer, metadata, new_rows, workspace[compressed_rows:rows])
        if ratio:
            pages = self.pool.get_extra_key_buffer(layer)
            gather_rows(pages, extra_page_size, layout.compressed_ids, workspace[:compressed_rows])

        indices = layout.indices if choices is None else layout.with_choices(choices)
        queries = q[:, 0].contiguous()
        if dtype == torch.float8_e4m3fn:
            return _attend_q8kv8(queries, workspace, indices, layout, sink)
        return sparse_attention(
            queries, workspace[:rows], indices, lengths=layout.lengths, sink=sink, validate=False
        ).out

    def metadata(self, chunk: Chunk) -> ChunkMetadata:
        if self._metadata is None or self._metadata.chunk is not chunk:
            mapping = self.pool.full_to_swa_index_mapping if self.pool.request_window is None else None
            self._metadata = ChunkMetadata(chunk, self.pool.swa_page_size, mapping)
        return self._metadata

    def _gather_window(
        self, layer: int, metadata: ChunkMetadata, new_rows: torch.Tensor | None, out: torch.Tensor
    ) -> None:
        page_size = self.pool.get_swa_key_page_size()
        pages = self.pool.get_swa_key_buffer_radix(layer)
        if new_rows is None:
            if self.pool.request_window is not None:
                raise ValueError("a request window needs new_rows: stored beforehand, they would overwrite its history")
            gather_rows(pages, page_size, metadata.window_ids, out)
            return
        # History first, since in a ring the new rows take its place. They are packed on their way to the
        # workspace too, so that a row has one value whichever chunk reads it.
        gather_rows(pages, page_size, metadata.history_ids, out)
        staged = empty_pages(len(new_rows), page_size, out.device)
        write_rows(staged, page_size, torch.arange(len(new_rows), device=out.device), new_rows)
        gather_rows(staged, page_size, metadata.new_rows, out)
        self.pool.set_swa_key_buffer(layer, metadata.stored_ids, new_rows[metadata.stored_rows])

    def _workspace(self, rows: int, dtype: torch.dtype, device: torch.device) -> torch.Tensor:
        if dtype not in self._workspaces or len(self._workspaces[dtype]) < rows:
            self._workspaces[dtype] = torch.zeros(rows, 1, ROW_VALUES, dtype=dtype, device=device)
        return self._workspaces[dtype][:rows]


def _attend_q8kv8(
    q: torch.Tensor, workspace: torch.Tensor, indices: torch.Tensor, layout: Layout, sink: torch.Tensor
) -> torch.Tensor:
    """Whole head tiles, and padding that points at a row of zeros: the workspace's last."""
    heads = q.shape[1]
    missing = -heads % HEAD_BLOCK
    q = to_fp8(torch.nn.functional.pad(q, (0, 0, 0, missing)))
    sink = torch.nn.functional.pad(sink, (0, missing))
    workspace[-1].zero_()
    padding = torch.arange(indices.shape[2], device=q.device) >= layout.lengths[:, None, None]
    indices = indices.masked_fill(padding, len(workspace) - 1)
    attention = sparse_attention(q, workspace, indices, lengths=layout.lengths, sink=sink, validate=False)
    return attention.out[:, :heads].contiguous()


def _check_inputs(
    q: torch.Tensor,
    ratio: int,
    chunk: Chunk,
    sink: torch.Tensor,
    topk_indices: torch.Tensor | None,
    new_rows: torch.Tensor | None,
) -> None:
    require_ratio(ratio)
    queries = sum(chunk.extend_lens)
    if q.dim() != 4 or q.shape != (queries, 1, q.shape[2], ROW_VALUES) or q.dtype != torch.bfloat16:
        raise ValueError(f"q must be bfloat16 ({queries}, 1, heads, {ROW_VALUES}), got {q.dtype} {tuple(q.shape)}")
    if sink.shape != (q.shape[2],) or sink.dtype != torch.float32:
        raise ValueError(f"sink must be float32 ({q.shape[2]},), got {sink.dtype} {tuple(sink.shape)}")
    if ratio == CHOSEN_RATIO and (topk_indices is None or topk_indices.shape[:-1] != (queries,)):
        raise ValueError(f"ratio {CHOSEN_RATIO} needs topk_indices of shape ({queries}, topk)")
    if new_rows is not None and new_rows.shape != (queries, ROW_VALUES):
        raise ValueError(f"new_rows must be ({queries}, {ROW_VALUES}), got {tuple(new_rows.shape)}")
