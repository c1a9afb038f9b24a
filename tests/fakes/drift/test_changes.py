"""What a change introduces, and how it is reported."""

import json

import pytest
import yaml

from suitegate.core.errors import InputError
from suitegate.fakes.drift import check_change, nearby
from suitegate.suites.project import Project

SCHEDULER = """
    class Scheduler:
        def __init__(self):
            self.queue, self.size, self.paused = [], 0, False
            self.budget = 8

        def step(self):
            return len(self.queue) + self.size
"""
BARE_TEST = """
    from shop.scheduler import Scheduler

    def test_step():
        scheduler = Scheduler.__new__(Scheduler)
        scheduler.queue, scheduler.size, scheduler.paused = [], 0, False
        scheduler.step()
"""
TEST = "tests/test_scheduler.py"


@pytest.fixture(autouse=True)
def _choose_tests_as_in_a_large_repository(monkeypatch):
    monkeypatch.setattr(nearby, "FEW_TESTS", 0)


@pytest.fixture
def shop(repo):
    repo.commit({"shop/__init__.py": "", "shop/scheduler.py": SCHEDULER, TEST: BARE_TEST})
    return repo


def introduced(repo, *args):
    return repo.json("fakes", "check", "--base", "main", *args)["findings"]


def read_the_budget(repo):
    repo.replace("shop/scheduler.py", "+ self.size", "+ self.budget")


def test_a_finding_shows_the_fake_the_calls_the_real_member_and_a_fix(shop):
    read_the_budget(shop)
    (finding,) = introduced(shop)
    assert (finding["level"], finding["rule"]) == ("error", "missing-member")
    assert (finding["path"], finding["line"], finding["tests"]) == ("shop/scheduler.py", 7, [TEST])
    assert [(step["path"], step["line"], step["text"]) for step in finding["steps"]] == [
        (TEST, 4, "the fake is built: Scheduler.__new__()"),
        (TEST, 6, "test_step calls Scheduler.step"),
        ("shop/scheduler.py", 7, "Scheduler.step fails here"),
        ("shop/scheduler.py", 4, "the real member: Scheduler.budget"),
    ]
    assert "`budget`" in finding["fix"]


@pytest.mark.parametrize("target", ["Scheduler", "'shop.scheduler.Scheduler'"])
def test_a_renamed_member_makes_a_keyword_of_the_autospec_fixture_stale(shop, target):
    imports = "from shop.scheduler import Scheduler\n" * (target == "Scheduler")
    shop.commit({TEST: f"{imports}def test(autospec): autospec({target}, budget=1)"})
    assert shop.json("fakes", "check")["findings"] == []
    shop.replace("shop/scheduler.py", "self.budget", "self.budgets")
    (finding,) = introduced(shop)
    assert (finding["level"], finding["rule"], finding["path"]) == ("error", "missing-member", TEST)
    assert "renamed to `budgets`" in finding["fix"]
    own = "import pytest\n@pytest.fixture\ndef autospec(): return lambda *args, **named: None"
    shop.write({"conftest.py": "pytest_plugins = ['shop.plugin']", "shop/plugin.py": own})
    assert introduced(shop) == []


def test_a_class_level_default_is_no_drift(shop):
    read_the_budget(shop)
    shop.replace("shop/scheduler.py", "class Scheduler:", "class Scheduler:\n    budget = 0")
    report = shop.json("fakes", "check", "--base", "main")
    assert (report["findings"], report["examined"]) == ([], [TEST])


def test_the_inner_namespace_is_named_and_its_original_found(repo):
    repo.commit(
        {
            "shop/config.py": "class Config:\n    def __init__(self):\n        self.size = self.window = 1\n",
            "shop/backend.py": "from shop.config import Config\ndef build(runner):\n    return runner.config.size\n",
            "tests/kit.py": """
                from types import SimpleNamespace
                def runner():
                    return SimpleNamespace(
                        config=SimpleNamespace(size=1),
                    )
            """,
            **{
                f"tests/test_{name}.py": "import kit\nfrom shop.backend import build\ndef test(): build(kit.runner())\n"
                for name in "ab"
            },
        }
    )
    repo.replace("shop/backend.py", "config.size", "config.window")
    (finding,) = introduced(repo)
    assert "SimpleNamespace in `runner.config` has no `window`" in finding["message"]
    assert finding["tests"] == ["tests/test_a.py", "tests/test_b.py"]
    assert (finding["steps"][0]["path"], finding["steps"][0]["line"]) == ("tests/kit.py", 4)
    assert finding["steps"][-1]["text"] == "the real member, probably: Config.window"


