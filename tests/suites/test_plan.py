"""Suites, statuses, shards and widening, in a repository laid out as the shipped preset expects."""

import pytest
from tiny_shop import BOTH, RATE_TEST, SHOP

from suitegate.suites.planning.shards import make_shards

POOL = "python/sglang/srt/pool.py"
SOURCE = "def size():\n    return 1\n\ndef far():\n    return size()\n"


def registered(*calls, uses="far"):
    return "\n".join([f"from sglang.srt.pool import {uses}", *calls, f"def test(): {uses}()"])


def cuda(seconds, stage, extra=""):
    return f"register_cuda_ci(est_time={seconds}, stage='{stage}', runner_config='1-gpu-large'{extra})"


@pytest.fixture
def changed(repo):
    def commit(tests, change=None):
        files = {"python/sglang/srt/server_args.py": "", "python/sglang/launch_server.py": "", POOL: SOURCE}
        files["scripts/ci/runner_configs.yml"] = "runner_configs:\n  1-gpu-large: {runs_on: 1-gpu-h100}"
        repo.commit(files | {f"test/registered/{name}.py": text for name, text in tests.items()})
        repo.write(change or {POOL: SOURCE.replace("1", "2")})
        return repo

    return commit


def statuses(plan):
    return {test["path"].rpartition("/")[2][:-3]: test["status"] for test in plan["tests"]}


@pytest.mark.parametrize(
    ("call", "suite", "runner"),
    [
        ("register_cuda_ci(estimation_time=7, ci_stage='stage-a-test-1')", "stage-a-test-1", "cuda"),
        ("register_cuda_ci(7, 'stage-b-test-small-1-gpu')", "stage-b-test-small-1-gpu", "1-gpu"),
        ("register_cpu_ci(est_time=7.0, suite='base-a-test-cpu', disabled=WHY)", "base-a-test-cpu", "cpu"),
        (cuda(7, "base-b-kernel-unit"), "base-b-kernel-unit-test-1-gpu-large", "1-gpu-h100"),
    ],
)
def test_every_spelling_of_a_registration(changed, call, suite, runner):
    (planned,) = changed({"bench_a": registered(call)}).json("select")["suites"]
    assert (planned["name"], planned["runner"], planned["seconds"]) == (suite, runner, 7)
    assert planned["shards"] == [["test/registered/bench_a.py"]]


def test_statuses(changed):
    repo = changed(
        {
            "mixed": registered(cuda(5, "base-b"), "register_amd_ci(5, 'amd-any', nightly=True)"),
            "night": registered(cuda(5, "nightly")),
            "extra": registered(cuda(5, "extra-a")),
            "off": registered(cuda(5, "base-b", ", disabled='flaky'")),
            "bare": registered(),
        }
    )
    plan = repo.json("select", "--label", "run-ci")
    expected = {"mixed": "run", "night": "nightly", "extra": "gated", "off": "disabled", "bare": "unregistered"}
    assert statuses(plan) == expected
    assert sorted(plan["rerun"].split()) == ["/rerun-test", "test/registered/extra.py", "test/registered/night.py"]
    assert "test/registered/bare.py" in plan["warnings"][0]
    assert statuses(repo.json("select"))["extra"] == "run"
    assert statuses(repo.json("select", "--label", "run-ci", "Run-CI-Extra"))["extra"] == "run"
    assert statuses(repo.json("select", "--backend", "amd")) == {"mixed": "nightly", "bare": "unregistered"}


def test_direct_users_are_promoted_within_the_allowance_and_edited_tests_always(changed):
    tests = {name: registered(cuda(1000, "nightly"), uses="size") for name in ("a", "b")}
    repo = changed(tests | {"edited": registered(cuda(9000, "nightly"))})
    repo.replace("test/registered/edited.py", "def test()", "def test_more()")
    assert statuses(repo.json("select")) == {"edited": "run", "a": "run", "b": "nightly"}


