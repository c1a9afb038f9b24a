"""Native sources, crates, images and requirements affect what is built from them."""

import pytest

SCALE, SHIFT, BOTH, NONE = (f"tests/test_{name}.py" for name in ("scale", "shift", "both", "none"))
ALL = {SCALE, SHIFT, BOTH, NONE}
BINDINGS = """
    #include "ops.h"
    TORCH_LIBRARY(shop, m) {
      m.def("scale(Tensor x) -> Tensor");
    #ifdef USE_CUDA
      m.impl("scale", torch::kCUDA, &launch_scale);
    #endif
      m.def("shift", [](Tensor x) { return launch_shift(x); });
      m.impl("both", TORCH_BOX(&ns::launch_both));
    }
"""
FILES = {
    "pyproject.toml": "[project]\nname = 'shop'\n",
    "CMakeLists.txt": """
        set(SOURCES csrc/bindings.cpp csrc/both.cu csrc/scale.cu)  # csrc/shift.cu
        if(GPU_LANG STREQUAL "HIP")
          include(${CMAKE_CURRENT_LIST_DIR}/cmake/more.cmake)
        endif()
    """,
    "cmake/more.cmake": 'list(APPEND SOURCES "csrc/shift.cu")\n',
    "csrc/ops.h": "Tensor launch_scale(Tensor x);\nTensor launch_shift(Tensor x);\nTensor launch_both(T);\n",
    "csrc/factor.cuh": "constexpr int FACTOR = 1;\n",
    "csrc/scale.cu": '#include "factor.cuh"\nint run() { return 1; }\nTensor launch_scale(Tensor x) { run(); }\n',
    "csrc/shift.cu": 'static int run() { return 1; }\n#include "shift.inl"\n',
    "csrc/shift.inl": "Pair<int, 2> launch_shift(Tensor x) { run(); }\n",
    "csrc/both.cu": '#include "ops.h"\nnamespace ns {\nTensor launch_both(Tensor x) { launch_scale(x + 1); }\n}\n',
    "csrc/bindings.cpp": BINDINGS,
    "shop/__init__.py": "import torch\n"
    + "".join(f"def do_{name}(): return torch.ops.shop.{name}(0)\n" for name in ("scale", "shift", "both")),
    NONE: "import shop\ndef test(): pass\n",
    **{path: f"import shop\ndef test(): shop.do_{path[11:-3]}()\n" for path in (SCALE, SHIFT, BOTH)},
}
SUITES = "".join(
    f'[[suites]]\nname = "all"\nbackend = "{name}"\ntests = ["tests/*.py"]\n' for name in ("cuda", "amd", "xpu")
)


def edited(repo, files, path):
    repo.commit(FILES | files)
    repo.replace(path, "1", "2")
    return repo


def running(repo):
    return {(suite["backend"], suite["name"]) for suite in repo.json("select")["suites"]}


@pytest.mark.parametrize(
    ("path", "expected"),
    [("scale.cu", {SCALE, BOTH}), ("factor.cuh", {SCALE, BOTH}), ("shift.cu", {SHIFT}), ("both.cu", {BOTH})],
)
def test_a_source_affects_the_callers_of_its_operators(repo, path, expected):
    assert edited(repo, {}, f"csrc/{path}").selected() == expected


@pytest.mark.parametrize(
    "files",
    [
        {"csrc/shift.cu": FILES["csrc/shift.cu"] + "REGISTER_KERNEL(run);\n"},
        {"csrc/shift.cu": FILES["csrc/shift.cu"] + 'extern "C" int by_ctypes() { return run(); }\n'},
        {"csrc/shift.cu": FILES["csrc/shift.cu"] + "#if A\nvoid f() {\n#else\nvoid g() {\n#endif\n}\n"},
        {"csrc/more.cpp": 'PYBIND11_MODULE(x, m) { py::class_<T>(m, "T").def("go", &launch_shift); }'},
        {"csrc/generate.py": 'TEMPLATE = """\n#include "shift.cu"\n"""\n'},
    ],
)
def test_a_source_that_python_may_reach_in_another_way_affects_the_whole_project(repo, files):
    assert edited(repo, files, "csrc/shift.cu").selected() == ALL


