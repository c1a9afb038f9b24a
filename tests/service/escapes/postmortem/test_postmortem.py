import json

import msgspec
import pytest
from ci_logs import github_job, read, run, shard
from escape_story import BACKEND, EPOCH, ERROR, FAKE_TEST, FILES, TEST, WORKFLOW, Story
from markdown_it import MarkdownIt

from suitegate.core.errors import InputError
from suitegate.service.escapes.postmortem.assembly import postmortem
from suitegate.service.escapes.postmortem.links import web_address
from suitegate.service.escapes.postmortem.replay import Case, load_cases, save_case
from suitegate.service.escapes.postmortem.report import postmortem_markdown
from suitegate.service.escapes.records import Postmortem
from suitegate.service.escapes.triage.judging import triage
from suitegate.service.escapes.triage.report import triage_markdown
from suitegate.service.escapes.wording import COMMENT_LIMIT, fit
from suitegate.service.runs.records import Job, PullRequest, RunRecords
from suitegate.suites.project import Project

URL = "https://github.com/acme/shop"
BEHIND, OTHER = "tests/gpu/test_write.py", "tests/unit/test_tax.py"
GREEN, RED = shard([TEST, BEHIND]), shard([TEST, BEHIND], failing=TEST)
CONDITION = "needs.changes.outputs.kernels == 'true' ||"
HOSTILE = "@team #1 [x](https://evil.test) <img src=x> www.evil.test | ``` **b** `c`"


def explain(story, *runs, bad="main", error=ERROR, pulls=(), **options):
    records = RunRecords(url=URL, runs=list(runs), pulls=list(pulls))
    return postmortem(Project.open(story.path), TEST, bad, error=error, records=records, **options)


def at(hours, *args, **fields):
    return run(*args, hours=hours, started=EPOCH, **fields)


def test_the_whole_report(story):
    first = story.break_fake("window")
    first_fix = story.mend_fake("window")
    story.break_fake()
    bad = story.unrelated()
    fix = story.mend_fake()
    filtered = [Job(name="changes", conclusion="success", log=read(github_job("##[group]Filter kernels = false\n")))]
    found = explain(
        story,
        at(2.1, 1, GREEN, first_fix, full=True),
        at(2.5, 2, "", "head", pr=103, base=first_fix, jobs=filtered),
        at(4.2, 3, RED, "a", pr=7, base=bad),
        at(4.5, 4, RED, "b", pr=8, base=bad),
        at(23, 5, GREEN, fix, full=True),
        bad=bad,
    )
    assert [event.text for event in found.timeline] == [
        f"Last full run that passed, on `{first_fix[:10]}`.",
        "The culprit's run passed; its path filter logged `kernels = false`.",
        "merges.",
        "First failure on an unrelated change, pull request 7, with 1 file left unrun behind it.",
        "merges, with the fix.",
        f"Next full run: the test passes on the default branch, at `{fix[:10]}`.",
    ]
    assert (found.good, found.fix.commit) == (first_fix, fix)
    assert (found.escape.kind, found.escape.gate, found.escape.line) == ("filter-gap", "kernels", 15)
    assert [(row.path, row.triggers) for row in found.escape.coverage] == [(TEST, True), (BACKEND, False)]
    assert [(repeat.culprit.commit, repeat.fix.commit) for repeat in found.repeats] == [(first, first_fix)]
    report = postmortem_markdown(found)
    assert [line[3:] for line in report.splitlines() if line.startswith("## ")] == [
        *("Summary", "Timeline (UTC)", "Why CI didn't catch it", "Impact", "Repeat escape", "Remediation")
    ]
    for expected in (
        f"({URL}/blob/{found.culprit.commit}/{WORKFLOW}#L15)",
        "Broken for 2 h 00 min",
        f"2 unrelated pull requests: [#7]({URL}/pull/7), [#8]({URL}/pull/8)",
        f"never ran behind it: `{BEHIND}`",
        "20 h 00 min after the merge, at 2026-03-02 23:00 UTC",
        f'- "{BACKEND}"',
        "such as `unit`",
        "would have run the test",
        "Failing: `TestPool.test_read`",
        "Derive the fake from the real class",
    ):
        assert expected in report
    assert msgspec.json.decode(msgspec.json.encode(found), type=Postmortem) == found


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        (CONDITION, "contains(github.event.pull_request.labels.*.name, 'gpu') ||", "label-gate"),
        (CONDITION, "", "nightly-only"),
        ("pytest tests/gpu", "echo nothing", "undispatched"),
        (CONDITION, "true ||", "unknown"),
    ],
)
def test_classes_from_the_gates(tmp_path, old, new, kind):
    more = {f"tests/unit/test_{name}.py": "def test_it():\n    pass\n" for name in "ab"}
    story = Story(tmp_path, {WORKFLOW: FILES[WORKFLOW].replace(old, new), **more})
    story.break_fake(hours=100)
    assert explain(story).escape.kind == kind


