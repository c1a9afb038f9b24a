import shlex
import sys

import pytest
from ci_logs import shard
from escape_story import BACKEND, ERROR, FAKE_TEST, FILES, TEST, Story
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from suitegate.core.errors import InputError
from suitegate.service.escapes.culprit.search import first_bad

KERNEL = "shop/kernels/__init__.py"
WRONG = "AssertionError: assert 5 == 4"
RUN_TEST = shlex.join([sys.executable, "-c", f"import runpy; runpy.run_path({TEST!r})['test_read']()"])


def culprit(found):
    return found["culprit"] and found["culprit"]["commit"], found["basis"]


def test_drift_names_the_culprit_among_neighbours(story):
    story.edit("Tune the kernel", KERNEL, "return count", "return count + 0")
    broke = story.break_fake()
    story.edit("Tidy the backend", BACKEND, "copy(pool.size)", "copy(count=pool.size)")
    idle = story.edit("Change what no test calls", BACKEND, "return 0", "return 1")
    found = story.postmortem("--good", story.start)
    assert culprit(found) == (broke, "drift")
    assert found["suspects"][0]["pr"] == 102 and "page_size" in found["suspects"][0]["evidence"][0]
    assert idle not in [suspect["commit"] for suspect in found["suspects"]]


def test_a_renamed_test_by_either_name(story):
    broke = story.break_fake()
    moved = "tests/gpu/test_paged_read.py"
    story.land("Rename the test", {TEST: None, moved: FAKE_TEST})
    for name in moved, TEST:
        found = story.postmortem("--good", story.start, test=name)
        assert (culprit(found), found["test"], found["test_at_culprit"]) == ((broke, "drift"), moved, TEST)
        assert found["escape"]["kind"] == "filter-gap"


def test_a_test_that_merged_after_the_change(tmp_path):
    story = Story(tmp_path, {TEST: None})
    broke = story.break_fake()
    before_test = story.unrelated()
    added = story.land("Test reading", {TEST: FAKE_TEST})
    story.unrelated()
    found = story.postmortem("--good", story.start)
    assert [suspect["commit"] for suspect in found["suspects"]] == [broke, added]
    assert found["escape"]["kind"] == "merge-race"
    assert culprit(story.postmortem("--good", before_test)) == (added, "drift")


def test_two_breaks_in_one_file(tmp_path):
    second_test = "\n\ndef test_rate():\n    from shop.tax import rate\n"
    story = Story(tmp_path, {TEST: FAKE_TEST + second_test})
    first = story.break_fake()
    second = story.edit("Rename the rate", "shop/tax.py", "def rate", "def tax_rate")
    for error, own, other in (ERROR, first, second), ("ImportError: cannot import name 'rate'", second, first):
        found = story.postmortem("--good", story.start, error=error)
        assert culprit(found) == (own, "drift")
        assert [also["change"]["commit"] for also in found["other_breaks"]] == [other]


def test_no_commit_explains_it(story):
    story.unrelated()
    story.edit("Comment", BACKEND, "def read(pool):\n", "def read(pool):\n    # page_size is not needed\n")
    found = story.postmortem("--good", story.start)
    assert (found["culprit"], found["suspects"], found["escape"]) == (None, [], None)
    assert "None of the 2 commits" in story.cli("postmortem", "--test", TEST, "--format", "markdown").stdout


def test_a_break_older_than_good_blames_nobody(story):
    broke = story.break_fake()
    story.edit("Tune the kernel", KERNEL, "return count", "return count + 0")
    found = story.postmortem("--good", broke)
    assert found["culprit"] is None and "earlier `--good`" in found["notes"][0]


def test_it_looks_back_by_itself_and_reads_a_log(story, tmp_path):
    broke = story.break_fake()
    for _ in range(21):
        story.unrelated()
    (tmp_path / "job.log").write_text(shard([TEST], TEST, root="/build/7"), encoding="utf-8")
    found = story.json("postmortem", "--log", tmp_path / "job.log")
    assert (culprit(found), found["test"], found["error"]) == ((broke, "drift"), TEST, ERROR)


