"""`fakes check --fix`. Each test passes before a change to the real code and fails after it; pytest runs them all."""

import os
import subprocess
import sys
import textwrap
from xml.etree import ElementTree

import pytest
from gitrepo import GitRepo

POOL = """
import collections
LIMIT = 8
class Pool:
    def __init__(self, size, salt=None):
        self.size = size
        self.pages = 2
        #FIELD
    #METHOD
def use(pool):
    return pool.size #USE
"""
NAMESPACE = "def test():\n    pool = SimpleNamespace(size=4, pages=2)\n    assert real.use(pool) == 4\n"
CLASS = "class Fake:\n    def __init__(self):\n        self.size = 4\n        self.pages = 2\n"
CLASS += "def test():\n    assert real.use(Fake()) == 4\n"
BARE = "def test():\n    pool = real.Pool.__new__(real.Pool)\n    pool.size = 4\n    assert real.use(pool) == 4\n"
ACCESSOR = {"#METHOD": "def bytes(self, width=1):\n        return self.size * width", "pool.size #USE": "pool.bytes()"}
STEPS = ACCESSOR | {"return self.size * width": "half = self.size // 2\n        return half * 2 * width"}
RENAME = {"self.size =": "self.slots =", "pool.size": "pool.slots"}


def field(value):
    return {"#FIELD": f"self.extra = {value}", "#USE": "if pool.extra != 99 else 0"}


# By name: the test, the edits to POOL, and text that the repair must write.
REPAIRED = {
    "default": (NAMESPACE, field("False"), "SimpleNamespace(size=4, pages=2, extra=False)"),
    "argument_default": (CLASS, field("salt"), "        self.pages = 2\n        self.extra = None\n"),
    "computed": (BARE, field("size + LIMIT"), "    pool.size = 4\n    pool.extra = pool.size + LIMIT\n"),
    "library": (BARE, field("collections.deque()"), "pool.extra = collections.deque()"),
    "spread_out": (
        NAMESPACE.replace("(size=4, pages=2)", "(\n        size=4,  # slots, not pages\n    )"),
        field("0"),
        "pages\n        extra=0,\n",
    ),
    "made_by_type": (
        'def test():\n    assert real.use(type("P", (), {"size": 4})()) == 4\n',
        field("None"),
        '{"size": 4, "extra": None}',
    ),
    "accessor": (NAMESPACE, ACCESSOR, "bytes=lambda width=1: 4 * width"),
    "accessor_in_a_class": (CLASS, ACCESSOR, "\n    def bytes(self, width=1):\n        return self.size * width\n"),
    "accessor_of_several_steps": (NAMESPACE, STEPS, "half = pool.size // 2"),
    "property": (
        NAMESPACE,
        {"#METHOD": "@property\n    def total(self):\n        return self.pages * 2", "pool.size #USE": "pool.total"},
        "total=2 * 2",
    ),
    "accessor_for_autospec": (
        "def test():\n    assert real.use(autospec(real.Pool, size=4)) == 4\n",
        ACCESSOR,
        'real=["bytes"]',
    ),
    "default_for_autospec": (
        "def test():\n    assert real.use(autospec(real.Pool, size=4)) == 4\n",
        field("0"),
        "size=4, extra=0)",
    ),
    "renamed_field": (NAMESPACE, RENAME, "SimpleNamespace(slots=4, pages=2)"),
    "renamed_in_a_class": (CLASS, RENAME, "self.slots = 4"),
    "renamed_keyword": (
        "def test():\n    size = 4\n    assert real.use(autospec(real.Pool, size=size)) == 4\n",
        RENAME,
        "slots=size",
    ),
    "moved_field": (
        NAMESPACE,
        {
            "self.size = size": "self.shape = collections.namedtuple('Shape', 'size')(size)",
            "pool.size": "pool.shape.size",
        },
        "shape=SimpleNamespace(size=4)",
    ),
    "renamed_import": (
        "from REAL import use\ndef test():\n    assert use(real.Pool(4)) == 4\n",
        {"def use(": "def measure("},
        "assert measure(real",
    ),
    "renamed_patch": (
        'def test():\n    with mock.patch("REAL.LIMIT", 1):\n        pass\n',
        {"LIMIT": "MOST"},
        '.MOST", 1)',
    ),
    "patch_started_elsewhere": (
        'PATCH = mock.patch("REAL.LIMIT", 1)\ndef test():\n    with PATCH:\n        pass\n',
        {"LIMIT": "MOST"},
        '.MOST", 1)',
    ),
    "lost_default": ("def test():\n    real.Pool(4)\n", {"salt=None": "salt"}, "real.Pool(4, salt=None)"),
    "read_from_inside": (
        "def test():\n    assert real.Pool(4).pages == 2\n",
        {"self.pages = 2": "self.shape = type('Shape', (), {})()\n        self.shape.pages = 2"},
        "real.Pool(4).shape.pages",
    ),
    "default_or_none": (CLASS, field("salt or None"), "self.extra = None\n"),
    "new_keyword": (
        CLASS.replace("def test", "    def grow(self):\n        return 4\ndef test"),
        {"#METHOD": "def grow(self, by=0): ...", "pool.size #USE": "pool.grow(by=1)"},
        "def grow(self, by=0):",
    ),
    "new_argument": (
        CLASS.replace("def test", "    def grow(self):\n        return 4\ndef test"),
        {"#METHOD": "def grow(self, by): ...", "pool.size #USE": "pool.grow(1)"},
        "def grow(self, by):",
    ),
    "abstract": (
        "class Fake(real.Pool):\n    pass\ndef test():\n    Fake(1)\n",
        {
            "class Pool:": "import abc\nclass Pool(abc.ABC):",
            "#METHOD": "@abc.abstractmethod\n    def free(self, page: int): ...",
        },
        "def free(self, page):\n        raise NotImplementedError",
    ),
}
LEFT = {
    "no_default": (
        NAMESPACE,
        field("other") | {"size, salt": "size, other, salt"},
        "its argument `other`, which has no default",
    ),
    "heavy_constructor": (BARE, field("Pool(0)"), "the real class calls `Pool`"),
    "writes": (
        CLASS,
        {"#METHOD": "def take(self):\n        self.size -= 1\n        return 4", "pool.size #USE": "pool.take()"},
        "no accessor",
    ),
    "another_field": (
        NAMESPACE,
        {"#FIELD": "self.rows = other", "size, salt": "size, other, salt", "pool.size": "pool.rows"},
        "no default",
    ),
}
HEAD = '"""A test."""\nimport os\nfrom types import SimpleNamespace\nfrom unittest import mock\n\n'
HEAD += "from suitegate.fakes import autospec\n"


