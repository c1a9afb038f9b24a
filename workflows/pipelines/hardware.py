"""What a job's tools and runner say of its hardware."""

import re
from functools import lru_cache

from ...suites.registry.hardware import backend_of

_TOOLS = {"amd": r"\b(?:rocm|amd)-smi\b|/dev/kfd", "npu": r"\bnpu-smi\b", "cuda": r"\bnvidia-smi\b|--gpus\b"}


@lru_cache(maxsize=4096)
def backend_used_by(script: str) -> str | None:
    """The backend whose tools a script calls."""
    return next((backend for backend, pattern in _TOOLS.items() if re.search(pattern, script)), None)


def is_hosted(runner: str) -> bool:
    """GitHub's own runners have no GPU."""
    return runner.startswith(("ubuntu-", "macos-", "windows-")) and not backend_of(runner)