def test_a_patch_by_string_goes_stale_though_nothing_is_imported(repo):
    test = 'from unittest.mock import patch\n\n@patch("shop.tax.Table.lookup")\ndef test(lookup): pass\n'
    repo.commit({"shop/tax.py": "class Table:\n    def lookup(self): pass\n", "tests/test_tax.py": test})
    repo.replace("shop/tax.py", "lookup", "look_up")
    (finding,) = introduced(repo)
    assert (finding["level"], finding["rule"], finding["line"]) == ("error", "stale-patch", 3)
    assert "`look_up`" in finding["fix"]


@pytest.mark.parametrize("statement", ["import rates", "from shop import tax", "from shop.tax import rate"])
def test_a_removed_module_is_not_mistaken_for_another_distribution(repo, statement):
    modules = {"rates.py": "", "shop/tax.py": "rate = 1\n"}
    repo.commit({**modules, "shop/cart.py": "", "tests/test_tax.py": f"{statement}\n"})
    repo.write(dict.fromkeys(modules))
    assert [(found["level"], found["rule"]) for found in introduced(repo)] == [("error", "stale-import")]


@pytest.mark.parametrize("packages", [[], ["tests/__init__.py", "tests/openai/__init__.py"]])
def test_a_folder_named_like_another_distribution_is_not_accused(repo, packages):
    test = "from openai import Client\nimport openai.types\n"
    repo.commit({"tests/openai/test_api.py": test, **dict.fromkeys(packages, "")})
    assert repo.json("fakes", "check")["findings"] == []


def test_a_name_that_a_module_stops_importing_is_a_stale_target(repo):
    test = "from shop import loader\ndef test(monkeypatch): monkeypatch.setattr(loader, 'settings', dict)\n"
    files = {"shop/__init__.py": "", "shop/old.py": "def settings(): pass\n", "tests/test_loader.py": test}
    repo.commit({**files, "shop/loader.py": "from shop.old import settings\n"})
    repo.write({"shop/loader.py": "\n"})
    assert [found["rule"] for found in introduced(repo)] == ["stale-patch"]


def test_two_changes_that_pass_alone_are_caught_on_the_merge(repo):
    repo.commit({"shop/__init__.py": "", "shop/scheduler.py": SCHEDULER})
    repo.git("checkout", "-qb", "topic")
    read_the_budget(repo)
    repo.commit()
    repo.git("checkout", "-q", "main")
    repo.commit({TEST: BARE_TEST})
    assert introduced(repo, "--head", "topic") == []
    assert repo.json("fakes", "check")["findings"] == []
    assert [found["tests"] for found in introduced(repo, "--head", "topic", "--merged")] == [[TEST]]


def test_old_drift_is_reported_only_without_a_base_even_if_it_moves(shop):
    read_the_budget(shop)
    shop.commit()
    shop.write({TEST: None, "tests/unit/test_scheduler.py": f"\n    # moved{BARE_TEST}"})
    assert introduced(shop) == []
    assert len(shop.json("fakes", "check")["findings"]) == 1


def test_a_path_that_may_run_is_a_warning_only_when_new(shop):
    shop.replace("shop/scheduler.py", "+ self.size", "+ (self.budget if __import__('os').getpid() else 0)")
    assert [found["level"] for found in introduced(shop)] == ["warning"]
    assert shop.cli("fakes", "check", "--base", "main").returncode == 0
    assert shop.json("fakes", "check")["findings"] == []


def test_an_old_doubtful_fault_is_no_news_and_hides_none(repo):
    code = "import os\ndef price(cart): return os.getpid() and cart.tax\ndef ship(cart): return os.getpid()\n"
    test = """
        import shop, types
        class TestCart:
            def test_price(self): shop.price(types.SimpleNamespace())
            def test_ship(self): shop.ship(types.SimpleNamespace())
    """
    repo.commit({"shop.py": code, "tests/test_cart.py": test})
    repo.replace("shop.py", "cart.tax", "cart.tax + 1")
    assert introduced(repo) == []
    repo.replace("shop.py", "os.getpid()\n", "os.getpid() and cart.weight\n")
    assert [(found["level"], "`weight`" in found["message"]) for found in introduced(repo)] == [("warning", True)]


