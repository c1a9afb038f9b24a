"""Who is affected depends on no spelling, and unrelated code takes no test away."""

import random

import pytest

# Each way to get to `f0`, with the names of the project left open.
WAYS = [
    "def {f1}(): {f0}()",
    "def {wrap}(f):\n    def inner(): return f()\n    return inner\n@{wrap}\ndef {f1}(): {f0}()",
    "def {wrap}(f): return f()\n{table} = {wrap}({f0})\ndef {f1}(): ...",
    "{table} = {{'k': {f0}}}\ndef {f1}(): {table}['k']()",
    "import other\nclass {cls}:\n    def {method}(self): {f0}()\ndef {f1}(): other.take({cls}())",
    "class {cls}:\n    def {method}(self): {f0}()\ndef {wrap}(x): x.{method}()\ndef {f1}(): {wrap}({cls}())",
    "import pkgutil\ndef {wrap}(text): pkgutil.resolve_name(text)()\ndef {f1}(): {wrap}('shop.tax.{f0}')",
    "import subprocess\ndef {wrap}(line): subprocess.run(line)\ndef {f1}(): {wrap}('python -m shop.tool --all')",
]
SLOTS = ("f0", "f1", "wrap", "table", "cls", "method")
TEMPTING = "lazy_load defer info debug warn patch cast kernel jit log_it fixture_of skip field Error BaseModel".split()


def affected(repo, way, names, extra=""):
    names = dict(zip(SLOTS, names, strict=True))
    files = {
        "shop/__init__.py": "",
        "shop/tax.py": f"def {{f0}}():\n    return 1\n{way}\n",
        "shop/tool.py": "from shop import tax\ntax.{f0}()",
        "shop/extra.py": extra,
        "tests/test_calls.py": "from shop import tax\ndef test(): tax.{f1}()",
        "tests/test_imports.py": "import shop.tax",
        "tests/test_idle.py": "import shop",
    }
    repo.commit({path: text.format(**names) for path, text in files.items()})
    return set(*repo.json("impact", f"shop/tax.py::{names['f0']}")["impact"].values())


@pytest.mark.parametrize("seed", range(len(WAYS)))
def test_renaming_and_unrelated_code(repo, seed):
    chance, way = random.Random(seed), WAYS[seed]
    plain = affected(repo, way, SLOTS)
    assert "tests/test_calls.py" in plain
    assert "tests/test_idle.py" not in plain
    for _ in range(2):
        assert affected(repo, way, chance.sample(TEMPTING, len(SLOTS))) == plain
    namesakes = "def {f0}(x): x.{method}()\n" + chance.choice(WAYS) + "\nclass Unused:\n    def take(self): ..."
    assert affected(repo, way, SLOTS, namesakes) >= plain


def test_blocks_of_tests_give_the_same_answer(repo, monkeypatch):
    chance = random.Random(0)
    callers = {f"tests/test_{number:02}.py" for number in range(20) if chance.random() < 0.5}
    files = {f"tests/test_{number:02}.py": "import shop" for number in range(20)}
    repo.commit(files | dict.fromkeys(callers, "import shop\nshop.rate()") | {"shop/__init__.py": "def rate(): ..."})
    monkeypatch.setattr("suitegate.depgraph.index.build.TESTS_PER_BLOCK", 3)
    assert set(*repo.json("impact", "shop/__init__.py::rate")["impact"].values()) == callers