@pytest.mark.parametrize(
    ("log", "fields", "kind"),
    [
        (RED, {}, "merged-red"),
        (shard([OTHER, TEST], failing=OTHER), {}, "hidden-by-fail-fast"),
        (GREEN, {}, "merge-race"),
        ("", {"deferred": [TEST], "selected": [TEST]}, "deferred"),
        ("", {"selected": [OTHER]}, "missed-by-selection"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_classes_from_the_culprits_run(story, log, fields, kind):
    story.unrelated()
    story.break_fake()
    superseded = at(0.2, 1, RED, "older head", pr=102)
    assert explain(story, superseded, at(0.5, 2, log, "head", pr=102, base=story.start, **fields)).escape.kind == kind


@pytest.mark.parametrize(
    ("first_job", "kind"), [("Missing required label 'run-ci'.", "label-gate"), ("lint failed", "hidden-by-fail-fast")]
)
def test_a_job_that_never_started(tmp_path, first_job, kind):
    story = Story(tmp_path, {WORKFLOW: FILES[WORKFLOW].replace(CONDITION, "true ||")})
    story.break_fake()
    stopped = at(0.5, 1, github_job(f"##[error]{first_job}\n"), "head", name="first", pr=101)
    stopped.jobs.append(Job(name="gpu", conclusion="skipped"))
    assert explain(story, stopped).escape.kind == kind


def test_a_script_that_runs_nothing_outweighs_its_gate(tmp_path):
    settings = FILES["suitegate.toml"].replace('name = "gpu"', 'name = "gpu"\n        style = "script"')
    story = Story(tmp_path, {"suitegate.toml": settings})
    story.break_fake()
    found = explain(story)
    assert found.escape.kind == "undispatched" and "`__main__` block" in found.remedy.gate
    assert found.impact.next_full_run is None


def test_branches_that_already_hold_the_fix(story):
    story.git("checkout", "-qb", "older")
    story.mend_fake()
    story.git("checkout", "-qb", "cosmetic", "main")
    story.land("Comment", {TEST: f"# page_size\n{FAKE_TEST}"})
    story.git("checkout", "-q", "main")
    story.break_fake()
    story.git("checkout", "-q", "--detach")
    story.git("revert", "--no-edit", "HEAD")
    pull = PullRequest(number=9, head=story.git("rev-parse", "HEAD"), open=True)
    story.git("checkout", "-q", "main")
    found = explain(story, pulls=[pull, PullRequest(number=10, head="f" * 40, open=True)])
    assert found.fix is None and {holder.pr or holder.name for holder in found.remedy.holders} == {"older", 9}
    report = postmortem_markdown(found)
    assert "A fix exists" in report and "No fix is known" not in report and f"/rerun-test {TEST}" in report


WRONG = "AssertionError: assert 5 == 4"


@pytest.mark.parametrize(
    ("title", "path", "old", "new", "is_fix"),
    [
        ("Fix the stale test", TEST, "== 4", "== 5", True),
        ('Revert "Read one more (#101)"', BACKEND, " + 1", "", True),
        (
            "Make test_read pass again: fix the copy",
            "shop/kernels/__init__.py",
            "return count",
            "return count - 1",
            True,
        ),
        ("Use a bigger pool", TEST, "size = 4", "size = 8", False),
        ("Fix idling", BACKEND, "return 0", "return 1", False),
    ],
)
def test_the_fix_of_a_failure_that_is_not_drift(story, title, path, old, new, is_fix):
    bad = story.edit("Read one more", BACKEND, "copy(pool.size)", "copy(pool.size) + 1")
    story.unrelated()
    later = story.edit(title, path, old, new)
    found = explain(story, bad=bad, error=WRONG)
    assert (found.fix and found.fix.commit) == (later if is_fix else None)
    assert ("probably mended" in postmortem_markdown(found)) == is_fix
    assert explain(story, at(2, 1, RED, bad), at(4, 2, RED, later), bad=bad, error=WRONG).fix is None


def test_the_fix_is_found_behind_a_move_of_the_test(story):
    bad, moved = story.break_fake(), "tests/gpu/test_paged.py"
    story.land("Move the test", {TEST: None, moved: FAKE_TEST})
    fix = story.mend_fake(test=moved)
    assert explain(story, bad=bad).fix.commit == fix


def test_a_drift_warning_is_the_fault_only_if_the_error_confirms_it(story):
    maybe = "def read(pool):\n    import os\n    if os.environ.get('PAGED'):\n        pool.page_size\n"
    warned = story.edit("Page on request", BACKEND, "def read(pool):\n", maybe)
    story.edit("Tune", "shop/kernels/__init__.py", "return count", "return count + 1")
    bad = story.unrelated()
    mended = story.mend_fake()
    unconfirmed, confirmed = explain(story, bad=bad, error=""), explain(story, bad=bad)
    assert (unconfirmed.finding, unconfirmed.fix) == (None, None) and "Probably broken" in postmortem_markdown(
        unconfirmed
    )
    assert (confirmed.culprit.commit, confirmed.fix.commit, confirmed.basis) == (warned, mended, "drift")


def markup(report):
    tokens = MarkdownIt("commonmark").enable("table").parse(report)
    return [token for block in tokens for token in (block, *(block.children or ()))]


def assert_inert(report):
    for token in markup(report):
        assert token.type not in ("html_inline", "html_block", "image")
        assert token.type != "link_open" or token.attrs["href"].startswith(URL)
        assert token.type != "text" or not any(
            live in token.content for live in ("@team", "#1 ", "://evil", "www.evil")
        )
        assert token.type != "text" or token.content != "b"


def test_titles_and_logs_add_no_markup(story):
    story.break_fake(title=HOSTILE)
    bad = story.unrelated()
    error = f"{ERROR} {HOSTILE}"
    failing = at(3, 1, shard([TEST, f"tests/{HOSTILE}.py"], TEST, error), "a", name=HOSTILE, pr=7, base=bad)
    failing.jobs[0].url = "javascript:alert(1)"
    failing.url = f"{URL}/x) [y](https://evil.test"
    report = postmortem_markdown(explain(story, failing, error=f"{error}\n```\n# heading\n{HOSTILE}"))
    assert_inert(report)
    assert "evil" in report and sum(token.tag == "h1" for token in markup(report)) == 2
    assert_inert(triage_markdown(triage(failing, RunRecords(), {TEST: HOSTILE})))


def test_a_report_is_cut_between_blocks():
    text = fit(["# Title", "```\n" + "x" * COMMENT_LIMIT + "\n```", "End."])
    assert len(text) < 200 and "End." in text and "Left out" in text and "```" not in text


@pytest.mark.parametrize(
    ("remote", "expected"),
    [("git@github.com:acme/shop.git", URL), ("https://x:token@github.com/acme/shop", URL), ("/srv/shop.git", "")],
)
def test_links_come_from_the_remote(story, remote, expected):
    story.git("remote", "add", "origin", remote)
    assert web_address(Project.open(story.path).repo) == expected


def test_the_test_is_named_from_the_current_folder(story, monkeypatch):
    story.commit({"tests/unit/test_read.py": "def test_it():\n    pass\n"})
    story.break_fake()
    monkeypatch.chdir(story.path / "tests/gpu")
    assert story.postmortem(test="test_read.py")["test"] == TEST


def test_replay_uses_todays_settings(story):
    broke = story.edit("Read one more", BACKEND, "copy(pool.size)", "copy(pool.size) + 1")
    with pytest.raises(InputError, match="no saved cases"):
        story.json("replay")
    for _ in range(2):
        story.postmortem("--save", error="AssertionError: assert 5 == 4")
    (saved,) = (story.path / ".suitegate/escapes").iterdir()
    assert json.loads(saved.read_text())["culprit"] == broke
    assert story.cli("replay").returncode == 0
    story.write({"suitegate.toml": 'ignore = ["shop/**"]\n' + FILES["suitegate.toml"]})
    missed = story.cli("replay")
    assert missed.returncode == 1 and "MISSED" in missed.stdout


def test_cases_of_one_name_are_each_saved_once(tmp_path):
    cases = [Case(culprit="f" * 40, test=f"tests/{folder}/test_read.py") for folder in "abcd"]
    paths = [save_case(case, tmp_path) for case in cases[:3]]
    assert save_case(cases[1], tmp_path) == paths[1]
    paths[1].unlink()
    save_case(cases[3], tmp_path)
    assert sorted(case.test for case in load_cases(tmp_path)) == [cases[at].test for at in (0, 2, 3)]


def test_replay_never_passes_a_case_that_it_cannot_plan(story):
    path = story.path / "case.json"
    path.write_text(json.dumps({"version": 1, "culprit": "f" * 40, "test": TEST}), encoding="utf-16")
    (result,) = story.json("replay", path)["cases"]
    assert (result["caught"], result["status"]) == (False, "unavailable")
    path.write_text('{"version": 2}')
    with pytest.raises(InputError, match="version 2"):
        story.json("replay", path)


def test_triage_from_the_command_line(story, tmp_path):
    log = tmp_path / "job.log"
    log.write_text(RED, encoding="utf-8")

    def cause(*args):
        return story.json("triage", log, *args)["verdicts"][0]["cause"]

    broke = story.break_fake()
    assert cause() == "unknown"
    assert "suitegate postmortem" in story.json("triage", log)["verdicts"][0]["next_step"]
    (own,) = story.json("triage", log, "--base", story.start, "--head", broke)["verdicts"]
    assert own["cause"] == "this-change" and sum("page_size" in found["text"] for found in own["evidence"]) == 1
    story.git("checkout", "-qb", "taxes")
    head = story.unrelated()
    assert cause() == "broken-on-main"
    runs = tmp_path / "runs.json"
    runs.write_bytes(
        msgspec.json.encode(RunRecords(runs=[at(2, 1, RED, broke), at(3, 2, RED, head, pr=5, base=broke)]))
    )
    assert story.json("triage", "--runs", runs, "--pr", 5)["verdicts"][0]["confirmed"]
    assert story.json("triage", "--runs", runs)["incidents"][0]["pulls"] == [5]
    assert [story.cli("triage", "-", stdin=text).returncode for text in (GREEN, GREEN[:300])] == [0, 1]
