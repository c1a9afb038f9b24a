"""Record the shipped suites, edit each kernel, and compare what is selected with what then fails.

`python benchmarks/kernels_recording.py`. Exits 1 if the recording leaves out a file that fails.
"""

import sys
import tempfile
from pathlib import Path

from kernels_checkout import Checkout

# Each edit makes its kernel's body uncompilable, so the files that fail are exactly those that launch it.
FIRST_STATEMENTS = {
    "masked_write": "    row = tl.program_id(0)",
    "page_move": "    program = tl.program_id(0)",
    "gather": "    rows = tl.program_id(0)",
    "sparse_attention": "    tile, part = tl.program_id(0)",
}


def names(paths: set[str]) -> str:
    return ", ".join(sorted(Path(path).stem.removeprefix("test_") for path in paths))


def main() -> int:
    missed = set()
    with tempfile.TemporaryDirectory() as folder:
        checkout, recordings = Checkout(Path(folder)), Path(folder, "recordings")
        recordings.mkdir()
        tests = checkout.workload_tests()
        if broken := checkout.failing(tests, recordings=recordings):
            raise SystemExit(f"These fail with no edit: {names(broken)}.")
        print(f"Recorded {len(tests)} files.", flush=True)
        for kernel, statement in FIRST_STATEMENTS.items():
            checkout.edit(f"kernels/ops/{kernel}.py", statement, f"    tl.static_assert(False)\n{statement}")
            static, narrowed = set(checkout.selected()), set(checkout.selected(f"--recording={recordings}"))
            print(f"{kernel}\n  static     {names(static)}\n  recorded   {names(narrowed)}", flush=True)
            failing = checkout.failing(tests)
            print(f"  failing    {names(failing)}", flush=True)
            missed |= failing - narrowed
    print(f"Failing but not selected: {names(missed) or 'none'}.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
