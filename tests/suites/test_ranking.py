"""Server tests all reach the change equally; only the ranking's signals tell them apart."""

import json

import pytest

SERVER = """
def serve(args):
    if args.enable_lora:
        return 1
    return 0

if __name__ == "__main__":
    serve(None)
"""
NAMES = ["a", "b", "c", "d", "e", "f", "z"]
LAST = "tests/test_z.py"


def server_test(flag="--port"):
    return f"import subprocess\ndef test():\n    subprocess.run(['python', '-m', 'server', '{flag}'])\n"


@pytest.fixture
def servers(repo):
    repo.commit({"server.py": SERVER} | {f"tests/test_{name}.py": server_test() for name in NAMES})
    return repo


def first(repo, *options):
    repo.replace("server.py", "return 1", "return 2")
    return repo.json("select", *options)["tests"][0]


def test_equal_tests_keep_their_order_by_path(servers):
    assert first(servers)["path"] == "tests/test_a.py"


def test_a_flag_that_guards_the_change(servers):
    servers.commit({LAST: server_test("--enable-lora")})
    best = first(servers)
    assert best["path"] == LAST
    assert "which the changed code or its conditions mention" in best["signals"][0]
    assert best["signals"][0] in servers.cli("why", LAST).stdout


def test_a_similar_name(servers):
    servers.commit({"tests/test_zz_server.py": server_test()})
    assert first(servers)["path"] == "tests/test_zz_server.py"


def test_earlier_commits_that_changed_both(servers):
    servers.commit({"tests/test_b.py": server_test() + "#"})
    servers.commit({LAST: server_test() + "#", "server.py": SERVER + "#"})
    assert first(servers)["path"] == LAST


def test_the_quicker_of_two_equals(servers):
    servers.commit({"suitegate.toml": f"[[suites]]\nname = 'quick'\ntests = ['{LAST}']\nseconds = 1"})
    assert first(servers)["path"] == LAST


def test_history_gives_failure_rates_and_durations(servers, tmp_path):
    log = {"source": "job", "outcome": "failed", "passed": ["tests/test_b.py"], "seconds": {"tests/test_b.py": 500}}
    log["failures"] = [{"kind": "failed", "path": LAST, "error": "boom", "signature": "boom"}]
    run = {"id": 1, "commit": "0" * 40, "started": "2026-01-01T00:00:00Z", "jobs": [{"name": "job", "log": log}]}
    (tmp_path / "runs.json").write_text(json.dumps({"version": 1, "runs": [run]}))
    assert first(servers, "--history", tmp_path / "runs.json")["path"] == LAST
    assert servers.json("select", "--history", tmp_path / "runs.json")["seconds"] == 560


def test_another_form_of_a_word_in_its_path(servers):
    servers.commit({"server.py": SERVER.replace("enable_lora", "validate"), "tests/test_validation.py": server_test()})
    best = first(servers)
    assert best["path"] == "tests/test_validation.py"
    assert "its path holds `validate`, which the changed code mentions" in best["signals"]


def test_a_neighbour_of_a_test_that_changed_with_the_file(servers):
    servers.commit({f"tests/{folder}/test_{name}.py": server_test() for folder in "xy" for name in "mn"})
    servers.commit({"tests/y/test_m.py": server_test() + "#", "server.py": SERVER + "#"})
    servers.replace("server.py", "return 1", "return 2")
    assert [test["path"] for test in servers.json("select")["tests"][:2]] == ["tests/y/test_m.py", "tests/y/test_n.py"]
