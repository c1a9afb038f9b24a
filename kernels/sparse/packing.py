"""Quantise rows into packed pages. The gather kernel reads them back."""

import torch

from ..ops import packed_format as packed


def empty_pages(rows: int, page_size: int, device: torch.device | str) -> torch.Tensor:
    """Zeroed pages with room for `rows` rows."""
    return torch.zeros(-(-rows // page_size), packed.packed_page_bytes(page_size), dtype=torch.uint8, device=device)


def pack_rows(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The 576 data bytes and the 8-byte scale record of each of `rows[N,512]`."""
    if rows.shape[1:] != (packed.ROW_VALUES,):
        raise ValueError(f"rows must be (count, {packed.ROW_VALUES}), got {tuple(rows.shape)}")
    groups = rows[:, : packed.FP8_VALUES].float().unflatten(1, (-1, packed.SCALE_GROUP))
    # ceil(log2(amax / 448)) from the bits, since a rounded logarithm can land on the wrong side of an integer.
    # 448 is 0.875 * 2**9.
    mantissa, exponent = torch.frexp(groups.abs().amax(dim=2).clamp(min=1e-8))
    biased = exponent - 9 + (mantissa > 0.875).int() + packed.SCALE_BIAS
    codes = packed.to_fp8(groups / (biased << 23).view(torch.float32)[:, :, None]).flatten(1)
    tail = rows[:, packed.FP8_VALUES :].to(torch.bfloat16).contiguous()
    data = torch.cat([codes.view(torch.uint8), tail.view(torch.uint8)], dim=1)
    return data, torch.nn.functional.pad(biased.to(torch.uint8), (0, 1))


def write_rows(pages: torch.Tensor, page_size: int, ids: torch.Tensor, rows: torch.Tensor) -> None:
    """Pack `rows` and store row i as token `ids[i]`."""
    if ids.shape != rows.shape[:1]:
        raise ValueError(f"{len(rows)} rows need as many ids, got {tuple(ids.shape)}")
    data, scales = pack_rows(rows)
    page, slot = ids // page_size, ids % page_size
    data_end = page_size * packed.DATA_BYTES
    pages[:, :data_end].unflatten(1, (page_size, -1))[page, slot] = data
    pages.narrow(1, data_end, page_size * packed.SCALE_BYTES).unflatten(1, (page_size, -1))[page, slot] = scales
