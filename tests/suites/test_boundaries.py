import pytest

SETTINGS = """
[[suites]]
name = "gpu"
backend = "cuda"
tests = ["tests/*.py"]

[[boundaries]]
paths = ["app/imaging/**"]
doors = ["app/cli.py"]
exclude = ["app/imaging/registry.py"]
words = ["Painter"]
"""
SERVER_TEST = "import subprocess\ndef test():\n    subprocess.run(['python', '-m', 'app.cli'])\n"
DRAW = "app/imaging/draw.py"


@pytest.fixture
def app(repo):
    repo.commit(
        {
            "suitegate.toml": SETTINGS,
            "app/__init__.py": "",
            "app/cli.py": "from app import core\nfrom app.imaging import draw, registry\ndraw.f()",
            "app/core.py": "",
            "app/imaging/__init__.py": "",
            "app/imaging/registry.py": "",
            DRAW: "def f(): return 1",
            "tests/test_direct.py": "from app.imaging.draw import f\ndef test(): f()",
            "tests/test_says_so.py": SERVER_TEST + "MODEL = 'painter-xl'",
        }
        | {f"tests/test_{name}.py": SERVER_TEST for name in "abc"}
    )
    return repo


def deferred(repo, change):
    repo.write(change)
    return {test["path"] for test in repo.json("select")["tests"] if test["status"] == "deferred"}


def test_one_passer_by_runs_and_the_others_wait(app):
    assert deferred(app, {DRAW: "def f(): return 2"}) == {"tests/test_b.py", "tests/test_c.py"}
    assert len(app.selected()) == 5


@pytest.mark.parametrize("other", ["app/core.py", "app/imaging/registry.py"])
def test_any_other_cause_runs_them_all(app, other):
    assert deferred(app, {DRAW: "def f(): return 2", other: "print()"}) == set()


def test_it_lapses_when_other_code_comes_to_use_what_is_behind_it(app):
    app.commit({"app/core.py": "from app.imaging import draw\ndraw.f()"})
    assert deferred(app, {DRAW: "def f(): return 2"}) == set()
