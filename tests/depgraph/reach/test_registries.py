"""Code that is found by a scan, a registry or a name in a string."""

import pytest
from reach_cases import HIT, MISS, RATE, Cases, tax, uses

CASES = Cases()
case = CASES.add

SCANNER = """
import importlib, pkgutil
def load(package):
    for _, name, _ in pkgutil.iter_modules(importlib.import_module(package).__path__, package + "."):
        yield importlib.import_module(name).Entry
def serve():
    return [model().run() for model in load("shop.models")]
def other(): ...
"""
MODELS = tax(SCANNER) | MISS | uses("from shop.tax import serve", "serve()")
MODELS |= {"shop/models/__init__.py": "", "shop/models/a.py": "class A:\n    def run(self): return 1\nEntry = A"}
case("a registry that scans", MODELS, "shop/models/a.py")
case("a new module that a scan finds", MODELS, "shop/models/b.py", "raise SystemError")
case(
    "a registry that lists its own folder and imports later",
    {
        "shop/models/__init__.py": "",
        "shop/models/text/a.py": "from shop import tax\ndef build(): tax.rate()",
        "shop/models/registry.py": "import importlib, os\nNAMES = os.listdir(os.path.dirname(__file__))\n"
        "def load(name): importlib.import_module(name).build()",
    }
    | tax()
    | MISS
    | uses("from shop.models.registry import load", "load(input())"),
)
REGISTRY = """
TABLE = {}
def register(name):
    def keep(function):
        TABLE[name] = function
        return function
    return keep
@register("a")
def first():
    return 1
def rate():
    return TABLE["a"]()
def other(): ...
"""
case("a registered function", tax(REGISTRY) | HIT | MISS)
case(
    "a newly registered function",
    tax(REGISTRY) | HIT,
    edit=("def rate", "@register('a')\ndef second(): ...\ndef rate"),
)
case(
    "a function that an outside decorator keeps",
    tax("import atexit\n@atexit.register\ndef rate():\n    return 1") | uses("import shop.tax", "pass"),
)
case(
    "a class that registers itself",
    tax(
        "ALL = []\nclass Base:\n    def __init_subclass__(cls): ALL.append(cls)\n"
        "class Vat(Base):\n    def run(self): return 1\ndef rate(): return ALL[0]().run()"
    )
    | HIT,
)
case(
    "__subclasses__",
    tax("class Base: ...\nclass Vat(Base):\n    def run(self): return 1\ndef rate(): Base.__subclasses__()[0]().run()")
    | HIT,
)
case(
    "a computed import",
    {"shop/backends/__init__.py": "", "shop/backends/gpu.py": RATE}
    | tax("import importlib\ndef rate(n): importlib.import_module(f'shop.backends.{n}').rate()\ndef other(): ...")
    | HIT
    | MISS,
    "shop/backends/gpu.py",
)
case(
    "a module that only a name from outside can load",
    {"shop/plugin.py": RATE}
    | tax("import importlib, os\ndef rate(): importlib.import_module(os.environ['X'])\ndef other(): ...")
    | HIT
    | MISS,
    "shop/plugin.py",
)
case(
    "a dotted string in a settings file",
    tax() | {"conf/app.yaml": "target: shop.tax.rate"} | uses("", "open('conf/app.yaml')") | MISS,
)
case(
    "an entry point",
    tax()
    | {"pyproject.toml": "[project.entry-points.shop]\nvat = 'shop.tax:rate'"}
    | uses("from importlib.metadata import entry_points", "entry_points(group='shop')")
    | MISS,
)


@pytest.mark.parametrize("name", CASES)
def test_selection(repo, name):
    expected = CASES.prepare(repo, name)
    assert repo.selected() == expected
