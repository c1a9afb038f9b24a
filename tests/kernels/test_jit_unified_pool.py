"""A unified pool on the GPU, which goes through the kernels, against the same pool in main memory."""

import pytest
import torch
from kernel_suite import ON_GPU, random_values, register_cuda_ci, run_as_script
from unified_pools import hybrid_pool

from suitegate.kernels.unified.allocator import HybridSwaAllocator
from suitegate.kernels.unified.caches import HybridSwaCache

register_cuda_ci(est_time=8, suite="jit-kernel")


def fill_and_compact(device, page_size):
    cache = HybridSwaCache(hybrid_pool(page_size, device=device), "full", "swa")
    allocator = HybridSwaAllocator(cache)
    loc = allocator.alloc(7 * page_size, "full", "swa")
    mask = torch.arange(len(loc), device=device) % 5 != 0
    for half in (cache.full, cache.swa):
        for layer in range(half.spec.layers):
            k, v = random_values(2, len(loc), 2, 8, seed=layer, device=device)
            half.set_kv_buffer(layer, half.table.translate_kv_loc_for_kernel(loc), k, v, mask if layer else None)
    allocator.free(loc[page_size : 3 * page_size], "full", "swa")
    return cache.full.pool.buffer.cpu()


@pytest.mark.skipif(not ON_GPU, reason="the pool launches kernels only for CUDA tensors")
@pytest.mark.parametrize("page_size", [1, 4])
def test_writes_and_moves_leave_the_same_bytes_on_both_devices(page_size):
    expected = fill_and_compact("cpu", page_size)
    assert expected.any()
    assert torch.equal(fill_and_compact("cuda", page_size), expected)


if __name__ == "__main__":
    run_as_script(__file__)
