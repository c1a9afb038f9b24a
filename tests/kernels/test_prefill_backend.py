"""The real backend on a fake pool: two requests of 96 and 144 tokens, extended by 3 and 2."""

from dataclasses import replace
from unittest import mock

import pytest
import torch
from fake_pool import make_fake_pool
from kernel_references import as_fp8, attend, relative_error, unpack
from kernel_suite import DEVICE, random_ids, random_values, register_cuda_ci, run_as_script

from suitegate.kernels.sparse import backend as backend_module
from suitegate.kernels.sparse.backend import SparsePrefillBackend, workspace_dtype
from suitegate.kernels.sparse.metadata import Chunk
from suitegate.kernels.sparse.packing import empty_pages, write_rows

register_cuda_ci(est_time=20, suite="sparse-prefill")

PAGE_SIZE = 64
TOPK = 30  # more than the first request has compressed rows, fewer than the second
QUERIES = [(0, 93), (0, 94), (0, 95), (1, 142), (1, 143)]  # request, position
MAPPING = random_ids(384, 384, seed=1)
CHUNK = Chunk(
    request_slots=[2, 0],
    seq_lens=[96, 144],
    extend_lens=[3, 2],
    req_to_token=(random_ids(3 * 160, 3 * 160, seed=2) % 384).view(3, 160).int(),
    page_table=torch.tensor([[3], [1]], dtype=torch.int32, device=DEVICE),
)
CHOICES = torch.full((5, TOPK), -1, dtype=torch.int32, device=DEVICE)
for choices, (_, position) in zip(CHOICES, QUERIES, strict=True):
    choices[: (position + 1) // 4] = random_ids(TOPK, (position + 1) // 4, seed=position)


def filled_pages(rows, seed):
    pages = empty_pages(rows, PAGE_SIZE, DEVICE)
    write_rows(pages, PAGE_SIZE, torch.arange(rows, device=DEVICE), random_values(rows, 512, seed=seed))
    return pages


WINDOW_PAGES, COMPRESSED_PAGES = filled_pages(384, seed=3), filled_pages(256, seed=4)


def make_backend():
    return SparsePrefillBackend(make_fake_pool(PAGE_SIZE, MAPPING, WINDOW_PAGES, COMPRESSED_PAGES))


def query_and_sink(heads):
    return random_values(5, 1, heads, 512, seed=5), torch.linspace(-2, 6, heads, device=DEVICE)


def window_rows(request, positions):
    return unpack(WINDOW_PAGES, PAGE_SIZE, MAPPING[CHUNK.req_to_token[CHUNK.request_slots[request], list(positions)]])


def compressed_rows(request, rows):
    return unpack(COMPRESSED_PAGES, PAGE_SIZE, [int(CHUNK.page_table[request, 0]) * PAGE_SIZE + row for row in rows])


def attended_rows(query, ratio, start=0):
    request, position = QUERIES[query]
    visible = (position + 1) // ratio if ratio else 0
    chosen = CHOICES[query, :visible].tolist() if ratio == 4 else range(visible)
    window = range(max(start, position - 127), position + 1)
    return torch.cat([compressed_rows(request, chosen), window_rows(request, window)])


def expected_output(q, sink, ratio, quantise=lambda values: values):
    rows = [quantise(attended_rows(query, ratio)) for query in range(5)]
    return torch.stack([attend(quantise(q[query, 0]), rows[query], sink)[0] for query in range(5)])


def watch_attention():
    return mock.patch.object(backend_module, "sparse_attention", wraps=backend_module.sparse_attention)


def test_precision_selector():
    assert workspace_dtype("auto") == workspace_dtype("bf16") == torch.bfloat16
    assert workspace_dtype("q8kv8") == torch.float8_e4m3fn
    with pytest.raises(ValueError, match="one of auto, bf16, q8kv8, got 'fp8'"):
        workspace_dtype("fp8")


@pytest.mark.parametrize("ratio", [0, 4, 128])
def test_workspaces_and_indices(ratio):
    backend, (q, sink) = make_backend(), query_and_sink(16)
    with watch_attention() as attention:
        out = backend.forward(q, 0, ratio, CHUNK, sink, topk_indices=CHOICES)
        out8 = backend.forward(q, 0, ratio, CHUNK, sink, topk_indices=CHOICES, precision="q8kv8")
    ((_, workspace, indices), options), ((q8, workspace8, indices8), options8) = attention.call_args_list

    compressed = [
        compressed_rows(request, range(seq // ratio if ratio else 0)) for request, seq in enumerate((96, 144))
    ]
    expected = torch.cat([*compressed, window_rows(0, range(96)), window_rows(1, range(15, 144))])
    assert torch.equal(workspace[:, 0].cpu().double(), expected)
    torch.testing.assert_close(workspace8[:-1].float(), workspace.float(), atol=0.03, rtol=0.2)
    assert not workspace8[-1].float().any()

    assert options8["lengths"] is options["lengths"], "both precisions share the chunk's metadata"
    assert indices.shape == indices8.shape == (5, 1, 256 if ratio else 128)
    for query, length in enumerate(options["lengths"].tolist()):
        assert torch.equal(expected[indices[query, 0, :length].cpu()], attended_rows(query, ratio))
        assert torch.equal(indices8[query, 0, :length], indices[query, 0, :length])
        assert (indices[query, 0, length:] == -1).all() and (indices8[query, 0, length:] == len(expected)).all()

    assert q8.shape == (5, 64, 512) and torch.equal(q8[:, :16].float(), as_fp8(q[:, 0]).float())
    assert not q8[:, 16:].float().any()
    assert options8["sink"].tolist() == sink.tolist() + [0] * 48
    assert (out.shape, out.dtype) == (out8.shape, out8.dtype) == ((5, 16, 512), torch.bfloat16)
    assert relative_error(out, expected_output(q, sink, ratio)) < 0.01
    assert relative_error(out8, expected_output(q, sink, ratio, as_fp8)) < 0.03


def test_real_kernels_agree_in_both_precisions():
    backend, (q, sink) = make_backend(), query_and_sink(64)
    out = backend.forward(q, 0, 4, CHUNK, sink, topk_indices=CHOICES, precision="bf16")
    out8 = backend.forward(q, 0, 4, CHUNK, sink, topk_indices=CHOICES, precision="q8kv8")
    assert relative_error(out, expected_output(q, sink, 4)) < 0.01
    assert relative_error(out8, expected_output(q, sink, 4, as_fp8)) < 0.03
    assert relative_error(out8, expected_output(q, sink, 4)) < 0.10
    assert relative_error(out8, out) < 0.10


def test_layers_share_metadata_and_workspace_but_not_choices():
    backend, (q, sink) = make_backend(), query_and_sink(16)
    stray = CHOICES.clone()
    stray[0, :2] = torch.tensor([23, -5])  # position 93 sees compressed rows 0 to 22
    with watch_attention() as attention:
        backend.forward(q, 0, 4, CHUNK, sink, topk_indices=CHOICES, precision="q8kv8")
        backend.forward(q, 1, 4, CHUNK, sink, topk_indices=stray, precision="q8kv8")
        backend.forward(q, 2, 0, replace(CHUNK, replay_starts=[90, 0]), sink, precision="q8kv8")
    first, second, replayed = attention.call_args_list
    assert first.kwargs["lengths"] is second.kwargs["lengths"]
    assert first.args[1].data_ptr() == second.args[1].data_ptr() == replayed.args[1].data_ptr()
    assert second.args[2][0, 0, :2].tolist() == [-1, -1]
    assert torch.equal(second.args[2][:, :, 2:], first.args[2][:, :, 2:])
    assert not replayed.args[1][-1].float().any(), "the zero row is cleared again in a reused workspace"
    assert replayed.kwargs["lengths"].tolist() == [4, 5, 6, 128, 128]
    assert replayed.args[2][0, 0, :4].tolist() == [90, 91, 92, 93]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ratio": 8}, "ratio must be one of"),
        ({"ratio": 4}, "needs topk_indices"),
        ({"ratio": 4, "topk_indices": CHOICES[:4]}, "needs topk_indices"),
        ({"q": torch.zeros(5, 1, 16, 512)}, "q must be bfloat16"),
        ({"q": torch.zeros(4, 1, 16, 512, dtype=torch.bfloat16)}, r"q must be bfloat16 \(5,"),
        ({"sink": torch.zeros(64)}, r"sink must be float32 \(16,\)"),
        ({"new_rows": torch.zeros(4, 512)}, "new_rows must be"),
        ({"ratio": 128, "chunk": replace(CHUNK, page_table=CHUNK.page_table[:, :0])}, "page_table needs 1 page"),
    ],
)
def test_refused_inputs(changes, message):
    q, sink = query_and_sink(16)
    with pytest.raises(ValueError, match=message):
        make_backend().forward(**{"q": q, "layer": 0, "ratio": 0, "chunk": CHUNK, "sink": sink} | changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seq_lens": [96]}, "for each of one or more requests"),
        ({"extend_lens": [97, 2]}, "cannot extend by 97"),
        ({"replay_starts": [94, 0]}, "from a start at 94"),
        ({"request_slots": [3, 0]}, "slot 3"),
        ({"seq_lens": [96, 161]}, "161 tokens"),
        ({"req_to_token": CHUNK.req_to_token.long()}, "int32"),
    ],
)
def test_refused_chunks(changes, message):
    with pytest.raises(ValueError, match=message):
        replace(CHUNK, **changes)


if __name__ == "__main__":
    run_as_script(__file__)
