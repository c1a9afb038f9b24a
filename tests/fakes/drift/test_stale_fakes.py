"""Each way to build a fake, and each route by which it reaches the real code."""

import pytest
from drift_scenarios import Verdicts
from gitrepo import GitRepo

# Each test really fails on `needed`, and so must be reported.
STALE = {
    "autospec_keyword": """
        class Pool:
            def __init__(self): self.size = 1
        ---
        from suitegate.fakes import autospec
        def test(): autospec(real.Pool, size=1, needed=2)
    """,
    "autospec_member_of_a_member": """
        class Page: size = 1
        class Pool:
            def __init__(self): self.page = Page()
        ---
        from suitegate.fakes import autospec
        def test(): autospec(real.Pool, page__size=1, page__needed=2)
    """,
    "autospec_member_of_a_result": """
        class Page: size = 1
        class Book:
            def first(self) -> Page: return Page()
        class Pool:
            book: Book
        ---
        from suitegate.fakes import autospec
        def test(): autospec("REAL.Pool", **{"book.first.return_value.needed": 2})
    """,
    "autospec_nested_keyword": """
        class Pool: size = 1
        ---
        from suitegate import fakes
        def test(): fakes.autospec("REAL.Pool", **{"needed__size": 2})
    """,
    "autospec_real": """
        class Pool:
            def grow(self): pass
        ---
        from suitegate.fakes import autospec
        def test(): autospec("REAL:Pool", real=["grow", "needed"])
    """,
    "plain_class": """
        def price(cart): return cart.needed
        ---
        class Cart:
            def __init__(self): self.total = 1
        def test(): real.price(Cart())
    """,
    "nested_namespaces": """
        class Backend:
            def __init__(self, runner): self.window = runner.config.needed
        ---
        def test(): real.Backend(NS(config=NS(size=1)))
    """,
    "namespace_from_keywords": """
        def price(cart): return cart.total + cart.needed
        ---
        def cart(**overrides):
            fields = dict(total=1)
            fields.update(overrides)
            return NS(**fields)
        def test(): real.price(cart(total=2))
    """,
    "namespace_subclass": """
        def price(cart): return cart.total + cart.needed
        ---
        class Cart(NS): pass
        def test(): real.price(Cart(total=1))
    """,
    "three_argument_type": """
        def price(cart): return cart.total + cart.needed
        ---
        def test(): real.price(type("Cart", (), {"total": 1})())
    """,
    "skipped_constructor": """
        class Scheduler:
            def __init__(self): self.queue, self.needed = [], 1
            def step(self): return len(self.queue) + self.needed
        ---
        class TestIt(unittest.TestCase):
            def setUp(self):
                self.scheduler = object.__new__(real.Scheduler)
                self.scheduler.queue = []
            def test(self): self.scheduler.step()
    """,
    "constructor_patched_with_a_function": """
        class Scheduler:
            def __init__(self): self.needed = 1
            def step(self): return self.needed
        ---
        def test():
            with mock.patch.object(real.Scheduler, "__init__", lambda self: None):
                scheduler = real.Scheduler()
            scheduler.step()
    """,
    "base_constructor_patched_with_a_mock": """
        class Base:
            def __init__(self): self.needed = 1
        class Scheduler(Base):
            def __init__(self):
                super().__init__()
                self.size = 1
            def step(self): return self.size + self.needed
        ---
        @mock.patch("REAL.Base.__init__", return_value=None)
        def test(_): real.Scheduler().step()
    """,
    "through_a_deque": """
        def step(queue): return queue.popleft().size + queue.popleft().needed
        ---
        def test(): real.step(collections.deque([NS(size=1), NS()]))
    """,
    "skipped_constructor_of_library_subclass": """
        class Worker(threading.Thread):
            def __init__(self): self.needed = 1
            def step(self): return self.needed
        ---
        def test(): real.Worker.__new__(real.Worker).step()
    """,
    "stand_in_self": """
        class Scheduler:
            def step(self): return self.needed
        ---
        def test(): real.Scheduler.step(NS(queue=[]))
    """,
    "method_bound_to_a_namespace": """
        class Scheduler:
            def step(self): return self.inner()
            def inner(self): return self.needed
        ---
        def test():
            fake = NS()
            fake.inner = types.MethodType(real.Scheduler.inner, fake)
            real.Scheduler.step(fake)
    """,
    "mock_with_a_spec": """
        class Pool:
            def __init__(self): self.needed = 1
        def size(pool): return pool.needed
        ---
        def test(): real.size(mock.MagicMock(spec=real.Pool))
    """,
    "returned_by_a_patch": """
        def settings(): raise RuntimeError
        def size(): return settings().needed
        ---
        @mock.patch("REAL.settings", return_value=NS(size=1))
        def test(settings): real.size()
    """,
    "installed_process_wide": """
        _current = None
        def install(settings):
            global _current
            _current = settings
        class Stage:
            def __init__(self):
                self.settings = _current
                self.compile()
            def compile(self): return self.settings.needed
        ---
        @pytest.fixture(autouse=True)
        def installed():
            real.install(NS(size=1))
            yield
            real.install(None)
        def test(): real.Stage()
    """,
    "through_a_registry_and_super": """
        BACKENDS = {}
        def register(name):
            def add(factory):
                BACKENDS[name] = factory
                return factory
            return add
        class Base:
            def __init__(self, runner): self.size = runner.needed
        class Fast(Base):
            def __init__(self, runner): super().__init__(runner)
        @register("fast")
        def make_fast(runner): return Fast(runner)
        ---
        @pytest.mark.parametrize("name", ["fast"])
        def test(name): real.BACKENDS[name](NS())
    """,
    "behind_a_proxy": """
        class View:
            def __init__(self, inner): self._inner = inner
            def __getattr__(self, name): return getattr(self._inner, name)
        def pick(view): return view.first == "x" or view.needed == "x"
        ---
        def test(): real.pick(real.View(NS(first="y")))
    """,
    "in_a_dataclass_and_a_list": """
        class Mode(enum.Enum):
            DECODE = enum.auto()
            EXTEND = enum.auto()
        @dataclasses.dataclass
        class Batch:
            mode: Mode
            requests: list = dataclasses.field(default_factory=list)
        def run(batch):
            if batch.mode == Mode.DECODE:
                return []
            return [request.needed for request in batch.requests]
        ---
        def test(): real.run(real.Batch(real.Mode.EXTEND, [NS()]))
    """,
    "coroutine": """
        async def serve(request): return await request.needed()
        ---
        def test(): asyncio.run(real.serve(NS()))
    """,
    "decorated_in_the_repository": """
        def logged(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs): return function(*args, **kwargs)
            return wrapper
        @logged
        def price(cart): return cart.needed
        ---
        def test(): real.price(NS())
    """,
    "after_a_check_of_the_input": """
        def price(cart):
            if os.getpid() < 0:
                raise ValueError
            try:
                return cart.needed
            except KeyError:
                return 0
        ---
        def test():
            if os.getpid() < 0:
                pytest.skip("no hardware")
            real.price(NS())
    """,
    "on_both_branches": """
        def price(cart):
            if os.getpid() % 2:
                return cart.needed + 1
            else:
                return cart.needed
        ---
        def test(): real.price(NS())
    """,
    "after_a_patch_has_ended": """
        def inner(cart): return cart.needed
        def price(cart): return inner(cart)
        ---
        def test():
            with mock.patch.object(real, "inner"):
                real.price(NS())
            real.price(NS())
    """,
    "renamed_method_of_a_real_object": """
        class Cart:
            def total(self): return 1
        ---
        def test(): real.Cart().needed()
    """,
}
OTHER_RULES = {
    "new_keyword": (
        "signature-mismatch",
        """
        def fill(pool): return pool.alloc(1, 2, needed=True)
        ---
        class Pool:
            def alloc(self, size, device): return 0
        def test(): real.fill(Pool())
        """,
    ),
    "monkeypatched_lambda": (
        "signature-mismatch",
        """
        def rate(region, needed): return 1
        def price(): return rate("eu", needed=1)
        ---
        def test(monkeypatch):
            monkeypatch.setattr(real, "rate", lambda region: 2)
            real.price()
        """,
    ),
    "new_required_parameter": (
        "signature-mismatch",
        """
        def rate(region, needed): return 1
        ---
        def test(): real.rate("eu")
        """,
    ),
    "renamed_dataclass_field": (
        "signature-mismatch",
        """
        @dataclasses.dataclass
        class Request:
            images: int = 0
        ---
        def test(): real.Request(needed=1)
        """,
    ),
    "new_abstract_method": (
        "abstract-method",
        """
        class Metadata(abc.ABC):
            @abc.abstractmethod
            def needed(self): ...
        ---
        class Fake(real.Metadata): pass
        def test(): Fake()
        """,
    ),
    "inherited_empty_method": (
        "empty-method",
        """
        class Metadata:
            def needed(self):
                "The lengths."
        def count(metadata):
            lengths = metadata.needed()
            return len(lengths)
        ---
        class Fake(real.Metadata): pass
        def test(): real.count(Fake())
        """,
    ),
    "short_tuple": (
        "tuple-length",
        """
        class Stage:
            def needed(self): return 1, 2, 3
            def run(self): a, b, c = self.needed()
        ---
        class Fake(real.Stage):
            def needed(self): return 1, 2
        def test(): Fake().run()
        """,
    ),
    "short_tuple_from_a_mock": (
        "tuple-length",
        """
        def run(stage): a, b, c = stage.needed()
        ---
        def test():
            stage = mock.Mock()
            stage.needed.return_value = (1, 2)
            real.run(stage)
        """,
    ),
    "import_of_a_name": ("stale-import", "\n---\nfrom REAL import needed"),
    "import_of_a_module": ("stale-import", "\n---\ndef test():\n    import shop.needed"),
    "patch_by_string": ("stale-patch", "\n---\n@mock.patch('REAL.needed')\ndef test(_): pass"),
    "patch_of_a_class": (
        "stale-patch",
        "class A: pass\n---\ndef test(monkeypatch): monkeypatch.setattr(real.A, 'needed', 1)",
    ),
    "patch_of_a_name_for_type_checkers": (
        "stale-patch",
        "if typing.TYPE_CHECKING:\n    needed = 1\n---\ndef test(): mock.patch.object(real, 'needed').start()",
    ),
}
EXPECTED = {name: ("missing-member", text) for name, text in STALE.items()} | OTHER_RULES


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    repo = GitRepo(tmp_path_factory.mktemp("stale") / "repo")
    return Verdicts(repo, {name: text for name, (_, text) in EXPECTED.items()})


@pytest.mark.parametrize("name", EXPECTED)
def test_a_test_that_really_fails_gets_an_error(verdicts, name):
    assert verdicts.failures(name)
    (finding,) = verdicts.findings(name)
    assert (finding["level"], finding["rule"]) == ("error", EXPECTED[name][0])
    assert "needed" in finding["message"]
