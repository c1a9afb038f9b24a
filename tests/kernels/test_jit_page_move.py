"""The page move, against torch, byte for byte."""

import pytest
import torch
from kernel_suite import DEVICE, ON_GPU, random_bytes, random_ids, register_cuda_ci, run_as_script

from suitegate.kernels.ops.page_move import move_pages

register_cuda_ci(est_time=8, suite="jit-kernel")


def ids(*values):
    return torch.tensor(values, dtype=torch.int32, device=DEVICE)


@pytest.mark.parametrize("page_bytes", [1, 136, 8192, 37_441])
@pytest.mark.parametrize("moves", [0, 1, 5])
def test_equals_torch(page_bytes, moves):
    pages = random_bytes(12, page_bytes, seed=page_bytes)
    dst, src = random_ids(2 * moves, 12, seed=moves).view(moves, 2).T
    expected = pages.clone()
    expected[dst] = pages[src]
    move_pages(pages, dst, src)
    assert torch.equal(pages, expected)


@pytest.mark.skipif(not ON_GPU, reason="needs 4 GiB of GPU memory")
def test_offsets_past_two_to_the_32():
    pages = torch.zeros(2050, 2**21, dtype=torch.uint8, device=DEVICE)
    pages[2048] = random_bytes(2**21, seed=1)
    move_pages(pages, ids(2049), ids(2048))
    assert torch.equal(pages[2049], random_bytes(2**21, seed=1))


@pytest.mark.parametrize(
    ("dst", "src", "message"),
    [((1, 2), (2, 3), "disjoint"), ((1, 1), (2, 3), "distinct"), ((4,), (0,), "lie in"), ((1,), (2, 3), "2 int32")],
)
def test_refused_ids(dst, src, message):
    with pytest.raises(ValueError, match=message):
        move_pages(random_bytes(4, 16, seed=1), ids(*dst), ids(*src))


def test_pages_must_be_rows_of_bytes():
    with pytest.raises(ValueError, match="contiguous uint8"):
        move_pages(random_bytes(4, 2, 16, seed=1), ids(1), ids(2))


if __name__ == "__main__":
    run_as_script(__file__)
