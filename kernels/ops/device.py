"""Where a kernel can run."""

import torch
from triton import knobs

# Triton reads TRITON_INTERPRET when a kernel is defined, so the answer holds for the whole process.
INTERPRETED: bool = knobs.runtime.interpret


def require_launchable(*tensors: torch.Tensor | None) -> None:
    """Refuse tensors that a kernel could not address."""
    devices = {tensor.device for tensor in tensors if tensor is not None}
    if len(devices) > 1:
        raise ValueError(f"a kernel's tensors must share one device, got {sorted(map(str, devices))}")
    if not INTERPRETED and devices.pop().type != "cuda":
        raise ValueError("Triton kernels need CUDA tensors; without a GPU, set TRITON_INTERPRET=1 before importing")


def require_ids(name: str, ids: torch.Tensor, count: int) -> None:
    """Refuse anything but a vector of `count` integer ids."""
    if ids.shape != (count,) or ids.dtype not in (torch.int32, torch.int64):
        raise ValueError(f"{name} must hold {count} int32 or int64 ids, got {ids.dtype} {tuple(ids.shape)}")