def failing(repo):
    junit = repo.path.parent / "junit.xml"
    command = [
        sys.executable,
        "-B",
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "--continue-on-collection-errors",
        f"--junit-xml={junit}",
    ]
    subprocess.run(
        command, cwd=repo.path, capture_output=True, env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    )
    cases = list(ElementTree.parse(junit).iter("testcase"))
    assert cases
    return {
        (case.get("classname") or case.get("name")).rpartition(".test_")[2]: case[0].get("message")
        for case in cases
        if len(case)
    }


@pytest.fixture(scope="module")
def fixed(tmp_path_factory):
    repo, cases = GitRepo(tmp_path_factory.mktemp("repairs") / "repo"), REPAIRED | LEFT
    for name, (test, _, _) in cases.items():
        text = f"{HEAD}from shop import {name}_ as real\n{test}".replace("REAL", f"shop.{name}_")
        repo.write({"shop/__init__.py": "", f"shop/{name}_.py": POOL, f"tests/test_{name}.py": text})
    repo.commit()
    assert failing(repo) == {}
    for name, (_, edits, _) in cases.items():
        for old, new in edits.items():
            repo.replace(f"shop/{name}_.py", old, new)
    assert failing(repo).keys() == cases.keys()
    repo.report = repo.json("fakes", "check", "--base", "HEAD", "--fix")
    repo.failing = failing(repo)
    return repo


@pytest.mark.parametrize("name", REPAIRED)
def test_the_repair_is_small_and_the_test_passes_again(fixed, name):
    path = f"tests/test_{name}.py"
    assert [found["fix"] for found in fixed.report["findings"] if path in found["tests"]] == []
    assert REPAIRED[name][2] in (fixed.path / path).read_text()
    assert name not in fixed.failing


