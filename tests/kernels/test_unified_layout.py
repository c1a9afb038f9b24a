"""Byte offsets of the page-major layout, and the views onto it."""

import pytest
import torch
from kernel_suite import random_bytes, random_values, register_cpu_ci, run_as_script, same_bytes
from unified_pools import hybrid_pool, mamba, mha, mla

from suitegate.kernels.unified import views
from suitegate.kernels.unified.pool import UnifiedKVPool

register_cpu_ci(est_time=5, suite="unit")


@pytest.mark.parametrize("page_size", [1, 8, 64, 256])
def test_offsets_and_page_bytes(page_size):
    spec = mha(layers=4, heads=2, head_dim=192, v_head_dim=128)
    assert (spec.k_row_bytes, spec.v_row_bytes, spec.entry_bytes, spec.blocks_per_page) == (768, 512, 5120, 8)
    assert spec.page_bytes(page_size) == 5120 * page_size
    assert [spec.k_offset(layer, page_size) / page_size for layer in range(4)] == [0, 1280, 2560, 3840]
    assert [spec.v_offset(layer, page_size) / page_size for layer in range(4)] == [768, 2048, 3328, 4608]
    assert (mla().page_bytes(page_size), mla().blocks_per_page) == (120 * page_size, 3)
    assert (mamba().page_bytes(page_size), mamba().blocks_per_page) == (136, 1)


def test_pool_geometry():
    pool = UnifiedKVPool(10_000, [mha(), mha("swa", "down", layers=2)], "cpu", 4)
    assert (pool.max_slots("full"), pool.pages("full"), pool.first_page("full")) == (52, 13, 1)
    assert (pool.max_slots("swa"), pool.pages("swa"), pool.first_page("swa")) == (78, 19, 2)
    assert (pool.sink_bytes, pool.tail_pad_bytes, pool.total_bytes) == (768, 768, 10_000)
    assert pool.buffer.dtype == torch.uint8
    assert pool.buffer.tolist() == [0] * 10_768


@pytest.mark.parametrize("page_size", [1, 4])
def test_paged_views_have_the_stated_shapes_strides_and_addresses(page_size):
    buffer = torch.zeros(5 * page_size * 144, dtype=torch.uint8)
    keys, values = views.paged_mha_views(buffer, mha(v_head_dim=4), page_size, 5)
    for layer, (k, v) in enumerate(zip(keys, values, strict=True)):
        assert (k.shape, k.stride()) == ((5, page_size, 2, 8), (72 * page_size, 16, 8, 1))
        assert (v.shape, v.stride()) == ((5, page_size, 2, 4), (72 * page_size, 8, 4, 1))
        assert k.data_ptr() - buffer.data_ptr() == layer * page_size * 48
        assert v.data_ptr() - k.data_ptr() == page_size * 32


def test_paged_views_cover_every_byte_exactly_once():
    buffer = torch.zeros(5 * 4 * 144, dtype=torch.uint8)
    keys, values = views.paged_mha_views(buffer, mha(v_head_dim=4), 4, 5)
    for view in keys + values:
        view += 1
    assert (buffer.view(torch.bfloat16) == 1).all()


@pytest.mark.parametrize("page_size", [1, 4])
def test_dense_and_paged_views_read_each_others_writes(page_size):
    pool = hybrid_pool(page_size, pages=5)
    dense = views.dense_mha_views(pool.buffer, mha(), page_size, 5)
    paged = views.paged_mha_views(pool.buffer, mha(), page_size, 5)
    token = torch.arange(5 * page_size)
    kernel_id = token // page_size * page_size * 6 + token % page_size
    pairs = list(zip(dense[0] + dense[1], paged[0] + paged[1], strict=True))
    rows = random_values(2, len(pairs), 5, page_size, 2, 8, seed=1, device="cpu")
    for (dense_view, _), content in zip(pairs, rows[0], strict=True):
        assert dense_view.is_contiguous() and dense_view.shape == (5 * 6 * page_size, 2, 8)
        dense_view[kernel_id] = content.flatten(0, 1)
    assert torch.equal(torch.stack([view for _, view in pairs]), rows[0])
    for (_, paged_view), content in zip(pairs, rows[1], strict=True):
        paged_view.copy_(content)
    assert torch.equal(torch.stack([view[kernel_id] for view, _ in pairs]), rows[1].flatten(1, 2))