def test_what_lies_behind_the_raise_that_a_test_expects_is_no_news(repo):
    code = "import os\ndef price(cart):\n    if os.getpid(): raise ValueError\n    return 1\n"
    test = "import pytest, shop, types\ndef test():\n    with pytest.raises({}): shop.price(types.SimpleNamespace())\n"
    tests = {"tests/test_value.py": test.format("ValueError"), "tests/test_key.py": test.format("KeyError")}
    repo.commit({"shop.py": code, **tests})
    repo.replace("shop.py", "return 1", "return cart.tax")
    assert [found["tests"] for found in introduced(repo)] == [["tests/test_key.py"]]


def test_a_doubtful_call_is_news_unless_the_change_itself_wrote_it(repo):
    code = "class Plain:\n    def load(self, size): pass\ndef loader(): return __import__('x').find() or Plain()\n"
    repo.commit({"shop.py": code, "tests/test_load.py": "import shop\ndef test(): shop.loader().load(size=1)\n"})
    repo.replace("shop.py", "size", "count")
    assert [found["level"] for found in introduced(repo)] == ["warning"]
    repo.replace("tests/test_load.py", "size=1", "count=1, lazily=True")
    assert introduced(repo) == []


def test_a_fake_from_a_helper_that_most_tests_import_is_followed_through_a_table(repo, monkeypatch):
    monkeypatch.setattr(nearby, "CROWD", 2)
    monkeypatch.setattr(nearby, "STEPS", 2)
    code = """
        def flat(args): return args.size
        LOADERS = {"flat": flat}
        def load(args): return LOADERS["flat"](args)
        def run(args): return load(args)
    """
    helper = "import types\ndef arguments(): return types.SimpleNamespace(size=1)\n"
    others = {f"tests/test_{name}.py": "import kit, shop\ndef test(real): shop.run(real)\n" for name in "abc"}
    test = "import kit, shop\ndef test(): shop.run(kit.arguments())\n"
    repo.commit({"shop.py": code, "tests/kit.py": helper, "tests/test_run.py": test, **others})
    repo.replace("shop.py", "args.size", "args.depth")
    report = repo.json("fakes", "check", "--base", "main")
    assert report["examined"] == report["findings"][0]["tests"] == ["tests/test_run.py"]


@pytest.mark.parametrize(("key", "levels"), [("os.getenv('KIND')", []), ("'a'", ["error"])])
def test_one_entry_of_a_large_table_is_accused_only_if_it_is_chosen(repo, key, levels):
    code = "".join(f"def {name}(config): return '{name}'\n" for name in "abcde")
    code += "def build(kind, config): return dict(a=a, b=b, c=c, d=d, e=e)[kind](config)\n"
    test = f"import os, shop, types\ndef test(): shop.build({key}, types.SimpleNamespace())\n"
    repo.commit({"shop.py": code, "tests/test_build.py": test})
    repo.replace("shop.py", "'a'", "config.layers")
    assert [found["level"] for found in introduced(repo)] == levels


def test_editing_an_imported_function_follows_its_callers_and_not_every_importer(repo):
    repo.commit(
        {
            "shop/util.py": "def tax(cart): return 1\ndef ship(cart): return 2\n",
            "shop/other.py": "from shop.util import tax\n",
            **{f"tests/test_{name}.py": f"from shop.util import {name}\n{name}(0)\n" for name in ("tax", "ship")},
        }
    )
    repo.replace("shop/util.py", "return 1", "return 3")
    assert repo.json("fakes", "check", "--base", "main")["examined"] == ["tests/test_tax.py"]


