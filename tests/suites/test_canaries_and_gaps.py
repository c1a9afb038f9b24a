"""One importer stands for the others, and a name from outside the repository defers a test."""

import pytest

from suitegate.suites.planning.selection import GAP_ALLOWANCE

MODULE = "import re\nTABLE = {}\ndef add(key, value):\n    TABLE[key] = value\ndef rate(): ...\n"
IMPORTER = "import shop.tax\ndef test(): pass\n"
SHOP = {"shop/__init__.py": "", "shop/tax.py": MODULE, "tests/test_a.py": IMPORTER, "tests/test_b.py": IMPORTER}
RISK = "WORD = re.compile('(')\n"


def plan(repo, files, added, path="shop/tax.py"):
    repo.commit(SHOP | files)
    repo.write({path: (SHOP | files)[path] + added})
    found = repo.json("select")
    running = {test["path"] for test in found["tests"] if test["status"] == "run"}
    assert {each["by"] for each in found["covered"]} <= running
    return {path[len("tests/test_") : -3] for path in running}, found


def test_one_importer_stands_for_the_others(repo):
    running, found = plan(repo, {}, RISK)
    assert running == {"a"}
    assert found["covered"] == [{"path": "tests/test_b.py", "by": "tests/test_a.py"}]
    assert "canary tests/test_a.py" in repo.cli("why", "tests/test_b.py").stdout


@pytest.mark.parametrize(
    "unsure",
    [
        "try:\n    import shop.tax\nexcept Exception:\n    pass",
        "import pytest\npytest.importorskip('gpu')\nimport shop.tax",
        "def test():\n    import shop.tax",
    ],
)
def test_a_canary_is_sure_to_import(repo, unsure):
    assert plan(repo, {"tests/test_a.py": unsure}, RISK)[0] == {"b"}


def test_an_importer_with_stubs_needs_its_own(repo):
    stubbed = "import sys\nsys.modules['gpu'] = None\n" + IMPORTER
    assert plan(repo, {"tests/test_c.py": stubbed}, RISK)[0] == {"a", "c"}


def test_stubs_count_only_for_the_tests_that_reach_them(repo):
    helper = {"tests/stubs.py": "import sys\ndef stub():\n    sys.modules['gpu'] = None\n"}
    tests = {
        "tests/test_c.py": "import stubs\n" + IMPORTER,
        "tests/test_d.py": "import stubs\nstubs.stub()\n" + IMPORTER,
    }
    assert plan(repo, helper | tests, RISK)[0] == {"a", "d"}


def test_each_runner_needs_its_own(repo):
    rule = '[[suites]]\nname = "{0}"\nrunner = "{0}"\ntests = ["tests/test_{0}.py"]\n'
    assert plan(repo, {"suitegate.toml": rule.format("a") + rule.format("b")}, RISK)[0] == {"a", "b"}


def test_each_way_into_a_cycle_needs_its_own(repo):
    files = {"shop/cart.py": "from shop.tax import rate\n", "tests/test_c.py": "import shop.cart\ndef test(): pass"}
    assert plan(repo, files, "import shop.cart\n")[0] == {"a", "c"}


def test_a_reader_of_the_state_runs_and_serves_as_the_canary(repo):
    reader = {"tests/test_c.py": "from shop.tax import TABLE\ndef test(): assert not TABLE"}
    assert plan(repo, reader, "add('a', 1)\n")[0] == {"c"}


@pytest.mark.parametrize("statement", ["import os\nos.environ['A'] = '1'\n", "import patcher\n", "re.purge = None\n"])
def test_unknown_state_affects_every_importer(repo, statement):
    assert plan(repo, {}, statement)[0] == {"a", "b"}


def test_a_removed_name_that_another_module_tries_to_import_is_no_matter_for_a_canary(repo):
    repo.commit(SHOP | {"shop/__init__.py": "try:\n    from shop.tax import rate\nexcept ImportError:\n    pass"})
    repo.replace("shop/tax.py", "def rate(): ...\n", "")
    assert repo.selected() == {"tests/test_a.py", "tests/test_b.py"}


FAMILIES = "alder birch cedar elder fir hazel larch maple oak pine".split()
ZOO = {f"zoo/{name}.py": f"class {name.title()}Model:\n    def __init__(self): return 1\n" for name in FAMILIES}
ZOO["zoo/__init__.py"] = (
    "".join(f"from .{name} import {name.title()}Model\n" for name in FAMILIES)
    + f"MODELS = {{{', '.join(f'{name.title() + chr(77)!r}: {name.title()}Model' for name in FAMILIES)}}}\n"
    + "def load(checkpoint): return MODELS[open(checkpoint).read()]()\n"
)
LOADS = "import zoo\ndef test(): zoo.load({!r})\n"


