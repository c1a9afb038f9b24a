import pytest

SETTINGS = """
[[suites]]
name = "gpu"
backend = "cuda"
tests = ["tests/*.py"]

[[suites]]
name = "gpu"
backend = "amd"
tests = ["tests/*.py"]

[[other_hardware]]
backends = ["cuda"]
conditions = ["is_hip()", "_is_npu"]
paths = ["app/rocm/**"]
"""
SERVER_TEST = "import subprocess\ndef test():\n    subprocess.run(['python', '-m', 'app.server'])\n"
HEAD = "from app.utils import is_hip, _is_npu\n_is_hip = is_hip()\n_use_fast = setting() and _is_hip\n"
BACKEND = "class Backend:\n    def run(self):\n        return helper()\n\ndef helper():\n    return 1\n"
BY_NAME = "def rocm():\n    from app.rocm.backend import Backend\n    return Backend()\nTABLE = {'a': rocm}\n"
SERVERS = {f"tests/test_{name}.py": SERVER_TEST for name in "abc"}


def spared(repo, files, path="app/core.py", edit=("1", "2")):
    """The tests that run on AMD and not on CUDA."""
    utils = "import os\ndef is_hip(): return os.hip\n_is_npu = os.npu"
    usual = {"suitegate.toml": SETTINGS, "app/__init__.py": "", "app/rocm/__init__.py": "", "app/utils.py": utils}
    repo.commit(usual | SERVERS | {"app/server.py": "from app.core import serve\nserve()"} | files)
    repo.replace(path, *edit)
    tests = repo.json("select")["tests"]
    assert {test["path"] for test in tests if test["status"] == "run"} >= SERVERS.keys()
    return {test["path"] for test in tests if [one["backend"] for one in test["suites"]] == ["amd"]}


@pytest.mark.parametrize(
    ("body", "is_spared"),
    [
        ("if is_hip(): f(1)", True),
        ("if _is_hip and x: f(1)", True),
        ("if _is_hip and x > 1: f()", True),
        ("if x and _use_fast: f(1)", True),
        ("if _is_npu or _is_hip: f(1)", True),
        ("if not _is_hip: f()\n    else: f(1)", True),
        ("if not _is_hip: return\n    f(1)", True),
        ("return f(1) if _is_hip else f()", True),
        ("if _is_hip: f()\n    else: f(1)", False),
        ("if _is_hip: return\n    f(1)", False),
        ("if not _is_hip and x: return\n    f(1)", False),
        ("if x or _is_hip: f(1)", False),
        ("if x[1] and _is_hip: f()", False),  # the first operand still runs, and may fail
        ("if is_hip: f(1)", False),  # a function is true
        ("if is_hip(x): f(1)", False),
        ("_is_hip = x\n    if _is_hip: f(1)", False),
        ("if _is_hip: f(1)\n    g(1)", False),
    ],
)
def test_an_edit_in_a_branch_for_other_hardware(repo, body, is_spared):
    old, new = (f"def serve():\n    {text}\n" for text in (body, body.replace("1", "2")))
    assert spared(repo, {"app/core.py": HEAD + old}, edit=(old, new)) == (set(SERVERS) if is_spared else set())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("if _is_hip:\n        f()\n        g()", "if _is_hip:\n        f()\n    g()"),
        ("if x:\n        f()\n        g()", "if x:\n        f()\n    g()"),
        ("if x and y and _is_hip: pass", "if (x or y) and _is_hip: pass"),
        ("if x and _is_hip: f()", "if x or _is_hip: f()"),
        ("if _is_hip: pass\n    return 1", "if _is_hip: yield\n    return 1"),
    ],
)
def test_an_edit_that_only_looks_idle(repo, old, new):
    assert spared(repo, {"app/core.py": f"{HEAD}def serve():\n    {old}\n"}, edit=(old, new)) == set()


@pytest.mark.parametrize(
    ("core", "edit", "is_spared"),
    [
        (BY_NAME + "def serve(): TABLE[name]().run()", ("1", "2"), False),
        (BY_NAME + "def serve(): TABLE[name]().run()", ("class", "print()\nclass"), False),
        ("from app.rocm.backend import Backend\ndef serve(): x and Backend().run()", ("1", "2"), False),
        ("from app.rocm.backend import Backend\ndef serve(): x and Backend()", ("class", "print()\nclass"), False),
        ("from app.rocm.backend import helper\ndef serve(): helper()", ("1", "2"), False),
        ("from app.rocm.backend import helper\ndef serve():\n    if _is_hip: helper()", ("1", "2"), True),
        (
            "from app.rocm.backend import helper as h, helper\ndef serve(): helper() if _is_hip else h()",
            ("1", "2"),
            False,
        ),
        ("from app.rocm.backend import Backend\nclass Own(Backend): ...\ndef serve(): Own().run()", ("1", "2"), False),
    ],
)
def test_an_edit_in_a_file_for_other_hardware(repo, core, edit, is_spared):
    files = {"app/core.py": HEAD + core, "app/rocm/backend.py": BACKEND}
    assert spared(repo, files, "app/rocm/backend.py", edit) == (set(SERVERS) if is_spared else set())


@pytest.mark.parametrize(
    "pretence",
    [
        "monkeypatch.setattr(core, '_is_hip', True)",
        "monkeypatch.setattr('app.utils.is_hip', lambda: True)",
        "core._is_hip = True",
        "monkeypatch.setattr(os, 'hip', True)",
        "monkeypatch.setattr(core, name, True)",
    ],
)
@pytest.mark.parametrize("edit", [("f(1)", "f(2)"), ("    pass", "    pass\n    if _is_hip: g()")])
def test_a_test_that_pretends_runs_on_both(repo, pretence, edit):
    files = {
        "app/core.py": f"{HEAD}def serve():\n    if _is_hip:\n        f(1)\n    pass",
        "tests/test_pretends.py": f"from app import core\ndef test(monkeypatch):\n    {pretence}\n    core.serve()",
    }
    assert spared(repo, files, edit=edit) == set(SERVERS)
    assert "tests/test_pretends.py" in repo.selected("--backend", "cuda")
