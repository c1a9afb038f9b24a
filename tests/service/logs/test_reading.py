import gzip
import io
import itertools
import tracemalloc
import zipfile

import msgspec
import pytest
from ci_logs import github_job, read, shard, step
from hypothesis import given, settings
from hypothesis import strategies as st

from suitegate.core.errors import InputError
from suitegate.service.logs import junit, lines, reading
from suitegate.service.logs.reading import read_log, read_logs

A, B = "tests/test_a.py", "tests/test_b.py"
EXIT = "Process completed with exit code 1."
RED = github_job(step("python run.py", shard([A, B], failing=A), EXIT))
JUNIT = '<testsuite><testcase classname="tests.test_a" name="test_x" time="1.5"/></testsuite>'


def test_an_echoed_script_is_not_its_output():
    script = 'if [ -z "$label" ]; then\n  echo "Missing required label"\nfi\necho Filter gpu = true\nFAILED a.py::b'
    report = read(github_job(step(script, ""), step("make", "cc: no such file\n", EXIT)))
    assert [(failure.kind, failure.error) for failure in report.failures] == [("step", "cc: no such file")]
    assert "label" not in report.failures[0].traceback and not report.filters


def test_a_scripts_own_group_is_read():
    report = read(github_job(step("./ci.sh", f"##[group]Run tests\n{shard([A], A)}##[endgroup]\n", EXIT)))
    assert [failure.path for failure in report.failures] == [A]


def test_filter_verdicts():
    text = "##[group]Filter kernels = false\n##[endgroup]\n##[group]Filter main_package = true\n"
    assert read(github_job(text)).filters == {"kernels": False, "main_package": True}


def test_a_failed_step_after_green_tests_is_not_a_pass():
    report = read(github_job(step("python run.py", shard([A])), step("upload", "denied\n", EXIT)))
    assert (report.outcome, report.passed, report.failures[0].error) == ("failed", [A], "denied")


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("", "empty"),
        ("hello\nOK\nall tests passed\n", "No test runner's output was recognised in its 3 lines"),
        (bytes(range(1, 256)) * 9, "No test runner"),
        ("Ran 0 tests in 0.0s\n\nOK\n", "no test that passed or failed"),
        ("Ran 2 tests in 0.0s\n\nOK (skipped=2)\n", "no test that passed or failed"),
        ("Test Summary: 0/0 passed\n", "no"),
        (JUNIT[:-5], "read only up to line 1"),
        ('<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]>' + JUNIT, "declares entities"),
        ('<?xml version="1.0" encoding="nonsense"?>' + JUNIT, "read only up to"),
        ("<testsuite>" * 200, "nests deeper"),
        ('{"schema": 2, "files": []}', "Upgrade"),
        ('{"schema": 1, "files": [{"pa', "not a whole results file"),
        ('{"schema": 1, "files": [{"path": "\\ud83d", "status": "failed"}]}', "not a whole results file"),
        ('{"schema": ' + "[" * 100_000, "not a whole results file"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_read_says_so(content, note):
    report = read(content)
    assert report.outcome == "unknown" and note in report.notes[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_junit_as_saved(encoding):
    report = read(JUNIT.encode(encoding))
    assert (report.outcome, report.seconds) == ("passed", {A: 1.5})


def test_an_archive_gives_each_job_once(tmp_path):
    with zipfile.ZipFile(tmp_path / "logs.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("0_gpu (3.1).txt", RED)
        archive.writestr("gpu (3.1)/4_Run test.txt", RED)
        archive.writestr("1_cpu.txt", shard([B]))
        archive.writestr("cpu/system.txt", "waiting for a runner")
        archive.extractall(tmp_path / "unpacked")
    for path in tmp_path / "logs.zip", tmp_path / "unpacked":
        assert [(log.source, log.outcome) for log in read_logs(path)] == [("gpu (3.1)", "failed"), ("cpu", "passed")]


def test_damaged_and_missing_files(tmp_path):
    (tmp_path / "job.gz").write_bytes(gzip.compress(shard([A]).encode())[:-6])
    (report,) = read_logs(tmp_path / "job.gz")
    assert report.outcome == "unknown" and "stopped early" in report.notes[0]
    (tmp_path / "logs.zip").write_bytes(b"PK\x03\x04 cut off")
    (tmp_path / "empty").mkdir()
    for name, message in ("logs.zip", "damaged"), ("absent.log", "No such file"), ("empty", "no logs"):
        with pytest.raises(InputError, match=message):
            read_logs(tmp_path / name)


def test_size_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_LOG", 5000)
    monkeypatch.setattr(lines, "MAX_LOG", 5000)
    monkeypatch.setattr(lines, "BLOCK", 1000)
    text = shard([A]) + "\n" * 9000
    with zipfile.ZipFile(tmp_path / "logs.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("job.txt", text)
    with pytest.raises(InputError, match="holds more than"):
        read_logs(tmp_path / "logs.zip")
    assert (read(text).outcome, read(text).notes[0][:14]) == ("unknown", "Only its first")


def test_a_stream_of_blank_lines_or_of_xml_has_a_limit_too(monkeypatch):
    monkeypatch.setattr(lines, "MAX_LOG_LINES", 5000)
    monkeypatch.setattr(junit, "MAX_LOG", 5000)
    assert read("\n" * 9000 + shard([A])).notes[0].startswith("Only its first")
    assert "it is longer than" in read(JUNIT + " " * 9000).notes[0]


def test_blocks_may_end_anywhere(monkeypatch):
    whole = read(RED)
    monkeypatch.setattr(lines, "BLOCK", 13)
    assert read(RED) == whole


class Generated(io.RawIOBase):
    def __init__(self, pieces):
        self.pieces = iter(pieces)

    def read(self, size):
        return next(self.pieces, b"")


def test_memory_does_not_grow_with_a_line():
    pieces = itertools.chain(itertools.repeat(b"x" * 4000, 10_000), [b"\n", shard([A], A).encode()])
    tracemalloc.start()
    report = read_log(Generated(pieces), "job")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert report.failures[0].path == A and peak < 12 << 20


PIECES = [
    *RED.splitlines(),
    *["=== test session starts ===", "=== FAILURES ===", "___ test_x ___", "___ ERROR collecting a.py ___"],
    *["E   assert 0", "a.py:3: in f", "--- Captured log ---", "=== short test summary info ===", "FAILED a.py::x - y"],
    *["a.py .FR [ 5%]", "=== 1 failed in 1s ===", "1 passed in 2s", "FAIL: x (.)", "ERROR: . (..)", "rootdir: "],
    *["suitegate: running 2 files", "suitegate: [1/2] START a.py", "suitegate: [1/2] RETRY a.py (1s)", "##[error]"],
    *["suitegate: [1/2] FAILED a.py (1s)", "suitegate: [2/2] NOT_RUN b (0s)", "End (1/2): elapsed=1s", "python3 a.py"],
]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=12), max_size=40))
def test_any_mixture_of_lines_gives_a_sound_report(pieces):
    report = read("\n".join(pieces))
    msgspec.json.encode(report)
    assert {"failed": report.failures, "unknown": report.notes, "passed": not report.notes}[report.outcome]
    assert {failure.path for failure in report.failures}.isdisjoint(report.passed)
