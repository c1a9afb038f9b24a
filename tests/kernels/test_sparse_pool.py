"""The packed row format, and the sparse pool's accessors."""

import math

import pytest
import torch
from kernel_references import E4M3, unpack
from kernel_suite import random_values, register_cpu_ci, run_as_script

from suitegate.kernels.sparse.packing import empty_pages, pack_rows, write_rows
from suitegate.kernels.sparse.pool import SparseKVPool

register_cpu_ci(est_time=5, suite="unit")


def make_pool(**changes):
    fields = {"size": 1024, "page_size": 256, "swa_page_size": 64, "ratios": (0, 4, 128), "swa_size": 320}
    return SparseKVPool(device="cpu", **fields | changes)


@pytest.mark.parametrize(("page_size", "page_bytes"), [(1, 1152), (2, 1728), (64, 37440), (72, 42048), (256, 149760)])
def test_pages_are_padded_to_whole_rows(page_size, page_bytes):
    assert empty_pages(2 * page_size + 1, page_size, "cpu").shape == (3, page_bytes)


@pytest.mark.parametrize("largest", [0.0, 1e-9, 0.875, 1.0, 447.0, 448.0, 450.0, 896.0, 3e38])
def test_the_scale_is_the_smallest_power_of_two_that_fits(largest):
    row = torch.zeros(1, 512)
    row[0, 64 * 3 + 5] = -largest
    _, scales = pack_rows(row)
    exponent, floor = (math.ceil(math.log2(value / 448)) + 127 for value in (max(largest, 1e-8), 1e-8))
    assert scales.tolist() == [[floor, floor, floor, exponent, floor, floor, floor, 0]]


def test_each_value_becomes_the_nearest_code_and_the_tail_is_exact():
    rows = random_values(5, 512, seed=1, device="cpu") * 4.0 ** torch.arange(8).repeat_interleave(64).bfloat16()
    pages, ids = empty_pages(12, 4, "cpu"), torch.tensor([9, 0, 3, 4, 11])
    write_rows(pages, 4, ids, rows)
    stored, rows = unpack(pages, 4, ids), rows.double()
    scales = (2 ** (rows[:, :448].view(5, 7, 64).abs().amax(2) / 448).log2().ceil()).repeat_interleave(64, 1)
    nearest = (rows[:, :448, None] - scales[:, :, None] * E4M3[~E4M3.isnan()]).abs().amin(2)
    assert torch.equal((stored - rows)[:, :448].abs(), nearest)
    assert torch.equal(stored[:, 448:], rows[:, 448:])
    assert not unpack(pages, 4, [1, 2, 5, 8, 10]).any()
    assert not pages[:, 4 * 584 :].any()


def test_a_paged_pool_has_a_window_cache_for_every_layer():
    pool = make_pool()
    assert (pool.request_window, pool.swa_kv_pool.page_size, pool.swa_page_size) == (None, 64, 64)
    assert (pool.full_to_swa_index_mapping.dtype, len(pool.full_to_swa_index_mapping)) == (torch.int64, 1024)
    pool.set_swa_key_buffer(1, torch.tensor([319]), torch.ones(1, 512))
    assert [unpack(pool.get_swa_key_buffer_radix(layer), 64, [319]).sum() for layer in range(3)] == [0, 512, 0]


@pytest.mark.parametrize(("page_size", "capacity"), [(32, 128), (96, 192), (256, 256)])
def test_encoder_replay_gives_each_request_a_ring_of_whole_pages(page_size, capacity):
    pool = make_pool(size=768, page_size=768, swa_page_size=page_size, swa_size=None, replay_requests=3)
    assert (pool.swa_kv_pool, pool.request_window.capacity) == (None, capacity)
    assert len(pool.get_swa_key_buffer_radix(2)) == 3 * capacity // page_size


def test_the_window_s_page_size_is_known_with_and_without_a_request_window():
    assert make_pool().get_swa_key_page_size() == 64
    assert make_pool(swa_page_size=32, swa_size=None, replay_requests=2).get_swa_key_page_size() == 32


@pytest.mark.parametrize(("layer", "page_size"), [(1, 64), (2, 2)])
def test_a_compressed_cache_has_one_row_for_each_ratio_tokens(layer, page_size):
    pool, last = make_pool(), 4 * page_size - 1
    assert (pool.get_extra_key_page_size(layer), len(pool.get_extra_key_buffer(layer))) == (page_size, 4)
    pool.set_extra_key_buffer(layer, torch.tensor([last]), torch.ones(1, 512))
    assert unpack(pool.get_extra_key_buffer(layer), page_size, [last]).sum() == 512


REFUSALS = {
    "other ratio": (lambda: make_pool(ratios=(0, 8)), r"one of \(0, 4, 128\), got 8"),
    "ratio above the page": (lambda: make_pool(page_size=64), "ratio 128 must divide"),
    "window pages": (lambda: make_pool(swa_page_size=96), "96 must divide page_size 256"),
    "part of a page": (lambda: make_pool(size=1000), "whole pages"),
    "no layers": (lambda: make_pool(ratios=()), "must be positive"),
    "no window": (lambda: make_pool(swa_size=None), "give either"),
    "two windows": (lambda: make_pool(replay_requests=2), "give either"),
    "page size of ratio 0": (lambda: make_pool().get_extra_key_page_size(0), "ratio 0"),
    "buffer of ratio 0": (lambda: make_pool().get_extra_key_buffer(0), "ratio 0"),
    "row width": (lambda: pack_rows(torch.zeros(2, 576)), "512"),
    "too few ids": (lambda: make_pool().set_swa_key_buffer(0, torch.tensor([1]), torch.zeros(2, 512)), "as many ids"),
}


@pytest.mark.parametrize(("act", "message"), REFUSALS.values(), ids=REFUSALS)
def test_refusals(act, message):
    with pytest.raises(ValueError, match=message):
        act()


if __name__ == "__main__":
    run_as_script(__file__)