def test_a_traceback_decides_between_two_edits(story):
    broke = story.edit("Scale", KERNEL, "return count", "return count // (count - 4)")
    story.edit("Tidy the backend", BACKEND, "copy(pool.size)", "copy(count=pool.size)")
    error = f'Traceback (most recent call last):\n  File "/ci/{BACKEND}", line 4, in read\n'
    error += f'  File "/ci/{KERNEL}", line 2, in copy\nZeroDivisionError: integer division or modulo by zero'
    found = story.postmortem("--good", story.start, error=error)
    assert found["culprit"]["commit"] == broke and f"{KERNEL}:2" in found["culprit"]["evidence"][0]


def test_a_message_leads_to_the_new_caller_of_what_raises_it(tmp_path):
    settings_module = """
        import os

        def settings():
            if os.getpid():
                raise ValueError("The settings are not loaded yet")
    """
    story = Story(tmp_path, {"shop/state.py": settings_module})
    broke = story.edit(
        "Ask", KERNEL, "    return count", "    from shop.state import settings\n    return settings() or count"
    )
    story.edit("Tidy the backend", BACKEND, "copy(pool.size)", "copy(count=pool.size)")
    found = story.postmortem("--good", story.start, error="ValueError: The settings are not loaded yet")
    assert found["culprit"]["commit"] == broke


def test_a_variable_set_by_ci(tmp_path):
    owners = '[[owners]]\npaths = ["ci/gpu.sh"]\nsuites = ["gpu"]\n'
    kernel = "import os\n\ndef copy(count):\n    return count + bool(os.environ.get('SHOP_PROBES'))\n"
    story = Story(tmp_path, {"suitegate.toml": FILES["suitegate.toml"] + owners, "ci/gpu.sh": "", KERNEL: kernel})
    broke = story.land("Turn probes on", {"ci/gpu.sh": "export SHOP_PROBES=1\n"})
    story.land("Say hello", {"ci/gpu.sh": "export SHOP_PROBES=1\necho hello\n"})
    found = story.postmortem("--good", story.start, error="")
    assert found["culprit"]["commit"] == broke and "SHOP_PROBES" in found["culprit"]["evidence"][0]


def test_a_merge_commit_is_one_change_and_names_no_person(story):
    story.git("checkout", "-qb", "pages")
    story.break_fake()
    story.git("checkout", "-q", "main")
    story.unrelated()
    story.git("merge", "-q", "--no-ff", "pages", "-m", "Merge pull request #7 from someone/pages\n\nRead by pages")
    found = story.postmortem("--good", story.start)["culprit"]
    assert (found["commit"], found["pr"], found["title"]) == (story.git("rev-parse", "HEAD"), 7, "Read by pages")


def test_bisect_overrules_the_ranking_and_leaves_the_checkout_alone(story):
    broke = story.edit("Tune", KERNEL, "return count", "return count + 1")
    story.edit("Read differently", BACKEND, "copy(pool.size)", "copy(count=pool.size)")
    story.write({"notes.txt": "unsaved"})
    assert culprit(story.postmortem("--good", story.start, error=WRONG))[0] != broke
    assert culprit(story.postmortem("--good", story.start, "--bisect", RUN_TEST, error=WRONG)) == (broke, "bisect")
    assert story.git("status", "--short") == "?? notes.txt" and len(story.git("worktree", "list").splitlines()) == 1


def test_bisect_counts_only_this_error(story):
    story.edit("Tune", KERNEL, "return count", "return count + 1")
    broke = story.break_fake()
    found = story.postmortem("--good", story.start, "--bisect", RUN_TEST)
    assert culprit(found) == (broke, "bisect") and "another error" in found["culprit"]["evidence"][0]


def test_a_bisect_that_proves_nothing_says_so(story):
    story.break_fake()
    passing = story.postmortem("--bisect", "true")
    assert passing["basis"] == "drift" and "confirms nothing" in passing["notes"][0]
    assert story.postmortem("--bisect", f"echo {shlex.quote(ERROR)}; false")["culprit"] is None


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("no-such-program", "could not be started"),
        (shlex.join([sys.executable, "-m", "pytest", "tests/test_raed.py"]), "runs no test.*not found: tests/test_r"),
        (shlex.join([sys.executable, "-c", "import unbuilt"]), "good commit too.*No module named 'unbuilt'"),
        ("false", "status 1, and prints nothing"),
    ],
    ids=["program", "path", "environment", "silent"],
)
def test_a_bisect_command_that_cannot_show_the_failure_is_refused(story, monkeypatch, command, said):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    story.break_fake()
    with pytest.raises(InputError, match=f"(?s){said}"):
        story.postmortem("--bisect", command)


