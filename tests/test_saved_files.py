"""A file as people really save it gives the same result as a clean one, or a message that names the cause."""

import gzip
import json
import os

import msgspec
import pytest
from ci_files import CI, FILTERED, KERNEL_TEST, POOL, PROJECT
from ci_logs import github_job, run, shard, step
from click.testing import CliRunner

from suitegate.core.errors import InputError
from suitegate.service.cli import cli
from suitegate.service.runs.records import RunRecords

FORMS = {
    "clean": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "notepad": lambda text: text.rstrip("\n").replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "cp1252": lambda text: text.encode("cp1252", "replace"),
}
AWKWARD = "my files é/it's (1)"


def outcome(repo, *arguments, stdin=None):
    """The exit status and what was printed, or 2 and the message."""
    try:
        done = CliRunner().invoke(
            cli, [*map(str, arguments), "--repo", str(repo.path)], input=stdin, catch_exceptions=False
        )
    except InputError as error:
        return 2, str(error)
    return done.exit_code, done.output


def assert_same(text, result_of, refused=(), saying="UTF-8"):
    """Returns the clean file's result. The forms in `refused` may get a message instead."""
    results = {name: result_of(form(text)) for name, form in FORMS.items()}
    for name, result in results.items():
        assert result == results["clean"] or (name in refused and saying in result[1]), (name, result)
    return results["clean"]


@pytest.fixture
def shop(repo):
    repo.commit(PROJECT | {CI: FILTERED})
    repo.replace(POOL, "return 1", "return 2")
    return repo


@pytest.fixture
def saved(tmp_path):
    def save(data, suffix=".json"):
        (file := tmp_path / f"{AWKWARD}{suffix}").parent.mkdir(exist_ok=True)
        file.write_bytes(data)
        return file

    return save


SOURCES = {
    "pyproject.toml": '[project]\nname = "shop"\n[project.scripts]\nshopctl = "shop.cli:main"\n',
    "pytest.ini": "[pytest]\npython_files =\n    test_*.py\n    check_*.py\npythonpath = lib\n",
    "lib/shop/__init__.py": "",
    "lib/shop/tax.py": '# café\ndef rate():\n    return "é1"\n\n\ndef use(pool):\n    return pool.size()\n',
    "lib/shop/new.py": 'type Pair[T] = tuple[T, T]\n\ndef pair():\n    return "é2"\n\ndef other():\n    pass\n',
    "lib/shop/cli.py": "def main():\n    return 3\n",
    "csrc/kernel.cu": '#include "tile.cuh"\n// é\n',
    "csrc/tile.cuh": "int size = 4;\n",
    "tests/check_rate.py": "from shop.tax import rate\n\ndef test_it():\n    rate()\n",
    "tests/test_pair.py": "from shop.new import pair\n\ndef test_it():\n    pair()\n",
    "tests/test_other.py": "from shop.new import other\n\ndef test_it():\n    other()\n",
    "tests/test_cli.py": 'import subprocess\n\ndef test_it():\n    subprocess.run(["shopctl"])\n',
    "tests/test_é kernel.py": 'def test_it():\n    load("csrc/kernel.cu")\n',
    "tests/test_fake.py": "from shop.tax import use\n\nclass Fake:\n    size = int\ndef test():\n    use(Fake())\n",
}
EDITS = {"é1": "é9", "é2": "é9", "return 3": "return 9", "= 4": "= 9", "pool.size": "pool.width"}
SOURCE_FORMS = {
    "notepad": lambda path, text: FORMS["notepad"](text),
    "cr": lambda path, text: text.replace("\n", "\n" if path.endswith(".toml") else "\r").encode(),
    "tabs": lambda path, text: text.replace("    ", "\t").replace("\n\n\n", "\n\f\n").encode(),
    "declared": lambda path, text: ("# coding: cp1252\n" * path.endswith(".py") + text).encode("cp1252"),
    "stray byte": lambda path, text: text.encode().replace("café".encode(), b"caf\xe9"),
}


@pytest.mark.parametrize("form", SOURCE_FORMS.values(), ids=SOURCE_FORMS)
def test_sources(repo, form):
    repo.commit({path: form(path, text) for path, text in SOURCES.items()})
    for path, text in SOURCES.items():
        for old, new in EDITS.items():
            text = text.replace(old, new)
        repo.write({path: form(path, text)})
    plan = repo.json("select", "--drift")
    assert {test["path"] for test in plan["tests"]} == {p for p in SOURCES if "tests/" in p} - {"tests/test_other.py"}
    assert (plan["widened"], [finding["tests"] for finding in plan["findings"]]) == ([], [["tests/test_fake.py"]])


@pytest.mark.parametrize(
    ("path", "edited", "test"),
    [("lib/shop/tax.py", "lib/shop/cli.py", "tests/check_rate.py"), ("csrc/kernel.cu", "csrc/tile.cuh", "kernel.py")],
)
def test_a_source_in_utf16_widens_the_plan_and_is_named(repo, path, edited, test):
    repo.commit(SOURCES | {path: SOURCES[path].encode("utf-16")})
    repo.write({edited: SOURCES[edited] + "size = 5\n"})
    plan = repo.json("select")
    assert any(selected["path"].endswith(test) for selected in plan["tests"])
    assert path in json.dumps(plan["widened"])