@pytest.mark.parametrize("name", LEFT)
def test_no_value_is_made_up(fixed, name):
    (finding,) = (found for found in fixed.report["findings"] if f"tests/test_{name}.py" in found["tests"])
    assert "This needs a person" in finding["fix"] and LEFT[name][2] in finding["fix"]
    assert f"tests/test_{name}.py" not in fixed.report["repaired"]


def test_moved_imports_and_patch_targets_are_followed(repo):
    test = """
        from unittest import mock
        from shop.tax import rate
        from shop.cart import empty, total
        def test():
            with mock.patch("shop.cart.total", return_value=0):
                assert (rate(), empty(), total()) == (1, 0, 2)
    """
    total, empty = "def total():\n    return 2\n", "def empty():\n    return 0\n"
    rate = "def rate():\n    return 1\n"
    repo.commit({"shop/__init__.py": "", "shop/tax.py": rate, "shop/cart.py": total + empty, "tests/test_a.py": test})
    repo.write({"shop/tax.py": None, "shop/money/tax.py": rate, "shop/cart.py": empty, "shop/sums.py": total})
    assert repo.json("fakes", "check", "--fix")["findings"] == []
    text = (repo.path / "tests/test_a.py").read_text()
    assert "from shop.money.tax import rate\nfrom shop.cart import empty\nfrom shop.sums import total\n" in text
    assert '"shop.sums.total"' in text and failing(repo) == {}


def test_a_committed_rename_is_found_in_history_and_the_file_keeps_its_bytes(repo):
    test = textwrap.dedent(f"# caf\xe9\n{HEAD}from shop import pool as real\n{NAMESPACE}").replace("    ", "\t")
    data = b"\xef\xbb\xbf" + test.replace("(size", "(name='\xe9', size").replace("\n", "\r\n").encode()
    repo.commit({"shop/__init__.py": "", "shop/pool.py": POOL, "tests/test_a.py": data})
    repo.commit({"shop/pool.py": POOL.replace(".size", ".slots")})
    done = repo.cli("fakes", "check", "--fix")
    assert done.returncode == 0 and "Repaired 1 file." in done.stdout
    assert (repo.path / "tests/test_a.py").read_bytes() == data.replace(b"size=4", b"slots=4")
    assert repo.cli("fakes", "check", "--fix", "--head", "HEAD").returncode == 2


@pytest.mark.parametrize("reads", ["size", "width"])
def test_a_new_accessor_is_caught_and_repaired_in_every_kind_of_fake(repo, reads):
    pool = POOL.replace("#FIELD", "self.width = width").replace("size, salt", "size, width, salt")
    fakes = {
        "namespace": "SimpleNamespace(size=4)",
        "autospec": "autospec('shop.pool.Pool', real=True, size=4)",
        "generated": "FakePool(size=4)",
    }
    repo.write({"shop/__init__.py": "", "shop/pool.py": pool})
    for name, fake in fakes.items():
        imports = "from fake_pool import FakePool\n" * (name == "generated") + "from shop.pool import use\n"
        repo.write(
            {f"tests/test_{name}.py": f"{HEAD}{imports}def test():\n    pool = {fake}\n    assert use(pool) == 4\n"}
        )
    assert "tests/fake_pool.py" in repo.cli("fakes", "generate", "Pool").stdout
    repo.commit()
    assert failing(repo) == {} and repo.json("fakes", "check")["findings"] == []
    repo.replace("shop/pool.py", "#METHOD", f"def bytes(self):\n        return self.{reads}")
    repo.replace("shop/pool.py", "pool.size #USE", "pool.bytes()")

    found = repo.json("fakes", "check", "--base", "HEAD")["findings"]
    assert {finding["level"] for finding in found} == {"error"} and found[0]["rule"] == "outdated-fake"
    assert {test for finding in found for test in finding["tests"]} == {
        f"tests/test_{name}.py" for name in failing(repo)
    }
    assert len(failing(repo)) == (3 if reads == "width" else 2)

    left = repo.json("fakes", "check", "--base", "HEAD", "--fix")["findings"]
    assert len(left) == len(failing(repo)) == (3 if reads == "width" else 0)
    assert all("`width" in finding["message"] and "needs a person" in finding["fix"] for finding in left)
    assert all("width" in message for message in failing(repo).values())
