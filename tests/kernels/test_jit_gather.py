"""The gather, against a reader of the packed bytes. The pages are random bytes, so no packer is trusted."""

import pytest
import torch
from kernel_references import as_fp8, unpack
from kernel_suite import DEVICE, ON_GPU, random_bytes, random_ids, random_values, register_cuda_ci, run_as_script

from suitegate.kernels.ops.gather import gather_rows

register_cuda_ci(est_time=10, suite="jit-kernel")


def random_pages(count, page_size):
    """Every finite FP8 code, under scales that both overflow and underflow an FP8 workspace."""
    pages = random_bytes(count, -(-page_size * 584 // 576) * 576, seed=page_size, device="cpu")
    data = pages[:, : page_size * 576].unflatten(1, (page_size, 576))
    data[data & 127 == 127] = 0
    data[:, :, 448:] = random_values(count, page_size, 64, seed=1, deviation=200, device="cpu").view(torch.uint8)
    pages[:, page_size * 576 :] = pages[:, page_size * 576 :] % 12 + 118
    return pages.to(DEVICE)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e4m3fn])
@pytest.mark.parametrize(("page_size", "count"), [(1, 1), (2, 37), (64, 131)])
def test_fills_exactly_its_slice_of_the_workspace(page_size, count, dtype):
    pages, ids = random_pages(-(-192 // page_size), page_size), random_ids(count, 192, seed=count)
    workspace = random_values(count + 9, 1, 512, seed=2, dtype=dtype)
    expected, rows = workspace.cpu().double(), unpack(pages, page_size, ids)
    expected[3 : 3 + count, 0] = rows if dtype == torch.bfloat16 else as_fp8(rows).double()
    gather_rows(pages, page_size, ids, workspace[3 : 3 + count])
    assert torch.equal(workspace.cpu().double(), expected)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e4m3fn])
def test_ids_outside_the_pages_leave_their_rows_untouched(dtype):
    pages, ids = random_pages(4, 2)[1:3], torch.tensor([-1, 3, 4], dtype=torch.int32, device=DEVICE)
    out = torch.full((3, 1, 512), 7.0, device=DEVICE).to(dtype)
    gather_rows(pages, 2, ids[:0], out[:0])
    gather_rows(pages, 2, ids, out)
    assert (out.float() == 7).all(dim=2)[:, 0].tolist() == [True, False, True]


@pytest.mark.skipif(not ON_GPU, reason="needs 4 GiB of GPU memory")
def test_offsets_past_two_to_the_32():
    pages = torch.zeros(120_000, 37_440, dtype=torch.uint8, device=DEVICE)
    pages[-1] = random_pages(1, 64)[0]
    out = torch.zeros(1, 1, 512, dtype=torch.bfloat16, device=DEVICE)
    gather_rows(pages, 64, torch.tensor([120_000 * 64 - 1], dtype=torch.int32, device=DEVICE), out)
    assert torch.equal(out[0].cpu().double(), unpack(pages[-1:], 64, [63]))


@pytest.mark.parametrize(
    ("page_size", "shape", "dtype", "message"),
    [
        (4, (3, 1, 512), torch.bfloat16, "pages of 4 rows"),
        (2, (3, 1, 1, 512), torch.bfloat16, "dense 3-D view"),
        (2, (3, 1, 576), torch.bfloat16, "dense 3-D view"),
        (2, (3, 1, 512), torch.float16, "bfloat16 or float8_e4m3fn"),
        (2, (4, 1, 512), torch.bfloat16, "4 int32 or int64 ids"),
    ],
)
def test_refusals(page_size, shape, dtype, message):
    out = torch.empty(shape, dtype=dtype, device=DEVICE)
    with pytest.raises(ValueError, match=message):
        gather_rows(random_pages(2, 2), page_size, random_ids(3, 4, seed=1), out)


if __name__ == "__main__":
    run_as_script(__file__)