def test_a_data_file_on_the_way_to_a_change(repo, monkeypatch):
    monkeypatch.setattr("suitegate.fakes.drift.interpreter.program.SINGLE_READS", 0)
    repo.commit(
        {
            "shop/util.py": "def size(cart): return cart.size\ndef tax(cart): return size(cart)\n",
            "shop/api.py": "from shop.util import tax\ndef bill(cart): return tax(cart)\n",
            "tests/case.json": '{"call": "shop.api.bill"}',
            "tests/test_case.py": "def test(): open('tests/case.json')\n",
            "tests/test_bill.py": "import shop.api, types\nshop.api.bill(types.SimpleNamespace(size=1))\n",
        }
    )
    repo.replace("shop/util.py", "cart.size", "cart.depth")
    assert [found["tests"] for found in introduced(repo)] == [["tests/test_bill.py"]]


def test_an_error_that_a_broad_handler_swallows_is_reported_apart(shop):
    body = "try:\n            self.budget\n        except Exception:\n            return 0\n        return len("
    shop.replace("shop/scheduler.py", "return len(", body)
    assert [(found["level"], found["rule"]) for found in introduced(shop)] == [("warning", "swallowed-error")]


def test_a_new_flag_on_a_mock_whose_other_flags_are_set(repo):
    code = "def cache(args):\n    if args.tiered or args.paged:\n        return 1\n"
    test = (
        "from unittest.mock import Mock\nfrom shop import cache\ndef test(): cache(Mock(tiered=False, paged=False))\n"
    )
    repo.commit({"shop.py": code, "tests/test_cache.py": test})
    repo.replace("shop.py", "args.paged", "args.paged or args.remote")
    (finding,) = introduced(repo)
    assert (finding["level"], finding["rule"]) == ("warning", "unset-mock-flag")
    assert "`remote`" in finding["message"]


@pytest.mark.parametrize(
    ("use", "rule"),
    [
        ("pool.size > 1", "unset-mock-value"),
        ("min(pool.size(), 8)", "unset-mock-value"),
        ("a, b = pool.size()", "tuple-length"),
        ("pool.free > 1", None),
        ("pool.size == 1", None),
    ],
)
def test_a_new_use_that_an_unset_mock_member_cannot_serve(repo, use, rule):
    test = "from unittest.mock import MagicMock\nimport shop\ndef test(): shop.admit(MagicMock(free=1))\n"
    repo.commit({"shop.py": "def admit(pool): pass\n", "tests/test_admit.py": test})
    repo.replace("shop.py", "pass", use)
    found = [(one["level"], one["rule"], "`size" in one["fix"]) for one in introduced(repo)]
    assert found == [("warning", rule, True)] * bool(rule)


@pytest.mark.parametrize(("last_line", "levels"), [("engine.serve()", ["warning"]), ("shop.Pool().take(1)", [])])
def test_a_replacement_that_lacks_a_new_parameter_is_suspect_unless_seen_to_fit(repo, last_line, levels):
    test = f"""
        import engine, shop
        def direct(test): return test
        @(direct if engine.forks else lambda test: lambda **given: engine.spawn())
        def test(monkeypatch):
            monkeypatch.setattr(shop.Pool, "take", lambda self, n: n)
            {last_line}
    """
    repo.commit({"shop.py": "class Pool:\n    def take(self, count): pass\n", "tests/test_pool.py": test})
    repo.replace("shop.py", "count", "count, reserve=0")
    assert [found["level"] for found in introduced(repo) if "`reserve`" in found["message"]] == levels


def test_a_coroutine_under_a_decorator_of_another_distribution_is_followed(repo):
    code = "import web\n@web.route('/')\nasync def info(state): return state.size\n"
    test = "import asyncio, types, shop\ndef test(): asyncio.run(shop.info(types.SimpleNamespace(size=1)))\n"
    repo.commit({"shop.py": code, "tests/test_info.py": test})
    repo.replace("shop.py", "state.size", "state.uptime")
    assert [found["rule"] for found in introduced(repo)] == ["missing-member"]


def test_a_parameter_that_now_wants_a_record(repo):
    code = "from dataclasses import dataclass\n@dataclass\nclass Payload:\n    tokens: list\ndef stash(payload): pass\n"
    repo.commit({"shop.py": code, "tests/test_stash.py": "import shop\ndef test(): shop.stash([1])\n"})
    repo.replace("shop.py", "payload): pass", "payload: Payload): payload.tokens")
    assert ["Payload" in found["message"] for found in introduced(repo)] == [True]


