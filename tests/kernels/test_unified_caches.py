"""Id translation, allocation, writes and page moves, on pools in main memory."""

import random

import pytest
import torch
from kernel_suite import random_bytes, random_values, register_cpu_ci, run_as_script
from unified_pools import hybrid_pool, mamba, mha, mla

from suitegate.kernels.unified.allocator import HybridSwaAllocator, UnifiedAllocator
from suitegate.kernels.unified.caches import HybridSwaCache, MambaCache, MHACache, MLACache
from suitegate.kernels.unified.page_table import PageTable
from suitegate.kernels.unified.pool import UnifiedKVPool
from suitegate.kernels.unified.views import paged_mha_views

register_cpu_ci(est_time=5, suite="unit")


def page_table(blocks_per_page=6):
    """Pages of four tokens. Virtual page 2 is freed."""
    table = PageTable(4, 4, blocks_per_page, "cpu")
    table.v2p[:4] = torch.tensor([0, 7, -1, 3])
    return table


def test_translation_keeps_the_shape_and_sends_tombstones_and_padding_to_the_sink():
    loc = torch.tensor([[4, 7, 13], [8, 11, -1]], dtype=torch.int32)
    physical, kernel = page_table().translate_kv_loc(loc), page_table().translate_kv_loc_for_kernel(loc)
    assert physical.tolist() == [[28, 31, 13], [0, 0, 0]]
    assert kernel.tolist() == [[168, 171, 73], [0, 0, 0]]
    assert physical.dtype == kernel.dtype == torch.int64
    assert torch.equal(page_table(blocks_per_page=1).translate_kv_loc_for_kernel(loc), physical)


def test_out_may_be_the_input():
    loc = torch.tensor([5, 14, 9])
    assert page_table().translate_kv_loc_for_kernel(loc, out=loc) is loc
    assert loc.tolist() == [169, 74, 0]


@pytest.mark.parametrize("out", [torch.empty(2, dtype=torch.int32), torch.empty(3, dtype=torch.int64)])
def test_out_must_be_int64_of_the_input_s_shape(out):
    with pytest.raises(ValueError, match="out must be int64"):
        page_table().translate_kv_loc(torch.tensor([4, 5]), out=out)


def test_block_table_translates_only_live_prefixes():
    stale = 10**6
    req_to_token = torch.tensor([[4, 5, 6, 7, 12, stale], [12, 13, stale, stale, stale, stale]], dtype=torch.int32)
    assert page_table().block_table(req_to_token, torch.tensor([5, 2])).tolist() == [[42, 18], [18, 0]]


def test_pool_and_allocator_translate_to_the_window_sub_pool_alike():
    cache = HybridSwaCache(hybrid_pool(), "full", "swa")
    allocator = HybridSwaAllocator(cache)
    loc = allocator.alloc(6, "full", "swa")
    last_page = 23 * 16
    expected = [last_page, last_page + 1, last_page + 2, last_page + 3, last_page - 16, last_page - 15]
    assert cache.translate_loc_from_full_to_swa(loc).tolist() == expected
    assert allocator.translate_loc_from_full_to_swa(loc).tolist() == expected
    allocator.free(loc[:4], "swa")
    assert cache.translate_loc_from_full_to_swa(loc).tolist() == [0, 0, 0, 0, last_page, last_page + 1]
    assert cache.full.table.translate_kv_loc(loc).tolist() == [4, 5, 6, 7, 8, 9]


@pytest.mark.parametrize("page_size", [1, 4])
def test_churn_loses_no_row_and_keeps_the_sink_apart(page_size):
    cache = HybridSwaCache(hybrid_pool(page_size, pages=24), "full", "swa")
    allocator, halves = HybridSwaAllocator(cache), {"full": cache.full, "swa": cache.swa}
    chance, live, refused = random.Random(page_size), [], 0
    for step in range(120):
        names = chance.choice([("full",), ("swa",), ("full", "swa")])
        loc = allocator.alloc(chance.randint(1, 4 * page_size), *names)
        refused += loc is None
        if loc is not None:
            live.append((loc, names, random_values(len(loc), 2, 8, seed=step, device="cpu")))
        for name, half in halves.items():
            for layer in range(half.spec.layers):
                if loc is not None and name in names:
                    half.set_kv_buffer(layer, half.table.translate_kv_loc_for_kernel(loc), live[-1][2], -live[-1][2])
                padding = torch.full((page_size, 2, 8), 99.0, dtype=torch.bfloat16)
                half.set_kv_buffer(
                    layer, half.table.translate_kv_loc_for_kernel(torch.arange(page_size)), *[padding] * 2
                )
        if loc is None or chance.random() < 0.3:
            freed, freed_names, _ = live.pop(chance.randrange(len(live)))
            allocator.free(freed, *freed_names)
            assert not any(halves[name].table.translate_kv_loc(freed).any() for name in freed_names)
        for ids, owners, rows in live:
            for half in map(halves.get, owners):
                kernel_ids = half.table.translate_kv_loc_for_kernel(ids)
                assert torch.equal(half.k_buffer[0][kernel_ids], rows)
                assert torch.equal(half.v_buffer[-1][kernel_ids], -rows)
    assert refused > 5


