import pytest
from ci_logs import MISSING, START, github_job, run, shard, step

from suitegate.service.escapes.triage.flaky_tests import flakes
from suitegate.service.escapes.triage.judging import triage
from suitegate.service.escapes.triage.report import triage_markdown, triage_text
from suitegate.service.escapes.triage.shared_failures import incidents
from suitegate.service.runs.records import Job, RunRecords

A, B = "tests/test_a.py", "tests/test_b.py"
GREEN, RED = shard([A, B]), shard([A, B], failing=A)
SCORE = shard([A, B], failing=A, error="AssertionError: 0.61 not greater than 0.62")
EXIT = "Process completed with exit code 1."


def verdict(judged, *others, **known):
    (found,) = triage(judged, RunRecords(runs=list(others)), **known).verdicts
    return found


def said(found):
    return " ".join(evidence.text for evidence in found.evidence)


@pytest.mark.parametrize(
    ("output", "error", "cause", "advice"),
    [
        ("PR is draft. Blocking CI.\n", EXIT, "gate", "ready for review"),
        ("Missing required label 'run-ci'. See the guide.\n", EXIT, "gate", "add the label"),
        ("", "User 'x' already triggered it. Please wait 120 minutes before triggering again.", "gate", "cooldown"),
        ("", "Fast-fail: skipping — root cause job(s): gpu (1)", "consequence", "failed first"),
        ("gpu: failure\nThe above jobs failed.\n", EXIT, "consequence", "failed first"),
        ("", "The runner has received a shutdown signal.", "infrastructure", "Rerun"),
        ("fatal: Could not resolve host: github.com\ngiving up\n", EXIT, "infrastructure", "Rerun"),
        ("", "The operation was canceled.", "unknown", "Rerun"),
        ("make: *** Error 2\n", EXIT, "unknown", "Read the job's log"),
    ],
)
def test_jobs_that_fail_outside_tests(output, error, cause, advice):
    found = verdict(run(1, github_job(step("./step.sh", output, error)), "p1", pr=1))
    assert found.cause == cause and advice in found.next_step


@pytest.mark.parametrize(
    ("named", "cause"),
    [("/build/utils.py", "this-change"), ("test_utils.py", "unknown"), ("utils.pyi", "unknown")],
)
def test_a_step_blames_the_change_only_for_a_whole_file_name(named, cause):
    failed = run(1, github_job(step("./lint.sh", f"{named}:3: line too long\n", EXIT)), "p1", pr=1)
    assert verdict(failed, changed=["utils.py"]).cause == cause


def test_a_tests_own_words_are_not_a_gate():
    for error in "ValueError: Missing required label 'x'", "AssertionError: 'No space left on device' not raised":
        assert verdict(run(1, shard([A], A, error), "p1", pr=1), changed=[A]).cause == "this-change"


def test_a_full_disk_is_infrastructure_and_no_incident():
    runs = [run(n, shard([A], A, "OSError: [Errno 28] No space left on device"), f"p{n}", pr=n) for n in (1, 2)]
    assert verdict(*runs, affected={A: "It is used."}).cause == "infrastructure"
    assert incidents(RunRecords(runs=runs)) == []


def test_this_change():
    mine = run(2, RED, "p1", 1, pr=1, base="m1")
    found = verdict(mine, run(1, GREEN, "m1"), affected={A: "It calls `read`."}, changed=["shop/backend.py"])
    assert (found.cause, found.never_ran) == ("this-change", [B])
    assert "passes through shop/backend.py" in said(found) and "passes on this change's base" in said(found)


def test_a_drift_error_outweighs_another_pull_request():
    runs = run(2, RED, "p2", 1, pr=2), run(1, RED, "p1", pr=1)
    assert verdict(*runs, affected={A: "It is used."}, drifted={A: "no `page_size`"}).cause == "this-change"
    shared = verdict(*runs, affected={A: "It is used."})
    assert (shared.cause, shared.confirmed, shared.since) == ("broken-on-main", False, START)


def test_a_change_that_cannot_reach_the_test():
    assert verdict(run(1, RED, "p1", pr=1), affected={}).cause == "broken-on-main"
    assert verdict(run(1, SCORE, "p1", pr=1), affected={}).cause == "unknown"
    assert verdict(run(1, RED, "p1", pr=1)).cause == "unknown"


def test_broken_on_main_until_the_branch_is_updated():
    history = [run(1, GREEN, "m1"), run(2, RED, "m2", 1)]
    found = verdict(run(3, RED, "p1", 2, pr=1, base="m2"), *history, affected={A: "It is used."})
    assert (found.cause, found.confirmed, found.since) == ("broken-on-main", True, history[1].started)
    history.append(run(4, GREEN, "m3", 3))
    assert "Update the branch: a rerun" in verdict(run(5, RED, "p1", 4, pr=1, base="m2"), *history).next_step
    assert verdict(run(6, RED, "p2", 4, pr=2, base="m3"), *history).cause == "this-change"


