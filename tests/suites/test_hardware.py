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
WAITING = {("cuda", "tests/test_b.py"), ("cuda", "tests/test_c.py")}


def deferred(repo, files, path="app/core.py", edit=("1", "2")):
    usual = {"suitegate.toml": SETTINGS, "app/__init__.py": "", "app/rocm/__init__.py": "", "app/utils.py": ""}
    repo.commit(usual | SERVERS | {"app/server.py": "from app.core import serve\nserve()"} | files)
    repo.replace(path, *edit)
    tests = repo.json("select")["tests"]
    assert {test["path"] for test in tests} >= SERVERS.keys()
    return {(one["backend"], test["path"]) for test in tests for one in test["suites"] if one["status"] == "deferred"}


@pytest.mark.parametrize(
    ("body", "waits"),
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
def test_an_edit_in_a_branch_for_other_hardware(repo, body, waits):
    old, new = (f"def serve():\n    {text}\n" for text in (body, body.replace("1", "2")))
    assert deferred(repo, {"app/core.py": HEAD + old}, edit=(old, new)) == (WAITING if waits else set())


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
    assert deferred(repo, {"app/core.py": f"{HEAD}def serve():\n    {old}\n"}, edit=(old, new)) == set()


@pytest.mark.parametrize(
    ("core", "edit", "waits"),
    [
        (BY_NAME + "def serve(): TABLE[name]().run()", ("1", "2"), True),
        (BY_NAME + "def serve(): TABLE[name]().run()", ("class", "print()\nclass"), True),
        ("from app.rocm.backend import Backend\ndef serve(): x and Backend().run()", ("1", "2"), True),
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
def test_an_edit_in_a_file_for_other_hardware(repo, core, edit, waits):
    files = {"app/core.py": HEAD + core, "app/rocm/backend.py": BACKEND}
    assert deferred(repo, files, "app/rocm/backend.py", edit) == (WAITING if waits else set())


def test_direct_users_and_tests_that_pretend_still_run(repo):
    files = {
        "app/core.py": f"{HEAD}def serve():\n    if _is_hip: f(1)\ndef outer(): serve()",
        "tests/test_direct.py": "from app.core import serve\ndef test(): serve()",
        "tests/test_pretends.py": "from app import core\ndef test(monkeypatch): core.outer()",
    }
    assert deferred(repo, files) == WAITING
