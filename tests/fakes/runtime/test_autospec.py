"""What is particular to fakes built at run time."""

import subprocess
import sys
from unittest import mock

import pytest
from fakeable import importable, imported

from suitegate.core.errors import InputError
from suitegate.fakes import UnsetValue, autospec

CUDA_ONLY = {
    "shop/__init__.py": "raise SystemExit('the package was imported')",
    "shop/limits.py": """
        import cuda_runtime

        BLOCK = 4
        WINDOW = 32 * BLOCK

        def pages(rows, size):
            return -(-rows // size)
    """,
    "shop/cache/base.py": """
        class Base:
            def __init__(self):
                self.__pad = 0

            def rows(self):
                return 10 + self.__pad
    """,
    "shop/cache/pool.py": """
        import contextlib
        import cuda_runtime
        from shop.limits import WINDOW, pages
        from .base import Base

        STREAM = cuda_runtime.Stream()

        class Pool(Base):
            def __init__(self, page_size: int, device: cuda_runtime.Device):
                self.page_size = page_size

            def window_pages(self, rows=WINDOW) -> cuda_runtime.Int:
                return pages(rows, self.page_size)

            def rows(self):
                return super().rows() + 1

            def stream(self):
                return STREAM

            def grow(self):
                self.page_size *= 2

            @contextlib.contextmanager
            def pinned(self):
                yield self.page_size
    """,
}
POOL = "shop.cache.pool.Pool"


@pytest.fixture
def shop(repo):
    with importable(repo):
        yield repo


def test_a_cuda_only_class_is_faked_and_run_without_an_import(shop):
    shop.write(CUDA_ONLY)
    pool = autospec(POOL, real=True, page_size=48, _Base__pad=5)
    assert (pool.window_pages(), pool.window_pages(1), pool.rows()) == (3, 1, 16)
    with pool.pinned() as size:
        assert size == 48
    with pytest.raises(UnsetValue, match=r"stream cannot run for real here \(No module named 'cuda_runtime'\)"):
        pool.stream()
    assert "shop" not in sys.modules


def test_real_can_name_members_that_write(shop):
    shop.write(CUDA_ONLY)
    pool = autospec(POOL, real=["grow"], page_size=2)
    pool.grow()
    assert pool.page_size == 4
    with pytest.raises(UnsetValue):
        pool.window_pages()
    with pytest.raises(AttributeError, match=r"Did you mean .*grow"):
        autospec(POOL, real=["grows"])


def test_a_new_accessor_just_works_and_a_renamed_field_is_refused(shop):
    shop.write(CUDA_ONLY)
    assert not hasattr(autospec(POOL, real=True, page_size=2), "get_page_size")
    shop.replace(
        "shop/cache/pool.py", "    def grow", "    def get_page_size(self): return self.page_size\n    def grow"
    )
    assert autospec(POOL, real=True, page_size=2).get_page_size() == 2
    shop.replace("shop/cache/pool.py", "self.page_size", "self.page_sizes")
    with pytest.raises(AttributeError, match="Did you mean page_sizes"):
        autospec(POOL, page_size=2)


def test_real_code_sees_a_global_that_its_module_fills_in_or_a_test_patches(shop):
    source = """
        SIZES = {}
        SIZES["a"] = 1

        class Pool:
            def size(self):
                return SIZES["a"]
    """
    shop.write({"shop/pool.py": source})
    pool = autospec("shop.pool.Pool", real=True)
    assert pool.size() == 1
    with mock.patch("shop.pool.SIZES", {"a": 2}):
        assert pool.size() == 2


def test_real_code_has_its_defaults_as_the_class_body_made_them(shop):
    source = """
        import cuda_runtime

        BLOCK, ROWS = cuda_runtime.sizes()
        SCALE = 3

        class Pool:
            BLOCK = 2
            ROWS: int = BLOCK * SCALE

            def rows(self, count=ROWS, key=lambda n: -n, ids=tuple(n for n in range(2))):
                return key(count), ids
    """
    shop.write({"shop/pool.py": source})
    assert autospec("shop.pool.Pool", real=True).rows() == (-6, (0, 1))


