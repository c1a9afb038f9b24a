"""Sparse attention, against float64."""

import math

import pytest
import torch
from kernel_references import as_fp8, attend, relative_error
from kernel_suite import DEVICE, ON_GPU, random_ids, random_values, register_cuda_ci, run_as_script

from suitegate.kernels.ops.sparse_attention import Attention, sparse_attention

register_cuda_ci(est_time=30, suite="jit-kernel")

ROWS = 300
LIMITS = {"bf16": 0.01, "fp8": 0.03}
each_precision = pytest.mark.parametrize("precision", LIMITS)


def inputs(queries, heads, topk, precision="bf16", deviation=1.0):
    q = random_values(queries, heads, 512, seed=1, deviation=deviation)
    kv = random_values(ROWS, 1, 512, seed=2)
    indices = torch.stack([random_ids(topk, ROWS, seed=query) for query in range(queries)]).int()[:, None]
    return (as_fp8(q), as_fp8(kv), indices) if precision == "fp8" else (q, kv, indices)


def lengths_of(*values):
    return torch.tensor(values, dtype=torch.int32, device=DEVICE)


def reference(q, kv, indices, lengths=None, sink=None):
    kv, results = kv.cpu().double()[:, 0], []
    for query, listed in enumerate(indices[:, 0].tolist()):
        listed = listed if lengths is None else listed[: lengths[query]]
        results.append(attend(q[query], kv[[row for row in listed if 0 <= row < len(kv)]], sink))
    return Attention(*(torch.stack(parts) for parts in zip(*results, strict=True)))


def assert_matches(actual, expected, precision):
    assert (actual.out.dtype, actual.max_logits.dtype, actual.lse.dtype) == (torch.bfloat16, *[torch.float32] * 2)
    assert relative_error(actual.out, expected.out) < LIMITS[precision]
    for name in ("max_logits", "lse"):
        logits = getattr(actual, name).cpu().double()
        torch.testing.assert_close(logits, getattr(expected, name).double(), atol=0.01, rtol=0.005)


def poisoned_outputs(q):
    shapes = ((q.shape, torch.bfloat16), (q.shape[:2], torch.float32), (q.shape[:2], torch.float32))
    return Attention(*(torch.full(shape, math.nan, dtype=dtype, device=DEVICE) for shape, dtype in shapes))


@each_precision
@pytest.mark.parametrize(("heads", "topk"), [(64, 256), (128, 128), (16, 77), (80, 1)])
def test_every_output_is_written_and_matches(heads, topk, precision):
    q, kv, indices = inputs(3, heads, topk, precision)
    into = poisoned_outputs(q)
    assert sparse_attention(q, kv, indices, into=into) is into
    assert_matches(into, reference(q, kv, indices), precision)


@each_precision
@pytest.mark.parametrize("with_sink", [False, True])
def test_ragged_lengths_and_the_sink(with_sink, precision):
    q, kv, indices = inputs(6, 64, 256, precision)
    lengths = lengths_of(256, 1, 0, 63, 64, 129)
    sink = torch.linspace(-3, 7, 64, device=DEVICE) if with_sink else None
    actual = sparse_attention(q, kv, indices, lengths=lengths, sink=sink)
    assert_matches(actual, reference(q, kv, indices, lengths, sink), precision)


@each_precision
def test_indices_outside_the_workspace_are_ignored_and_empty_rows_are_marked(precision):
    q, kv, indices = inputs(4, 64, 256, precision)
    surrounded = torch.full((ROWS + 2, 1, 512), math.nan, device=DEVICE).to(kv.dtype)
    surrounded[1:-1] = kv
    indices[0, 0, ::2], indices[1, 0, :200], indices[2, 0, 100:] = -1, ROWS, 2**31 - 1
    indices[3, 0, :128], indices[3, 0, 128:] = -1, ROWS
    actual = sparse_attention(q, surrounded[1:-1], indices, into=poisoned_outputs(q))
    assert_matches(actual, reference(q, kv, indices), precision)
    assert not actual.out[3].any()
    assert (actual.max_logits[3] == -math.inf).all() and (actual.lse[3] == math.inf).all()


