"""The backend that a word in a name or a label stands for."""

import re
from functools import lru_cache

_WORDS = {
    "cpu": r"cpu|xeon",
    "amd": r"amd|rocm\d*|mi\d\d[\dx]x?",
    "npu": r"npu|ascend",
    "hpu": r"hpu|gaudi\d?",
    "xpu": r"xpu|intel",
    "musa": r"musa",
    "tpu": r"tpu",
    "cuda": r"gpus?\d*|cuda\d*|nv|nvidia|(?:g?[abh]|v)[1-3]00|h20|a6000|a10g?|l4|l40s?|t4|g[4-6]e?(?:dn)?|dgx",
}
_PATTERNS = {backend: re.compile(rf"(?<![a-z0-9])(?:{words})(?![a-z0-9])") for backend, words in _WORDS.items()}


@lru_cache(maxsize=4096)
def backend_of(label: str) -> str | None:
    return next((backend for backend, pattern in _PATTERNS.items() if pattern.search(label.lower())), None)
