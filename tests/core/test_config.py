import pytest
from tiny_shop import BOTH, NEW_RATE, OTHER_TEST, RATE_TEST, SHOP

from suitegate.core.config.reading import read_settings
from suitegate.core.errors import InputError
from suitegate.core.globs import matcher


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("suitegate.toml", "\nignroe = [\n'a']", "suitegate.toml:2: unknown key `ignroe`.\nDid you mean `ignore`?"),
        (
            "suitegate.toml",
            "[[suites]]\nname = 'tests'\n[[suites]]\nname = 'b'\ntest = []",
            "suitegate.toml:5: unknown key `test`.\nDid you mean `tests`?",
        ),
        ("pyproject.toml", "[project]\nIgnore = 1\n[tool.suitegate]\nIgnore = []", "pyproject.toml:4: unknown key"),
        ("suitegate.toml", "# a\nignore = 'a'", "suitegate.toml:2: bad value for `ignore`: expected `array`"),
        ("suitegate.toml", "[[edges]]\nfrom = ['a']", "suitegate.toml:1: bad value for `edges`: it lacks the key `to`"),
        ("suitegate.toml", "[[suites]]\nname = 'a'\nschedule = 'daily'", "suitegate.toml:3: bad value"),
        ("suitegate.toml", "a = 1\nb = ", "is not valid TOML"),
    ],
)
def test_a_mistake_is_named_with_its_line(name, text, expected):
    with pytest.raises(InputError) as error:
        read_settings(name, text.encode())
    assert expected in str(error.value)


def test_settings_as_people_save_them():
    assert read_settings("suitegate.toml", b"\xef\xbb\xbfignore = ['a']\r\n") == {"ignore": ["a"]}
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_settings("suitegate.toml", "ignore = []".encode("utf-16"))
    with pytest.raises(InputError, match="limit"):
        read_settings("suitegate.toml", b"#" * 2**21)


@pytest.mark.parametrize(
    ("pattern", "matches", "others"),
    [
        ("a/*.py", ["a/b.py", "a/.py"], ["a/b/c.py", "b/a/c.py", "a/bxpy"]),
        ("**/x.py", ["x.py", "a/b/x.py"], ["ax.py"]),
        ("./a/", ["a/b", "a/b/c"], ["a", "ab/c"]),
        ("a/{b,c{d,e}}/?.[ch]", ["a/b/x.c", "a/ce/y.h"], ["a/c/x.c", "a/b/xy.c"]),
        ("*a*a*a*a*a*a*a*a*a*a*b", ["a" * 10 + "b"], ["a" * 200]),
    ],
)
def test_globs(pattern, matches, others):
    assert [path for path in matches + others if matcher([pattern])(path)] == matches


@pytest.mark.parametrize(
    ("settings", "change", "expected"),
    [
        ("", {"weights.bin": "2"}, BOTH),
        ("ignore = ['*.bin']", {"weights.bin": "2"}, set()),
        ("unread = ['*.bin']", {"weights.bin": "2"}, set()),
        ("ignore = ['shop/**']", NEW_RATE, set()),
        ("everything = ['shop/tax.py']", NEW_RATE, BOTH),
        (f"always_run = ['{OTHER_TEST}']", {"README.md": "2"}, {OTHER_TEST}),
        (f"not_tests = ['{RATE_TEST}']", NEW_RATE, set()),
        ("tests = ['checks/*.py']", {"checks/one.py": "", RATE_TEST: ""}, {"checks/one.py"}),
    ],
)
def test_each_setting_changes_the_plan(repo, settings, change, expected):
    repo.commit(SHOP | {"suitegate.toml": settings})
    repo.write(change)
    assert repo.selected() == expected


def test_settings_come_from_pyproject_or_from_the_option(repo, tmp_path):
    repo.commit(SHOP | {"pyproject.toml": "[tool.suitegate]\neverything = ['shop/**']"})
    repo.write(NEW_RATE)
    (tmp_path / "other.toml").write_text("")
    assert repo.selected() == BOTH
    assert repo.selected("--config", tmp_path / "other.toml") == {RATE_TEST}


@pytest.mark.parametrize(
    ("settings", "typo"),
    [
        ("always_run = ['tests/**', 'test/**']", "test/**"),
        ("source_roots = ['.', 'scr']", "scr"),
        ("[[edges]]\nfrom = ['tests/**']\nto = ['shop/*.bin']", "shop/*.bin"),
    ],
)
def test_a_safety_net_that_matches_nothing_is_warned_of(repo, settings, typo):
    repo.commit(SHOP | {"suitegate.toml": settings})
    (warning,) = repo.json("select")["warnings"]
    assert f" lists {typo}, " in warning


def test_a_suite_that_matches_nothing_is_warned_of(repo):
    repo.commit(SHOP | {"suitegate.toml": "[[suites]]\nname = 'gpu'\ntests = ['test/**']"})
    assert repo.json("select")["warnings"] == ["The suite `gpu` has no tests: nothing matches test/**."]
