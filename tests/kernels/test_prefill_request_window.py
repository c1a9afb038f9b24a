"""The real backend on real pools: a request window gives what a paged cache gives, chunk after chunk."""

import pytest
import torch
from kernel_references import attend, relative_error, unpack
from kernel_suite import DEVICE, random_ids, random_values, register_cuda_ci, run_as_script

from suitegate.kernels.sparse.backend import SparsePrefillBackend
from suitegate.kernels.sparse.metadata import Chunk
from suitegate.kernels.sparse.pool import SparseKVPool

register_cuda_ci(est_time=15, suite="sparse-prefill")

SLOTS = [2, 1]
REQ_TO_TOKEN = random_ids(3 * 512, 3 * 512, seed=1).view(3, 512).int()
PAGE_TABLE = torch.tensor([[5, 0], [2, 3]], dtype=torch.int32, device=DEVICE)
ROWS = random_values(2, 512, 512, seed=2)  # request, position
SINK = torch.linspace(-2, 6, 16, device=DEVICE)


def make_pool(**window):
    pool = SparseKVPool(size=1536, page_size=256, swa_page_size=64, ratios=(0, 128), device=DEVICE, **window)
    pool.full_to_swa_index_mapping.copy_(random_ids(1536, 1536, seed=3))
    pool.set_extra_key_buffer(1, torch.arange(12, device=DEVICE), random_values(12, 512, seed=4))
    return pool


def chunk_of(*spans, replay_starts=None):
    """The chunk in which each request computes these positions, with its queries and its new rows."""
    seq_lens, extend_lens = [span.stop for span in spans], [len(span) for span in spans]
    chunk = Chunk(SLOTS[: len(spans)], seq_lens, extend_lens, REQ_TO_TOKEN, PAGE_TABLE[: len(spans)], replay_starts)
    rows = torch.cat([ROWS[request, span.start : span.stop] for request, span in enumerate(spans)])
    return chunk, random_values(len(rows), 1, 16, 512, seed=len(rows)), rows


def paged_pool_holding_every_row():
    pool = make_pool(swa_size=1536)
    pool.set_swa_key_buffer(1, pool.full_to_swa_index_mapping[REQ_TO_TOKEN[SLOTS]].flatten(), ROWS.flatten(0, 1))
    return pool


def ring_pool_holding(*ends):
    """Each request's ring, as it stands once the positions below its end have been computed."""
    pool = make_pool(replay_requests=3)
    for request, end in enumerate(ends):
        positions = torch.arange(max(0, end - 128), end, device=DEVICE)
        pool.set_swa_key_buffer(1, SLOTS[request] * 128 + positions % 128, ROWS[request, positions])
    return pool


@pytest.mark.parametrize("precision", ["bf16", "q8kv8"])
def test_a_request_window_matches_a_paged_cache(precision):
    paged = SparsePrefillBackend(paged_pool_holding_every_row())
    ring = SparsePrefillBackend(ring_pool_holding(381, 0))
    # The first request wraps around its ring, so its new rows replace history that it still attends to.
    for spans in [(range(381, 386), range(2)), (range(386, 388), range(2, 3))]:
        chunk, q, rows = chunk_of(*spans)
        out = ring.forward(q, 1, 128, chunk, SINK, new_rows=rows, precision=precision)
        assert torch.equal(out, paged.forward(q, 1, 128, chunk, SINK, precision=precision))

    pool = paged.pool
    compressed = unpack(pool.get_extra_key_buffer(1), 2, [10, 11, 0])
    window = unpack(pool.get_swa_key_buffer_radix(1), 64, pool.full_to_swa_index_mapping[REQ_TO_TOKEN[2, 260:388]])
    expected, _, _ = attend(q[1, 0], torch.cat([compressed, window]), SINK)
    assert relative_error(out[1:2], expected[None]) < {"bf16": 0.01, "q8kv8": 0.10}[precision]


def test_a_replay_ignores_what_its_ring_held_and_leaves_its_last_window_there():
    chunk, q, rows = chunk_of(range(200, 331), replay_starts=[200])
    ring, paged = ring_pool_holding(77), paged_pool_holding_every_row()
    out = SparsePrefillBackend(ring).forward(q, 1, 0, chunk, SINK, new_rows=rows)
    assert torch.equal(ring.get_swa_key_buffer_radix(1), ring_pool_holding(331).get_swa_key_buffer_radix(1))

    stored = unpack(paged.get_swa_key_buffer_radix(1), 64, paged.full_to_swa_index_mapping[REQ_TO_TOKEN[2, 200:331]])
    expected = [attend(q[query, 0], stored[max(0, query - 127) : query + 1], SINK)[0] for query in range(131)]
    assert relative_error(out, torch.stack(expected)) < 0.01


def test_a_paged_cache_stores_the_new_rows_that_it_is_given():
    chunk, q, rows = chunk_of(range(2), range(1))
    empty, filled = SparsePrefillBackend(make_pool(swa_size=1536)), SparsePrefillBackend(paged_pool_holding_every_row())
    expected = filled.forward(q, 1, 0, chunk, SINK)
    assert torch.equal(empty.forward(q, 1, 0, chunk, SINK, new_rows=rows), expected)
    assert torch.equal(empty.forward(q, 1, 0, chunk, SINK), expected)


def test_a_request_window_needs_the_new_rows():
    chunk, q, _ = chunk_of(range(3))
    with pytest.raises(ValueError, match="needs new_rows"):
        SparsePrefillBackend(make_pool(replay_requests=3)).forward(q, 0, 0, chunk, SINK)


if __name__ == "__main__":
    run_as_script(__file__)
