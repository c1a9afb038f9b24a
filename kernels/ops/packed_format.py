"""The 584-byte packed row: 448 FP8 values, 64 BF16 values, seven scale bytes and a spare one."""

import torch

ROW_VALUES = 512
FP8_VALUES = 448
SCALE_GROUP = 64
SCALE_BIAS = 127
DATA_BYTES = 576
SCALE_BYTES = 8
FP8_MAX = 448.0


def packed_page_bytes(page_size: int) -> int:
    """A page holds its rows' data, then their scale records, padded to whole rows so that every row is aligned."""
    return -(-page_size * (DATA_BYTES + SCALE_BYTES) // DATA_BYTES) * DATA_BYTES


def to_fp8(values: torch.Tensor) -> torch.Tensor:
    """Saturate first: some torch releases turn an overflow into NaN."""
    return values.clamp(-FP8_MAX, FP8_MAX).to(torch.float8_e4m3fn)