def test_a_bisect_that_does_not_show_the_failure_can_confirm_but_not_overturn(story):
    broke = story.break_fake()
    later = story.land("Add notes", {"notes.txt": "1"})
    found = story.postmortem("--bisect", "test ! -e notes.txt")
    assert culprit(found) == (broke, "drift") and f"starts to fail at `{later[:10]}`" in found["notes"][0]
    assert culprit(story.postmortem("--bisect", f"{RUN_TEST} 2>/dev/null")) == (broke, "bisect")


@settings(max_examples=200, derandomize=True, database=None)
@given(st.integers(-1, 19), st.permutations(range(20)), st.sets(st.integers(-1, 18), max_size=4))
def test_the_search_finds_the_first_bad_position(truth, suspects, skipped):
    asked = []

    def probe(position):
        asked.append(position)
        return None if position in skipped else position >= truth

    found = first_bad(20, probe, suspects)
    if skipped.isdisjoint({truth - 1, truth}):
        assert list(found) == [truth] * (truth >= 0)
        assert suspects[0] != truth or len(asked) <= 2
    else:
        assert truth in found or truth == -1


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "No test is named"),
        (["--test", "tests/gpu/test_raed.py"], f"Did you mean `{TEST}`"),
        (["--test", "../outside.py"], "There is no file"),
        (["--test", TEST, "--good", "HEAD", "--bad", "HEAD^"], "not an earlier commit"),
        (["--test", TEST, "--good", "nowhere"], "Unknown revision"),
        (["--test", TEST, "--bad", "HEAD^"], "no earlier commit"),
        (["--log", "suitegate.toml"], "shows no failing test file"),
        (["--test", TEST, "--runs", "suitegate.toml"], "not a file of run records"),
    ],
)
def test_bad_input(story, monkeypatch, args, message):
    story.unrelated()
    monkeypatch.chdir(story.path)
    with pytest.raises(InputError, match=message):
        story.json("postmortem", *args)


def test_a_test_that_scans_source_blames_a_new_use_of_what_it_looks_for(tmp_path):
    scan = """
        from pathlib import Path

        def test_few_uses():
            paths = (Path(__file__).parents[2] / "shop").rglob("*.py")
            assert sum(path.read_text().count("old_settings") for path in paths) == 0
    """
    story = Story(tmp_path, {TEST: scan})
    broke = story.edit("Ask", KERNEL, "return count", "return count + old_settings")
    story.land("Add a lot", {f"shop/extra{number}.py": "def extra(): pass\n" for number in range(5)})
    found = story.postmortem("--good", story.start, error="AssertionError: assert 1 == 0")
    assert found["culprit"]["commit"] == broke and "looks for" in " ".join(found["culprit"]["evidence"])


def test_a_culprit_that_also_deletes_a_module(story):
    story.replace(BACKEND, "pool.size", "pool.page_size")
    broke = story.land("Read by pages", {"shop/tax.py": None})
    assert culprit(story.postmortem("--good", story.start)) == (broke, "drift")


def test_a_moved_module_is_told_as_such_with_its_new_name(tmp_path):
    story = Story(tmp_path, {TEST: "from shop import tax\n\ndef test_read(): pass\n"})
    story.land("Regroup", {"shop/tax.py": None, "shop/money/tax.py": FILES["shop/tax.py"]})
    found = story.postmortem("--good", story.start, error="ImportError: cannot import name 'tax' from 'shop'")
    assert "It moves `shop/tax.py`" in found["culprit"]["evidence"][1]
    assert "`shop.money.tax`" in found["remedy"]["repair"]
    markdown = story.cli("postmortem", "--test", TEST, "--good", story.start, "--format", "markdown").stdout
    (diff,) = [token.content for token in MarkdownIt().parse(markdown) if token.info == "diff"]
    assert "-from shop import tax\n+from shop.money import tax\n" in diff
