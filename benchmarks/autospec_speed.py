"""CPU time to fake a 200-method class, against `unittest.mock.create_autospec`. Exits 1 if building is slower."""

import importlib
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import create_autospec

from suitegate.fakes import autospec

METHODS, ROUNDS = 200, 15


def source() -> str:
    fields = "".join(f"        self.field_{n} = size + {n}\n" for n in range(50))
    methods = "".join(
        f"    def method_{n}(self, layer: int, *, packed: bool = False) -> int:\n"
        f"        rows = self.field_{n % 50} * layer\n"
        f"        return rows // 2 if packed else rows\n"
        for n in range(METHODS)
    )
    return f"class Pool:\n    def __init__(self, size: int):\n{fields}{methods}"


def median_ms(folder: Path, label: str, build: Callable[[type], Any], calls: int, first: bool) -> float:
    """With `first`, each round fakes a class that has not been seen, so its source is read anew."""
    times = []
    for round_ in range(ROUNDS):
        name = f"pool_{label}_{calls}_{round_ if first else 'same'}"
        if name not in sys.modules:
            (folder / f"{name}.py").write_text(source())
            importlib.invalidate_caches()
        cls = importlib.import_module(name).Pool
        start = time.process_time()
        fake = build(cls)
        for n in range(calls):
            method = getattr(fake, f"method_{n}")
            method.return_value = n
            method(1)
        times.append(time.process_time() - start)
    return statistics.median(times) * 1000


def main() -> int:
    builders: dict[str, Callable[[type], Any]] = {
        "create_autospec": lambda cls: create_autospec(cls, instance=True),
        "autospec_class": autospec,
        "autospec_name": lambda cls: autospec(f"{cls.__module__}.Pool"),
    }
    cases = {"first build": (0, True), "later build": (0, False), "first build, every method called": (METHODS, True)}
    slower = False
    with tempfile.TemporaryDirectory() as folder:
        sys.path.insert(0, folder)
        for case, (calls, first) in cases.items():
            ms = {label: median_ms(Path(folder), label, build, calls, first) for label, build in builders.items()}
            print(f"{case}: " + ", ".join(f"{label} {value:.2f} ms" for label, value in ms.items()))
            slower |= not calls and max(ms.values()) > ms["create_autospec"]
    return int(slower)


if __name__ == "__main__":
    sys.exit(main())
