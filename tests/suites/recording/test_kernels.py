"""An edit within a CUDA file reaches the tests that launched the kernels which it changes."""

import pytest
from running import SCRIPTS, run

from suitegate.suites.recording.kernels import edited_kernels, kernel_names, names_in

SOURCE = """
    #define WIDTH 4
    static __device__ float twice(float x) { return 2 * x; }
    __device__ float shared(float x) { return 3 * x; }
    namespace ops {
    template <int N> __global__ void __launch_bounds__(WIDTH) scale(float *x) { if (N) { *x = twice(*x); } }
    __global__ void shift(float *x) { *x = shared(*x) + 1; printf("}"); /* } */ }
    }
    void launch(float *x) { ops::shift<<<1, WIDTH>>>(x); }
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("+ 1", "+ 2", {"shift"}),
        ("if (N)", "if (!N)", {"scale"}),
        ("2 * x", "4 * x", {"scale"}),
        ("3 * x", "4 * x", None),
        ("WIDTH 4", "WIDTH 8", None),
        ("<<<1", "<<<2", None),
        ("shift(float *x)", "shift(float *x, int n)", None),
        ("+ 1;", "+ 1;\n#undef WIDTH\n", None),
        ("+ 1;", "+ 1; {", None),
    ],
)
def test_only_an_edit_that_stays_within_kernels_is_narrowed(old, new, expected):
    assert edited_kernels("a.cu", SOURCE.encode(), SOURCE.replace(old, new).encode()) == expected


def test_a_headers_helper_may_have_other_callers():
    assert edited_kernels("a.cuh", SOURCE.encode(), SOURCE.replace("2 * x", "x").encode()) is None


@pytest.mark.parametrize(
    "symbol", ["scale", "_ZN3ops5scaleILi1EEEvPf", "_ZN2v25scaleEPf", "_ZN12_GLOBAL__N_15scaleEPf"]
)
def test_a_kernel_is_found_in_its_symbol(symbol):
    assert names_in([symbol]) & kernel_names(SOURCE.encode()) == {"scale"}


def test_the_launchers_of_the_edited_kernel_are_selected(repo, tmp_path):
    """The tests log as the watcher does, which takes a GPU; benchmarks/recording/gpu.py uses the real one."""
    test = "import os, ext\nopen('csrc/ops.cu').read()\nopen(os.environ['SUITEGATE_TRACE_LOG'], 'a').write({!r})"
    logs = {name: f"kernels\x1fseen\0kernel\x1f_Z5{name}Pf\0" for name in ("scale", "shift")} | {"unwatched": ""}
    files = {"suitegate.toml": SCRIPTS, "setup.py": "S = ['csrc/ops.cu']", "ext/__init__.py": "", "csrc/ops.cu": SOURCE}
    repo.commit(files | {".gitignore": "__pycache__"} | {f"test_{name}.py": test.format(logs[name]) for name in logs})
    run(repo, "-o", recording := tmp_path / "all.sgrec", command="record")

    def selected():
        return sorted(test["path"][5:-3] for test in repo.json("select", "--recording", recording)["tests"])

    repo.replace("csrc/ops.cu", "+ 1", "+ 2")
    assert selected() == ["shift", "unwatched"]
    repo.replace("csrc/ops.cu", "WIDTH 4", "WIDTH 8")
    assert selected() == ["scale", "shift", "unwatched"]