def test_one_end_can_take_what_the_other_gave_back():
    pool = UnifiedKVPool(10 * 480, [mla(), mamba()], "cpu", 4)
    allocator = UnifiedAllocator(MambaCache(pool, "state"), MLACache(pool, "latent"))
    tokens = allocator.alloc(36, "latent")
    assert allocator.alloc(1, "state") is None
    allocator.free(tokens, "latent")
    allocator.free(tokens, "latent")
    assert allocator.alloc(32, "state") is None
    assert allocator.alloc(31, "state").tolist() == list(range(1, 32))
    assert allocator.alloc(1, "latent") is None


def test_a_write_in_main_memory_needs_no_kernel_on_any_platform(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr("suitegate.kernels.unified.caches.masked_write", None)
    cache = MHACache(hybrid_pool(), "full")
    k, v = random_values(2, 4, 2, 8, seed=1, device="cpu")
    cache.set_kv_buffer(1, torch.tensor([25, 50, 74, -1]), k, v, torch.tensor([True, False, True, True]))
    expected = torch.zeros_like(cache.pool.buffer)
    keys, values = paged_mha_views(expected, cache.spec, 4, 16)
    keys[1][[1, 3], [1, 2]], values[1][[1, 3], [1, 2]] = k[[0, 2]], v[[0, 2]]
    assert torch.equal(cache.pool.buffer, expected)
    assert cache.size == len(cache.k_buffer[0]) == 16 * 6 * 4


def test_an_mla_write_lands_in_its_layer_s_block():
    cache = MLACache(UnifiedKVPool(10 * 480, [mla(), mamba()], "cpu", 4), "latent")
    row = random_values(1, 1, 20, seed=2, device="cpu")
    cache.set_kv_buffer(2, torch.tensor([9 * 12 + 3]), row)
    expected = torch.zeros(11, 3, 4, 20, dtype=torch.bfloat16)
    expected[9, 2, 3] = row
    assert torch.equal(cache.pool.buffer.view(torch.bfloat16), expected.flatten())


@pytest.mark.parametrize(("kind", "name", "page_bytes"), [(MHACache, "full", 768), (MambaCache, "state", 136)])
def test_a_move_copies_whole_pages_and_nothing_else(kind, name, page_bytes):
    pool = UnifiedKVPool(8 * 768, [mha(), mamba()], "cpu", 4)
    pool.buffer.copy_(random_bytes(len(pool.buffer), seed=3, device="cpu"))
    pages = list(pool.buffer.clone().split(page_bytes))
    pages[2], pages[7] = pages[5], pages[1]
    kind(pool, name).move_kv_cache(torch.tensor([2, 7]), torch.tensor([5, 1]))
    kind(pool, name).move_kv_cache(torch.empty(0, dtype=torch.int64), torch.empty(0, dtype=torch.int64))
    assert torch.equal(pool.buffer, torch.cat(pages))


def test_a_move_asserts_that_pages_count_from_byte_zero():
    cache = MHACache(hybrid_pool(), "full")
    cache.pool.anchor_bytes["full"] = 768
    with pytest.raises(AssertionError, match="byte 0"):
        cache.move_kv_cache(torch.tensor([2]), torch.tensor([3]))


@pytest.mark.parametrize(
    ("operation", "arguments"),
    [("get_contiguous_buf_infos", 0), ("get_cpu_copy", 1), ("load_cpu_copy", 2), ("set_kv_buffer_prefix_valid", 4)],
)
def test_per_layer_operations_are_refused_naming_the_pinned_layout(operation, arguments, monkeypatch):
    monkeypatch.setenv("KV_CACHE_LAYOUT", "head_major")
    cache = MHACache(hybrid_pool(), "full")
    assert cache.kv_cache_layout == "page_major"
    with pytest.raises(NotImplementedError, match=f"{operation} .* page_major layout"):
        getattr(cache, operation)(*[torch.tensor([1])] * arguments)


def mixed_allocator():
    pool = UnifiedKVPool(9999, [mha(), mamba()], "cpu", 4)
    return UnifiedAllocator(MHACache(pool, "full"), MambaCache(pool, "state"))


def move(dst, src):
    MHACache(hybrid_pool(), "full").move_kv_cache(torch.tensor(dst), torch.tensor(src))


REFUSALS = {
    "wrong kind": (lambda: MLACache(hybrid_pool(), "full"), "MHASpec, not MLASpec"),
    "one half": (lambda: HybridSwaCache(hybrid_pool(), "full", "full"), "a sub-pool each"),
    "two pools": (lambda: UnifiedAllocator(MHACache(hybrid_pool(), "full"), MHACache(hybrid_pool(), "swa")), "of one"),
    "unknown name": (lambda: mixed_allocator().alloc(1, "swa"), "name one or both"),
    "negative count": (lambda: mixed_allocator().alloc(-1, "full"), "cannot allocate"),
    "two page sizes": (lambda: mixed_allocator().alloc(1, "full", "state"), "one page size"),
    "overlapping move": (lambda: move([2, 3], [3, 4]), "disjoint"),
    "move past the end": (lambda: move([16], [3]), r"\[0, 16\)"),
    "uneven move": (lambda: move([2, 3], [4]), "as many sources"),
}


@pytest.mark.parametrize(("act", "message"), REFUSALS.values(), ids=REFUSALS)
def test_refusals(act, message):
    with pytest.raises(ValueError, match=message):
        act()


if __name__ == "__main__":
    run_as_script(__file__)
