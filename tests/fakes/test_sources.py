import pytest
from fakeable import generator_for

from suitegate.fakes.sources import Class, External


@pytest.fixture
def read(repo):
    def sources_of(files):
        repo.write(files)
        return generator_for(repo).sources

    return sources_of


def test_follows_re_exports_stars_and_aliases(read):
    sources = read(
        {
            "shop/__init__.py": "from .pools import *\nfrom . import pools as kinds\nAlias = kinds.Hidden",
            "shop/pools.py": "__all__ = ['Pool']\nclass Pool: pass\nclass Hidden: pass",
        }
    )
    shop = sources.module("shop")
    assert sources.lookup(shop, "Pool").dotted == "shop.pools.Pool"
    assert sources.lookup(shop, "Alias").dotted == "shop.pools.Hidden"
    assert sources.lookup(shop, "Hidden") is None


def test_an_import_cycle_ends(read):
    sources = read({"a.py": "from b import X", "b.py": "from a import X"})
    assert sources.lookup(sources.module("a"), "X") is None


def test_a_definition_is_preferred_to_its_fallback(read):
    fallback = "try:\n    from b import Pool\nexcept ImportError:\n    Pool = None"
    sources = read({"a.py": fallback, "b.py": "class Pool: pass"})
    assert sources.lookup(sources.module("a"), "Pool").dotted == "b.Pool"


def test_linearises_like_python(read):
    source = "class O: pass\nclass A(O): pass\nclass B(O): pass\nclass C(A, B, dict): pass\nclass D(C, B): pass"
    sources = read({"a.py": source})
    live = {}
    exec(source, live)
    order = sources.mro(sources.lookup(sources.module("a"), "D"))
    assert [base.dotted.partition(".")[2] for base in order] == [base.__name__ for base in live["D"].__mro__[:-1]]


def test_a_class_may_extend_the_name_that_it_replaces(read):
    sources = read(
        {
            "a.py": "from b import Pool\nimport torch\nclass Pool(Pool, torch.nn.Module): pass",
            "b.py": "class Pool: pass",
        }
    )
    _, base, outside = sources.mro(sources.lookup(sources.module("a"), "Pool"))
    assert isinstance(base, Class)
    assert (base.dotted, outside) == ("b.Pool", External("torch.nn.Module"))
