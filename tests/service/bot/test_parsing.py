import shlex
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from suitegate.core.config.github import CommandName
from suitegate.core.errors import InputError
from suitegate.service.bot.commands import HANDLERS
from suitegate.service.bot.named_tests import group_of, targets_of
from suitegate.service.bot.parsing import Command, commands_in
from suitegate.service.github.reruns import Target

RERUN = [Command("rerun-test", ("test_tax.py",))]
TESTS = ["tests/a/test_tax.py", "tests/a/test_same.py", "tests/b/test_same.py", "tests/b/a/test_deep.py"]
FUZZ = settings(max_examples=300, derandomize=True, deadline=None, database=None)


class Sources:
    def read(self, path):
        return b"class TestTax:\n    def test_rate(self): ...\n"


@pytest.mark.parametrize(
    "comment",
    [
        "/rerun-test test_tax.py",
        "/rerun-test test_tax.py\u200e",
        "\ufeff/rerun\u200b-test\u00a0test_tax.py",
        "/rerun-test test_tax.py\r\nI think that this was flaky.\r\n",
        "/rerun-test test_tax.py\rprose",
        "Fixed now.\n/rerun-test test_tax.py  \nThanks",
        "> did it pass?\n\n/rerun-test `test_tax.py`",
        '  /Rerun-Test   "test_tax.py", ',
        "/rerun-test test\\_tax.py",
        "/rerun-test test_tax.py\n---\nsent from my phone",
        "/rerun-test test_tax.py\n/rerun-test test_tax.py",
        "/rerun-test test_tax.py <!-- a note -->",
    ],
)
def test_a_command_as_people_write_it(comment):
    assert commands_in(comment) == RERUN


@pytest.mark.parametrize(
    "comment",
    [
        "",
        "> /rerun-test test_tax.py",
        "> Bob wrote:\n/rerun-test test_tax.py",
        "```\n/rerun-test test_tax.py\n```",
        "~~~sh\n/rerun-test test_tax.py",
        "````\n```\n/rerun-test test_tax.py\n````",
        "    /rerun-test test_tax.py",
        "\t/rerun-test test_tax.py",
        "`/rerun-test test_tax.py`",
        "Try `\n/rerun-test test_tax.py\n` next time",
        "- /rerun-test test_tax.py",
        "# /rerun-test test_tax.py",
        "<!--\n/rerun-test test_tax.py\n-->",
        "Hidden <!--\n/rerun-test test_tax.py\n-->",
        "<pre>\n\n/rerun-test test_tax.py\n</pre>",
        "<blockquote>\n\n/rerun-test test_tax.py\n\n</blockquote>",
        "\u200b```\n```\n/rerun-test test_tax.py\n```",
        "\\/rerun-test test_tax.py",
        "You could /rerun-test test_tax.py",
        "/rerun-tests test_tax.py",
        "/plan",
    ],
)
def test_what_only_mentions_a_command_does_nothing(comment):
    assert commands_in(comment) == []


def test_markdown_leaves_globs_and_underscores_alone():
    words = ("**/test_*.py", "a/*_x*.py", "__init__.py", "test_[ab](c).py")
    assert commands_in(f"/rerun-test {' '.join(words)}") == [Command("rerun-test", words)]


def test_reports_follow_the_name_and_anything_else_asks_for_help():
    assert commands_in("/suitegate why a.py\n/suitegate wy") == [Command("why", ("a.py",)), Command("help")]


PIECES = [
    "/rerun-test",
    "/suitegate",
    "why",
    "`",
    "```",
    ">",
    "<!--",
    "-->",
    "\n",
    "\r\n",
    "\n\n",
    " ",
    "    ",
    "\u200e",
]
comments = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=30).map("".join)


@FUZZ
@given(comments)
def test_any_comment_gives_plain_commands(comment):
    commands = commands_in(comment)
    assert all(word.split() == [word] for command in commands for word in command.arguments)


@FUZZ
@given(comments)
def test_nothing_escapes_a_quote_or_a_fence(comment):
    lines = comment.replace("\r", "\n").split("\n")
    assert commands_in("\n".join(f"> {line}" for line in lines)) == []
    assert commands_in(f"~~~~~~~~\n{comment}\n~~~~~~~~") == []


@pytest.mark.parametrize("piece", ["`", "> ", "<!--", "[", "<a ", "- ", "/rerun-test a\n", "\\"])
def test_a_comment_of_the_largest_size_is_read(piece):
    assert commands_in("/rerun-test test_tax.py\n\n" + piece * 70_000)[0] == RERUN[0]


@pytest.mark.parametrize(
    ("spec", "targets"),
    [
        ("tests/a/test_tax.py", [Target(TESTS[0])]),
        ("./a/test_tax.py", [Target(TESTS[0])]),
        ("test_tax", [Target(TESTS[0])]),
        ("test_tax.py::TestTax.test_rate", [Target(TESTS[0], ("TestTax", "test_rate"))]),
        ("test_tax.py::TestTax::test_inherited", [Target(TESTS[0], ("TestTax", "test_inherited"))]),
        ("test_sa*.py", [Target(TESTS[1]), Target(TESTS[2])]),
        ("tests/b/*.py", [Target(TESTS[2])]),
    ],
)
def test_ways_to_name_a_test(spec, targets):
    assert targets_of(spec, TESTS, Sources()) == targets


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ("test_txa.py", "Did you mean `tests/a/test_tax.py`"),
        ("tax.py", "Did you mean `tests/a/test_tax.py`"),
        ("test_same.py", "`tests/a/test_same.py`, `tests/b/test_same.py`"),
        ("test_tax.py::TestTxa", "Did you mean `TestTax`"),
        ("test_tax.py::TestTax;id", "names alone"),
        ("test_tax.py::", "names alone"),
        ("test_*.py::TestTax", "cannot take a selector"),
        ("nothing*", "matches this glob"),
        ("tests/b", "/rerun-group"),
        ("../tests/a/test_tax.py", "No test file"),
        ("a" * 500, "longer than"),
    ],
)
def test_a_wrong_name_gets_the_remedy(spec, said):
    with pytest.raises(InputError) as refusal:
        targets_of(spec, TESTS, Sources())
    assert said in str(refusal.value)


def test_a_group_is_the_shallowest_folder_of_that_name():
    assert group_of("a/", TESTS) == [Target(TESTS[1]), Target(TESTS[0])]
    assert group_of("b/a", TESTS) == [Target(TESTS[3])]


SPEC_PIECES = ["test_tax.py", "tests/", "::", "TestTax", ".", *"*?[]{},!^-$();'\"\\/\n", "**/", "[z-a]", "é"]


@FUZZ
@given(st.lists(st.sampled_from(SPEC_PIECES) | st.text(max_size=3), max_size=8).map("".join))
def test_any_spec_gives_known_files_and_plain_names_or_a_message(spec):
    try:
        targets = targets_of(spec, TESTS, Sources())
    except InputError as error:
        assert error.message
    else:
        assert targets
        assert all(path in TESTS and all(shlex.quote(name) == name for name in selector) for path, selector in targets)


def test_every_command_has_a_handler_and_is_found_as_the_help_spells_it():
    assert set(HANDLERS) == set(get_args(CommandName))
    for name in HANDLERS:
        assert commands_in(str(Command(name))) == [Command(name)]
