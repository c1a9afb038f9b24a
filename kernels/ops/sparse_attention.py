"""Attention of each query over its own list of workspace rows, which serve as both keys and values."""

# Triton decides `PARTS == 2` and the dtypes as it compiles, which a type checker cannot follow.
# pyright: reportPossiblyUnboundVariable=false, reportArgumentType=false

import itertools
import math
from typing import NamedTuple

import torch
import triton
import triton.language as tl

from .device import INTERPRETED, require_launchable
from .packed_format import ROW_VALUES

HEAD_BLOCK = 64
KEY_BLOCK = 64
LOG2_E = tl.constexpr(math.log2(math.e))


class Attention(NamedTuple):
    """`max_logits` and `lse` are in natural log and leave out the sink. A query with no rows gives 0, -inf, +inf."""

    out: torch.Tensor
    max_logits: torch.Tensor
    lse: torch.Tensor


class Tiles(NamedTuple):
    heads: int
    parts: int  # programs that share a tile of heads; each computes every score, and its part of the output
    warps: int
    stages: int


@triton.jit(do_not_specialize=["kv_rows"])
def sparse_attention_kernel(
    q,
    kv,
    indices,
    lengths,
    sink,
    out,
    max_logits,
    lse,
    logit_scale,
    value_scale,
    kv_rows,
    topk,
    HEADS: tl.constexpr,
    WIDTH: tl.constexpr,
    HEAD_BLOCK: tl.constexpr,
    KEY_BLOCK: tl.constexpr,
    PARTS: tl.constexpr,
    SCORE_TYPE: tl.constexpr,
    VALUE_TYPE: tl.constexpr,
):
    head_blocks: tl.constexpr = (HEADS + HEAD_BLOCK - 1) // HEAD_BLOCK
    tile, part = tl.program_id(0) // PARTS, tl.program_id(0) % PARTS
    query = tile.to(tl.int64) // head_blocks
    heads = (tile % head_blocks) * HEAD_BLOCK + tl.arange(0, HEAD_BLOCK)
    real = heads < HEADS
    head_rows = (query * HEADS + heads)[:, None] * WIDTH
    own = part * (WIDTH // PARTS) + tl.arange(0, WIDTH // PARTS)[None, :]
    other = (1 - part) * (WIDTH // PARTS) + tl.arange(0, WIDTH // PARTS)[None, :]
    q_own = tl.load(q + head_rows + own, mask=real[:, None], other=0.0).to(SCORE_TYPE)
    if PARTS == 2:
        q_other = tl.load(q + head_rows + other, mask=real[:, None], other=0.0).to(SCORE_TYPE)
    length = topk
    if lengths is not None:
        length = tl.minimum(tl.load(lengths + query), topk)

    # Online softmax in base 2.
    peak = tl.full([HEAD_BLOCK], -float("inf"), tl.float32)
    total = tl.zeros([HEAD_BLOCK], tl.float32)
    weighted = tl.zeros([HEAD_BLOCK, WIDTH // PARTS], tl.float32)
    for start in range(0, length, KEY_BLOCK):
        slots = start + tl.arange(0, KEY_BLOCK)
        rows = tl.load(indices + query * topk + slots, mask=slots < length, other=-1)
        valid = rows.to(tl.uint32) < kv_rows.to(tl.uint32)  # a negative index is a huge one
        sources = kv + rows.to(tl.int64)[:, None] * WIDTH
        keys = tl.load(sources + own, mask=valid[:, None], other=0.0)
        scores = tl.dot(q_own, tl.trans(keys.to(SCORE_TYPE)))
        if PARTS == 2:
            other_keys = tl.load(sources + other, mask=valid[:, None], other=0.0)
            scores = tl.dot(q_other, tl.trans(other_keys.to(SCORE_TYPE)), scores)
        scores = tl.where(valid[None, :], scores * (logit_scale * LOG2_E), -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        shift = tl.where(new_peak == -float("inf"), 0.0, new_peak)
        weights = tl.exp2(scores - shift[:, None])
        decay = tl.exp2(peak - shift)
        total = total * decay + tl.sum(weights, 1)
        weighted = tl.dot(weights.to(VALUE_TYPE), keys.to(VALUE_TYPE), weighted * decay[:, None])
        peak = new_peak

    empty = total == 0.0
    total = tl.where(empty, 1.0, total)
    denominator = total
    if sink is not None:
        denominator += tl.exp2(tl.load(sink + heads, mask=real, other=0.0) * LOG2_E - tl.where(empty, 0.0, peak))
    result = weighted * (value_scale / denominator)[:, None]
    tl.store(out + head_rows + own, result.to(tl.bfloat16), mask=real[:, None])
    real &= part == 0
    tl.store(max_logits + query * HEADS + heads, peak / LOG2_E, mask=real)
    tl.store(lse + query * HEADS + heads, tl.where(empty, float("inf"), (peak + tl.log2(total)) / LOG2_E), mask=real)


def sparse_attention(
    q: torch.Tensor,
    kv: torch.Tensor,
    indices: torch.Tensor,
    *,
    softmax_scale: float = ROW_VALUES**-0.5,
    q_scale: float = 1.0,
    kv_scale: float = 1.0,
    lengths: torch.Tensor | None = None,
    sink: torch.Tensor | None = None,
    into: Attention | None = None,
    validate: bool = True,
) -> Attention:
    """Attend from `q[T,H,512]` to the rows of `kv[S,1,512]` that the first `lengths[T]` of `indices[T,1,K]` name.

    `q` and `kv` are both BF16 or both FP8, and stand for their values times `q_scale` and `kv_scale`. Indices outside
    [0, S) are ignored. `sink[H]` is one more logit, with no value. `validate=False` trusts `lengths`, and so does not
    wait for the device.
    """
    _check_inputs(q, kv, indices, lengths, sink)
    if into is not None:
        _check_outputs(into, q, [tensor for tensor in (q, kv, indices, lengths, sink) if tensor is not None])
    result = into or Attention(*(q.new_empty(shape, dtype=dtype) for shape, dtype in _output_types(q)))
    require_launchable(q, kv, indices, lengths, sink, *result)
    topk = indices.shape[2]
    if validate and lengths is not None and bool(((lengths < 0) | (lengths > topk)).any()):
        raise ValueError(f"lengths must lie in [0, {topk}], got {int(lengths.min())} to {int(lengths.max())}")
    if not q.numel():
        return result
    queries, heads, _ = q.shape
    score_type, value_type = _product_types(q.dtype)
    tiles = _tiles(q.dtype, heads)
    sparse_attention_kernel[(queries * triton.cdiv(heads, tiles.heads) * tiles.parts,)](
        q,
        kv,
        indices,
        lengths,
        sink,
        *result,
        float(softmax_scale * q_scale * kv_scale),
        float(kv_scale),
        len(kv),
        topk,
        HEADS=heads,
        WIDTH=ROW_VALUES,
        HEAD_BLOCK=tiles.heads,
        KEY_BLOCK=KEY_BLOCK,
        PARTS=tiles.parts,
        SCORE_TYPE=score_type,
        VALUE_TYPE=value_type,
        num_warps=tiles.warps,  # pyright: ignore[reportCallIssue]
        num_stages=tiles.stages,  # pyright: ignore[reportCallIssue]
    )
    return result


def _tiles(dtype: torch.dtype, heads: int) -> Tiles:
    """The fastest of a sweep on an H100. Halving the output pays only in FP8, where the repeated scores are cheap."""
    if dtype == torch.bfloat16:
        return Tiles(HEAD_BLOCK, parts=1, warps=8, stages=2)
    if heads % (2 * HEAD_BLOCK):
        return Tiles(HEAD_BLOCK, parts=2, warps=4, stages=2)
    return Tiles(2 * HEAD_BLOCK, parts=2, warps=8, stages=5)


def _product_types(dtype: torch.dtype) -> tuple[tl.dtype, tl.dtype]:
    """The operand types of the score product and of the value product."""
    if dtype == torch.float8_e4m3fn:
        # Tensor cores take FP8 only along the contiguous axis, which the value product does not sum over.
        return tl.float8e4nv, tl.float16
    # The interpreter multiplies BF16 as if it were integers.
    return (tl.float32, tl.float32) if INTERPRETED else (tl.bfloat16, tl.bfloat16)


def _output_types(q: torch.Tensor) -> list[tuple[tuple[int, ...], torch.dtype]]:
    return [(q.shape, torch.bfloat16), (q.shape[:2], torch.float32), (q.shape[:2], torch.float32)]


def _require(name: str, tensor: torch.Tensor, shape: tuple[int, ...], dtype: torch.dtype) -> None:
    if tensor.shape != shape or tensor.dtype != dtype or not tensor.is_contiguous():
        raise ValueError(f"{name} must be contiguous {dtype} {tuple(shape)}, got {tensor.dtype} {tuple(tensor.shape)}")


def _check_inputs(
    q: torch.Tensor, kv: torch.Tensor, indices: torch.Tensor, lengths: torch.Tensor | None, sink: torch.Tensor | None
) -> None:
    for name, tensor in (("q", q), ("kv", kv), ("indices", indices)):
        if tensor.dim() != 3:
            raise ValueError(f"{name} must be 3-D, got {tuple(tensor.shape)}")
    if q.dtype not in (torch.bfloat16, torch.float8_e4m3fn):
        raise ValueError(f"q must be bfloat16 or float8_e4m3fn, got {q.dtype}")
    queries, heads, _ = q.shape
    _require("q", q, (queries, heads, ROW_VALUES), q.dtype)
    _require("kv", kv, (len(kv), 1, ROW_VALUES), q.dtype)
    _require("indices", indices, (queries, 1, indices.shape[2]), torch.int32)
    if lengths is not None:
        _require("lengths", lengths, (queries,), torch.int32)
    if sink is not None:
        if lengths is None:
            raise ValueError("sink needs lengths")
        _require("sink", sink, (heads,), torch.float32)


def _check_outputs(outputs: Attention, q: torch.Tensor, inputs: list[torch.Tensor]) -> None:
    for name, tensor, (shape, dtype) in zip(outputs._fields, outputs, _output_types(q), strict=True):
        _require(name, tensor, shape, dtype)
    for first, second in itertools.chain(itertools.combinations(outputs, 2), itertools.product(outputs, inputs)):
        start = max(first.data_ptr(), second.data_ptr())
        if start < min(first.data_ptr() + first.nbytes, second.data_ptr() + second.nbytes):
            raise ValueError("outputs must not alias each other or an input")