def test_a_different_failure_of_a_broken_test_is_judged_by_itself():
    other = shard([A], A, "NameError: name 'x' is not defined")
    assert verdict(run(2, other, "p1", 1, pr=1), run(1, RED, "m1"), changed=[A]).cause == "this-change"


def test_flaky():
    first, again = run(1, SCORE, "p1", pr=1), run(1, GREEN, "p1", 1, pr=1, attempt=2)
    assert verdict(first, again).cause == "flaky"
    assert verdict(run(2, SCORE, "p2", 2, pr=2), first, again, affected={A: "It is used."}).cause == "flaky"
    assert verdict(run(2, RED, "p2", 2, pr=2), first, again, changed=[A]).cause == "this-change"
    assert [flake.test for flake in flakes(RunRecords(runs=[first, again]))] == [A]


def test_a_pass_on_another_base_or_other_hardware_is_not_flakiness():
    runs = [run(1, SCORE, "p1", pr=1, base="m1"), run(2, GREEN, "p1", 1, pr=1, base="m2")]
    runs.append(run(3, GREEN, "p1", 1, "cpu", pr=1, base="m1"))
    assert list(flakes(RunRecords(runs=runs))) == []


def test_one_signature_is_one_incident_until_main_passes():
    runs = [run(1, GREEN, "m1"), run(2, RED, "p1", 1, pr=1, base="m2"), run(3, shard([B], B), "p2", 2, pr=2, base="m3")]
    runs += [run(4, GREEN, "fix", 3, pr=3, base="m3"), run(1, GREEN, "m1", 4, attempt=2)]
    (incident,) = incidents(RunRecords(runs=runs))
    assert (incident.pulls, incident.tests, incident.failure.error) == ([1, 2], [A, B], MISSING)
    assert (incident.good, incident.bad, incident.on_main, incident.fixed) == ("m1", "m2", False, "")
    runs += [run(5, GREEN, "m4", 5), run(6, RED, "m5", 6)]
    assert [(found.good, found.fixed) for found in incidents(RunRecords(runs=runs))] == [("m1", "m4"), ("m4", "")]


def test_one_pull_request_or_two_far_apart_are_no_incident():
    runs = [run(1, RED, "p1", pr=1), run(2, RED, "p1b", 1, pr=1), run(3, RED, "p2", 200, pr=2)]
    assert incidents(RunRecords(runs=runs)) == []


def test_an_unread_or_cut_log_is_never_a_pass():
    assert verdict(run(1, "", "p1", pr=1, jobs=[Job(name="gpu", conclusion="failure")])).cause == "unknown"
    cut = run(1, GREEN[:400], "p1", pr=1)
    cut.jobs[0].conclusion = ""
    result = triage(cut, RunRecords())
    assert not result.passed and "not a pass" in triage_text(result) and "cut off" in triage_markdown(result)
    assert triage(run(1, GREEN, "p1", pr=1), RunRecords()).passed


def failing(*cases):
    lines = [f"FAILED {A}::{case} - AssertionError: wrong" for case in cases]
    return run(1, "\n".join(["== short test summary info ==", *lines, f"{len(cases)} failed in 1.0s\n"]), "p1", pr=1)


@pytest.mark.parametrize(
    ("cases", "opening", "named"),
    [
        (["test_x[1]"], "1 failure: 1 put", f"{A}::test_x[1]"),
        (["test_x[1]", "test_x[a b]", "test_y"], "3 failures: 3 put", f"{A}::test_x (2 cases), {A}::test_y"),
        ([f"test_{n}" for n in range(6)], "6 failures", f"{A} (6 tests)"),
        ([f"test_x[{n}]" for n in range(60)], "At least 50 failures", f"{A}::test_x (50 cases)"),
    ],
)
def test_tests_that_fail_alike_are_each_counted_and_named(cases, opening, named):
    lines = triage_text(triage(failing(*cases), RunRecords(), changed=[A])).splitlines()
    assert lines[0].startswith(opening) and lines[3].strip() == named


@pytest.mark.parametrize(("case", "user"), [("test_near[1]", "`test_near`"), ("test_near_by", "this test file")])
def test_the_evidence_names_no_test_that_passed(repo, tmp_path, case, user):
    repo.commit({"shop.py": "def rate(): return 1", A: "import shop\ndef test_near(): shop.rate()"})
    repo.replace("shop.py", "1", "2")
    (tmp_path / "log").write_text(f"FAILED {A}::{case} - AssertionError\n1 failed in 1.0s\n")
    (found,) = repo.json("triage", tmp_path / "log")["verdicts"]
    assert found["evidence"][0]["text"] == f"`rate` changed in shop.py, and {user} uses it."


