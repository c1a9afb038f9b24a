"""Merge races: pull requests that pass alone, and meet on the default branch."""

import pytest
from github_shop import BACKEND, CONFIG, CULPRIT, FIX, SHOP, TAX, backend_test, copy, played, tax, workspace
from github_standin import StandIn

from suitegate.service.bot.events import handle

PAGES = "tests/kernel/test_pages.py"


@pytest.fixture
def github(tmp_path):
    with StandIn(tmp_path) as github:
        github.push(SHOP)
        yield github


def green(github, files):
    pull = github.open_pull(files)
    played(github, github.start_run(pull=pull), [BACKEND])
    return pull


def moved(github):
    return handle(workspace(github), "push", {"ref": "refs/heads/main"})


@pytest.mark.parametrize("order", [1, -1], ids=["the code first", "the test first"])
def test_the_second_of_two_that_break_together_is_warned(github, order):
    first, second = [green(github, files) for files in (CULPRIT | FIX, {PAGES: backend_test("size")})][::order]
    bystander = green(github, tax(21))
    github.merge(first)
    assert len(moved(github)) == 1
    (warning,) = github.replies(second)
    assert "break together" in warning and "page_size" in warning and PAGES in warning
    github.push(copy("rows"))
    assert moved(github) == [] and github.replies(bystander) == [] and not github.dispatches


def test_the_answer_follows_the_default_branch_and_the_pull_request(github):
    pull = green(github, tax(21))
    github.push({TAX: SHOP[TAX].replace("> 0", "== 20")})
    moved(github)
    assert f"affects `{TAX}`, and so do" in github.replies(pull)[0]
    github.update_pull(pull, tax(20) | {"README.md": "more"})
    handle(workspace(github), "workflow_run", played(github, github.start_run(pull=pull), [TAX]))
    assert "Nothing on the default branch" in github.replies(pull)[0]
    github.push({"README.md": "other"})
    moved(github)
    (reply,) = github.replies(pull)
    assert "now conflicts" in reply


def test_a_warning_that_becomes_a_break_is_said_anew(github):
    pull = green(github, CULPRIT | FIX)
    github.push(
        {"shop/pool.py": "# The pool.\nLIMIT = 1\n" + SHOP["shop/pool.py"], PAGES: backend_test("size", "page_size")}
    )
    moved(github)
    github.push({PAGES: backend_test("size")})
    moved(github), moved(github)
    assert ["break together" in reply for reply in github.replies(pull)] == [True, False]


def test_a_pull_requests_own_error_is_no_race_and_it_can_be_switched_off(github):
    pull = green(github, CULPRIT)
    github.push(tax(21))
    assert moved(github) == []
    github.push({"suitegate.toml": CONFIG + "recheck_pulls = 0\n", PAGES: backend_test("size")})
    assert moved(github) == [] and github.replies(pull) == []