def test_a_missing_base_is_named_and_leaves_the_fake_open(shop):
    shop.write(
        {"shop/pool.py": "import cuda_runtime\nclass Pool(cuda_runtime.Buffer):\n    def free(self, ids): pass\n"}
    )
    pool = autospec("shop.pool.Pool", pointer=1)
    assert pool.pointer == 1
    with pytest.raises(UnsetValue, match=r"base class cuda_runtime\.Buffer was not found"):
        _ = pool.device
    with pytest.raises(TypeError):
        pool.free()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("shop.pool.Pol", "Did you mean Pool"),
        ("shop.pool.Zebra", "Its classes are Pool, Either"),
        ("shop.pool.Either", r"one of several classes.*\n.*pool.py:3.*\n.*pool.py:5"),
        ("shop.pol.Pool", "No Python source was found for the module shop.pol"),
        ("shop.broken.Pool", "cannot be parsed"),
        ("Pool", "not a dotted class name"),
        ("", "not a dotted class name"),
    ],
)
def test_a_bad_name_gets_the_cause_or_the_candidates(shop, name, expected):
    source = "class Pool: pass\nif cuda:\n    class Either: pass\nelse:\n    class Either: pass\n"
    shop.write({"shop/pool.py": source, "shop/broken.py": "class Pool(:"})
    with pytest.raises(InputError, match=expected):
        autospec(name)


def test_an_instance_is_refused():
    with pytest.raises(TypeError, match="not an instance of int"):
        autospec(3)


NESTED = """
    import enum
    from pathlib import Path

    class Mode(enum.Enum):
        DECODE = 1

    class Paged:
        def __init__(self):
            self.size = 1

        def free(self): pass

    class Flat: pass

    class Runner:
        def __init__(self, mode: Mode, folder: Path, flat):
            self.mode, self.folder = mode, folder
            self.pool = Paged()
            self.either = Flat() if flat else Paged()

        def get_pool(self):
            self.asked = True
            return self.pool
"""


def test_nested_calls_and_results(shop):
    shop.write({"shop/runner.py": NESTED})
    runner = autospec("shop.runner.Runner", get_pool__size=3, **{"pool.size": 2})
    runner.pool.free()
    runner.get_pool().free()
    assert (runner.pool.size, runner.get_pool.return_value.size) == (2, 3)
    assert runner.mock_calls == [mock.call.pool.free(), mock.call.get_pool(), mock.call.get_pool().free()]
    runner.assert_has_calls([mock.call.get_pool()])
    runner.reset_mock()
    assert (runner.mock_calls, runner.pool.free.called, runner.pool.size) == ([], False, 2)
    with pytest.raises(UnsetValue, match=r'autospec\("shop.runner.Runner", pool__size=\.\.\.\)'):
        _ = autospec("shop.runner.Runner").pool.size


def test_values_that_would_be_guesses_are_not_nested(shop):
    shop.write({"shop/runner.py": NESTED})
    runner = autospec(imported("shop.runner.Runner"))
    for name in ("mode", "folder", "either"):
        with pytest.raises(UnsetValue):
            getattr(runner, name)
    with pytest.raises(UnsetValue, match=r"any of shop\.runner\.Flat, shop\.runner\.Paged"):
        autospec("shop.runner.Runner", either__size=1)
    with pytest.raises(TypeError, match="given twice"):
        autospec("shop.runner.Runner", pool=None, pool__size=1)


def test_a_class_defined_in_a_test_and_a_deleted_member():
    class Pool:
        def __init__(self):
            self.size = 1

    pool = autospec(Pool, size=2)
    assert (pool.size, dir(pool)) == (2, ["size"])
    del pool.size
    assert not hasattr(pool, "size")
    vars(pool)["set_from_outside"] = 1
    pool.set_from_outside += 1
    assert pool.set_from_outside == 2


def test_a_class_without_source_keeps_its_signatures_and_is_open():
    names = {"__name__": "nowhere"}
    exec("class Pool:\n def __init__(self): self.size = 1\n def get(self, layer): return 1", names)
    pool = autospec(names["Pool"], size=2, get=3)
    assert (pool.size, pool.get(0)) == (2, 3)
    with pytest.raises(TypeError):
        pool.get()


def test_the_fixture_needs_no_setup_and_loads_nothing_heavy(repo):
    test = f"""
        import sys

        def test_pool(autospec):
            assert autospec("{POOL}", page_size=4).page_size == 4
            assert not {{"torch", "msgspec", "networkx", "click", "libcst"}} & set(sys.modules)
    """
    repo.write(CUDA_ONLY | {"test_pool.py": test})
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=repo.path, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout
