"""Each case is a small project and one edit. `test_hit*` files must be selected, and no others."""

import pytest

IDLE = {"shop/__init__.py": "", "tests/test_idle.py": "import shop\ndef test_idle(): pass\n"}
RATE = "def rate():\n    return 1\n\ndef other():\n    return 0\n"
BUMP = ("return 1", "return 2")
CASES = {}


def case(name, files, path="shop/tax.py", edit=BUMP):
    """`edit` is a replacement, a whole new text, or None to delete."""
    CASES[name] = (files, path, edit)


def hit(body, name="hit"):
    return {f"tests/test_{name}.py": body}


def tax(source=RATE):
    return {"shop/tax.py": source}


def uses(imports, statement, name="hit"):
    return hit(f"{imports}\ndef test():\n    {statement}\n", name)


MISS = uses("from shop.tax import other", "other()", "miss")
HIT = uses("from shop.tax import rate", "rate()")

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
    "a patched method that is removed",
    tax("class Table:\n    def lookup(self): ...\n    def other(self): ...\n")
    | uses("from unittest import mock", "mock.patch('shop.tax.Table.lookup').start()"),
    edit=("    def lookup(self): ...\n", ""),
)
case("a patched function's body", tax() | MISS | uses("from unittest.mock import patch", "patch('shop.tax.rate')"))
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
    "inherited tests",
    {"tests/common.py": "class Common:\n    def test_it(self): return 1"}
    | hit("from common import Common\nclass TestA(Common): pass", "hit_a")
    | hit("import common\nclass TestB(common.Common): pass", "hit_b"),
    "tests/common.py",
)
case(
    "an autouse fixture",
    {
        "tests/gpu/conftest.py": "import pytest\n@pytest.fixture(autouse=True)\ndef device(): return 1",
        "tests/gpu/deep/test_hit.py": "def test(): pass",
        "tests/cpu/test_miss.py": "def test(): pass",
    },
    "tests/gpu/conftest.py",
)
case(
    "a fixture through another fixture and a plugin",
    tax()
    | {
        "conftest.py": "pytest_plugins = ['shop.plugin']",
        "shop/plugin.py": "import pytest\nfrom shop import tax\n@pytest.fixture(name='base')\ndef make(): tax.rate()",
        "tests/conftest.py": "import pytest\n@pytest.fixture\ndef cart(base): ...",
    }
    | hit("def test(cart): pass"),
)
case("a new conftest", {"tests/gpu/test_hit.py": "def test(): pass"}, "tests/gpu/conftest.py", "import os")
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
    tax(READER.format("Path(__file__).parent / f'rates_{name}.json'")) | HIT | MISS,
    "shop/rates_us.json",
    "{}",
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
PROGRAM = tax() | {
    "shop/cli.py": "from shop import tax\ndef main(): tax.rate()\nif __name__ == '__main__':\n    main()"
}
PROGRAM |= uses("import shop.cli", "pass", "miss")
SCRIPT = {"pyproject.toml": "[project.scripts]\nshop = 'shop.cli:main'"}
for name, statement in {
    "-m": "subprocess.run([sys.executable, '-m', 'shop.cli'])",
    "a shell line": "subprocess.run(f'python3 -m shop.cli --port {1}', shell=True)",
    "a console script": "subprocess.run(['shop', 'serve'])",
    "a path": "subprocess.run([sys.executable, 'shop/cli.py'])",
    "-c": "subprocess.run([sys.executable, '-c', 'from shop import cli; cli.main()'])",
    "a shell script": "subprocess.run(['bash', 'ci/serve.sh'])",
    "runpy": "runpy.run_module('shop.cli', run_name='__main__')",
}.items():
    files = PROGRAM | SCRIPT | {"ci/serve.sh": "python -m shop.cli"} | uses("import runpy, subprocess, sys", statement)
    case(f"a program launched by {name}", files)
