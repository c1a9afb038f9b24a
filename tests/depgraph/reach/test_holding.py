"""Importing is not running: what a top level wraps, files or names waits for its users, whatever it is called."""

import pytest
from reach_cases import Cases, tax, uses

CASES = Cases()
case = CASES.add
IMPORTS = uses("import shop.tax", "pass", "miss")
CALLS = uses("from shop.tax import rate", "rate()")
WORK = "def work():\n    return 1\n"

for name, wrapped in {
    "a partial of a library's decorator": "tune = functools.partial(triton.autotune, key=[])\n@tune(configs=[])",
    "a wrapper with optional arguments": "def retry(f=None, *, n=1):\n    if f is None:\n"
    "        return functools.partial(retry, n=n)\n    return lambda: f()\n@retry(n=2)",
    "a wrapping class": "class Timed:\n    def __init__(self, f): self.f = f\n    def __call__(self): self.f()\n@Timed",
    "an operator": "@torch.library.custom_op('shop::rate', mutates_args=())",
}.items():
    case(name, tax(f"import functools, torch, triton\n{wrapped}\ndef rate():\n    return 1") | CALLS | IMPORTS)
case(
    "a library that a folder of examples is named after",
    tax("import triton\n@triton.jit\ndef rate():\n    return 1") | {"examples/triton/a.py": ""} | CALLS | IMPORTS,
)
case(
    "a class that is marked to be skipped",
    tax("import pytest\n@pytest.mark.skipif(False, reason='no GPU')\nclass C:\n    def go(self): return 1")
    | uses("from shop.tax import C", "C().go()")
    | IMPORTS,
)
case(
    "a metaclass that does nothing as the class is created",
    tax("class M(type):\n    def __repr__(cls): ...\nclass C(metaclass=M):\n    def go(self): return 1")
    | uses("from shop.tax import C", "C().go()")
    | IMPORTS,
)
case(
    "a new module of a library that is named after another library",
    uses("try:\n    import shop.yaml\nexcept ImportError: pass", "pass") | uses("import yaml", "pass", "miss"),
    path="shop/yaml.py",
    edit="X = 1",
)
case("a wrapper by assignment", tax(f"import functools\n{WORK}rate = functools.cache(work)") | CALLS | IMPORTS)
case(
    "what only a wrapper calls",
    tax(f"{WORK}def wrap(f):\n    def inner(): work(); f()\n    return inner\n@wrap\ndef rate(): ...")
    | CALLS
    | IMPORTS,
)
case(
    "an operator that is called by its name",
    tax("import torch\n@torch.library.custom_op('shop::levy', mutates_args=())\ndef rate():\n    return 1")
    | uses("import shop.tax, torch", "torch.ops.shop.levy()")
    | IMPORTS,
)
case(
    "a wrapper that comes from a table",
    tax(
        "def timed(f):\n    return lambda: f()\nT = {'a': (len, timed)}\ndef wrap(f):\n    _, by = T['a']\n"
        "    return by(f)\n@wrap\ndef rate():\n    return 1"
    )
    | CALLS
    | IMPORTS,
)
CLASS = "class A:\n    name = 'a'\n    def __init__(self): return 1\n"
case(
    "classes that are filed by a comprehension",
    tax(f"{CLASS}T = {{cls.name: cls for cls in [A]}}") | uses("from shop.tax import T", "T['a']()") | IMPORTS,
)
case(
    "a plugin of another group",
    tax("def rate():\n    return 1")
    | {"pyproject.toml": "[project.entry-points.'shop.taxes']\na = 'shop.tax:rate'"}
    | uses("from importlib.metadata import entry_points", "entry_points(group='shop.taxes')"),
)
for name, source in {
    "a wrapper from a table that others fill": "T = {'a': lambda f: f}\ndef put(f): T['a'] = f\n"
    "def wrap(f): return T['a'](f)\n@wrap\ndef rate():\n    return 1",
    "a comprehension that makes instances": f"{CLASS}T = [cls() for cls in [A]]",
    "a metaclass that makes an instance": "class M(type):\n    def __init__(cls, *a): cls().go()\n"
    "class C(metaclass=M):\n    def go(self): return 1",
    "a decorator that calls": "def check(f):\n    f()\n    return f\n@check\ndef rate():\n    return 1",
    "an unknown library's `jit`": "import other\n@other.jit\ndef rate():\n    return 1",
    "a function with `lazy` in its name": f"{WORK}def lazy(f): return f()\nX = lazy(work)",
    "a container that is handed on": f"import other\n{WORK}def add(f):\n    d = {{}}\n"
    "    d.setdefault(0, []).append(f)\n    other.keep(d)\nadd(work)",
    "a table that is gone through": f"{WORK}T = {{'a': work}}\nX = [f() for f in T.values()]",
}.items():
    case(f"run on import by {name}", tax(source) | uses("import shop.tax", "pass"))

