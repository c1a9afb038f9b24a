"""Scatter the unmasked rows of K and V into their cache views."""

import torch
import triton
import triton.language as tl

from .device import require_ids, require_launchable

MAX_BLOCK = 4096


# The batch size is the grid and no argument: as a constexpr it would compile once per size,
# and as a plain integer three times (1, multiples of 16, the rest).
@triton.jit
def masked_write_kernel(
    k,
    v,
    k_buf,
    v_buf,
    loc,
    mask,
    k_stride,
    v_stride,
    buffer_rows,
    K_ROW: tl.constexpr,
    V_ROW: tl.constexpr,
    BLOCK: tl.constexpr,
):
    row = tl.program_id(0).to(tl.int64)
    target = tl.load(loc + row).to(tl.int64)
    wanted = tl.load(mask + row) != 0
    if wanted & (target >= 0) & (target < buffer_rows):
        for start in range(0, max(K_ROW, V_ROW), BLOCK):
            columns = start + tl.arange(0, BLOCK)
            keys = tl.load(k + row * k_stride + columns, mask=columns < K_ROW)
            values = tl.load(v + row * v_stride + columns, mask=columns < V_ROW)
            tl.store(k_buf + target * K_ROW + columns, keys, mask=columns < K_ROW)
            tl.store(v_buf + target * V_ROW + columns, values, mask=columns < V_ROW)


def masked_write(
    k: torch.Tensor, v: torch.Tensor, k_buf: torch.Tensor, v_buf: torch.Tensor, loc: torch.Tensor, mask: torch.Tensor
) -> None:
    """Copy row i of `k` and `v` to row `loc[i]` of the buffers where `mask[i]`. Ids outside a buffer write nothing."""
    check_write(k, v, k_buf, v_buf, loc, mask)
    require_launchable(k, v, k_buf, v_buf, loc, mask)
    if not len(loc):
        return
    k, v = _flat_rows(k), _flat_rows(v)
    masked_write_kernel[(len(loc),)](
        k,
        v,
        k_buf,
        v_buf,
        loc.contiguous(),
        mask.contiguous(),
        k.stride(0),
        v.stride(0),
        min(len(k_buf), len(v_buf)),
        K_ROW=k.shape[1],
        V_ROW=v.shape[1],
        BLOCK=min(MAX_BLOCK, triton.next_power_of_2(max(k.shape[1], v.shape[1]))),
        num_warps=2,  # pyright: ignore[reportCallIssue]
    )


def check_write(
    k: torch.Tensor, v: torch.Tensor, k_buf: torch.Tensor, v_buf: torch.Tensor, loc: torch.Tensor, mask: torch.Tensor
) -> None:
    """Refuse a write whose rows, buffers, ids and mask do not fit each other."""
    for name, rows, buffer in (("k", k, k_buf), ("v", v, v_buf)):
        if buffer.dim() != 3 or not buffer.is_contiguous():
            raise ValueError(f"{name}_buf must be a dense 3-D view (rows, heads, dim), got {tuple(buffer.shape)}")
        expected = (loc.numel(), *buffer.shape[1:])
        if rows.shape != expected or rows.dtype != buffer.dtype:
            raise ValueError(f"{name} must be {buffer.dtype} {expected}, got {rows.dtype} {tuple(rows.shape)}")
    require_ids("loc", loc, len(k))
    if mask.shape != loc.shape or mask.dtype != torch.bool:
        raise ValueError(f"mask must hold {len(loc)} booleans, got {mask.dtype} {tuple(mask.shape)}")


def _flat_rows(rows: torch.Tensor) -> torch.Tensor:
    """Rows may be far apart, as in a slice of a fused QKV projection, but each must be contiguous."""
    flat = rows.flatten(1)
    return flat if flat.stride(1) == 1 else flat.contiguous()