case(
    "a server launched by a helper",
    PROGRAM
    | SCRIPT
    | {"shop/kit.py": "import subprocess\ndef serve(*a):\n    cmd = ['shop', 'serve', *a]\n    subprocess.Popen(cmd)"}
    | uses("from shop.kit import serve", "serve()"),
)
case(
    "a command that is only advice",
    PROGRAM
    | {"shop/kit.py": "def warn():\n    print('Try python -m shop.cli --help')"}
    | uses("from shop.kit import warn", "warn()", "miss_too"),
)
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
case(
    "a web route that is named like another project's folder",
    tax("def rate(): return '/health'")
    | {"docs/site/health/a.js": "1"}
    | uses("from shop import tax", "tax.rate()", "miss"),
    "docs/site/health/a.js",
    "2",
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
for name, call in {
    "a pattern": "getattr(self, f'visit_{kind}')()",
    "any name": "getattr(self, kind)()",
    "a variable": "method = getattr(self, kind); method()",
}.items():
    source = (
        f"class V:\n    def go(self, kind): {call}\n    def _x(self): self.visit_a\n    def visit_a(self): return 1"
    )
    files = tax(source) | uses("from shop.tax import V", "V().go(input())") | uses("import shop.tax", "pass", "miss")
    case(f"dispatch by {name}", files)
SHAPES = tax(
    "class A:\n    def area(self): return 1\n    def name(self): ...\nclass B:\n    def area(self): return 0\n"
    "class Sub(B):\n    pass\ndef total(shape): return shape.area()"
)
case(
    "a method needs its class and its name",
    SHAPES
    | uses("from shop.tax import A, total", "total(A())")
    | uses("from shop.tax import B, total", "total(B())", "miss_class")
    | uses("from shop.tax import A", "A().name()", "miss_name")
    | uses("from shop.tax import A, B, total", "isinstance(total(B()), A)", "miss_check"),
)
SUB = SHAPES | uses("from shop.tax import Sub, total", "total(Sub())") | uses("from shop.tax import A", "A()", "miss")
case("a new override", SUB, edit=("    pass", "    def area(self): return 5"))
case("a new dunder", SUB, edit=("    pass", "    def __bool__(self): return False"))
case(
    "a method that an outside base calls",
    tax("import json\nclass E(json.JSONEncoder):\n    def default(self, o): return 1\ndef other(): ...")
    | uses("from shop.tax import E", "E()")
    | MISS,
)
case(
    "a constructor that is bypassed",
    tax("class S:\n    def __init__(self): return 1\n    def go(self): ...")
    | uses("from shop.tax import S", "S().go()")
    | uses("from shop.tax import S", "S.__new__(S).go()", "miss"),
)
case(
    "a base's constructor, through a class method",
    tax(
        "class B:\n    def __init__(self): return 1\n    @classmethod\n    def make(cls): return cls()\nclass S(B): ..."
    )
    | uses("from shop.tax import S", "S.make()"),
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
case(
    "a module that now resolves",
    uses("try:\n    import shop.fast\nexcept ImportError:\n    pass", "pass"),
    "shop/fast.py",
    "raise SystemError",
)
case("a new function that nothing uses", tax() | MISS, edit=("def other", "def vat(): ...\ndef other"))
case("a removed name that is only imported", tax() | hit("from shop.tax import rate"), edit=RATE.replace("rate", "vat"))
IMPORTER = tax() | uses("from shop.tax import other", "other()")
case("an annotation that fails on import", IMPORTER, edit=("def rate()", "def rate(x: Missing)"))
case("a new import", IMPORTER, edit=("def rate", "import missing\ndef rate"))
case("code that parses and does not compile", IMPORTER, edit=("return 1", "await x"))
case("a new standard import", tax() | HIT | MISS, edit=("def rate():\n    return 1", "import os\ndef rate():\n    os"))
case("a docstring", tax() | HIT | MISS, edit=("    return 1", '    """Doc."""\n    return 1'))
case(
    "a comment and layout",
    tax() | uses("from shop.tax import rate", "rate()", "miss"),
    edit=("return 1", "return (1)  # x"),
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
    "a configured edge",
    {"suitegate.toml": "[[edges]]\nfrom = ['tests/test_hit.py']\nto = ['weights/*.bin']", "weights/a.bin": "1"}
    | hit("def test(): pass"),
    "weights/a.bin",
    "2",
)

ON_IMPORT = uses("import shop.tax", "pass")
case("an aliased base", tax("class P: ...\nB = P\nclass S(B): ...") | ON_IMPORT, edit=("B = P", "B = 3"))
case(
    "a subscripted base",
    tax("class B:\n    def __class_getitem__(cls, item): return 1\nclass S(B[int]): ...") | ON_IMPORT,
)
case(
    "a new hook on subclassing",
    tax("class B:\n    pass\nclass S(B): ...") | ON_IMPORT,
    edit=("pass", "def __init_subclass__(cls): raise SystemError"),
)
case(
    "super inside a nested scope",
    tax("class B:\n    def __init__(s): return 1\nclass S(B):\n    def __init__(s): [super().__init__() for _ in 'a']")
    | uses("from shop.tax import S", "S()"),
)
case(
    "a mangled name",
    tax("class A:\n    def __hidden(self): return 1") | uses("from shop.tax import A", "A()._A__hidden()"),
)
case(
    "a package named like a standard one",
    {"imp/__init__.py": RATE} | uses("import imp", "imp.rate()"),
    "imp/__init__.py",
)
case(
    "a setter that loses its property",
    tax("class A:\n    @property\n    def s(self): ...\n    @s.setter\n    def s(self, v): ...") | ON_IMPORT,
    edit=("    @property\n", ""),
)
case(
    "a field that clashes with a slot",
    tax("class A:\n    __slots__ = ('a',)") | ON_IMPORT,
    edit=(",)", ",)\n    a = 0"),
)
case(
    "a default that breaks a named tuple",
    tax("from typing import NamedTuple\nclass A(NamedTuple):\n    a: int\n    b: int") | ON_IMPORT,
    edit=("a: int", "a: int = 0"),
)
case(
    "generated code, and a template that uses it",
    tax("class Loop:\n    def index(self): return 1\n    def _step(self): self.index()")
    | {"shop/compiler.py": "def build(text, names): write('from shop.tax import ' + ', '.join(names))"}
    | uses("from shop.compiler import build", "build('{{ loop.index }}', [])"),
)


@pytest.mark.parametrize("name", CASES)
def test_selection(repo, name):
    files, path, edit = CASES[name]
    files = {file: text for file, text in (IDLE | files).items() if text is not None}
    repo.commit(files)
    if isinstance(edit, tuple):
        repo.replace(path, *edit)
    else:
        repo.write({path: edit})
    assert repo.selected() == {file for file in files if "/test_hit" in file}


def test_a_renamed_module_selects_the_users_of_both_names(repo):
    repo.commit(IDLE | tax() | HIT | uses("from shop.vat import rate", "rate()", "new"))
    repo.git("mv", "shop/tax.py", "shop/vat.py")
    assert repo.selected() == {"tests/test_hit.py", "tests/test_new.py"}


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: ("# coding: latin-1\n# é\n" + text).encode("latin-1"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("    ", "\t").encode(),
    ],
    ids=["bom", "latin-1", "crlf", "tabs"],
)
def test_source_as_people_save_it(repo, saved):
    repo.commit(IDLE | HIT | MISS | tax(saved(RATE)))
    repo.write(tax(saved(RATE.replace(*BUMP))))
    done = repo.cli("select", env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})
    assert "run 1 of 3" in done.stdout
    assert "tests/test_hit.py" in done.stdout


def test_doctests_are_tests_when_pytest_collects_them(repo):
    source = RATE + 'def shown():\n    """\n    >>> rate()\n    1\n    """\n'
    repo.commit(tax(source) | {"shop/__init__.py": "", "pytest.ini": "[pytest]\naddopts = --doctest-modules"})
    repo.replace("shop/tax.py", "    1\n", "    2\n")
    assert repo.selected() == {"shop/tax.py"}


def test_impact_agrees_with_select(repo):
    repo.commit(IDLE | tax() | HIT | MISS)
    impact = repo.json("impact", "--stdin", stdin="shop/tax.py::rate\r\nshop/tax.py\n")["impact"]
    repo.replace("shop/tax.py", *BUMP)
    assert set(impact["shop/tax.py::rate"]) == repo.selected() == {"tests/test_hit.py"}
    assert impact["shop/tax.py"] == ["tests/test_hit.py", "tests/test_miss.py"]
