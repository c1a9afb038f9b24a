"""Which files run, and with what command."""

import json

import pytest
from running import FAILING, PASSING, SCRIPTS, run, statuses

from suitegate.core.errors import InputError

CONFIG = """
    [registration]
    calls = { register_cpu = "cpu", register_cuda = "cuda" }
    paths = ["test/**/*.py"]

    [[suites]]
    name = "*"
    style = "script"
    cwd = "test"
    args = ["-f"]

    [[suites]]
    name = "big"
    env = { MODEL = "large" }
"""
REGISTERED = {
    "test/a/test_a.py": "register_cpu(50, 'unit')\nregister_cuda(50, 'unit')",
    "test/a/test_b.py": "register_cpu(30, 'unit')",
    "test/a/test_c.py": "register_cpu(20, 'unit')",
    "test/a/test_off.py": "register_cpu(5, 'unit', disabled='broken')",
    "test/test_late.py": "register_cpu(5, 'unit', nightly=True)\nregister_cuda(5, 'big', nightly=True)",
}
A, B, C, OFF, LATE = REGISTERED


def plan(**changes):
    def test(path, status):
        place = {"name": "unit", "backend": "cpu", "status": status}
        return {"path": path, "status": status, "reason": "", "suites": [place]}

    suite = {"name": "unit", "backend": "cpu", "runner": "cpu", "seconds": 70, "shards": [[C], [A]]}
    tests = [test(C, "run"), test(A, "run"), test(B, "deferred"), test(LATE, "nightly")]
    return json.dumps(
        {"schema": 1, "base": "0", "head": None, "changed": [], "tests": tests, "suites": [suite]} | changes
    )


@pytest.fixture
def registered(repo):
    repo.commit({"suitegate.toml": CONFIG} | REGISTERED)
    return repo


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--all", [A, B, C]),
        ("--all --backend cuda", [A]),
        ("--suite unit", [A, B, C]),
        ("--suite big", [LATE]),
        ("--suite unit --shard 1/2", [A]),
        ("--suite unit --shard 2/2", [B, C]),
        ("--suite unit --shard 9/9", []),
        (f"{OFF} {A} {OFF}", [OFF, A]),
        ("test/a", [A, B, C]),
        ("--plan -", [C, A]),
        ("--plan - --shard 2", [A]),
        ("--plan - --deferred", [B]),
        ("--plan - --suite big", []),
    ],
)
def test_what_is_chosen(registered, arguments, expected):
    files = registered.json("run", "--dry-run", *arguments.split(), stdin=plan())["files"]
    assert [file["path"] for file in files] == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plan_saved_by_another_shell(registered, encoding):
    assert len(registered.json("run", "--dry-run", "--plan", "-", stdin=plan().encode(encoding))["files"]) == 2


def test_a_named_file_gets_its_suites_folder_arguments_and_environment(registered):
    source = "import os, sys\nregister_cuda = print\nregister_cuda(5, 'big')\n"
    source += "assert (os.path.basename(os.getcwd()), sys.argv, os.environ['MODEL']) == ('test', ['test_late.py', '-f'], 'large')"  # noqa: E501
    registered.write({LATE: source})
    assert statuses(run(registered, LATE)) == {LATE: "passed"}


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        ("--suite unti", "", "no suite `unti`.\nDid you mean `unit`?"),
        ("--backend cdua", "", "Did you mean `cuda`? Choose among cpu, cuda."),
        ("--all --backend amd", "", "no backend `amd`"),
        ("test_b.py", "", f"Did you mean {B}"),
        ("../elsewhere.py", "", "outside the repository"),
        ("::test_a", "", "path is empty"),
        ("--all --shard 0/2", "", "counting from 1"),
        ("--all --shard 2", "", "of how many"),
        (f"--all {A}", "", "only one"),
        ("--plan absent.json", "", "cannot be read"),
        ("--plan -", "{", "not a plan"),
        ("--plan -", "[]", "not a plan"),
        ("--plan -", plan(schema=2), "version 2"),
        ("--plan - --shard 3", plan(), "2 shards"),
        ("--all --python absent-python", "", "not a program"),
        ("--all --results /dev/null/x", "", "cannot be written"),
    ],
)
def test_bad_input_names_the_cause(registered, arguments, stdin, message):
    with pytest.raises(InputError) as raised:
        registered.json("run", *arguments.split(), stdin=stdin)
    assert message in str(raised.value)


@pytest.mark.parametrize("config", ["", SCRIPTS], ids=["pytest", "script"])
def test_selectors(repo, config):
    unit = (
        "import unittest\nclass TestA(unittest.TestCase):\n    def test_a(self): pass\n    def test_ab(self): 1 / 0\n"
    )
    unit += "if __name__ == '__main__':\n    unittest.main()\n"
    plain = PASSING + FAILING + "if __name__ == '__main__':\n    import pytest\n    exit(pytest.main([__file__]))\n"
    repo.commit({"suitegate.toml": config, "test_unit.py": unit, "test_plain.py": plain, "test_typo.py": unit})
    done = run(repo, "test_unit.py::TestA.test_a", "test_plain.py::test_ok", "test_typo.py::TestA::test_z")
    assert statuses(done) == {"test_unit.py": "passed", "test_plain.py": "passed", "test_typo.py": "failed"}
    assert [case["name"] for case in done.files["test_unit.py"]["cases"]] == ["TestA::test_a"]
    assert done.files["test_typo.py"]["reason"] == "no test matches TestA::test_z; did you mean TestA::test_a?"


def test_with_no_arguments_it_runs_what_the_working_tree_affects(repo):
    test = "import shop\ndef test_it(): assert shop.{}() == 1\n"
    shop = "def rate(): return 1\ndef name(): return 1\n"
    repo.commit({"shop.py": shop, "test_rate.py": test.format("rate"), "test_name.py": test.format("name")})
    assert "Nothing ran" in repo.cli("run").stdout
    repo.replace("shop.py", "rate(): return 1", "rate(): return 2")
    assert statuses(run(repo)) == {"test_rate.py": "failed"}