def test_settings(shop, saved):
    text = f"# é\n[[suites]]\n\tname = 'gpu'\n\tbackend = \"cuda\"\n\ttests = [\n\t\t'{KERNEL_TEST}',\n]\n"
    result = assert_same(text, lambda data: outcome(shop, "select", "--config", saved(data)), ["powershell", "cp1252"])
    assert "gpu" in result[1]


def test_settings_in_pyproject(repo):
    def result(data):
        repo.commit(PROJECT | {"pyproject.toml": data})
        return outcome(repo, "select", "--files", POOL)

    text = f"[[tool.suitegate.suites]]\nname = 'gpu'\ntests = ['{KERNEL_TEST}']\n"
    assert "gpu" in assert_same(text, result, ["powershell"], "pyproject.toml")[1]


def test_workflows(shop):
    def result(data):
        shop.write({CI: data})
        return outcome(shop, "audit")

    assert "trigger-gap" in assert_same(f"# é\n{FILTERED}", result, ["cp1252"])[1]


def test_a_fix_keeps_a_workflows_form(shop):
    shop.commit({CI: FORMS["notepad"](FILTERED)})
    assert outcome(shop, "audit", "--apply")[0] == 0
    fixed = (shop.path / CI).read_bytes()
    assert fixed.startswith(b"\xef\xbb\xbfon:") and fixed.count(b"\n") == fixed.count(b"\r\n")
    assert "trigger-gap" not in outcome(shop, "audit")[1]


def test_baselines(shop, saved):
    outcome(shop, "audit", "--write-baseline", saved(b""))
    text = saved(b"").with_name("other.json")
    outcome(shop, "audit", "--write-baseline", text)
    result = assert_same(
        text.read_text(), lambda data: outcome(shop, "audit", "--baseline", saved(data)), ["powershell"]
    )
    assert result[0] == 0


JUNIT = (
    '<?xml version="1.0"?>\n<testsuite>\n<testcase classname="tests.kernels.test_attend" name="test_it">\n'
    '<failure message="AssertionError: boom"/>\n</testcase>\n</testsuite>\n'
)
PYTEST = f"=== short test summary info ===\nFAILED {KERNEL_TEST}::test_it - KeyError: 1\n=== 1 failed in 1.0s ===\n"
LOGS = {
    "job": github_job(step("./ci.sh", PYTEST, "Process completed with exit code 1.")).removeprefix("\ufeff"),
    "windows": PYTEST.replace("/", "\\"),
    "junit": JUNIT,
}


@pytest.mark.parametrize("text", LOGS.values(), ids=LOGS)
def test_logs(shop, saved, text):
    result = assert_same(text, lambda data: outcome(shop, "triage", saved(data, ".LOG")))
    assert result[0] == 1 and KERNEL_TEST in result[1]
    assert outcome(shop, "triage", saved(gzip.compress(FORMS["powershell"](text)), ".LOG")) == result


def test_run_records(shop, saved):
    records = RunRecords(runs=[run(1, shard([KERNEL_TEST]), shop.git("rev-parse", "HEAD"), name="é")])
    text = msgspec.json.format(msgspec.json.encode(records), indent=2).decode().replace("  ", "\t")

    def result(data):
        return outcome(shop, "select", "--history", saved(data), "--format", "json")

    assert '"seconds": 4.0' in assert_same(text, result, ["cp1252"], "utf-8")[1]


def test_plans(shop, saved):
    def result(data):
        return outcome(shop, "run", "--dry-run", "--plan", saved(data))

    assert KERNEL_TEST in assert_same(outcome(shop, "select", "--format", "json")[1], result)[1]


def test_symbols_on_standard_input(shop):
    result = assert_same(
        f"{POOL}::size\n\n", lambda data: outcome(shop, "impact", "--stdin", stdin=data), ["powershell"]
    )
    assert KERNEL_TEST in result[1]


@pytest.mark.parametrize(
    "form", [gzip.decompress, lambda data: data.replace(b"\x08", b"\r\n", 1)], ids=["unpacked", "text"]
)
def test_a_recording_that_was_unpacked_or_saved_as_text_narrows_nothing_and_is_named(shop, saved, form):
    packed = gzip.compress(b'{"kind": "suitegate-recording"}')
    plan = shop.json("select", "--recording", saved(form(packed), ".sgrec"))
    assert KERNEL_TEST in [test["path"] for test in plan["tests"]]
    assert ".sgrec" in plan["warnings"][0]


@pytest.mark.parametrize(
    ("arguments", "mebibytes"),
    [
        (["select", "--config"], 1),
        (["audit", "--baseline"], 64),
        (["run", "--dry-run", "--plan"], 64),
        (["select", "--history"], 256),
    ],
)
def test_a_file_past_its_limit_is_refused(shop, saved, arguments, mebibytes):
    os.truncate(file := saved(b""), (mebibytes + 1) << 20)
    status, message = outcome(shop, *arguments, file)
    assert status == 2 and f"over the limit of {mebibytes} MiB" in message


def test_standard_input_past_its_limit_is_refused(shop):
    assert "over the limit" in outcome(shop, "impact", "--stdin", stdin=b"\n" * (17 << 20))[1]
