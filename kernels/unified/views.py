"""Typed views of a page-major byte buffer. None of them copies."""

import math
from collections.abc import Iterable

import torch

from .specs import MambaSpec, MHASpec, MLASpec, SubPoolSpec

MAX_VIEW_ROWS = 2**31 - 1  # block tables hold row ids as int32

Views = list[torch.Tensor]


def paged_mha_views(buffer: torch.Tensor, spec: MHASpec, page_size: int, pages: int) -> tuple[Views, Views]:
    """Each layer's K and V as `(pages, page_size, heads, dim)`. No two of them share a byte."""
    page_bytes = spec.page_bytes(page_size)
    typed = _typed(buffer, 0, pages * page_bytes, spec.dtype)

    def view(offset: int, dim: int) -> torch.Tensor:
        strides = (page_bytes // spec.dtype.itemsize, spec.heads * dim, dim, 1)
        return typed[offset // spec.dtype.itemsize :].as_strided((pages, page_size, spec.heads, dim), strides)

    layers = range(spec.layers)
    return (
        [view(spec.k_offset(layer, page_size), spec.head_dim) for layer in layers],
        [view(spec.v_offset(layer, page_size), spec.value_dim) for layer in layers],
    )


def dense_mha_views(buffer: torch.Tensor, spec: MHASpec, page_size: int, pages: int) -> tuple[Views, Views]:
    """Each layer's K and V as contiguous `(rows, heads, dim)`, to be indexed by kernel ids."""
    if spec.k_row_bytes != spec.v_row_bytes:
        raise ValueError(f"dense views need K and V of one width, got {spec.head_dim} and {spec.value_dim}")
    blocks = _dense_views(buffer, spec, (spec.heads, spec.head_dim), page_size, pages)
    return blocks[0::2], blocks[1::2]


def dense_mla_views(buffer: torch.Tensor, spec: MLASpec, page_size: int, pages: int) -> Views:
    """Each layer's latent rows as contiguous `(rows, 1, rank + rope_dim)`, to be indexed by kernel ids."""
    return _dense_views(buffer, spec, (1, spec.row_values), page_size, pages)


def mamba_views(buffer: torch.Tensor, spec: MambaSpec, slots: int) -> tuple[Views, torch.Tensor]:
    """The convolution states and the temporal state, each as strided `(layers, slots, *shape)`."""
    views, offset = [], 0
    for shape, dtype in spec.states:
        if offset % dtype.itemsize or spec.entry_bytes % dtype.itemsize:
            raise ValueError(f"a {dtype} state at byte {offset} of {spec.entry_bytes}-byte entries is misaligned")
        values = spec.layers * math.prod(shape)
        entries = _typed(buffer, 0, slots * spec.entry_bytes, dtype).view(slots, -1)
        state = entries.narrow(1, offset // dtype.itemsize, values)
        views.append(state.unflatten(1, (spec.layers, *shape)).transpose(0, 1))
        offset += values * dtype.itemsize
    return views[:-1], views[-1]


def dense_rows(spec: SubPoolSpec, page_size: int, pages: int) -> int:
    rows = pages * spec.blocks_per_page * spec.tokens_per_page(page_size)
    if rows > MAX_VIEW_ROWS:
        raise ValueError(f"sub-pool {spec.name!r} would have {rows} view rows; they must stay below 2**31")
    return rows


def move_rows(views: Iterable[torch.Tensor], dst: torch.Tensor, src: torch.Tensor) -> None:
    """Copy single tokens in every view: by kernel ids in 3-D views, by physical ids in 4-D ones."""
    for view in views:
        if view.dim() == 3:
            view[dst] = view[src]
        elif view.dim() == 4:
            page_size = view.shape[1]
            view[dst // page_size, dst % page_size] = view[src // page_size, src % page_size]
        else:
            raise ValueError(f"rows move in 3-D or 4-D views, got {tuple(view.shape)}")


def _dense_views(buffer: torch.Tensor, spec: SubPoolSpec, row: tuple[int, int], page_size: int, pages: int) -> Views:
    # Every view spans the whole pool and starts one block after the last, so one id finds a token in all of them.
    rows = dense_rows(spec, page_size, pages)
    row_bytes = math.prod(row) * spec.dtype.itemsize
    return [
        _typed(buffer, block * page_size * row_bytes, rows * row_bytes, spec.dtype).view(rows, *row)
        for block in range(spec.blocks_per_page)
    ]


def _typed(buffer: torch.Tensor, start: int, size: int, dtype: torch.dtype) -> torch.Tensor:
    if start + size > len(buffer):
        raise ValueError(
            f"the buffer is too short: a view ends at byte {start + size} of {len(buffer)} "
            "(dense views need a tail pad of one page)"
        )
    return buffer[start : start + size].view(dtype)