@pytest.mark.parametrize("builder", [views.dense_mha_views, views.paged_mha_views])
def test_row_move_copies_single_tokens_in_every_layer(builder):
    buffer = random_bytes(6 * 768, seed=2, device="cpu")
    expected = buffer.clone()
    blocks = expected.view(6, 6, 4, 32)  # page, block, token, byte
    blocks[3, :, 1], blocks[0, :, 2] = blocks[1, :, 3], blocks[4, :, 0]
    stride = 24 if builder is views.dense_mha_views else 4
    keys, values = builder(buffer, mha(), 4, 5)
    views.move_rows(keys + values, torch.tensor([3 * stride + 1, 2]), torch.tensor([stride + 3, 4 * stride]))
    assert torch.equal(buffer, expected)
    views.move_rows(keys + values, torch.empty(0, dtype=torch.int64), torch.empty(0, dtype=torch.int64))
    assert torch.equal(buffer, expected)


def test_mla_views_address_one_block_for_each_layer():
    buffer = random_bytes(6 * 480, seed=3, device="cpu")
    for layer, view in enumerate(views.dense_mla_views(buffer, mla(), 4, 5)):
        assert view.shape == (60, 1, 20)
        assert same_bytes(view[2 * 12 + 3, 0], buffer[2 * 480 + layer * 160 + 3 * 40 :][:40])


def test_mamba_views_hold_each_convolution_s_layers_and_then_the_temporal_state():
    buffer = random_bytes(7 * 136, seed=4, device="cpu")
    conv, temporal = views.mamba_views(buffer, mamba(), 7)
    assert [view.shape for view in (*conv, temporal)] == [(2, 7, 3, 4), (2, 7, 2), (2, 7, 2, 5)]
    for view, start, size in ((conv[0], 0, 24), (conv[1], 48, 4), (temporal, 56, 40)):
        assert view[1, 5].data_ptr() - buffer.data_ptr() == 5 * 136 + start + size
        assert same_bytes(view[1, 5].flatten(), buffer[5 * 136 + start + size :][:size])


def test_dense_views_need_the_tail_pad():
    with pytest.raises(ValueError, match="tail pad"):
        views.dense_mha_views(torch.zeros(5 * 768, dtype=torch.uint8), mha(), 4, 5)


def test_view_rows_stay_below_two_to_the_31():
    assert views.dense_rows(mla(layers=1), 1, 2**31 - 1) == 2**31 - 1
    with pytest.raises(ValueError, match=r"2\*\*31"):
        UnifiedKVPool(2**31 * 40, [mla(layers=1), mamba()], "cpu")


REFUSALS = {
    "no layers": (lambda: mha(layers=0), "layers must be positive"),
    "no heads": (lambda: mha(heads=0), "heads must be positive"),
    "no value width": (lambda: mha(v_head_dim=0), "v_head_dim must be positive"),
    "negative rank": (lambda: mla(rank=-1), "rank must be positive"),
    "empty state": (lambda: mamba(temporal_shape=(2, 0)), "must be positive"),
    "direction": (lambda: mha(grows="left"), "'up' or 'down'"),
    "one sub-pool": (lambda: UnifiedKVPool(9999, [mha()], "cpu"), "two sub-pools"),
    "both grow up": (lambda: UnifiedKVPool(9999, [mha(), mla()], "cpu"), "one growing down"),
    "same name": (lambda: UnifiedKVPool(9999, [mha(), mha(grows="down")], "cpu"), "'full' twice"),
    "no bytes": (lambda: UnifiedKVPool(0, [mha(), mamba()], "cpu"), "must be positive"),
    "no page size": (lambda: UnifiedKVPool(9999, [mha(), mamba()], "cpu", 0), "must be positive"),
    "unknown name": (lambda: hybrid_pool().pages("mla"), r"\['full', 'swa'\]"),
    "unequal widths": (lambda: views.dense_mha_views(hybrid_pool().buffer, mha(v_head_dim=4), 4, 2), "one width"),
    "short buffer": (lambda: views.paged_mha_views(hybrid_pool().buffer, mha(), 4, 99), "too short"),
    "misaligned": (lambda: views.mamba_views(hybrid_pool().buffer, mamba(layers=1, conv_shapes=((3,),)), 2), "misal"),
    "flat rows": (lambda: views.move_rows([torch.zeros(4, 4)], torch.tensor([0]), torch.tensor([1])), "3-D or 4-D"),
}


@pytest.mark.parametrize(("build", "message"), REFUSALS.values(), ids=REFUSALS)
def test_refusals(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_a_pool_needs_a_slot_beyond_the_sink():
    specs = [mha(), mamba()]
    assert UnifiedKVPool(2 * 768, specs, "cpu", 4).pages("full") == 2
    with pytest.raises(RuntimeError, match="no slot beyond the 768-byte sink"):
        UnifiedKVPool(2 * 768 - 1, specs, "cpu", 4)


if __name__ == "__main__":
    run_as_script(__file__)
