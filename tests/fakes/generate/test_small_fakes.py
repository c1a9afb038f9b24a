"""Fakes that hold only what their tests reach."""

import subprocess
import sys

import pytest

POOL = """
    class Ring:
        def __init__(self, page_size: int):
            self.page_size = page_size

    class Pool:
        def __init__(self, size: int):
            self.size = size
            self.ring = Ring(size)
            self.unused = size

        def rows(self, layer: int):
            return self.unused

        def pages(self) -> int:
            return self.size // self.ring.page_size

        def spare(self):
            return 0
"""
BY_HAND = """
    from shop.backend import read
    class Stub:
        def rows(self, layer): return 1
        def pages(self): return 2
    def test(): assert read(Stub()) == 3
"""
ADOPTED = """
    from fake_pool import FakePool
    from shop.backend import read
    def test(): assert read(FakePool(rows=1, size=4, ring__page_size=2)) == 3
"""


@pytest.fixture
def shop(repo):
    backend = "def read(pool):\n    return pool.rows(0) + pool.pages()\n"
    repo.commit({"shop/__init__.py": "", "shop/pool.py": POOL, "shop/backend.py": backend, "tests/test_a.py": BY_HAND})
    return repo


def rules(repo, *args):
    return [finding["rule"] for finding in repo.json("fakes", "check", *args)["findings"]]


def test_a_fake_holds_what_the_test_that_imitates_the_class_reaches(shop):
    assert "reached by tests/test_a.py" in shop.cli("fakes", "generate", "Pool").stdout
    text = (shop.path / "tests/fake_pool.py").read_text()
    assert "def rows" in text and "def pages" in text and "unused" not in text and "spare" not in text
    assert len(text.splitlines()) < 50
    assert shop.cli("fakes", "generate", "Pool", "--check").returncode == 0
    assert "def spare" in shop.cli("fakes", "generate", "Pool", "--whole", "-o", "-").stdout


def test_it_grows_with_its_tests_and_ignores_the_rest_of_the_class(shop):
    shop.write({"tests/test_a.py": ADOPTED})
    shop.cli("fakes", "generate", "Pool")
    command = [sys.executable, "-S", "-B", "-c", "import sys; sys.path[:0] = ['tests']; import test_a; test_a.test()"]
    subprocess.run(command, cwd=shop.path, check=True)
    shop.commit()
    shop.replace("shop/pool.py", "return 0", "return 1")
    assert rules(shop) == []
    shop.write({"tests/test_b.py": "from fake_pool import FakePool\ndef test(): FakePool().spare()\n"})
    assert rules(shop, "--base", "HEAD") == rules(shop, "tests/test_b.py") == ["outdated-fake", "missing-member"]
    assert rules(shop, "--fix") == []
    assert "return 1" in (shop.path / "tests/fake_pool.py").read_text()


def test_a_fake_that_was_out_of_date_before_is_no_news(shop):
    shop.cli("fakes", "generate", "Pool", "--whole")
    shop.commit()
    shop.replace("shop/pool.py", "def spare", "def idle")
    assert shop.cli("fakes", "check", "--base", "HEAD").returncode == 1
    shop.commit()
    shop.replace("shop/backend.py", "(0)", "(1)")
    assert (rules(shop, "--base", "HEAD"), rules(shop)) == ([], ["outdated-fake"])


def test_a_lost_base_is_written_again_and_a_namesake_is_left_alone(shop):
    shop.cli("fakes", "generate", "Pool")
    shop.write({"tests/_fake_base.py": None})
    assert rules(shop) == ["outdated-fake"] and rules(shop, "--fix") == []
    shop.write({"tests/_fake_base.py": "MINE = 1\n"})
    assert "suitegate did not write it" in shop.cli("fakes", "generate").stderr
    assert rules(shop, "--fix") == ["outdated-fake"]
    assert (shop.path / "tests/_fake_base.py").read_text() == "MINE = 1\n"


def test_it_stays_out_of_a_folder_where_every_file_must_register(shop):
    settings = "[registration]\npaths = ['tests/**/*.py']\ncalls = { register = 'cpu' }\n"
    registers = "\n    from shop.testing.ci import register\n    register(suite='unit', est_time=1)"
    files = {"shop/testing/ci.py": "def register(**named): pass\n", "tests/test_a.py": registers + BY_HAND}
    shop.commit({"suitegate.toml": settings, **files})
    refused = shop.cli("fakes", "generate", "Pool", "-o", "tests/fake.py")
    assert refused.returncode == 2 and "such as shop/testing/fake.py" in refused.stderr
    assert "shop/testing/fake_pool.py" in shop.cli("fakes", "generate", "Pool").stdout
