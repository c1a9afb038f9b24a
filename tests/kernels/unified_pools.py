"""Small unified pools for the tests."""

import torch

from suitegate.kernels.unified.pool import UnifiedKVPool
from suitegate.kernels.unified.specs import MambaSpec, MHASpec, MLASpec


def mha(name="full", grows="up", **changes):
    fields = {"layers": 3, "heads": 2, "head_dim": 8, "dtype": torch.bfloat16}
    return MHASpec(name=name, grows=grows, **fields | changes)


def mla(name="latent", grows="up", **changes):
    fields = {"layers": 3, "rank": 16, "rope_dim": 4, "dtype": torch.bfloat16}
    return MLASpec(name=name, grows=grows, **fields | changes)


def mamba(name="state", grows="down", **changes):
    fields = {
        "layers": 2,
        "conv_shapes": ((3, 4), (2,)),
        "dtype": torch.bfloat16,
        "temporal_shape": (2, 5),
        "temporal_dtype": torch.float32,
    }
    return MambaSpec(name=name, grows=grows, **fields | changes)


def hybrid_pool(page_size=4, pages=16, device="cpu"):
    """Three full layers that grow up, and two sliding-window layers that grow down."""
    return UnifiedKVPool(pages * page_size * 192, [mha(), mha("swa", "down", layers=2)], device, page_size)