def test_operators_of_a_module_and_those_named_by_a_pattern(repo):
    files = {
        "csrc/bindings.cpp": 'PYBIND11_MODULE(NAME, m) { m.def("shift", &launch_shift); m.def("both", &launch_both); }',
        "shop/__init__.py": "import fast\nfrom fast import shift as do_shift\ndef do_both(): return fast.both()\n",
        SCALE: "import fast\ndef test(kind): getattr(fast, f'shi{kind}')()\n",
    }
    assert edited(repo, files, "csrc/shift.cu").selected() == {SHIFT, SCALE}
    assert edited(repo, files, "csrc/both.cu").selected() == {BOTH}


def test_a_source_affects_only_the_devices_that_it_is_built_for(repo):
    assert running(edited(repo, {"suitegate.toml": SUITES}, "csrc/shift.cu")) == {("amd", "all")}
    assert len(running(edited(repo, {}, "csrc/scale.cu"))) == 3
    negated = {"CMakeLists.txt": FILES["CMakeLists.txt"].replace("if(GPU", "if(NOT GPU")}
    assert len(running(edited(repo, negated, "csrc/shift.cu"))) == 3


STEPS = {
    ".buildkite/pipeline.yml": """
        steps:
        - {key: image, command: docker build -f docker/Dockerfile .}
        - {key: image-xpu, command: docker build -f docker/Dockerfile.xpu .}
        - {key: main, device: h100, depends_on: image, command: pytest tests}
        - {key: intel, device: intel_gpu, depends_on: image-xpu, command: pytest tests}
        - {key: front, device: h100, command: pytest tests/test_both.py, if_changed: "rust/**"}
    """,
    "docker/Dockerfile": "FROM a:1\nRUN pip install -r requirements/common.txt\n",
    "docker/Dockerfile.xpu": "FROM b:1\nRUN pip install -r requirements/xpu.txt\n",
    "requirements/common.txt": "torch==1\n",
    "requirements/xpu.txt": "-r common.txt\nkernels==1\n",
    "rust/Cargo.toml": "[workspace]\n",
    "rust/text/Cargo.toml": "[package]\nname = 'text'\n",
    "rust/text/src/lib.rs": "const N: u8 = 1;\n",
    "rust/server/Cargo.toml": "[package]\nname = 'server'\n",
    "rust/server/src/main.rs": "const N: u8 = 1;\n",
    "rust/py/Cargo.toml": "[package]\nname = 'py'\n[lib]\ncrate-type = ['cdylib']\n[dependencies]\ntext = '1'\n",
    "rust/py/src/lib.rs": "#[pymodule]\nfn _text(m: Module) {}\n",
    NONE: "import shop._text\ndef test(): pass\n",
}
EVERY_STEP = {"main", "intel", "front"}


@pytest.mark.parametrize(
    ("path", "files", "expected"),
    [
        ("requirements/xpu.txt", {}, {"intel"}),
        ("requirements/xpu.txt", {"requirements/common.txt": "-c xpu.txt\n"}, EVERY_STEP),
        ("requirements/xpu.txt", {"docker/Dockerfile": "RUN pip install -r requirements/xpu.txt"}, {"main", "intel"}),
        ("requirements/common.txt", {}, EVERY_STEP),
        ("docker/Dockerfile", {}, {"main"}),
        ("docker/Dockerfile.xpu", {}, {"intel"}),
        ("rust/server/src/main.rs", {}, {"front"}),
    ],
)
def test_a_file_affects_the_steps_that_build_or_install_it(repo, path, files, expected):
    assert {name for _, name in running(edited(repo, STEPS | files, path))} == expected


def test_a_crate_also_affects_the_importers_of_the_modules_that_hold_it(repo):
    assert edited(repo, STEPS, "rust/text/src/lib.rs").selected() == {BOTH, NONE}
    assert edited(repo, STEPS | {"rust/py/src/lib.rs": ""}, "rust/text/src/lib.rs").selected() == ALL
