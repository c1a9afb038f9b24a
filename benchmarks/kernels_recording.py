"""Record the shipped suites, edit each kernel, and compare what is selected with what then fails.

`python benchmarks/kernels_recording.py`. Exits 1 if the recording leaves out a file that fails.
"""

import sys
import tempfile
from pathlib import Path

from kernels_checkout import SUITE_OPTIONS, Checkout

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
        checkout, recording = Checkout(Path(folder)), str(Path(folder, "workload.sgrec"))
        options = ("--python", sys.executable, *SUITE_OPTIONS)
        recorded = checkout.suitegate("record", *options, "--output", recording)["files"]
        if broken := [file["path"] for file in recorded if file["status"] not in ("passed", "skipped")]:
            raise SystemExit(f"{broken[0]} fails with no edit.")
        for kernel, statement in FIRST_STATEMENTS.items():
            checkout.edit(f"kernels/ops/{kernel}.py", statement, f"    tl.static_assert(False)\n{statement}")
            static, narrowed = set(checkout.selected()), set(checkout.selected("--recording", recording))
            failing = {
                file["path"] for file in checkout.suitegate("run", *options)["files"] if file["status"] == "failed"
            }
            print(
                f"{kernel}\n  static     {names(static)}\n  recorded   {names(narrowed)}\n  failing    {names(failing)}"
            )
            missed |= failing - narrowed
    print(f"Failing but not selected: {names(missed) or 'none'}, of {len(recorded)} files.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
