"""Files that code reads or compiles: data, source read as text, JIT sources and prose."""

import pytest
from reach_cases import HIT, MISS, RATE, Cases, hit, tax, uses

CASES = Cases()
case = CASES.add

READER = "from pathlib import Path\ndef other(): ...\ndef rate(name='eu'):\n    return ({}).read_text()"
for expression, target in {
    "Path(__file__).parent / 'rates.json'": "shop/rates.json",
    "Path(__file__).with_name(f'rates_{name}.json')": "shop/rates_eu.json",
    "Path(__file__).parent / 'tables' / name": "shop/tables/eu",
    "next((Path(__file__).parent / 'tables').glob('*.csv'))": "shop/tables/a.csv",
    "__import__('importlib.resources').files('shop') / 'data' / 'eu.toml'": "shop/data/eu.toml",
}.items():
    case(f"data, {target}", tax(READER.format(expression)) | HIT | MISS | {target: "1"}, target, "2")
case(
    "a comment beside a path to data",
    tax(READER.format("Path(__file__).resolve().parent / 'a.json'"))
    | uses("from shop import tax", "tax.rate()", "miss"),
    edit=("def other", "# x\ndef other"),
)
case(
    "new data that a pattern finds",
    tax(READER.format("Path(__file__).parent / f'rates_{name.lower()}.json'")) | HIT | MISS,
    "shop/rates_us.json",
    "{}",
)
case(
    "a web route that is named like another project's folder",
    tax("def rate(): return '/health'")
    | {"docs/site/health/a.js": "1"}
    | uses("from shop import tax", "tax.rate()", "miss"),
    "docs/site/health/a.js",
    "2",
)
for name, statement in {
    "path": "Path('shop/tax.py').read_text()",
    "scan": "[p.read_text() for p in (Path(__file__).parents[1] / 'shop').rglob('*.py')]",
    "getsource": "inspect.getsource(tax.other)",
    "getsource of any object": "inspect.getsource([tax.other][0])",
    "__file__": "open(tax.__file__)",
}.items():
    files = tax() | uses("import inspect\nfrom pathlib import Path\nfrom shop import tax", statement)
    case(f"source read by {name}", files | uses("from shop.tax import rate", "rate()", "miss"), edit=("1", "1  # x"))
JIT = tax(
    "def rate(): load_jit(cuda_files=['ops/act.cuh'])\ndef other(n='b'): load_jit(cuda_files=[f'ops/comp_{n}.cuh'])"
) | {
    "shop/csrc/ops/act.cuh": '#include <kit/vec.cuh>\n#include "local.h"',
    "shop/csrc/ops/local.h": "1",
    "shop/csrc/ops/comp_b.cuh": "1",
    "shop/include/kit/vec.cuh": '  #  include "base.cuh"',
    "shop/include/kit/base.cuh": "1",
}
for target in ("csrc/ops/act.cuh", "csrc/ops/local.h", "include/kit/base.cuh"):
    case(f"a JIT source, {target}", JIT | HIT | MISS, f"shop/{target}", "2")
case(
    "a JIT source with a computed name",
    JIT | uses("from shop.tax import other", "other()") | uses("from shop.tax import rate", "rate()", "miss"),
    "shop/csrc/ops/comp_b.cuh",
    "2",
)
case("an extension", {"shop/_fast.c": "1"} | uses("from shop import _fast", "_fast.go()"), "shop/_fast.c", "2")
case("prose", {"README.md": "a", "docs/a.png": "a"}, "README.md", "b")
case("prose that a test reads", {"README.md": "a"} | uses("", "open('README.md')"), "README.md", "b")
case(
    "a configured edge",
    {"suitegate.toml": "[[edges]]\nfrom = ['tests/test_hit.py']\nto = ['weights/*.bin']", "weights/a.bin": "1"}
    | hit("def test(): pass"),
    "weights/a.bin",
    "2",
)
case(
    "a resource of a package with no Python",
    tax(f"from importlib.resources import files\n{RATE}".replace("return 1", "files('shop.texts').joinpath(N + '.md')"))
    | {"shop/texts/greeting.md": "a"}
    | HIT
    | MISS,
    "shop/texts/greeting.md",
    "b",
)
BY_STEM = tax(f"def load(folder, name):\n    return open(folder + '/' + name + '.md')\n{RATE}")
for name in ("tests/notes/h100.md", "shop/README.md"):
    case(
        f"a library's computed name, and {name}",
        BY_STEM
        | {name: "a"}
        | uses("from shop.tax import load", "load(HOME, 'h100'), load(HOME, 'README')", "miss")
        | uses("from shop.tax import load", "load('tests/notes', 'h100')", "hit" if "tests" in name else "other"),
        name,
        "b",
    )


@pytest.mark.parametrize("name", CASES)
def test_selection(repo, name):
    expected = CASES.prepare(repo, name)
    assert repo.selected() == expected
