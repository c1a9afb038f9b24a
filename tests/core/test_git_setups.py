"""However git and the checkout are set up, the answer is the same, or a message names the cause."""

import os
import shutil

import pytest
from gitrepo import GitRepo
from tiny_shop import BOTH, NEW_RATE, RATE_TEST, SHOP

from suitegate.core.errors import InputError
from suitegate.core.git import snapshot
from suitegate.core.git.repository import Repository
from suitegate.core.git.snapshot import Snapshot

LATE = "tests/test_late.py"
ODD_SETTINGS = """
[color]
    ui = always
    grep = always
[core]
    abbrev = 5
    autocrlf = true
    safecrlf = true
    splitIndex = true
[diff]
    external = false
    noprefix = true
    relative = true
    renames = copies
    autoRefreshIndex = false
[i18n]
    logOutputEncoding = UTF-16
[log]
    follow = true
    showSignature = true
    showRoot = false
[status]
    showUntrackedFiles = no
"""


def diverge(repo):
    """`topic` is checked out with `rate` edited, and main has gained a test of it."""
    repo.commit(SHOP | {"docs/guide.md": "x"})
    repo.git("branch", "topic")
    repo.commit({LATE: SHOP[RATE_TEST]})
    repo.git("switch", "-q", "topic")
    repo.write(NEW_RATE)
    return repo


def changed(repo, *arguments):
    plan = repo.json("select", *arguments)
    return plan["changed"], {test["path"] for test in plan["tests"]}


def assert_usual(repo):
    assert changed(repo) == (["shop/tax.py"], {RATE_TEST})
    assert changed(repo, "--merged") == (["shop/tax.py"], {RATE_TEST, LATE})


def test_a_users_settings_change_no_answer(repo, tmp_path, monkeypatch):
    diverge(repo)
    (tmp_path / "settings").write_text(ODD_SETTINGS)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "settings"))
    monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")
    assert_usual(repo)
    opened = Repository.open(repo.path)
    assert opened.run("log", "-1", "--format=%s") == b"Change\n"
    assert opened.run("grep", "-lz", "def rate", "--", "*.py") == b"shop/tax.py\0"


def test_files_checked_out_with_crlf_are_not_changes(repo):
    diverge(repo).git("config", "core.autocrlf", "true")
    (repo.path / RATE_TEST).unlink()
    repo.git("checkout", "--", RATE_TEST)
    assert b"\r\n" in (repo.path / RATE_TEST).read_bytes()
    repo.git("config", "diff.autoRefreshIndex", "false")
    os.utime(repo.path / RATE_TEST, (1, 1))
    assert_usual(repo)


def test_a_sha256_repository(tmp_path):
    repo = GitRepo(tmp_path, init=False)
    repo.git("init", "-q", "-b", "main", "--object-format=sha256")
    assert_usual(diverge(repo))
    repo.commit()
    assert changed(repo, "--head", "topic") == (["shop/tax.py"], {RATE_TEST})


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout_deletes_nothing_and_keeps_new_files_outside_it(repo, index):
    diverge(repo).git("sparse-checkout", "set", "--cone", index, "shop")
    assert not (repo.path / "tests").exists()
    assert_usual(repo)
    repo.write({"tests/test_new.py": "def test(): pass"})
    assert repo.selected("--merged") == {RATE_TEST, LATE, "tests/test_new.py"}


def test_an_ignored_file_that_was_added_by_force_is_merged_too(repo):
    diverge(repo).write({".git/info/exclude": "test_forced.py", "tests/test_forced.py": "def test(): pass"})
    repo.git("add", "--force", "tests/test_forced.py")
    assert "tests/test_forced.py" in repo.selected() & repo.selected("--merged")


@pytest.mark.parametrize(
    ("variables", "remedy"),
    [
        ({"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}, "safe.directory"),
        (
            {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.bareRepository", "GIT_CONFIG_VALUE_0": "explicit"},
            "=all",
        ),
    ],
)
def test_a_repository_that_git_distrusts_is_refused_with_the_way_to_trust_it(repo, variables, remedy):
    repo.commit(SHOP)
    repo.git("clone", "-q", "--bare", ".", "../bare.git")
    done = repo.cli("select", "--repo", "../bare.git", env=variables)
    assert done.returncode == 2
    assert remedy in done.stderr.splitlines()[-1]


def test_an_old_git_is_named(repo, tmp_path, monkeypatch):
    diverge(repo)
    old = tmp_path / "bin" / "git"
    old.parent.mkdir()
    old.write_text(
        '#!/bin/sh\ncase "$*" in *merge-tree*) echo "usage: git merge-tree" >&2; exit 129;;\n'
        f'*version) echo "git version 2.34.1"; exit;; esac\nexec {shutil.which("git")} "$@"\n'
    )
    old.chmod(0o755)
    monkeypatch.setenv("PATH", f"{old.parent}{os.pathsep}{os.environ['PATH']}")
    assert repo.selected() == {RATE_TEST}
    with pytest.raises(InputError, match=r"This is git 2\.34; install 2\.38"):
        repo.selected("--merged")


def test_untracked_data_is_not_all_held_in_memory(repo, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_EDITED_BYTES", 1000)
    repo.commit(SHOP)
    repo.write({"data/a.bin": b"a" * 900, "data/b.bin": b"b" * 900, "shop/tax.py": "#" * 900})
    tree = Snapshot.of(Repository.open(repo.path), None)
    assert tree.read_many(["data/a.bin", "data/b.bin", "shop/tax.py"]).keys() == {"data/a.bin", "shop/tax.py"}
    assert repo.selected() == BOTH


def test_links_that_multiply_a_folder_past_the_limit_are_refused(repo, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_LINKED_FILES", 5)
    repo.commit(SHOP)
    for number in range(3):
        os.symlink("shop", repo.path / f"link{number}")
    with pytest.raises(InputError, match=r"more than 5 files.*link2"):
        repo.selected()


@pytest.mark.parametrize(("file_mode", "expected"), [("true", {"tests/test_script.py"}), ("false", set())])
def test_an_unstaged_change_of_mode_counts_where_git_sees_it(repo, file_mode, expected):
    test = "import subprocess\ndef test(): subprocess.run(['./serve.sh'])"
    repo.write(SHOP | {"serve.sh": "true", "tests/test_script.py": test})
    (repo.path / "serve.sh").chmod(0o755)
    repo.commit()
    repo.git("config", "core.fileMode", file_mode)
    (repo.path / "serve.sh").chmod(0o644)
    assert repo.selected() == expected
    repo.write({"serve.sh": "false"})
    assert Snapshot.of(Repository.open(repo.path), None).modes == ({} if expected else {"serve.sh": "100755"})
