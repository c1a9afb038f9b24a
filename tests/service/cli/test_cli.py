"""The commands around a plan: `why`, `graph`, `init`, the output formats, bad input, and the Python API."""

import re
import tomllib

import msgspec
import pytest
from gitrepo import GitRepo
from tiny_shop import NEW_RATE, OTHER_TEST, RATE_TEST, SHOP

from suitegate import api
from suitegate.core.config.reading import read_settings

CART = {
    "shop/cart.py": "from shop import tax\n\n\ndef total():\n    return tax.rate()\n",
    "tests/test_cart.py": "from shop.cart import total\n\n\ndef test_total():\n    total()\n",
}


@pytest.fixture
def shop(repo):
    repo.commit(SHOP | CART)
    repo.write(NEW_RATE)
    return repo


def test_the_summary(shop):
    lines = shop.cli("select").stdout.splitlines()
    assert lines[0] == "1 file changed: run 2 of 3 test files."
    assert "33% saved" in lines[1]
    assert lines[-4:-2] == [f"  {RATE_TEST}", "    `rate` changed in shop/tax.py, and `test_rate` uses it."]


def test_why_shows_the_chain_with_lines(shop):
    chain = shop.json("why", "test_cart.py")["chain"]
    assert [(step["path"], step["line"]) for step in chain][:3] == [
        ("tests/test_cart.py", 4),
        ("shop/cart.py", 4),
        ("shop/tax.py", 1),
    ]


def test_why_explains_a_skip(shop):
    assert "It imports shop/tax.py, but never reaches `rate`." in shop.cli("why", OTHER_TEST).stdout


def test_graph_of_a_symbol_and_of_a_file(shop):
    edges = shop.json("graph", "shop/tax.py::rate", "--depth", "2")["edges"]
    assert {"from": "tests/test_cart.py::test_total", "to": "shop/cart.py::total"} in edges
    assert {"from": "shop/cart.py::total", "to": "shop/tax.py::rate"} in edges
    assert '"shop/cart.py" -> "shop/tax.py";' in shop.cli("graph", "shop/cart.py", "--format", "dot").stdout
    assert shop.cli("graph", "shop/cart.py", "--format", "mermaid").stdout.startswith("flowchart LR")


def test_symbols_may_be_named_from_the_current_folder(shop, monkeypatch):
    monkeypatch.chdir(shop.path / "shop")
    names = ["tax.py::other", "./tax.py::other", "../shop/tax.py::other", "shop/tax.py::other"]
    assert shop.json("impact", *names)["impact"] == {name: [OTHER_TEST] for name in names}
    assert {shop.json("graph", name)["centre"] for name in names} == {"shop/tax.py::other"}
    shop.write({"shop/cart.py": None})
    assert shop.json("graph", "cart.py", "--head", "main")["centre"] == "shop/cart.py"
    shop.write({"tax.py": "def other(): pass"})
    assert shop.json("impact", "tax.py::other")["impact"] == {"tax.py::other": []}
    assert shop.json("graph", "tax.py")["centre"] == "shop/tax.py"


def test_cycles(shop):
    assert shop.json("graph", "--cycles")["cycles"] == []
    shop.write({"shop/tax.py": "import shop.cart"})
    assert shop.json("graph", "--cycles")["cycles"][0]["files"] == ["shop/cart.py", "shop/tax.py"]
    shop.write({"shop/tax.py": "import shop", "shop/__init__.py": "from . import tax"})
    assert shop.json("graph", "--cycles")["cycles"] == []  # a package and its own module


def test_init_writes_settings_that_change_nothing_and_whose_examples_are_valid(shop):
    before = shop.selected()
    assert shop.cli("init").returncode == 0
    text = (shop.path / "suitegate.toml").read_text()
    shop.git("add", "suitegate.toml")
    shop.git("commit", "-qm", "Configure")
    assert shop.selected() == before
    uncommented = re.sub(r"(?m)^# (?=\w+ = |\[\[)", "", text)
    assert len(read_settings("suitegate.toml", uncommented.encode())) > len(tomllib.loads(text)) + 8
    assert "already holds settings" in shop.cli("init").stderr


def test_a_path_cannot_add_markup_or_drive_the_terminal(shop):
    shop.write({"tests/test_`|<img src=x>[a](b)@all\x1b[2J.py": ""})
    assert "\x1b" not in shop.cli("select").stdout
    from markdown_it import MarkdownIt

    html = MarkdownIt("commonmark").enable("table").render(shop.cli("select", "--format", "markdown").stdout)
    assert "&lt;img" in html
    assert "<img" not in html
    assert "<a " not in html


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["select", "--base", "nope"], "Unknown revision `nope`"),
        (["select", "--head", "--output=x"], "Unknown revision"),
        (["select", "--backend", "tpu"], "This repository's backends: cpu."),
        (["select", "--budget", "lots"], "is not a budget"),
        (["select", "--files", "shop/tx.py"], "Did you mean shop/tax.py?"),
        (["select", "--config", "absent.toml"], "absent.toml cannot be read"),
        (["selct"], "Did you mean `select`?"),
        (["why", "test_rat.py"], f"Did you mean {RATE_TEST}"),
        (["impact", "shop/tax.py::rat"], "Did you mean rate?"),
        (["impact", "rate"], "Did you mean shop/tax.py::rate?"),
        (["graph"], "Name a file or a symbol"),
    ],
)
def test_bad_input(shop, arguments, expected):
    done = shop.cli(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert expected in done.stderr


def test_no_repository(tmp_path):
    done = GitRepo(tmp_path, init=False).cli("select", env={"GIT_CEILING_DIRECTORIES": str(tmp_path.parent)})
    assert done.returncode == 2
    assert "pass one with --repo" in done.stderr


def test_analysis_runs_none_of_the_repository(shop, tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    shop.commit(dict.fromkeys(["conftest.py", "setup.py", "json.py", "shop/__init__.py", "sitecustomize.py"], trap))
    shop.write({"shop/tax.py": "from json import loads\n" + trap})
    assert shop.cli("select", "--drift").returncode in (0, 1)
    assert not (tmp_path / "ran").exists()


def test_the_api_gives_the_same_answers(shop):
    assert msgspec.json.decode(msgspec.json.encode(api.select(shop.path))) == shop.json("select")
    assert api.impact(["shop/tax.py::other"], shop.path) == {"shop/tax.py::other": [OTHER_TEST]}
    with pytest.raises(api.InputError):
        api.select(shop.path, base="nope")
