"""Seed faults in the shipped workload, and check that `select` picks a test that catches each.

`python benchmarks/kernels_faults.py [NAME...]`, with or without a GPU. Exits 1 if a fault gets through.
"""

import sys
import tempfile
from pathlib import Path

from kernels_checkout import SUITE_OPTIONS, Checkout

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


def main(names: list[str]) -> int:
    faults = {name: fault for name, fault in FAULTS.items() if not names or any(part in name for part in names)}
    if not faults:
        raise SystemExit(f"No such fault. There are: {'; '.join(FAULTS)}.")
    caught = 0
    with tempfile.TemporaryDirectory() as folder:
        checkout = Checkout(Path(folder))
        run = ("run", "--python", sys.executable, "--fail-fast")
        clean = checkout.suitegate(*run, *SUITE_OPTIONS)["files"]
        if broken := [file["path"] for file in clean if file["status"] not in ("passed", "skipped")]:
            raise SystemExit(f"{broken[0]} fails with no fault seeded.")
        for name, (path, before, after) in faults.items():
            checkout.edit(f"kernels/{path}", before, after)
            selected = checkout.selected()
            files = checkout.suitegate(*run, *selected)["files"] if selected else []
            # A failing case, not merely a failing file: a fault that breaks the import proves nothing.
            failures = [
                f"{file['suite']}: {Path(file['path']).name}::{case['name']}"
                for file in files
                for case in file["cases"]
                if case["status"] == "failed" and case["name"].startswith("test_")
            ]
            caught += bool(failures)
            print(f"{name:<34}{len(selected):>3} of {len(clean)} files  {(failures or ['MISSED'])[0]}", flush=True)
    print(f"{caught} of {len(faults)} faults were selected and caught.")
    return int(caught < len(faults))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
