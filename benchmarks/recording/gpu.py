"""Does an edit to one GPU kernel select just the tests that launch it? Needs a GPU, nvcc, PyTorch and Triton.

    python benchmarks/recording/gpu.py

It makes a small project with two CUDA kernels in one file that is built ahead of time, two in one that is built on
first use, and two Triton kernels. It records with cold and warm caches, and with all files in one pytest process.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CUDA = """
static __device__ float twice(float x) { return 2.0f * x; }
template <typename T> __global__ void FIRST_kernel(T *x) { x[threadIdx.x] = twice(x[threadIdx.x]); }
__global__ void __launch_bounds__(64) SECOND_kernel(float *x) { x[threadIdx.x] += 1.0f; }
extern "C" void launch(int second, float *x, cudaStream_t stream) {
    if (second) SECOND_kernel<<<1, 4, 0, stream>>>(x); else FIRST_kernel<<<1, 4, 0, stream>>>(x);
}
"""
OPS = """
import ctypes, os, pathlib, subprocess
import torch, triton, triton.language as tl

def call(library, second, x):
    stream = torch.cuda.current_stream().cuda_stream
    ctypes.CDLL(library).launch(second, ctypes.c_void_p(x.data_ptr()), ctypes.c_void_p(stream))

def compiled():
    library, source = os.environ["BUILT"] + "/jit.so", pathlib.Path(__file__).parent / "jit.cu"
    if source.read_text() and not os.path.exists(library):
        subprocess.run(["nvcc", "-arch=native", "-shared", "-Xcompiler", "-fPIC", "-o", library, source], check=True)
    return library

@triton.jit
def doubled(x):
    return x * 2

@triton.jit
def double_kernel(x):
    tl.store(x + tl.arange(0, 4), doubled(tl.load(x + tl.arange(0, 4))))

@triton.jit
def step_kernel(x):
    tl.store(x + tl.arange(0, 4), tl.load(x + tl.arange(0, 4)) + 1)

def run(kind, second):
    x = torch.ones(4, device="cuda")
    if kind == "triton":
        (step_kernel if second else double_kernel)[(1,)](x)
    else:
        call(compiled() if kind == "jit" else os.environ["BUILT"] + "/aot.so", second, x)
    return x
"""
PLAIN = "from ext import ops\ndef test_it():\n    assert ops.run({!r}, {}).tolist() == [2] * 4\n"
GRAPH = """
import torch
from ext import ops
def test_it():
    ops.run({!r}, {})
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x = ops.run({!r}, 1)
    graph.replay()
    assert x.tolist() == [2] * 4
"""
PROFILER = """
import torch
from ext import ops
def test_it():
    ops.run("aot", 0)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        ops.run("aot", 0).tolist()
    assert any("scale_kernel" in event.name for event in profile.events())
"""
KINDS = ("aot", "jit", "triton")
FILES = {
    ".gitignore": "__pycache__\n.pytest_cache\n",
    "setup.py": "SOURCES = ['ext/aot.cu']\n",
    "ext/__init__.py": "",
    "ext/ops.py": OPS,
    "ext/aot.cu": CUDA.replace("FIRST", "scale").replace("SECOND", "shift"),
    "ext/jit.cu": CUDA.replace("FIRST", "grow").replace("SECOND", "bump"),
    **{f"test_{kind}_{second}.py": PLAIN.format(kind, second) for kind in KINDS for second in (0, 1)},
    # A CUDA kernel that only the graph launches; Triton must compile before the capture.
    **{f"test_{kind}_graph.py": GRAPH.format(kind, int(kind == "triton"), kind) for kind in KINDS},
    "test_with_profiler.py": PROFILER,
}
# The recorder gives way to the profiler, so that test stays for each edit to the file that it uses.
EDITS = [
    ("ext/aot.cu", "2.0f", "3.0f", "aot_0 aot_graph with_profiler"),
    ("ext/aot.cu", "1.0f", "3.0f", "aot_1 aot_graph with_profiler"),
    ("ext/jit.cu", "= twice", "= -twice", "jit_0 jit_graph"),
    ("ext/jit.cu", "1.0f", "3.0f", "jit_1 jit_graph"),
    ("ext/ops.py", "x * 2", "x * 3", "triton_0"),
    ("ext/ops.py", "+ 1)", "+ 3)", "triton_1 triton_graph"),
]


def main() -> int:
    wrong = 0
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "project")
        os.environ.update(BUILT=folder, TRITON_CACHE_DIR=f"{folder}/triton")

        def output(*words: str) -> str:
            done = subprocess.run(words, cwd=root, capture_output=True, text=True)
            if done.returncode:
                raise SystemExit(done.stdout + done.stderr)
            return done.stdout

        for path, text in FILES.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
        output("sh", "-c", "git init -qb main; git add -A; git -c user.name=a -c user.email=a@example.com commit -qm a")
        output("nvcc", "-arch=native", "-shared", "-Xcompiler", "-fPIC", "-o", f"{folder}/aot.so", "ext/aot.cu")
        suitegate = (sys.executable, "-m", "suitegate")
        ways = {"cold": (), "warm": ("--jobs=4",), "one process": ("--", sys.executable, "-m", "pytest")}
        for way, words in ways.items():
            output(*suitegate, "record", "-o", recording := f"{folder}/{way}.sgrec", *words)
            for path, old, new, expected in EDITS:
                (root / path).write_text(FILES[path].replace(old, new))
                plan = json.loads(output(*suitegate, "select", "--format=json", "--recording", recording))
                (root / path).write_text(FILES[path])
                found = " ".join(sorted(test["path"][5:-3] for test in plan["tests"]))
                wrong += found != expected
                print(
                    f"{way}: {path} {old!r}: {found}", "" if found == expected else f"EXPECTED {expected}", flush=True
                )
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