def test_indirect_reach_is_unknown_until_reruns_settle_it():
    reach = {"affected": {A: "`f` changed in shop.py, and `test_read` reaches it through 3 steps."}}
    mine, base = run(2, SCORE, "p1", 1, pr=1, base="m1"), run(4, GREEN, "m1", 3)
    failed, passed = (run(3, log, "p1", 2, "rerun", pr=1, event="workflow_dispatch") for log in (SCORE, GREEN))
    assert verdict(mine, **reach).next_step == "Run this file once at this change and once on the default branch."
    assert [verdict(mine, one, **reach).cause for one in (base, failed)] == ["unknown", "unknown"]
    assert verdict(mine, base, failed, **reach).reruns == ("head",)  # a score may well be missed twice
    third = run(5, SCORE, "p1", 4, "rerun", pr=1, event="workflow_dispatch")
    assert verdict(mine, base, failed, third, **reach).cause == "this-change"
    assert verdict(mine, base, passed, **reach).cause == "flaky"
    assert verdict(mine, run(4, SCORE, "m1", 3), failed, **reach).cause == "broken-on-main"


@pytest.mark.parametrize(
    ("command", "output", "check", "cause"),
    [
        ("pre-commit run -a", "ruff....Failed\nshop/a.py:3:1: F401 unused\n", "lint", "this-change"),
        ("ruff check shop/a.py shop/b.py", "shop/b.py:3:1: F401 unused\n", "lint", "unknown"),
        ("pip install .", "csrc/k.cu(12): error: no `x`\nninja: build stopped\n", "build", "this-change"),
        ("pip install .", "No space left on device\nninja: build stopped\n", None, "infrastructure"),
    ],
)
def test_a_lint_or_build_failure_is_named(command, output, check, cause):
    failed = run(1, github_job(step(command, output, EXIT)), "p1", pr=1)
    result = triage(failed, RunRecords(), changed=["shop/a.py", "csrc/k.cu"])
    assert [(found.check, found.cause) for found in result.verdicts] == [(check, cause)]
    assert (f"The {check} failed." in triage_text(result)) == bool(check)


SESSION = f"=== test session starts ===\n{B}::test_ok PASSED [ 50%]\n"
LATE, CRASH = "The action 'Work' has timed out after 9 minutes.", "Process completed with exit code 139."
OOM = "torch.OutOfMemoryError: CUDA out of memory. GPU 0 has a total capacity of 80.00 GiB of which 9.00 MiB is free. "
HELPER = 'Traceback (most recent call last):\n  File "tests/test_utils.py", line 9, in launch\nValueError: no\n'
DUMP = f'Fatal Python error: Aborted\n  File "{A}", line 4 in test_x\n'


@pytest.mark.parametrize(
    ("command", "output", "error", "infrastructure", "test"),
    [
        ("./install.sh", "curl: (28) Operation timed out\n", EXIT, True, ""),
        ("./install.sh", "WARNING: Retrying after connection reset\nNo version of x fits\n", EXIT, False, ""),
        ("./install.sh", "Collecting torch\n", LATE, True, ""),
        ("./install.sh", "Downloading torch\nBuilding kernels\n", LATE, False, ""),
        ("./clean.sh", "GPU 3 memory is still in use\n", EXIT, True, ""),
        ("./run.sh", shard([A], A, OOM + "This is all: this process has 9.00 GiB in use."), EXIT, True, A),
        ("./run.sh", shard([A], A, OOM + "Process 7 has 79.00 GiB. 77.00 GiB is allocated by PyTorch"), EXIT, False, A),
        ("./run.sh", shard([A], A, "RuntimeError: port 80 is already in use"), EXIT, True, A),
        ("./run.sh", shard([A], A, "TimeoutError: read timed out"), EXIT, False, A),
        ("pytest -v", f"{SESSION}{A}::test_x ERROR 10:00 waiting\n", LATE, False, A),
        ("pytest -v", SESSION, LATE, False, ""),
        ("pytest", f"{SESSION}{A} ..Fatal Python error: Segmentation fault\n", CRASH, False, A),
        ("pytest -q", f"..{DUMP}", CRASH, False, A),
        (f"python {A}", HELPER, EXIT, False, A),
        (f"torchrun --nproc-per-node 2 {A}", "waiting\n", LATE, False, A),
        (f"ruff check {A}", HELPER, EXIT, False, ""),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_each_kind_of_log(command, output, error, infrastructure, test):
    found = verdict(run(1, github_job(step(command, output, error)), "p1", pr=1))
    assert (found.cause == "infrastructure", found.failure.path) == (infrastructure, test)