def test_a_budget_defers_and_never_drops_a_direct_user(changed):
    tests = {name: registered(cuda(seconds, "base-b")) for name, seconds in (("quick", 60), ("slow", 600))}
    repo = changed(tests | {"direct": registered(cuda(120, "base-b"), uses="size")})
    assert statuses(repo.json("select", "--budget", "4")) == {"direct": "run", "quick": "run", "slow": "deferred"}
    plan = repo.json("select", "--budget", "1%")
    assert statuses(plan) == {"direct": "run", "quick": "deferred", "slow": "deferred"}
    assert (plan["gpu_seconds"], plan["full_gpu_seconds"]) == (120, 780)


def test_a_ci_script_affects_only_the_suites_that_use_it(changed):
    tests = {
        "both": registered(cuda(5, "base-b"), "register_amd_ci(5, 'stage-b-amd')"),
        "one": registered(cuda(5, "base-b")),
    }
    plan = changed(tests, {"scripts/ci/amd/install.sh": "true"}).json("select")
    assert [(suite["backend"], suite["shards"]) for suite in plan["suites"]] == [("amd", [["test/registered/both.py"]])]


def test_trees_with_their_own_runners_have_suites(changed):
    test = "python/sglang/multimodal_gen/test/unit/deep/test_a.py"
    assert changed({}, {test: "def test(): pass"}).json("select")["suites"][0]["name"] == "multimodal-gen-unit"


def test_shards_take_the_longest_first_and_keep_the_order():
    assert make_shards({"a": 1, "b": 5, "c": 3, "d": 4, "e": 3}, 8) == (("b", "e"), ("a", "c", "d"))
    assert make_shards({"a": 100}, 8) == (("a",),)


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("uv.lock", "packaging or lock file"),
        ("requirements/test.txt", "packaging or lock file"),
        ("pytest.ini", "configures every test"),
        ("suitegate.toml", "configures every test"),
        ("shop/mystery.dat", "has no known owner"),
    ],
)
def test_what_runs_everything_says_why(repo, path, reason):
    repo.commit(SHOP)
    repo.write({path: "# x"})
    plan = repo.json("select")
    assert {test["path"] for test in plan["tests"]} == BOTH
    assert reason in plan["widened"][0]["reason"]


def test_a_linter_setting_runs_nothing(repo):
    repo.commit(SHOP | {"pyproject.toml": "[project]\ndependencies = []\n[tool.ruff]\nline-length = 1"})
    repo.replace("pyproject.toml", "= 1", "= 2")
    assert repo.selected() == set()
    repo.replace("pyproject.toml", "[]", "['a']")
    assert repo.selected() == BOTH


@pytest.mark.parametrize("broken", ["\n\ndef rate(:", "\n\nx = " + "(" * 9999, b"\n\nx = '\xff'"])
def test_a_file_that_cannot_be_parsed_selects_its_users(repo, broken):
    repo.commit(SHOP | {"tests/test_idle.py": ""})
    repo.write({"shop/tax.py": broken if isinstance(broken, bytes) else broken.encode()})
    plan = repo.json("select")
    assert {test["path"] for test in plan["tests"]} == BOTH
    assert "shop/tax.py:3 cannot be parsed" in plan["widened"][0]["reason"] + "".join(plan["warnings"])


def test_what_an_unparsable_base_file_uses_is_unknown(repo):
    repo.commit(SHOP | {"shop/odd.py": "def (", "tests/test_odd.py": "import shop.odd"})
    repo.replace("shop/tax.py", "return 1", "return 2")
    assert repo.selected() == {RATE_TEST, "tests/test_odd.py"}


def test_a_file_over_the_size_limit_selects_its_users(repo):
    repo.commit(SHOP)
    repo.write({"shop/tax.py": b"#" * (17 * 2**20)})
    assert repo.selected() == BOTH


def test_files_stands_in_for_a_diff(repo):
    repo.commit(SHOP)
    assert repo.selected("--files", "shop/tax.py") == BOTH
    assert repo.selected("--files", RATE_TEST, "shop/__init__.py") == BOTH
    assert repo.selected("--files", RATE_TEST) == {RATE_TEST}


def test_no_tests_is_not_reported_as_nothing_affected(repo):
    repo.commit({"a.py": ""})
    repo.write({"a.py": "x = 1"})
    assert "nothing was examined" in repo.cli("select").stdout
