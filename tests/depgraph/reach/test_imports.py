"""Imports of every spelling, and the layouts that say where a module is."""

import sys

import pytest
from reach_cases import BUMP, HIT, MISS, RATE, Cases, hit, tax, uses

CASES = Cases()
case = CASES.add

case("a function, and not its neighbour", tax() | HIT | MISS)
case("a deleted module", tax() | HIT, edit=None)
case("a star re-export", tax() | MISS | {"shop/__init__.py": "from .tax import *"} | uses("import shop", "shop.rate()"))
for target in ("shop/tax.py", "shop/a/b/sibling.py"):
    case(
        f"relative imports, {target}",
        tax()
        | {
            "shop/a/__init__.py": "",
            "shop/a/b/__init__.py": "",
            "shop/a/b/sibling.py": RATE,
            "shop/a/b/c.py": "from ... import tax\nfrom . import sibling\ndef f(): return tax.rate() + sibling.rate()",
        }
        | uses("from shop.a.b.c import f", "f()"),
        target,
    )
case(
    "the top level of a package above",
    {"lib2/__init__.py": "print(1)", "lib2/a/__init__.py": "", "lib2/a/b.py": ""} | uses("import lib2.a.b", "pass"),
    "lib2/__init__.py",
    "print(2)",
)
case(
    "a namespace package",
    {"acme/billing/__init__.py": RATE} | uses("from acme.billing import rate", "rate()"),
    "acme/billing/__init__.py",
)
case(
    "an import only for type checking",
    tax("print(1)\nclass Table: ...\n")
    | {"shop/cart.py": "import typing as t\nif t.TYPE_CHECKING:\n    from .tax import Table\ndef f(x: 'Table'): ..."}
    | uses("from shop.cart import f", "f(0)", "miss")
    | uses("import shop.tax", "pass"),
    edit=("print(1)", "print(2)"),
)
for target in ("fast", "slow"):
    case(
        f"a fallback import, {target}",
        {"shop/fast.py": RATE, "shop/slow.py": RATE}
        | uses("try:\n    import shop.fast as m\nexcept ImportError:\n    import shop.slow as m", "m.rate()"),
        f"shop/{target}.py",
    )
LAZY = """
import importlib, sys, types
class Lazy(types.ModuleType):
    def __init__(self, name, structure):
        super().__init__(name)
        self.where = {item: module for module, items in structure.items() for item in items}
    def __getattr__(self, name):
        return getattr(importlib.import_module("." + self.where[name], self.__name__), name)
structure = {"models.bert": ["Bert"], "models.gpt": ["Gpt"]}
sys.modules[__name__] = Lazy(__name__, structure)
"""
HOOKED = """
import importlib
WHERE = {"Bert": "zoo.models.bert", "Gpt": "zoo.models.gpt"}
def __getattr__(name):
    return getattr(importlib.import_module(WHERE[name]), name)
"""
ZOO = {
    "zoo/models/__init__.py": "",
    "zoo/models/bert.py": "print(1)\nclass Bert:\n    def run(self): return 1",
    "zoo/models/gpt.py": "class Gpt:\n    def run(self): return 1",
} | uses("from zoo import Bert", "Bert().run()")
for kind, source in (("replaces itself", LAZY), ("has a hook", HOOKED)):
    for change in (BUMP, ("print(1)", "print(2)")):
        files = ZOO | {"zoo/__init__.py": source} | uses("import zoo", "zoo.Gpt().run()", "miss")
        case(f"a lazy package that {kind}, {change[0]}", files, "zoo/models/bert.py", change)
case(
    "a module that now resolves",
    uses("try:\n    import shop.fast\nexcept ImportError:\n    pass", "pass"),
    "shop/fast.py",
    "raise SystemError",
)
case(
    "a src layout",
    {"src/bank/__init__.py": RATE} | uses("import bank", "bank.rate()"),
    "src/bank/__init__.py",
)
case(
    "a package-dir layout",
    {"code/__init__.py": "", "code/tax.py": RATE, "pyproject.toml": "[tool.setuptools]\npackage-dir = {bank = 'code'}"}
    | uses("from bank.tax import rate", "rate()"),
    "code/tax.py",
)
case(
    "a project that its own dependencies use",
    tax()
    | {
        "shop/__init__.py": "from .tax import rate",
        "tests/test_idle.py": None,
        "pyproject.toml": "[project]\nname = 'Shop'",
        "uv.lock": "[[package]]\nname = 'pytest-x'\ndependencies = [{ name = 'shop' }]",
    }
    | hit("def test(): pass"),
)
case(
    "a package named like a standard one",
    {"imp/__init__.py": RATE} | uses("import imp", "imp.rate()"),
    "imp/__init__.py",
)
for gone in ("def other():\n    return 0\n", "from os import getcwd\n"):
    case(
        f"a name that `__all__` still lists, {gone.split()[0]}",
        tax(f"import os\nfrom os import getcwd\n__all__ = ['rate', 'other']\n__all__ += ['getcwd']\n{RATE}")
        | uses("from shop.tax import *", "rate()"),
        edit=(gone, ""),
    )
for risky in ("'\\d'", "1 is 1", *["f'{T['a']}'"] * (sys.version_info < (3, 12))):
    case(f"a body that may stop the import, {risky}", tax() | HIT, edit=("return 0", f"return {risky}"))
case("a warning that was there already", tax(f"P = '\\d'\n{RATE}") | HIT | MISS)


@pytest.mark.parametrize("name", CASES)
def test_selection(repo, name):
    expected = CASES.prepare(repo, name)
    assert repo.selected() == expected
