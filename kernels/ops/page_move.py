"""Copy whole pages within one buffer."""

import torch
import triton
import triton.language as tl

from .device import require_ids, require_launchable

BLOCK_BYTES = 8192


@triton.jit
def page_move_kernel(pages, dst, src, PAGE_BYTES: tl.constexpr, BLOCK: tl.constexpr):
    # One grid axis, since only the first may exceed 65,535; neighbouring programs copy neighbouring bytes.
    blocks: tl.constexpr = (PAGE_BYTES + BLOCK - 1) // BLOCK
    program = tl.program_id(0).to(tl.int64)
    move = program // blocks
    offsets = (program % blocks) * BLOCK + tl.arange(0, BLOCK)
    source = tl.load(src + move).to(tl.int64)
    target = tl.load(dst + move).to(tl.int64)
    content = tl.load(pages + source * PAGE_BYTES + offsets, mask=offsets < PAGE_BYTES)
    tl.store(pages + target * PAGE_BYTES + offsets, content, mask=offsets < PAGE_BYTES)


def move_pages(pages: torch.Tensor, dst: torch.Tensor, src: torch.Tensor, *, validate: bool = True) -> None:
    """Copy `pages[src]` to `pages[dst]`. `validate=False` trusts the ids, and so does not wait for the device."""
    if pages.dim() != 2 or pages.dtype != torch.uint8 or not pages.is_contiguous():
        raise ValueError(f"pages must be contiguous uint8 (pages, bytes), got {pages.dtype} {tuple(pages.shape)}")
    require_ids("dst", dst, src.numel())
    require_ids("src", src, len(dst))
    require_launchable(pages, dst, src)
    if not len(dst):
        return
    if validate:
        check_move(len(pages), dst, src)
    page_bytes = pages.shape[1]
    block = min(BLOCK_BYTES, triton.next_power_of_2(page_bytes))
    page_move_kernel[(len(dst) * triton.cdiv(page_bytes, block),)](
        pages,
        dst.contiguous(),
        src.contiguous(),
        PAGE_BYTES=page_bytes,
        BLOCK=block,
        num_warps=8,  # pyright: ignore[reportCallIssue]
    )


def check_move(page_count: int, dst: torch.Tensor, src: torch.Tensor) -> None:
    """Pages are copied in no order, so none may be written twice, or both read and written."""
    targets, sources = dst.tolist(), src.tolist()
    if len(targets) != len(sources):
        raise ValueError(f"a move needs as many sources as destinations, got {len(sources)} and {len(targets)}")
    if not all(0 <= page < page_count for page in targets + sources):
        raise ValueError(f"page ids must lie in [0, {page_count})")
    if len(set(targets) - set(sources)) != len(targets):
        raise ValueError("destination pages must be distinct, and disjoint from the source pages")
