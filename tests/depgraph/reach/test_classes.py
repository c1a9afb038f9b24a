"""Methods, overrides and dispatch, and what a class statement does on import."""

import pytest
from reach_cases import MISS, Cases, tax, uses

CASES = Cases()
case = CASES.add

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
case(
    "an alias that a field's annotation is read for",
    {
        "shop/kinds.py": "Count = int",
        "shop/tax.py": "from __future__ import annotations\nimport dataclasses\nfrom shop.kinds import Count\n"
        "@dataclasses.dataclass\nclass Row:\n    count: Count\n",
    }
    | uses("import typing\nfrom shop.tax import Row", "typing.get_type_hints(Row)")
    | uses("from shop.tax import Row", "Row(1)", "miss"),
    "shop/kinds.py",
    "Count = str",
)


@pytest.mark.parametrize("name", CASES)
def test_selection(repo, name):
    expected = CASES.prepare(repo, name)
    assert repo.selected() == expected
