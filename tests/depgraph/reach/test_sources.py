"""Source that is renamed, saved in other ways or holds doctests, and `impact` beside `select`."""

import pytest
from reach_cases import BUMP, HIT, IDLE, MISS, RATE, tax, uses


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
