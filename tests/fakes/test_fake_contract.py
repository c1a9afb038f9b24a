"""What holds for every fake, whether made from a class, from a dotted name or by `fakes generate`."""

import asyncio
import copy
from functools import partial
from unittest import mock

import pytest
from fakeable import build, importable, imported
from gitrepo import GitRepo

FILES = {
    "shop/__init__.py": "",
    "shop/sizes.py": """
        WINDOW = 128

        def round_up(n, step):
            return -(-n // step) * step

        def reserve(target):
            target.reserved = 0
    """,
    "shop/base.py": """
        import abc

        class Counting:
            def reset_counts(self):
                self.hits = 0

        class Cache(abc.ABC):
            layout = "paged"
            tags = []

            def __init__(self, page_size: int):
                self.page_size = page_size

            @abc.abstractmethod
            def get_buffer(self, layer): ...

            def describe(self):
                return f"pages of {self.page_size}"

            @property
            def half_page(self):
                return self.page_size // 2
    """,
    "shop/pool.py": """
        import math
        from typing import Optional

        from . import sizes
        from .base import Cache, Counting
        from .sizes import WINDOW, round_up

        class Ring:
            def __init__(self):
                self.page_size = 1

            def clear(self):
                pass

        class Pool(Counting, Cache):
            def __init__(self, page_size, ratios, window: Optional["Ring"] = None):
                super().__init__(page_size)
                self.ratios, self.enabled = ratios, False
                self.request_window = window
                self.swa_kv_pool = self._make_ring()
                self.__secret = 1
                sizes.reserve(self)

            def _make_ring(self) -> Ring:
                return Ring()

            def get_buffer(self, layer, *, packed=False):
                self.hits += 1
                return layer

            def get_swa_key_page_size(self) -> int:
                if self.request_window is not None:
                    return self.request_window.page_size
                return self.swa_kv_pool.page_size

            def extra_page_size(self, layer):
                self._require_compressed(layer)
                return self.page_size // self.ratios[layer]

            def _require_compressed(self, layer):
                if not self.ratios[layer]:
                    raise ValueError("not compressed")

            @property
            def capacity(self):
                return math.floor(round_up(WINDOW + 1, self.page_size))

            @property
            def broken(self):
                raise SystemExit("a fake must never evaluate this")

            @Cache.half_page.setter
            def half_page(self, size):
                self.page_size = 2 * size

            def free(self, ids) -> None:
                raise SystemExit("a fake must never run this")

            async def load(self, page):
                self.hits = 0
                return page

            def __len__(self):
                return self.page_size
    """,
    "shop/wrapped.py": """
        import contextlib
        import functools

        def logged(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                return function(*args, **kwargs)
            return wrapper

        def bare(function):
            def wrapper(*args, **kwargs):
                return function(*args, **kwargs)
            return wrapper

        def with_session(name):
            def decorate(function):
                @functools.wraps(function)
                def wrapper(self, key):
                    return function(self, name, key)
                return wrapper
            return decorate

        def helper(x):
            return x

        def make_method():
            def method(self, x):
                return x
            return method

        class lazy:
            def __init__(self, function):
                self.function = function

            def __get__(self, instance, owner):
                raise SystemExit("a fake must never evaluate this")

        class Wrapped:
            @logged
            def wraps(self, x): return x

            @bare
            def unwrapped(self, x): return x

            @with_session("main")
            def injected(self, session, key): return key

            @staticmethod
            def static(x): return x

            @classmethod
            def of_class(cls, x): return x

            @staticmethod
            @logged
            def static_wraps(x): return x

            @classmethod
            @logged
            def class_wraps(cls, x): return x

            @functools.lru_cache(maxsize=None)
            def cached(self, x): return x

            @contextlib.contextmanager
            def managed(self, x): yield x

            def positional(self, x, /): return x

            assigned = staticmethod(helper)
            alias = wraps
            logged_later = logged(wraps)
            made = make_method()
            annotated: object = lambda self, x: x

            @lazy
            def slow(self): return 1

            @functools.cached_property
            def memo(self): raise SystemExit("a fake must never evaluate this")
    """,
    "shop/records.py": """
        from dataclasses import KW_ONLY, InitVar, dataclass, field
        from typing import NamedTuple

        @dataclass
        class Batch:
            size: int
            seed: InitVar[int]
            _: KW_ONLY
            ids: list[int] = field(default_factory=list)
            lock: object = field(default_factory=object)
            mode: str = "decode"

        @dataclass(slots=True, frozen=True)
        class Slim:
            size: int
            mode: str = "decode"

        class Slotted:
            __slots__ = ("left", "right")

        class Span(NamedTuple):
            start: int
            end: int = 9

        class Loose:
            def __init__(self, **options):
                for name, value in options.items():
                    setattr(self, name, value)

        class Listed:
            def __init__(self):
                for name in ("k", "v"):
                    setattr(self, name, None)
    """,
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    repo = GitRepo(tmp_path_factory.mktemp("contract") / "repo")
    repo.commit(FILES)
    return repo


@pytest.fixture(params=["imported", "dotted", "generated"])
def fake(request, shop):
    with importable(shop):
        yield partial(build, request.param, shop)


@pytest.fixture
def pool(fake):
    return partial(fake, "shop.pool.Pool")


def test_takes_attributes_from_init_helpers_bases_and_mixins(pool):
    values = {"page_size": 4, "ratios": [0], "enabled": True, "hits": 2, "reserved": 3, "_Pool__secret": 5}
    made = pool(**values)
    assert {name: getattr(made, name) for name in values} == values


def test_refuses_a_member_that_the_real_class_lacks(pool):
    with pytest.raises(AttributeError, match="no member 'pagesize'"):
        pool(pagesize=4)
    made = pool()
    with pytest.raises(AttributeError, match="no member 'window'"):
        made.window = 1
    assert not hasattr(made, "window")


@pytest.mark.parametrize(
    "read",
    [lambda p: p.enabled, lambda p: hasattr(p, "enabled"), lambda p: getattr(p, "enabled", False)],
    ids=["plain", "hasattr", "getattr"],
)
def test_an_unset_value_fails_with_the_line_to_add(pool, read):
    with pytest.raises(AssertionError, match=r"Pool.*enabled=\.\.\.\)"):
        read(pool())


def test_an_unset_result_fails_and_a_method_without_one_gives_none(pool):
    made = pool()
    assert made.free([1]) is None
    with pytest.raises(AssertionError, match="get_buffer="):
        made.get_buffer(0)
    with pytest.raises(AssertionError, match="__len__="):
        bool(made)


def test_class_constants_are_real_and_not_shared(pool):
    first = pool()
    first.tags.append("mine")
    assert (first.layout, first.tags, pool().tags) == ("paged", ["mine"], [])


def test_a_method_takes_a_result_or_a_function(pool):
    made = pool(get_buffer="rows", extra_page_size=lambda layer: layer * 2, __len__=7)
    assert (made.get_buffer(1), made.extra_page_size(4), len(made)) == ("rows", 8, 7)
    made.get_buffer.return_value = None
    assert made.get_buffer(1) is None
    made.get_buffer.side_effect = KeyError
    with pytest.raises(KeyError):
        made.get_buffer(1)


def test_records_calls_like_a_mock(pool):
    made = pool(get_buffer=0)
    made.get_buffer(layer=3, packed=True)
    made.free([1])
    with pytest.raises(TypeError, match="too many"):
        made.get_buffer(3, True)
    made.get_buffer.assert_called_once_with(3, packed=True)
    with pytest.raises(AssertionError):
        made.free.assert_called_once_with([2])
    assert made.mock_calls == [mock.call.get_buffer(layer=3, packed=True), mock.call.free([1])]


def test_async_methods_are_awaited(pool):
    made = pool(load="page")
    assert asyncio.run(made.load(1)) == "page"
    made.load.assert_awaited_once_with(page=1)
    with pytest.raises(TypeError):
        made.load()
    with pytest.raises(AssertionError, match="load="):
        asyncio.run(pool().load(1))


def test_nests(pool):
    made = pool(request_window__page_size=16)
    made.swa_kv_pool.page_size = 64
    assert (made.request_window.page_size, made.swa_kv_pool.page_size) == (16, 64)
    with pytest.raises(AttributeError, match="Ring has no member 'size'"):
        pool(swa_kv_pool__size=1)


def test_a_member_that_may_be_none_never_becomes_a_fake_unasked(pool):
    with pytest.raises(AssertionError, match="request_window="):
        _ = pool().request_window


def test_real_accessors_follow_the_fields(pool):
    made = pool(real=True, request_window=None, swa_kv_pool__page_size=64, page_size=100, ratios=[0, 4])
    assert (made.get_swa_key_page_size(), made.extra_page_size(1), made.capacity, len(made)) == (64, 25, 200, 100)
    made.page_size = 50
    assert (made.capacity, made.describe()) == (150, "pages of 50")
    made.get_swa_key_page_size.assert_called_once_with()
    with pytest.raises(ValueError, match="not compressed"):
        made.extra_page_size(0)


def test_real_leaves_alone_what_writes_and_what_was_given(pool):
    made = pool(real=True, capacity=1, get_swa_key_page_size=2, hits=0)
    assert (made.capacity, made.get_swa_key_page_size(), made.free([])) == (1, 2, None)
    with pytest.raises(AssertionError, match="get_buffer="):
        made.get_buffer(0)
    with pytest.raises(AssertionError, match="request_window="):
        pool(real=True).get_swa_key_page_size()


def test_passes_for_the_real_class(pool):
    made = pool()
    assert isinstance(made, imported("shop.base.Counting"))  # a base, before the class itself is imported
    assert isinstance(made, imported("shop.pool.Pool"))
    assert not isinstance(made, imported("shop.pool.Ring"))


def test_can_be_patched_and_copied(pool):
    made = pool(page_size=4, get_buffer="old", ratios=[1])
    with mock.patch.object(made, "get_buffer", return_value="new"), mock.patch.object(made, "page_size", 8):
        assert (made.get_buffer(0), made.page_size) == ("new", 8)
    with mock.patch.object(made, "free") as free:
        made.free(1)
    free.assert_called_once_with(1)
    assert (made.get_buffer(0), made.page_size, made.free(2)) == ("old", 4, None)
    twin = copy.deepcopy(made)
    twin.ratios.append(2)
    assert (made.ratios, twin.ratios, twin.get_buffer(0), copy.copy(made).page_size) == ([1], [1, 2], "old", 4)


def test_a_property_is_never_evaluated(fake, pool):
    assert pool(broken=1).broken == 1
    assert pool(real=True, page_size=1).page_size == 1
    made = fake("shop.wrapped.Wrapped", slow=2)
    assert made.slow == 2
    with pytest.raises(AssertionError, match="memo="):
        _ = made.memo


def test_a_setter_added_to_an_inherited_property_leaves_it_a_property(pool):
    assert (pool(half_page=1).half_page, pool(real=True, page_size=8).half_page) == (1, 4)


def test_wrapped_methods_check_the_signature_that_callers_see(fake):
    names = "wraps unwrapped injected static of_class static_wraps class_wraps cached managed positional assigned alias"
    names += " logged_later made annotated"
    made = fake("shop.wrapped.Wrapped", **dict.fromkeys(names.split(), "result"))
    for name in names.split():
        method = getattr(made, name)
        assert method(1) == "result", name
        for arguments in [(), (1, 2)]:
            with pytest.raises(TypeError):
                method(*arguments)
    with pytest.raises(TypeError):
        made.positional(x=1)


def test_dataclass_fields_with_and_without_defaults(fake):
    made = fake("shop.records.Batch", size=2, lock="lock")
    assert (made.size, made.ids, made.lock, made.mode) == (2, [], "lock", "decode")
    assert not hasattr(made, "seed")
    assert not hasattr(made, "_")
    for name in ("size", "lock"):
        with pytest.raises(AssertionError, match=f"{name}="):
            getattr(fake("shop.records.Batch"), name)


def test_slots_and_named_tuples(fake):
    slim, span = fake("shop.records.Slim", size=1), fake("shop.records.Span", start=1, _asdict={})
    assert (slim.size, slim.mode, span.start, span.end, span._asdict()) == (1, "decode", 1, 9, {})
    assert fake("shop.records.Slotted", left=1).left == 1
    with pytest.raises(AssertionError, match="right="):
        _ = fake("shop.records.Slotted").right


def test_computed_names_leave_a_fake_open_and_literal_ones_do_not(fake):
    assert fake("shop.records.Loose", anything=1).anything == 1
    with pytest.raises(AssertionError, match="computed name"):
        _ = fake("shop.records.Loose").anything
    assert fake("shop.records.Listed", v=1).v == 1
    with pytest.raises(AttributeError):
        fake("shop.records.Listed", q=1)
