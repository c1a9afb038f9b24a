import pytest
from ci_logs import MISSING, ROOT, github_job, read, shard, step, traceback

A, B, C, D = (f"tests/test_{name}.py" for name in "abcd")
EXIT = "Process completed with exit code 255."


def test_a_failure_hides_the_files_behind_it():
    report = read(github_job(step("python run.py", shard([A, B, C, D], failing=B), EXIT)))
    (failure,) = report.failures
    assert (report.outcome, report.passed, report.never_ran, report.notes) == ("failed", [A], [C, D], [])
    assert (failure.path, failure.cases, failure.error) == (B, ["TestPool.test_read"], MISSING)
    assert [(frame.path, frame.line) for frame in failure.frames] == [(B, 12), ("shop/backend.py", 2)]
    assert failure.traceback == traceback(B).rstrip()
    assert report.seconds == {A: 4, B: 4}


def test_a_whole_green_log_passes():
    report = read(github_job(step("python run.py", shard([A, B]))))
    assert (report.outcome, report.passed) == ("passed", [A, B])


def test_no_prefix_of_a_green_job_is_a_pass():
    lines = github_job(step("python run.py", shard([A, B]))).splitlines(keepends=True)
    for end in range(len(lines)):
        report = read("".join(lines[:end]))
        assert report.outcome == "unknown" and report.notes and not report.never_ran, end


def test_no_prefix_of_a_red_log_passes_the_failing_file():
    text = shard([A, B, C], failing=B)
    for end in range(0, len(text), 7):
        report = read(text[:end])
        assert report.outcome != "passed" and B not in report.passed, end


def test_a_log_that_lost_its_start_counts_what_it_cannot_name():
    text = shard([A, B, C, D], failing=B)
    report = read(text[text.index("Begin (1") :])
    assert [failure.path for failure in report.failures] == [B]
    assert report.notes == ["It does not name 3 more files with no result."]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.removeprefix("\ufeff").encode("utf-16"),
        lambda text: text.encode("cp1252", "replace").removeprefix(b"?"),
        lambda text: text.replace("\n2026", "\n\ufeff2026").encode(),
        lambda text: text.replace("  ", "\xa0 ").encode(),
        lambda text: text.replace("✗ FAILED", "\x1b[1;31m✗ FAILED\x1b[0m").encode(),
        lambda text: "".join(f"gpu (1)\tRun test\t{line}\n" for line in text.splitlines()).encode(),
    ],
    ids=["crlf", "utf-16", "cp1252", "inner boms", "from a browser", "colours", "gh run view"],
)
def test_a_log_reads_the_same_however_it_was_saved(saved):
    text = github_job(step("python run.py", shard([A, B, C], failing=B), EXIT))
    assert read(saved(text)) == read(text)


def test_runner_paths_become_repository_paths():
    odd = "tests/grün und blau/test_a.py"
    report = read(shard([A, odd], failing=odd, root="/srv/build/7"), files=[A, odd, "test_a.py"])
    assert (report.passed, report.failures[0].path) == ([A], odd)


def test_a_killed_step_blames_the_running_file():
    text = shard([A, B, C])
    timeout = "The action 'Run test' has timed out after 30 minutes."
    report = read(
        github_job(
            step("python run.py", text[: text.index("Begin (1")] + f"Begin (1/2):\npython3 {ROOT}/{B}\n", timeout)
        )
    )
    assert [(failure.path, failure.kind, failure.error) for failure in report.failures] == [(B, "interrupted", timeout)]
    assert (report.passed, report.never_ran) == ([A], [C])


def test_timeouts_and_retries():
    def attempt(number, path, output=""):
        return f"Begin ({number}/1):\npython3 {path}\n{output}End ({number}/1):\nfilename='{path}', elapsed=9, x\n"

    report = read(
        attempt(0, A, traceback(A, "AssertionError: 0.61 not greater than 0.62"))
        + f"[CI Retry] Attempt 2/2 for {A}\n{attempt(0, A)}✓ PASSED on retry (attempt 2): {A}\n"
        + f"{attempt(1, B, 'loading weights')}\n✗ TIMEOUT: {B} after 1200 seconds\nTest Summary: 1/2 passed\n"
    )
    assert (report.passed, report.passed_on_retry) == ([A], [A])
    assert [(failure.path, failure.kind) for failure in report.failures] == [(B, "timeout")]


def test_the_one_line_form_has_no_failure_line():
    files = ["test/unit/test_a.py", "test/unit/test_b.py"]
    first = (
        "Begin (1/2): python3 unit/test_a.py TestA.test_x\nEnd (1/2): elapsed=3s\nBegin (2/2): python3 unit/test_b.py\n"
    )
    green = read(first + "End (2/2): elapsed=1s\nAll 2 test(s) passed in 4s\n", files)
    assert (green.outcome, green.passed) == ("passed", files)
    red = read(first + traceback(files[1]) + "##[error]Process completed with exit code 1.\n", files)
    assert [(failure.path, failure.kind, failure.error) for failure in red.failures] == [(files[1], "failed", MISSING)]


def test_a_dead_server_is_named_by_its_own_crash():
    crash = "".join(f"[rank0]: {line}\n" for line in traceback("shop/serve.py").splitlines())
    waiting = traceback(A, "Exception: Server process exited with code -9")
    (failure,) = read(shard([A], A, output=f"{crash}ERROR: setUpClass (__main__.TestServer)\n{waiting}")).failures
    assert (failure.path, failure.error, failure.cases) == (A, MISSING, ["TestServer.setUpClass"])


def test_a_passing_file_may_print_failures():
    noise = f"ERROR: test_x (__main__.T.test_x)\n{traceback(A)}FAILED tests/inner.py::test_y\n"
    assert read(shard([A, B]).replace("..\n", noise, 1)).outcome == "passed"


def test_a_crash_keeps_the_last_output():
    (failure,) = read(shard([A], A, output="loading\nKilled\n")).failures
    assert (failure.error, failure.traceback.splitlines()[-1]) == ("Failed: exit code 1", "Killed")


def test_one_fault_has_one_signature():
    def signature(test, error, root=ROOT):
        return read(shard([test], test, error, root)).failures[0].signature

    assert signature(A, MISSING) == signature(B, MISSING + ". Did you mean: 'size'?", "/mnt/other")
    assert signature(A, MISSING) != signature(A, MISSING.replace("page_size", "dtype"))
    assert signature(A, "OSError: /tmp/x1/a at 0x7f3a took 1.5s") == signature(A, "OSError: /tmp/q/b at 0x1 took 22s")
    assert signature(A, "AssertionError: 1 != 2") != signature(B, "AssertionError: 1 != 2")


def test_a_line_that_a_problem_matcher_marked_fails_nothing():
    printed = f'Traceback (most recent call last):\n  File "{ROOT}/{A}", line 3, in f\n'
    printed += '##[error]    raise Busy("x")\nBusy: x\n'
    report = read(github_job(step("python run.py", shard([A]).replace("..\n", printed + "..\n"))))
    assert (report.outcome, report.passed, report.failures) == ("passed", [A], [])
