"""Selection over every state that a repository can be in."""

import json
import os

import pytest
from gitrepo import GitRepo
from tiny_shop import BOTH, NEW_RATE, OTHER_TEST, RATE_TEST, SHOP


@pytest.fixture
def branch(repo):
    """`topic` changes `rate`."""
    repo.commit(SHOP | {f"shop/filler_{n}.py": f"N = {n}" for n in range(10)})
    repo.git("switch", "-qc", "topic")
    repo.commit(NEW_RATE)
    return repo


def clone(repo, *options):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", *options, repo.path.as_uri(), repo.path.parent / "clone")
    return GitRepo(repo.path.parent / "clone", init=False)


def test_staged_unstaged_and_untracked_changes_all_count(repo):
    repo.commit(SHOP | {".gitignore": "tests/test_ignored.py"})
    repo.write(NEW_RATE)
    repo.git("add", "-A")
    repo.write({OTHER_TEST: "def test(): pass", "tests/test_new.py": "", "tests/test_ignored.py": ""})
    assert repo.selected() == BOTH | {"tests/test_new.py"}


def test_a_subfolder_and_a_linked_worktree_give_the_same_plan(branch, tmp_path):
    expected = branch.json("select")
    branch.git("worktree", "add", "-q", "--detach", tmp_path / "linked", "topic")
    for folder in (branch.path / "shop", tmp_path / "linked"):
        assert json.loads(branch.cli("select", "--format", "json", cwd=folder).stdout) == expected


def test_no_change_is_said_to_be_none(branch):
    done = branch.cli("select", "--base", "topic")
    assert (done.returncode, done.stdout.strip()) == (0, "Nothing changed, so there is nothing to run.")


def test_thousands_of_files_and_hundreds_of_commits(branch):
    branch.commit({f"docs/{n}.md": "x" for n in range(3500)})
    for _ in range(300):
        branch.git("commit", "-q", "--allow-empty", "-m", "More")
    plan = branch.json("select", "--head", "topic")
    assert len(plan["changed"]) == 3501
    assert [test["path"] for test in plan["tests"]] == [RATE_TEST]


def test_an_awkward_path_is_printed_as_it_is(repo):
    path = 'tests/test_ü "it\'s".py'
    repo.commit(SHOP)
    repo.write({path: "def test(): pass"})
    assert repo.selected() == {path}
    repo.commit()
    assert path in repo.cli("select", "--base", "HEAD^", "--head", "HEAD", env={"LC_ALL": "C"}).stdout


@pytest.mark.parametrize(
    "options", [["--bare"], ["--filter=blob:none", "--no-checkout"], ["--bare", "--filter=tree:0"]]
)
def test_bare_and_partial_clones(branch, options):
    assert clone(branch, *options).selected("--base", "topic^", "--head", "topic") == {RATE_TEST}


@pytest.mark.parametrize("base", ["origin/main", "HEAD^"])
def test_a_shallow_clone_runs_everything_and_says_how_to_fetch(branch, base):
    branch.git("switch", "-q", "main")
    branch.commit({"README.md": "x"})
    plan = clone(branch, "--depth=1", "--no-single-branch", "--branch=topic").json("select", "--base", base)
    assert {test["path"] for test in plan["tests"]} == BOTH
    assert "git fetch --unshallow" in plan["widened"][0]["reason"]


@pytest.mark.parametrize("option", ["--depth=1", "--single-branch"])
def test_a_clone_of_one_topic_branch_is_not_compared_with_itself(branch, option):
    branch.git("switch", "-q", "main")
    plan = clone(branch, option, "--branch=topic").json("select")
    assert {test["path"] for test in plan["tests"]} == BOTH
    assert "git fetch origin" in plan["widened"][0]["reason"]


def test_a_moved_submodule_runs_everything(repo):
    first = repo.commit(SHOP)
    for pointer in (first, "1" * 40):
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{pointer},vendor/lib")
        repo.git("commit", "-qm", "Move")
    assert repo.selected("--base", "HEAD^", "--head", "HEAD") == BOTH


def test_main_merged_into_the_head_is_not_counted(branch):
    branch.git("switch", "-q", "main")
    branch.commit({OTHER_TEST: "def test(): pass"})
    branch.git("switch", "-q", "topic")
    branch.git("merge", "-q", "main")
    assert branch.selected() == {RATE_TEST}


def test_a_stacked_change_against_its_parent_has_only_its_own_tests(branch):
    branch.git("switch", "-qc", "child")
    branch.replace("shop/tax.py", "return 0", "return None")
    branch.commit()
    assert branch.selected() == BOTH
    assert branch.selected("--base", "topic") == {OTHER_TEST}


@pytest.mark.parametrize("head", [["--head", "topic"], []])
def test_merged_finds_a_test_that_main_gained(branch, head):
    branch.git("switch", "-q", "main")
    branch.commit({"tests/test_late.py": SHOP[RATE_TEST]})
    branch.git("switch", "-q", "topic")
    assert branch.selected(*head) == {RATE_TEST}
    assert branch.selected("--merged", *head) == {RATE_TEST, "tests/test_late.py"}
    assert branch.git("status", "--porcelain") == ""


def test_a_conflict_is_named(branch):
    branch.git("switch", "-q", "main")
    branch.commit({"shop/tax.py": "def rate():\n    return 3\n"})
    done = branch.cli("select", "--merged", "--head", "topic")
    assert done.returncode == 2
    assert "conflicts with its base in shop/tax.py" in done.stderr


def test_links_that_loop_or_dangle_do_no_harm_and_others_are_followed(repo):
    repo.write(SHOP | {"tests/test_link.py": "from store.tax import rate\ndef test(): rate()"})
    for target, link in (("..", "shop/up"), ("nowhere.py", "shop/gone.py"), ("self.py", "self.py"), ("shop", "store")):
        os.symlink(target, repo.path / link)
    repo.commit()
    repo.write(NEW_RATE)
    assert repo.selected() == {RATE_TEST, "tests/test_link.py"}


def test_a_repository_with_no_commit_runs_everything(repo):
    repo.write(SHOP)
    assert repo.selected() == BOTH