def test_a_name_from_outside_defers_all_but_those_that_resemble_it(repo):
    others = {f"tests/test_{number}.py": LOADS.format("acme/oak-7b") for number in range(GAP_ALLOWANCE + 3)}
    repo.commit(ZOO | others | {"tests/test_like.py": LOADS.format("acme/Maple-2b")})
    impact = repo.json("impact", "zoo/maple.py::MapleModel.__init__")
    assert [*impact["deferrable"].values()] == [sorted(others)]
    repo.replace("zoo/maple.py", "1", "2")
    found = repo.json("select")
    statuses = {test["path"]: test["status"] for test in found["tests"]}
    assert next(iter(statuses)) == "tests/test_like.py"
    assert statuses.pop("tests/test_like.py") == "run"
    assert sorted(statuses.values()) == ["deferred"] * 3 + ["run"] * GAP_ALLOWANCE
    assert any("3 test files" in warning for warning in found["warnings"])


def test_why_wide_names_the_rule_and_the_line(repo):
    repo.commit(SHOP | {"shop/tax.py": "import other\n@other.task\ndef rate():\n    return 1\n"})
    repo.replace("shop/tax.py", "1", "2")
    (cause,) = repo.json("why", "--wide")["causes"]
    assert (cause["tests"], cause["rule"], cause["chain"][-1]["line"]) == (2, "on import", 3)
    assert "plain table" in repo.cli("why", "--wide").stdout


def surely(repo, symbol):
    impact = repo.json("impact", symbol)
    (tests,), (deferrable,) = impact["impact"].values(), impact["deferrable"].values()
    return sorted(set(tests) - set(deferrable)), deferrable


def test_what_only_an_unnamed_method_uses_is_behind_a_gap(repo):
    source = "def rate(): ...\nclass Till:\n    def for_outsiders(self): rate()\n"
    repo.commit(SHOP | {"shop/tax.py": source, "tests/test_a.py": "import shop.tax\ndef test(): shop.tax.Till()"})
    assert surely(repo, "shop/tax.py::Till.for_outsiders") == (["tests/test_a.py"], [])
    assert surely(repo, "shop/tax.py::rate") == ([], ["tests/test_a.py"])


def test_a_group_of_plugins_that_a_test_does_not_name_is_behind_a_gap(repo):
    asks = "from importlib.metadata import entry_points\ndef test(): entry_points(group={!r})\n"
    project = "[project.entry-points.'shop.taxes']\na = 'shop.tax:rate'"
    tests = {"tests/test_a.py": asks.format("shop.taxes"), "tests/test_b.py": asks.format("shop.other")}
    repo.commit(SHOP | tests | {"pyproject.toml": project})
    assert surely(repo, "shop/tax.py::rate") == (["tests/test_a.py"], ["tests/test_b.py"])


IMAGING = {
    "suitegate.toml": '[[boundaries]]\npaths = ["shop/imaging.py"]\ndoors = ["shop/tax.py"]\nwords = ["picture"]\n',
    "shop/imaging.py": "import re\ndef draw(): ...\n",
    "shop/tax.py": "from . import imaging\ndef serve(model):\n    if open(model).read():\n        imaging.draw()\n",
    "shop/gallery.py": "from . import imaging\ndef show(): imaging.draw()\n",
    "tests/test_a.py": "import shop.tax\ndef test(): shop.tax.serve('text')",
    "tests/test_b.py": "import shop.tax\ndef test(): shop.tax.serve('acme/Picture-1')",
    "tests/test_c.py": "import shop.gallery\ndef test(): shop.gallery.show()",
}


def test_a_boundary_is_a_gap_only_through_its_doors(repo):
    repo.commit(SHOP | IMAGING)
    assert surely(repo, "shop/imaging.py::draw") == (["tests/test_b.py", "tests/test_c.py"], ["tests/test_a.py"])


def test_an_import_behind_a_boundary_has_its_canary(repo):
    many = {f"tests/test_{number}.py": IMAGING["tests/test_a.py"] for number in range(GAP_ALLOWANCE + 3)}
    running, found = plan(repo, IMAGING | many, RISK, "shop/imaging.py")
    assert len(running) == 1 + GAP_ALLOWANCE
    assert found["covered"] == [{"path": "tests/test_c.py", "by": "tests/test_b.py"}]


def test_a_new_member_of_a_large_module_runs_the_tests_that_go_through_it(repo):
    files = {
        "shop/tax.py": "".join(f"def {name}(): ...\n" for name in FAMILIES),
        "shop/pick.py": "from . import tax\ndef pick(name): return getattr(tax, name)\n",
        "tests/test_all.py": "import inspect\nfrom shop import tax\ndef test(): inspect.getmembers(tax)",
    }
    picking = {f"tests/test_{n}.py": "from shop.pick import pick\ndef test(): pick(input())" for n in range(8)}
    running, found = plan(repo, files | picking, "def yew(): ...\n")
    assert "all" in running
    assert sum(test["status"] == "deferred" for test in found["tests"]) == len(picking) - GAP_ALLOWANCE


def test_a_long_table_of_lambdas_that_is_read_whole_is_no_gap(repo):
    entries = ", ".join(f"{name!r}: lambda: pad('{name}')" for name in FAMILIES)
    source = (
        f"def pad(side):\n    if side == 'oak':\n        return 1\nT = {{{entries}}}\ndef parse(): return dict(T)\n"
    )
    repo.commit(SHOP | {"shop/tax.py": source, "tests/test_a.py": "import shop.tax\ndef test(): shop.tax.parse()"})
    assert surely(repo, "shop/tax.py::pad") == (["tests/test_a.py"], [])
