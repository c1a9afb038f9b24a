"""Which edits to a module reach the users of one name, and which reach every importer."""

import pytest
from reach_cases import HIT, IDLE, MISS, RATE, Cases, hit, tax, uses

CASES = Cases()
case = CASES.add

case(
    "a patched method that is removed",
    tax("class Table:\n    def lookup(self): ...\n    def other(self): ...\n")
    | uses("from unittest import mock", "mock.patch('shop.tax.Table.lookup').start()"),
    edit=("    def lookup(self): ...\n", ""),
)
case("a patched function's body", tax() | MISS | uses("from unittest.mock import patch", "patch('shop.tax.rate')"))
case(
    "an annotation that is evaluated",
    tax("class Table:\n    size = 1\n")
    | {
        "shop/cart.py": "import typing\nfrom . import tax\ndef f(x: 'tax.Table'): ...\n"
        "def g(): typing.get_type_hints(f)"
    }
    | uses("from shop.cart import g", "g()"),
    edit=("1", "2"),
)
case(
    "newer grammar",
    tax("type Pair[T] = tuple[T, T]\nclass Box[T]:\n    def f[U](self): return f'{ {'a': 0}['a'] }'\n" + RATE)
    | HIT
    | MISS,
)
case(
    "a constant",
    tax("RATE = 1\ndef other(): ...")
    | MISS
    | uses("from shop.tax import RATE", "assert RATE", "hit_a")
    | uses("import shop.tax", "assert shop.tax.RATE", "hit_b"),
    edit=("1", "2"),
)
case(
    "a constant that is used on import",
    tax("RATE = 1\nSHARE = 10 / RATE\ndef other(): ...") | uses("from shop.tax import other", "other()"),
    edit=("RATE = 1", "RATE = 0"),
)
case(
    "a name that now shadows",
    tax("def rate(): return max(1, 2)") | HIT,
    edit=("def rate", "def max(*a): ...\ndef rate"),
)
case(
    "a name that now resolves",
    tax() | uses("import shop.tax", "assert not hasattr(shop.tax, 'vat')"),
    edit=("def other", "def vat(): ...\ndef other"),
)
case("a new function that nothing uses", tax() | MISS, edit=("def other", "def vat(): ...\ndef other"))
case("a removed name that is only imported", tax() | hit("from shop.tax import rate"), edit=RATE.replace("rate", "vat"))
IMPORTER = tax() | uses("from shop.tax import other", "other()")
case("an annotation that fails on import", IMPORTER, edit=("def rate()", "def rate(x: Missing)"))
case("a new import", IMPORTER, edit=("def rate", "import missing\ndef rate"))
case("code that parses and does not compile", IMPORTER, edit=("return 1", "await x"))
case("a new standard import", tax() | HIT | MISS, edit=("def rate():\n    return 1", "import os\ndef rate():\n    os"))
READS_DOCS = uses("from shop.tax import rate", "rate.__doc__") | uses("from shop.tax import rate", "rate()", "miss")
case("a docstring", tax() | READS_DOCS, edit=("    return 1", '    """Doc."""\n    return 1'))
case(
    "a comment and layout",
    tax() | uses("from shop.tax import rate", "rate()", "miss"),
    edit=("return 1", "return (1)  # x"),
)


@pytest.mark.parametrize(
    ("imports", "parameter", "may_fail"),
    [
        ("import torch", "x: torch.dtype | None = torch.bfloat16", False),
        ("import numpy as np", "x: np.ndarray | int = dict(a=1)", False),
        ("import torch", "x: torch.Tensr", True),
        ("import torch", "x: torch.float32 | None", True),
        ("import shop as torch", "x: torch.Tensor", True),
        ("try:\n    import torch\nexcept ImportError:\n    torch = None", "x: torch.Tensor", True),
    ],
)
def test_a_new_parameter_that_may_stop_the_import_needs_a_canary(repo, imports, parameter, may_fail):
    repo.commit(IDLE | tax(f"{imports}\n{RATE}") | MISS)
    repo.replace("shop/tax.py", "def rate()", f"def rate({parameter})")
    assert repo.selected() == (set(MISS) if may_fail else set())


@pytest.mark.parametrize("name", CASES)
def test_selection(repo, name):
    expected = CASES.prepare(repo, name)
    assert repo.selected() == expected