@pytest.mark.parametrize(("decorator", "expected"), [("", ["`RANK`"]), ("@triton.heuristics({})\n", [])])
def test_a_kernel_launch_is_checked_against_the_kernel(repo, decorator, expected):
    kernel = f"import triton\n{decorator}@triton.jit\ndef copy(source, BLOCK): pass\n"
    test = "from shop import copy\ndef test(): copy[(1,)](0, BLOCK=128, num_warps=4)\n"
    repo.commit({"shop.py": kernel, "tests/test_copy.py": test})
    repo.replace("shop.py", "BLOCK", "BLOCK, RANK")
    assert [found["message"].split()[5] for found in introduced(repo)] == expected


def test_a_fake_reaches_a_torch_module_through_forward(repo):
    layer = "from torch import nn\nclass Layer(nn.Module):\n    def forward(self, batch): return batch.size\n"
    test = "import types, shop\ndef test(): shop.Layer().to('cuda')(types.SimpleNamespace(size=1))\n"
    repo.commit({"shop.py": layer, "tests/test_layer.py": test})
    repo.replace("shop.py", "batch.size", "batch.mode")
    assert [found["level"] for found in introduced(repo)] == ["error"]


def test_a_fake_from_a_conftest_fixture(repo):
    conftest = "import pytest, types\n@pytest.fixture(name='cart')\ndef make(): return types.SimpleNamespace(total=1)\n"
    test = "import shop\nclass TestPrice:\n    def test(self, cart): shop.price(cart)\n"
    repo.commit({"shop.py": "def price(cart): cart.total\n", "tests/conftest.py": conftest, "tests/test_a.py": test})
    repo.replace("tests/conftest.py", "total", "amount")
    assert [found["steps"][0]["path"] for found in introduced(repo)] == ["tests/conftest.py"]


@pytest.mark.parametrize(
    ("comment", "silenced"), [("ignore", 1), ("ignore[budget]", 1), ("ignore[missing-member]", 1), ("ignore[size]", 0)]
)
def test_a_comment_silences_what_it_names(shop, comment, silenced):
    read_the_budget(shop)
    shop.replace(TEST, "__new__(Scheduler)", f"__new__(Scheduler)  # suitegate: {comment}")
    report = shop.json("fakes", "check")
    assert report["silenced"] == silenced
    assert [found["rule"] for found in report["findings"]] == ([] if silenced else ["missing-member", "unused-ignore"])


def test_a_file_that_cannot_be_followed_is_named(shop):
    shop.write({"tests/test_broken.py": "def test(:\n"})
    done = shop.cli("fakes", "check")
    assert done.returncode == 0
    assert "Not followed in full: tests/test_broken.py" in done.stdout
    assert "tests/test_broken.py was not followed in full" in done.stderr


def test_a_file_with_a_bom_and_crlf_gives_the_same_finding(shop):
    read_the_budget(shop)
    clean = introduced(shop)
    for path in (TEST, "shop/scheduler.py"):
        shop.write({path: b"\xef\xbb\xbf" + (shop.path / path).read_bytes().replace(b"\n", b"\r\n")})
    assert introduced(shop) == clean != []


def test_endless_code_ends(repo):
    code = (
        "def spin(fake):\n    while True:\n        fake.size = 9 ** 9 ** 9 * spin(fake) + spin(fake) + [0] * 10**12\n"
    )
    repo.commit(
        {"shop.py": code, "tests/test_a.py": "import shop, types\ndef test(): shop.spin(types.SimpleNamespace())"}
    )
    assert repo.json("fakes", "check")["examined"] == ["tests/test_a.py"]


def test_a_cached_result_is_dropped_when_anything_it_read_changes(shop):
    assert shop.json("fakes", "check")["findings"] == []
    read_the_budget(shop)
    assert len(shop.json("fakes", "check")["findings"]) == 1
    shop.write({"shop/scheduler.py": None, "shop/scheduler/__init__.py": SCHEDULER})
    assert shop.json("fakes", "check")["findings"] == []


def test_many_files_give_the_same_findings_in_a_pool(shop):
    read_the_budget(shop)
    shop.write({f"tests/test_{number}.py": BARE_TEST for number in range(45)})
    assert len(json.loads(shop.cli("fakes", "check", "--format", "json").stdout)["findings"]) == 46


