"""Dequantise rows of packed pages into a workspace."""

import torch
import triton
import triton.language as tl

from . import packed_format as packed
from .device import INTERPRETED, require_ids, require_launchable

ROWS_PER_PROGRAM = 32 if INTERPRETED else 4


@triton.jit(do_not_specialize=["count", "capacity"])
def gather_kernel(
    pages,
    ids,
    out,
    count,
    capacity,
    PAGE_SIZE: tl.constexpr,
    PAGE_BYTES: tl.constexpr,
    DATA_BYTES: tl.constexpr,
    SCALE_BYTES: tl.constexpr,
    FP8_VALUES: tl.constexpr,
    GROUP: tl.constexpr,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
):
    rows = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    token = tl.load(ids + rows, mask=rows < count, other=-1).to(tl.int64)
    live = (token >= 0) & (token < capacity)
    page = pages + (token // PAGE_SIZE) * PAGE_BYTES
    scales = page + PAGE_SIZE * DATA_BYTES + (token % PAGE_SIZE) * SCALE_BYTES
    record = tl.load(scales.to(tl.pointer_type(tl.int64)), mask=live, other=0)[:, None]
    data = (page + (token % PAGE_SIZE) * DATA_BYTES)[:, None]
    live = live[:, None]

    columns = tl.arange(0, WIDTH)[None, :]
    quantised = columns < FP8_VALUES
    # Eight codes a thread, to match the eight values of a 16-byte store: otherwise threads would have to exchange them.
    codes = tl.load(data + tl.max_contiguous(columns, [1, 8]), mask=live & quantised, other=0)
    tail = (data + FP8_VALUES).to(tl.pointer_type(tl.bfloat16)) - FP8_VALUES
    plain = tl.load(tail + columns, mask=live & ~quantised)

    # A scale byte has float32's bias, so shifted into the exponent field it is the scale itself.
    exponents = (record >> (columns // GROUP * 8)).to(tl.int32) & 0xFF
    values = codes.to(tl.float8e4nv, bitcast=True).to(tl.float32) * (exponents << 23).to(tl.float32, bitcast=True)
    values = tl.where(quantised, values, plain.to(tl.float32))
    tl.store(out + rows[:, None] * WIDTH + columns, values.to(out.dtype.element_ty), mask=live)


def gather_rows(pages: torch.Tensor, page_size: int, ids: torch.Tensor, out: torch.Tensor) -> None:
    """Unpack row `ids[i]` into `out[i]`, which is BF16 or FP8. An id outside the pages leaves its row untouched."""
    _check(pages, page_size, ids, out)
    if not len(ids):
        return
    if INTERPRETED and out.dtype == torch.float8_e4m3fn:
        # The interpreter misrounds casts to FP8. BF16 holds every unpacked value exactly, so let torch round.
        exact = out.to(torch.bfloat16)
        gather_rows(pages, page_size, ids, exact)
        out.copy_(packed.to_fp8(exact))
        return
    gather_kernel[(triton.cdiv(len(ids), ROWS_PER_PROGRAM),)](
        pages,
        ids.contiguous(),
        out,
        len(ids),
        len(pages) * page_size,
        PAGE_SIZE=page_size,
        PAGE_BYTES=pages.shape[1],
        DATA_BYTES=packed.DATA_BYTES,
        SCALE_BYTES=packed.SCALE_BYTES,
        FP8_VALUES=packed.FP8_VALUES,
        GROUP=packed.SCALE_GROUP,
        WIDTH=packed.ROW_VALUES,
        ROWS=ROWS_PER_PROGRAM,
        num_warps=2,  # pyright: ignore[reportCallIssue]
    )


def _check(pages: torch.Tensor, page_size: int, ids: torch.Tensor, out: torch.Tensor) -> None:
    page_bytes = packed.packed_page_bytes(page_size)
    if pages.shape[1:] != (page_bytes,) or pages.dtype != torch.uint8 or not pages.is_contiguous():
        raise ValueError(
            f"pages of {page_size} rows must be contiguous uint8 (pages, {page_bytes}), "
            f"got {pages.dtype} {tuple(pages.shape)}"
        )
    if out.shape[1:] != (1, packed.ROW_VALUES) or not out.is_contiguous():
        raise ValueError(f"out must be a dense 3-D view (rows, 1, {packed.ROW_VALUES}), got {tuple(out.shape)}")
    if out.dtype not in (torch.bfloat16, torch.float8_e4m3fn):
        raise ValueError(f"out must be bfloat16 or float8_e4m3fn, got {out.dtype}")
    require_ids("ids", ids, len(out))
    require_launchable(pages, ids, out)