ENTRIES = "def a():\n    return 1\ndef b():\n    return 0\n"
for name, source in {
    "a table": f"{ENTRIES}T = {{'a': a, 'b': b}}\ndef rate(key): T[key]()",
    "a forwarded key": f"{ENTRIES}T = {{'a': a, 'b': b}}\ndef get(k): return T.get(k)\ndef rate(key): get(key)()",
    "a guard": f"{ENTRIES}def rate(key):\n    if key == 'a':\n        a()\n    else:\n        b()",
    "an edit inside a guard": "def rate(key):\n    if key != 'a':\n        return 0\n    return 1",
    "a registry object": "class R:\n    def __init__(self): self.t = {}\n    def add(self, k, f): self.t[k] = f\n"
    f"    def get(self, k): return self.t[k]\n{ENTRIES}r = R()\n"
    "r.add('a', a)\nr.add('b', b)\ndef rate(key): r.get(key)()",
}.items():
    asks = (("hit_a", "'a'"), ("miss_b", "'b'"), ("hit_any", "input()"))
    tests = [uses("from shop.tax import rate", f"rate({key})", file) for file, key in asks]
    case(f"keys of {name}", tax(source) | tests[0] | tests[1] | tests[2])
case(
    "a key that is assigned to",
    tax(f"{ENTRIES}def rate(key):\n    key = key.lower()\n    if key == 'a':\n        a()")
    | uses("from shop.tax import rate", "rate('A')"),
)
case(
    "a new entry",
    tax("T = {'a': 0}")
    | uses("from shop.tax import T", "len(T)")
    | uses("from shop.tax import T", "T.get('b')", "hit_b")
    | uses("from shop.tax import T", "T['a']", "miss"),
    edit=("0", "0, 'b': 1"),
)

FILTER = tax("class F:\n    def keep(self): return 1\ndef unused(x): x.keep()\ndef make(): return F()")
FILTER |= uses("from shop.tax import F", "F()", "miss")
for name, statement in {
    "directly": "other.add(F())",
    "through a variable": "f = F(); other.add(f)",
    "from a factory": "other.add(make())",
    "through a helper": "hand(F())",
    "in a list": "other.add(filters=[F()])",
    "in a table, through a helper": "d = {'a': F()}; hand(d)",
    "in a list that is filled": "d = []; d.append(F()); other.add(d)",
    "in a variable that is given twice": "f = None; f = F(); other.add(f)",
    "from a loop": "for f in [F()]: other.add(f)",
    "as an attribute": "o = other.Logger(); o.filter = F()",
    "from a callback": "other.add(make)",
    "from a lambda": "other.add(lambda: F())",
}.items():
    head = "import other\nfrom shop.tax import F, make\nfrom shop.kit import hand"
    case(
        f"an object escapes {name}",
        FILTER | {"shop/kit.py": "import other\ndef hand(x): other.add(x)"} | uses(head, statement),
    )
case(
    "a signature behind a mock",
    tax("class C:\n    def go(self, a): ...")
    | uses("from unittest import mock\nfrom shop.tax import C", "mock.create_autospec(C)")
    | IMPORTS,
    edit=("self, a", "self, a, b"),
)
for name, (files, statement) in {
    "an option": ({"conf/a.ini": "call = shop.tax.rate"}, "main(['--config=conf/a.ini'])"),
    "a Makefile": (
        {"Makefile": "M = shop\nall:\n\t@python -c 'from $(M).tax import rate'"},
        "subprocess.run(['make'])",
    ),
    "a pickle": ({"a.pkl": "cshop.tax\nrate\n."}, "open('a.pkl')"),
    "a document": ({"use.md": ">>> from shop.tax import rate\n>>> rate()"}, "doctest.testfile('use.md')"),
    "a folder that a tool is given": ({"site/conf.py": "from shop.tax import rate\nrate()"}, "builder.build('site')"),
}.items():
    case(f"named by {name}", tax() | files | uses("import builder, doctest, subprocess", statement) | IMPORTS)


@pytest.mark.parametrize("name", CASES)
def test_selection(repo, name):
    expected = CASES.prepare(repo, name)
    assert repo.selected() == expected