def test_large_logits_and_sinks_do_not_overflow():
    q, kv, indices = inputs(2, 64, 256, deviation=60)
    lengths, sink = lengths_of(256, 200), torch.tensor([-math.inf, 0, 150, 500] * 16, device=DEVICE)
    actual = sparse_attention(q, kv, indices, lengths=lengths, sink=sink)
    assert_matches(actual, reference(q, kv, indices, lengths, sink), "bf16")


def test_scales_restore_the_values_that_were_quantised():
    q, kv, indices = inputs(3, 64, 128)
    q8, kv8 = as_fp8(q * 16), as_fp8(kv * 4)
    actual = sparse_attention(q8, kv8, indices, softmax_scale=2 / math.sqrt(512), q_scale=1 / 32, kv_scale=1 / 4)
    assert_matches(actual, reference(q8.float() / 16, kv8.float() / 4, indices), "fp8")
    assert relative_error(actual.out, reference(q, kv, indices).out) < 0.10


@pytest.mark.skipif(not ON_GPU, reason="the interpreter runs one program at a time, so nothing can race")
@each_precision
def test_ten_launches_agree(precision):
    q, kv, indices = inputs(512, 64, 256, precision)
    first = sparse_attention(q, kv, indices)
    assert_matches(first, reference(q, kv, indices), precision)
    for _ in range(9):
        assert all(map(torch.equal, sparse_attention(q, kv, indices), first))


@pytest.mark.skipif(not ON_GPU, reason="needs 4 GiB of GPU memory")
def test_offsets_past_two_to_the_31():
    q, kv, indices = inputs(3, 64, 256)
    large = torch.zeros(2**22 + ROWS, 1, 512, dtype=torch.bfloat16, device=DEVICE)
    large[2**22 :] = kv
    assert_matches(sparse_attention(q, large, indices + 2**22), reference(q, kv, indices), "bf16")


def test_no_queries_and_no_indices():
    q, kv, indices = inputs(2, 64, 128)
    assert sparse_attention(q[:0], kv, indices[:0]).out.shape == (0, 64, 512)
    assert_matches(sparse_attention(q, kv, indices[:, :, :0]), reference(q, kv, indices[:, :, :0]), "bf16")


def sharing_logits(q):
    outputs = poisoned_outputs(q)
    return outputs._replace(lse=outputs.max_logits)


REFUSALS = {
    "length -1": (lambda q, kv: {"lengths": lengths_of(5, -1)}, r"lengths must lie in \[0, 128\]"),
    "length K+1": (lambda q, kv: {"lengths": lengths_of(129, 5)}, r"lengths must lie in \[0, 128\]"),
    "int64 lengths": (lambda q, kv: {"lengths": lengths_of(1, 5).long()}, "lengths must be"),
    "sink alone": (lambda q, kv: {"sink": torch.zeros(64, device=DEVICE)}, "sink needs lengths"),
    "short sink": (lambda q, kv: {"lengths": lengths_of(1, 5), "sink": torch.zeros(8, device=DEVICE)}, "sink must be"),
    "narrow q": (lambda q, kv: {"q": q[:, :, :256].contiguous()}, "q must be .* 512"),
    "wide kv": (lambda q, kv: {"kv": kv.new_zeros(ROWS, 1, 576)}, "kv must be .* 512"),
    "4-D kv": (lambda q, kv: {"kv": kv[None]}, "kv must be 3-D"),
    "mixed types": (lambda q, kv: {"kv": as_fp8(kv)}, "kv must be contiguous torch.bfloat16"),
    "float32": (lambda q, kv: {"q": q.float(), "kv": kv.float()}, "bfloat16 or float8_e4m3fn"),
    "int64 indices": (lambda q, kv: {"indices": q.new_zeros(2, 1, 128, dtype=torch.int64)}, "indices must be"),
    "out is q": (lambda q, kv: {"into": poisoned_outputs(q)._replace(out=q)}, "alias"),
    "lse is max_logits": (lambda q, kv: {"into": sharing_logits(q)}, "alias"),
    "short out": (lambda q, kv: {"into": poisoned_outputs(q[:1])}, "out must be"),
}


@pytest.mark.parametrize(("changes", "message"), REFUSALS.values(), ids=REFUSALS)
def test_refusals(changes, message):
    q, kv, indices = inputs(2, 64, 128)
    with pytest.raises(ValueError, match=message):
        sparse_attention(**{"q": q, "kv": kv, "indices": indices} | changes(q, kv))


if __name__ == "__main__":
    run_as_script(__file__)
