"""Partial fakes that are fine. Each test really passes, so an error would be false."""

import pytest
from drift_scenarios import Verdicts
from gitrepo import GitRepo

READS = "def use(fake): return fake.extra\n---\n"
PASSING = {
    "autospec_members": """
        class Page: size = 1
        @dataclasses.dataclass
        class Base: limit: int
        class Pool(Base):
            def start(self): self.page, self._a__b = Page(), 1
            def grow(self): return 1
            def __len__(self): return 0
        ---
        from suitegate.fakes import autospec
        def test():
            for target in (real.Pool, "REAL.Pool"):
                autospec(target, real=True, limit=1, page__size=2, grow__return_value=3, __len__=4, _a__b=5)
                autospec(target, real="grow")
                with pytest.raises(AttributeError): autospec(target, absent=1)
    """,
    "autospec_open_classes": """
        class Lazy:
            def __getattr__(self, name): return 1
        class Computed:
            def __init__(self, **fields):
                for name in fields: setattr(self, name, 1)
        class Worker(threading.Thread): pass
        ---
        from suitegate.fakes import autospec
        def test():
            autospec("REAL.Lazy", extra=1), autospec(real.Computed, extra=1), autospec("REAL.Worker", daemon=True)
            autospec("threading.Thread", daemon=True)
    """,
    "autospec_extended_classes": """
        def tagged(cls):
            cls.tag = 1
            return cls
        @tagged
        class Tagged: pass
        class Base:
            def __init_subclass__(cls): cls.kind = 1
        class Pool(Base): pass
        class Plain: pass
        ---
        from suitegate.fakes import autospec
        def test(monkeypatch):
            monkeypatch.setattr(real.Plain, "extra", 1, raising=False)
            autospec(real.Plain, extra=2), autospec(real.Tagged, tag=2), autospec(real.Pool, kind=2)
            class Plain: other = 1
            autospec(Plain, other=2)
    """,
    "autospec_nested_classes": """
        class Lazy:
            def __getattr__(self, name): return 1
        class Page: size = 1
        class Pool:
            def __init__(self): self.lazy, self.page = Lazy(), Page()
            def first(self) -> Page: return self.page
        ---
        from suitegate.fakes import autospec
        def test(monkeypatch):
            autospec("REAL.Pool", lazy__extra=1, first__size=2), autospec("REAL.Pool", first__side_effect=[1])
            monkeypatch.setattr(real.Page, "extra", 1, raising=False)
            autospec(real.Pool, page__extra=2)
    """,
    "class_level_default": """
        class Mixin:
            extra = False
        class Scheduler(Mixin):
            def __init__(self): self.extra = True
            def step(self): return self.extra
        ---
        def test(): real.Scheduler.__new__(real.Scheduler).step()
    """,
    "default_added_after_the_class": """
        class Scheduler:
            def step(self): return self.extra
        Scheduler.extra = 1
        ---
        def test(): real.Scheduler.__new__(real.Scheduler).step()
    """,
    "default_added_by_a_decorator": """
        def with_defaults(cls):
            for name in os.environ.get("NAMES", "extra").split():
                setattr(cls, name, 1)
            return cls
        @with_defaults
        class Scheduler:
            def step(self): return self.extra
        ---
        def test(): real.Scheduler.__new__(real.Scheduler).step()
    """,
    "flag_that_the_fake_turns_off": """
        def use(fake):
            if fake.enabled and fake.extra:
                return fake.other
            return fake.extra if fake.size > 2 else None
        ---
        def test(): real.use(NS(enabled=False, size=2))
    """,
    "undecided_branch": """
        def use(fake):
            if os.getpid() > 0:
                return
            return fake.extra
        ---
        def test(): real.use(NS())
    """,
    "loop_that_may_be_empty_or_left": """
        def use(fake):
            for item in json.loads("[]"):
                fake.extra
            for item in (1, 2):
                if os.getpid():
                    break
                fake.other
            return any(item == 1 or fake.third for item in (1, 2))
        ---
        def test(): real.use(NS())
    """,
    "guards": """
        def use(fake):
            if hasattr(fake, "extra"):
                return fake.extra
            try:
                return fake.other
            except AttributeError:
                with contextlib.suppress(AttributeError):
                    fake.fourth
                return getattr(fake, "third", None)
        ---
        def test(): real.use(NS())
    """,
    "type_dispatch": """
        class Real: pass
        def use(fake):
            if isinstance(fake, (dict, Real, collections.abc.Mapping)):
                return fake.extra
            match fake:
                case Real(): return fake.other
        ---
        def test(): real.use(NS())
    """,
    "handler_that_returns_early": """
        def use(fake, text):
            try:
                json.loads(text)
            except ValueError:
                return None
            return fake.extra
        ---
        def test(): real.use(NS(), "{")
    """,
    "expected_exceptions": """
        def use(fake, text):
            json.loads(text)
            return fake.extra
        ---
        class TestIt(unittest.TestCase):
            def test(self):
                with self.assertRaises(ValueError):
                    real.use(NS(), "{")
                self.assertRaises(TypeError, real.use)
                with pytest.raises(AttributeError):
                    real.use(NS(), "1")
    """,
    "side_effect_raises_first": """
        def use(fake, client):
            try:
                client.send()
                return fake.extra
            except OSError:
                return None
        ---
        def test(): real.use(NS(), mock.Mock(**{"send.side_effect": OSError("down")}))
    """,
    "stubbed_callees": """
        def helper(fake): return fake.extra
        class Scheduler:
            def inner(self): return self.other
            def step(self): return helper(self), self.inner()
        ---
        @mock.patch("REAL.helper")
        class TestIt(unittest.TestCase):
            def test(self, helper):
                scheduler = real.Scheduler.__new__(real.Scheduler)
                scheduler.inner = lambda: 1
                scheduler.step()
    """,
    "patched_in_set_up_and_stacks": """
        def one(fake): return fake.extra
        def two(fake): return fake.extra
        def three(fake): return fake.extra
        def use(fake): return one(fake), two(fake), three(fake)
        ---
        @contextlib.contextmanager
        def without_three():
            old, real.three = real.three, lambda fake: 0
            try:
                yield
            finally:
                real.three = old
        class TestIt(unittest.TestCase):
            def setUp(self):
                patcher = mock.patch.object(real, "one")
                patcher.start()
                self.addCleanup(patcher.stop)
            def test(self):
                with contextlib.ExitStack() as stack, without_three():
                    stack.enter_context(mock.patch.multiple(real, two=lambda fake: 0))
                    real.use(NS())
    """,
    "patched_under_a_computed_name": """
        def one(fake): return fake.extra
        def use(fake): return one(fake)
        ---
        def test(monkeypatch):
            monkeypatch.setattr(real, json.loads('"one"'), lambda fake: 0)
            real.use(NS())
    """,
    "written_before_it_is_read": """
        def prepare(fake): fake.extra = 1
        def use(fake):
            prepare(fake)
            return fake.extra
        ---
        def test(): real.use(NS())
    """,
    "written_by_a_thread": """
        def prepare(fake): fake.extra = 1
        ---
        def test():
            fake = NS()
            thread = threading.Thread(target=real.prepare, args=(fake,))
            thread.start()
            thread.join()
            fake.extra
    """,
    "written_through_an_alias_that_we_lose": READS
    + """def test():
    fake = NS()
    collections.deque([fake]).pop().extra = 1
    real.use(fake)""",
    "flag_set_by_a_callback": """
        def use(fake):
            if not fake.ready:
                return fake.extra
        def finish(fake): fake.ready = True
        ---
        def test():
            fake = NS(ready=False)
            list(map(real.finish, [fake]))
            real.use(fake)
    """,
    "filled_by_a_library": READS
    + """def test():
    parser, fake = argparse.ArgumentParser(), argparse.Namespace()
    parser.add_argument("--extra")
    parser.parse_args([], namespace=fake)
    real.use(fake)""",
    "filled_earlier_in_the_file": READS
    + """shared = NS()
def test_one(): shared.extra = 1
def test_two(): real.use(shared)""",
    "setattr_loop": READS
    + """def test():
    fake = NS()
    for name, value in json.loads('{"extra": 1}').items():
        setattr(fake, name, value)
    real.use(fake)""",
    "unknown_keywords": READS + """def test(): real.use(NS(**json.loads('{"extra": 1}')))""",
    "updated_dict": READS + "def test():\n    fake = NS()\n    fake.__dict__.update(extra=1)\n    real.use(fake)",
    "open_mock": READS + "def test(): real.use(mock.MagicMock())",
    "forwarding_fake": READS + "class Fake:\n    def __getattr__(self, name): return 1\ndef test(): real.use(Fake())",
    "library_base": "def use(fake): return fake.most_common()\n---\n"
    "class Fake(collections.Counter): pass\ndef test(): real.use(Fake())",
    "never_run": READS
    + """@pytest.mark.skip
def test_one(): real.use(NS())
@pytest.mark.xfail
def test_two(): real.use(NS())
def test_three():
    pytest.skip()
    real.use(NS())
def unused(): real.use(NS())""",
    "lazy_generator": """
        def use(fake):
            yield 1
            yield fake.extra
        ---
        def test(): next(real.use(NS()))
    """,
    "optional_imports": """
        def __getattr__(name): return 1
        ---
        from REAL import anything
        try:
            import shop.absent
        except ImportError:
            pass
        def test():
            with mock.patch.dict(sys.modules, {"shop.stubbed": types.ModuleType("stubbed")}):
                import shop.stubbed
    """,
    "patches_that_create": """
        ---
        def test(monkeypatch):
            monkeypatch.setattr(real, "one", 1, raising=False)
            with mock.patch("REAL.two", create=True), mock.patch("REAL.open"):
                assert real.two
    """,
    "decorator_that_supplies_an_argument": """
        def with_region(function): return lambda: function("eu")
        @with_region
        def rate(region): return 1
        @functools.singledispatch
        def show(value): return value.extra
        show.register(NS, lambda value, short=False: 1)
        ---
        def test():
            real.rate()
            real.show(NS(), short=True)
    """,
    "records": """
        def double(x): return 2 * x
        @dataclasses.dataclass
        class Base:
            scale: dataclasses.InitVar[int]
            step: typing.Callable = double
            kind: typing.ClassVar[str]
            def __post_init__(self, scale): self.scaled = self.step(scale)
        @dataclasses.dataclass(kw_only=True)
        class Child(Base):
            name: str
            cache: dict = dataclasses.field(init=False)
        class Point(typing.NamedTuple):
            x: int
            y: int = 0
        ---
        def test():
            assert real.Child(1, name="a").scaled == 2
            x, y = real.Point(1)._replace(y=2)
    """,
    "class_completed_by_a_call": """
        def add_init(cls):
            cls.__init__ = eval("lambda self: setattr(self, 'extra', 1)")
            return cls
        ---
        def test():
            class Plain: pass
            real.add_init(Plain)().extra
    """,
    "module_that_the_test_writes": """
        ---
        def test(tmp_path, monkeypatch):
            (tmp_path / "written.py").write_text("")
            monkeypatch.syspath_prepend(tmp_path)
            monkeypatch.setattr("shop.__path__", [str(tmp_path)])
            import shop.written
    """,
    "handler_that_only_sometimes_reraises": """
        def call(function):
            try:
                return function()
            except TypeError:
                if os.getpid():
                    return None
                raise
        ---
        def test(): real.call(lambda extra: 1)
    """,
    "private_names": """
        class Counter:
            def step(self): return self.__count
        ---
        def test():
            counter = real.Counter.__new__(real.Counter)
            counter._Counter__count = 1
            counter.step()
    """,
    "empty_hook_whose_result_is_checked": """
        class Base:
            def hook(self): pass
            def run(self):
                found = self.hook()
                return len(found) if found is not None else len(found or [])
        ---
        class Fake(real.Base): pass
        def test(): Fake().run()
    """,
    "cached_function": """
        @functools.cache
        def settings(): return []
        def use(fake): return None if settings() else fake.extra
        ---
        def test():
            real.settings().append(1)
            real.use(NS())
    """,
    "exceptions_that_a_context_manager_swallows": """
        class Quiet:
            def __enter__(self): return self
            def __exit__(self, *error): return True
        def use(fake):
            with Quiet():
                fake.extra
        ---
        def test(): real.use(NS())
    """,
    "patched_constructor_that_calls_the_real_one": """
        class Scheduler:
            def __init__(self): self.size = 1
            def step(self): return self.size
        ---
        def test():
            original = real.Scheduler.__init__
            with mock.patch.object(real.Scheduler, "__init__", lambda self: original(self)):
                real.Scheduler().step()
            with mock.patch.object(real.Scheduler, "__init__", autospec=True, side_effect=original):
                real.Scheduler().step()
    """,
    "deque_that_is_no_list_and_drops_items": """
        def first(queue): return queue.extra if isinstance(queue, list) and queue[0].extra else queue[0].size
        ---
        def test(): real.first(collections.deque([NS(), NS(size=1)], maxlen=1))
    """,
    "class_attribute_set_on_a_subclass_only": """
        ---
        class Mixin:
            def test(self): assert self.size == 1
        class TestIt(Mixin, unittest.TestCase):
            @classmethod
            def setUpClass(cls): cls.size = 1
    """,
}


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    return Verdicts(GitRepo(tmp_path_factory.mktemp("passing") / "repo"), PASSING)


@pytest.mark.parametrize("name", PASSING)
def test_a_test_that_really_passes_gets_no_finding(verdicts, name):
    assert verdicts.failures(name) == []
    assert [finding["message"] for finding in verdicts.findings(name)] == []


def test_every_file_was_followed_to_its_end(verdicts):
    assert len(verdicts.report["examined"]) == len(PASSING)
    assert verdicts.report["unexamined"] == {}
