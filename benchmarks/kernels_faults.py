"""Seed faults in the shipped workload, and check that `select` picks a test that catches each.

`python benchmarks/kernels_faults.py [NAME...]`, with or without a GPU. Exits 1 if a fault gets through.
"""

import sys
import tempfile
from pathlib import Path

from kernels_checkout import Checkout, on_every_core

ATTENTION = "ops/sparse_attention.py"
FAULTS = {
    "write: wrong stride": ("ops/masked_write.py", "v + row * v_stride", "v + row * V_ROW"),
    "write: dropped mask": ("ops/masked_write.py", "if wanted & (target >= 0)", "if (target >= 0)"),
    "write: compiles for each size": ("ops/masked_write.py", "BLOCK=min(MAX_BLOCK, ", "BLOCK=min(2 ** (len(k) // 8), "),
    "move: last block lost": ("ops/page_move.py", "(PAGE_BYTES + BLOCK - 1) // BLOCK", "PAGE_BYTES // BLOCK"),
    "gather: one scale for all groups": (
        "ops/gather.py",
        "record >> (columns // GROUP * 8)",
        "record >> (columns * 0)",
    ),
    "attention: missing sink": (ATTENTION, "(value_scale / denominator)", "(value_scale / total)"),
    "attention: all-zero output": (ATTENTION, "result.to(tl.bfloat16)", "(result * 0).to(tl.bfloat16)"),
    "attention: lengths ignored": (ATTENTION, "tl.minimum(tl.load(lengths + query), topk)", "topk"),
    "attention: no rescaling": (ATTENTION, "weighted * decay[:, None]", "weighted"),
    "attention: lse in base 2": (ATTENTION, "(peak + tl.log2(total)) / LOG2_E", "peak + tl.log2(total)"),
    "packing: scale too small": ("sparse/packing.py", "(mantissa > 0.875)", "(mantissa > 1)"),
    "metadata: window off by one": ("sparse/metadata.py", "position + 1 - WINDOW", "position + 2 - WINDOW"),
    "backend: ring overwritten first": (
        "sparse/backend.py",
        "        gather_rows(pages, page_size, metadata.history_ids, out)\n",
        "        self.pool.set_swa_key_buffer(layer, metadata.stored_ids, new_rows[metadata.stored_rows])\n"
        "        gather_rows(pages, page_size, metadata.history_ids, out)\n",
    ),
    "backend: stale zero row": ("sparse/backend.py", "    workspace[-1].zero_()\n", ""),
    "views: K and V swapped": ("unified/views.py", "blocks[0::2], blocks[1::2]", "blocks[1::2], blocks[0::2]"),
    "ids: tombstone not clamped": ("unified/page_table.py", "translated, min=0,", "translated, min=-999,"),
    "allocator: ends overlap": ("unified/allocator.py", "top <= bottom", "top <= bottom + up.page_bytes"),
    "counts: peers' trim ignored": ("data_parallel.py", "counts.rows - counts.trim for", "counts.rows for"),
}


def catch(name: str) -> tuple[int, str | None]:
    """How many of the workload's files are selected for a fault, and the first of their tests that fails."""
    path, before, after = FAULTS[name]
    with tempfile.TemporaryDirectory() as folder:
        checkout = Checkout(Path(folder))
        checkout.edit(f"kernels/{path}", before, after)
        selected = checkout.selected()
        run = ("run", "--python", sys.executable, "--fail-fast")
        files = checkout.suitegate(*run, *selected)["files"] if selected else []
    # A failing test, not merely a failing file: a fault that breaks the import proves nothing.
    failures = (
        f"{file['suite']}: {Path(file['path']).name}::{case['name']}"
        for file in files
        for case in file["cases"]
        if case["status"] == "failed" and case["name"].startswith("test_") and ".py" not in case["name"]
    )
    return len(selected), next(failures, None)


def main(wanted: list[str]) -> int:
    names = [name for name in FAULTS if not wanted or any(part in name for part in wanted)]
    if not names:
        raise SystemExit(f"No such fault. There are: {'; '.join(FAULTS)}.")
    with tempfile.TemporaryDirectory() as folder:
        checkout = Checkout(Path(folder))
        tests = checkout.workload_tests()
        if broken := checkout.failing(tests):
            raise SystemExit(f"These fail with no fault seeded: {', '.join(sorted(broken))}.")
    print(f"All {len(tests)} files pass with no fault seeded.", flush=True)
    caught = 0
    for name, (selected, failure) in zip(names, on_every_core(catch, names), strict=True):
        caught += failure is not None
        print(f"{name:<34}{selected:>2} selected  {failure or 'MISSED'}", flush=True)
    print(f"{caught} of {len(names)} faults were selected and caught.")
    return int(caught < len(names))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
