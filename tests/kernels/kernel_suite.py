"""What every file of the shipped suites uses. Import it before anything that imports Triton."""

import os
import sys
from pathlib import Path

import pytest
import torch

# The kernels' tiles need Hopper's shared memory. Any other machine runs them under the interpreter.
ON_GPU = torch.cuda.is_available() and torch.cuda.get_device_capability()[0] == 9
DEVICE = "cuda" if ON_GPU else "cpu"

if not ON_GPU:
    os.environ["TRITON_INTERPRET"] = "1"
    torch.set_num_threads(1)  # the tensors are tiny, and other test files run beside this one


def register_cpu_ci(est_time, suite):
    """Does nothing: suitegate reads the call from the source, so its arguments must be literals."""


def register_cuda_ci(est_time, suite):
    """Does nothing: suitegate reads the call from the source, so its arguments must be literals."""


def run_as_script(path):
    sys.exit(pytest.main([path, f"--confcutdir={Path(path).parent}", *sys.argv[1:]]))


def random_values(*shape, seed, deviation=1.0, dtype=torch.bfloat16, device=DEVICE):
    """The same values on every device."""
    return (torch.randn(shape, generator=torch.Generator().manual_seed(seed)) * deviation).to(dtype).to(device)


def random_ids(count, below, *, seed, device=DEVICE):
    """Distinct ids, in no order."""
    return torch.randperm(below, generator=torch.Generator().manual_seed(seed))[:count].to(device)


def random_bytes(*shape, seed, device=DEVICE):
    return torch.randint(256, shape, dtype=torch.uint8, generator=torch.Generator().manual_seed(seed)).to(device)


def same_bytes(first, second):
    return torch.equal(first.contiguous().view(torch.uint8).cpu(), second.contiguous().view(torch.uint8).cpu())