def test_named_tests_are_followed_without_an_index(shop):
    read_the_budget(shop)
    project = Project.open(shop.path)
    project.index = None
    report = check_change(project, project.change("main"), tests=[TEST, "tests/test_gone.py"])
    assert report.examined == list(report.must_run()) == [TEST]


def test_paths_limit_the_check_and_a_wrong_one_is_refused(shop):
    shop.write({"other/test_other.py": ""})
    assert json.loads(shop.cli("fakes", "check", ".", "--format", "json", cwd=shop.path / "tests").stdout)[
        "examined"
    ] == [TEST]
    done = shop.cli("fakes", "check", "tests/test_schedule.py")
    assert done.returncode == 2
    assert TEST in done.stderr
    assert "Did you mean other?" in shop.cli("fakes", "check", "otherr/").stderr


def test_a_source_file_is_refused_and_other_test_code_is_followed(shop):
    named = {"conftest.py": "", "tests/kit.py": "", "bench/speed.py": "def test_speed(): pass"}
    shop.write(named)
    assert shop.json("fakes", "check", *named)["examined"] == sorted(named)
    with pytest.raises(InputError, match=r"(?s)not a test file.*suitegate impact shop/scheduler\.py"):
        shop.json("fakes", "check", "shop/scheduler.py")


@pytest.mark.parametrize("output", ["text", "markdown", "json", "sarif"])
def test_each_format_says_that_nothing_was_examined(repo, output):
    repo.commit({"shop.py": ""})
    done = repo.cli("fakes", "check", "--format", output)
    assert done.returncode == 0
    assert "Nothing was examined: no test file was found" in done.stdout
    assert "No findings" not in done.stdout


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        ({"README.md": "More"}, "no Python file changed."),
        ({"shop/tax.py": "RATE = 1"}, "no test file is near the change."),
        ({"shop/tax.py": "def ("}, "no test file is near the change. Not followed in full: shop/tax.py."),
        ({TEST: None}, "no test file was found."),
    ],
)
def test_a_change_for_which_nothing_was_examined_says_why(shop, edit, why):
    shop.write(edit)
    assert shop.json("fakes", "check", "--base", "main")["summary"].startswith(f"Nothing was examined: {why}")


@pytest.mark.parametrize("output", ["text", "markdown", "sarif"])
def test_each_format_shows_the_error_and_exits_1(shop, output):
    read_the_budget(shop)
    done = shop.cli("fakes", "check", "--format", output)
    assert done.returncode == 1
    assert all(part in done.stdout for part in ("budget", "missing-member", TEST))


def test_the_pre_commit_hook_stops_the_commit_that_breaks_a_fake(shop, pytestconfig):
    (hook,) = yaml.safe_load((pytestconfig.rootpath / ".pre-commit-hooks.yaml").read_text())
    arguments = hook["entry"].split()[1:]
    assert shop.cli(*arguments).returncode == 0
    read_the_budget(shop)
    assert shop.cli(*arguments).returncode == 1


@pytest.mark.parametrize(
    ("test", "body", "member"),
    [
        (
            "m = types.ModuleType('kernels'); m.old = 1; monkeypatch.setitem(sys.modules, 'kernels', m); use(0)",
            "from kernels import old, fused",
            "`fused`",
        ),
        (
            "use(object.__new__(Args))",
            "return [getattr(args, name) for name in pick(dataclasses.fields(args))]",
            "`path`",
        ),
        ("use(mock.Mock(spec=Args))", "return args.size + 1", "`size`"),
    ],
    ids=["module stub", "reflection", "arithmetic"],
)
def test_a_warning_for_what_the_code_newly_takes_from_a_fake(repo, test, body, member):
    real = "import dataclasses\nfrom other import pick\n"
    real += "@dataclasses.dataclass\nclass Args:\n    path: str\n    size: int = 1\n"
    imports = "import sys, types\nfrom unittest import mock\nfrom shop import Args, use\n"
    repo.commit(
        {"shop.py": f"{real}def use(args): pass\n", "tests/test_a.py": f"{imports}def test(monkeypatch): {test}\n"}
    )
    repo.replace("shop.py", "pass", body)
    (finding,) = repo.json("fakes", "check", "--base", "HEAD")["findings"]
    assert finding["level"] == "warning" and member in finding["message"]
