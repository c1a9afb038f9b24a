"""Files that cannot be understood widen the plan and say why; none may crash it."""

import os

import pytest

from suitegate import api
from suitegate.core.errors import InputError
from suitegate.depgraph.processes import compute_aside

SHOP = {
    "shop/__init__.py": "",
    "shop/tax.py": "def rate():\n    return 1\n",
    "tests/test_tax.py": "from shop.tax import rate\ndef test(): rate()",
    "tests/test_idle.py": "def test(): pass",
}


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("X = [" + "1," * 2_200_000 + "]", "over the limit of 4 MiB"),
        ("type X = int\nY = (\n" + "1 +\n" * 30_000 + "1)", "cannot be parsed"),
        ("type X = int\nY = \\\n" + "-\\\n" * 30_000 + "1", "cannot be parsed"),
        ("type X = int\nif X: pass\n" + "elif X: pass\n" * 5000, "cannot be parsed"),
    ],
    ids=["size", "long sum", "continued lines", "branches"],
)
def test_source_past_a_limit(repo, ending, cause):
    repo.commit(SHOP)
    repo.write({"shop/tax.py": SHOP["shop/tax.py"] + ending})
    plan = repo.json("select")
    assert [test["path"] for test in plan["tests"]] == ["tests/test_tax.py"]
    assert cause in plan["widened"][0]["reason"]


def test_a_stray_byte_in_a_comment(repo):
    repo.commit(SHOP)
    repo.write({"shop/tax.py": b"# caf\xe9\ndef rate():\n    return 2\n"})
    assert repo.selected() == {"tests/test_tax.py"}


def test_a_kernel_saved_as_utf16_hides_no_header(repo):
    files = {"shop/kern.cu": '#include "kern.cuh"\n'.encode("utf-16"), "shop/kern.cuh": "1", "shop/other.py": "x = 1"}
    repo.commit(SHOP | files | {"shop/tax.py": "def rate(): return open('kern.cu')"})
    repo.write({"shop/other.py": "x = 2"})
    plan = repo.json("select")
    assert [test["path"] for test in plan["tests"]] == ["tests/test_tax.py"]
    assert "shop/kern.cu:1 cannot be parsed in the base (it is not UTF-8 text)" in plan["widened"][0]["reason"]


def test_pytest_settings_that_cannot_be_read_are_named(repo):
    repo.commit(SHOP | {"pytest.ini": "[pytest]\npython_files = check_*.py".encode("utf-16")})
    assert "pytest.ini cannot be read" in repo.json("select")["warnings"][0]


def test_only_a_readme_of_its_own_project_is_read_by_library_code(repo):
    repo.commit(SHOP | {"shop/tax.py": "def rate(): return open('README.md')", "README.md": "", "other/README.md": ""})
    repo.write({"other/README.md": "new"})
    assert repo.selected() == set()
    repo.write({"README.md": "new"})
    assert repo.selected() == {"tests/test_tax.py"}


@pytest.mark.filterwarnings("ignore:.*fork")
def test_work_in_a_child_comes_back_whole_or_not_at_all():
    done = []
    assert compute_aside(lambda: (b"x" * 10**6, None), lambda: done.append(1)) == b"x" * 10**6
    assert done == [1]
    assert compute_aside(lambda: 1 / 0, lambda: None) is None
    assert compute_aside(lambda: os._exit(9), lambda: None) is None


def test_a_glob_with_too_many_alternatives_is_refused(repo):
    repo.commit(SHOP | {"suitegate.toml": f"tests = ['{'{a,b}' * 40}']"})
    with pytest.raises(InputError, match="over 4,096 alternatives"):
        api.select(repo.path)
