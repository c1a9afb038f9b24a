import pytest

from suitegate.workflows.files.path_sets import PathSet
from suitegate.workflows.files.problems import Unreadable
from suitegate.workflows.filters.globs import Glob
from suitegate.workflows.filters.path_filters import PathFilter, Rule


def selected(dialect, mode, patterns, paths):
    files = PathSet(paths)
    gate = PathFilter("f", "ci.yml", 1, dialect, mode, tuple(Rule(pattern, 1) for pattern in patterns))
    return set(files.listed(gate.select(files)))


@pytest.mark.parametrize(
    ("pattern", "matches", "misses"),
    [
        ("src/**", "src src/a src/.x/y", "srcs/a x/src/a SRC/a"),
        ("./src/*.py", "src/a.py", "src/x/a.py"),
        ("**.py", "a.py x/y/a.py", "a.pyi"),
        ("!**.py", "x/a.py a.md", "a.py"),
        ("src/**.py", "src/a.py", "src/x/a.py"),
        ("d/!(x)/**/!(*.md)", "d/a.py d/README.md d/y/a.py", "d/x/a.py d/y/a.md"),
        ("src/!(gen)/*.py", "src/xgen/a.py", "src/gen/a.py src/generic/a.py"),
        ("**/*.!(md|txt)", "x/a.py a.b.txt", "a.md Makefile"),
        ("!(*.d).ts", "a.ts", "a.d.ts"),
        ("+(ab|c).py", "abc.py c.py", ".py a.py"),
        ("*.{md,{py,txt}}", "a.md a.txt", "a.rs"),
        ("v{1}.py", "v{1}.py", "v1.py"),
        ("v{1..3}.py", "v2.py", "v4.py"),
        ("v[!0-9].py", "v1.py v!.py", "va.py"),
        ("v[12].py", "v1.py v[12].py", "v3.py"),
        ("v[[:digit:]].py", "v1.py", "va.py"),
        ("app/(old)/*.py", "app/old/a.py", "app/(old)/a.py"),
        ("c++/**", "c++/a", "cc/a"),
        ("?.py", "é.py", "😀.py"),
        ("src/", "", "src src/a"),
    ],
)
def test_paths_filter_dialect(pattern, matches, misses):
    assert selected("picomatch", "any", [pattern], f"{matches} {misses}".split()) == set(matches.split())


@pytest.mark.parametrize(
    ("pattern", "matches", "misses"),
    [
        ("*.jsx?", "page.js page.jsx", "page.jsxx x/page.js"),
        ("v[0-9]+.py", "v1.py v12.py", "v.py"),
        ("**.js", "a.js x/y/a.js", "a.jsx"),
        ("docs/**", "docs/a docs/x/a", "docs x/docs/a"),
        ("docs/**/*.md", "docs/a.md docs/x/y/a.md", "docs/a.txt"),
        ("**/docs/**", "docs/a x/docs/a", "xdocs/a"),
        ("*.{md,txt}", "a.{md,txt}", "a.md"),
        (r"c\+\+/*", "c++/a", "c/a"),
    ],
)
def test_on_paths_dialect(pattern, matches, misses):
    assert selected("github", "ordered", [pattern], f"{matches} {misses}".split()) == set(matches.split())


@pytest.mark.parametrize(
    ("dialect", "mode", "patterns", "expected"),
    [
        ("picomatch", "any", ["src/**", "!src/**/*.md"], {"src/a.py", "src/a.md", "other"}),
        ("picomatch", "every", ["src/**", "!src/**/*.md"], {"src/a.py"}),
        ("github", "ordered", ["src/**", "!**.md"], {"src/a.py"}),
        ("github", "ordered", ["!**.md", "src/**"], {"src/a.py", "src/a.md"}),
        ("github", "ignore", ["**.md"], {"src/a.py", "other"}),
        ("folder", "except", ["!src/a.md", "src/", "oth"], {"src/a.py"}),
        ("prefix", "except", ["oth"], {"other"}),
    ],
)
def test_how_patterns_combine(dialect, mode, patterns, expected):
    assert selected(dialect, mode, patterns, ["src/a.py", "src/a.md", "other"]) == expected


@pytest.mark.parametrize("pattern", ["+(a|aa)+(a|aa)+(a|aa)[b-c]", "@(" * 40 + "a" + ")" * 40, "a" * 3000])
def test_pathological_patterns_are_refused(pattern):
    with pytest.raises(Unreadable, match="pattern"):
        Glob(pattern, "picomatch").matches("a" * 200)
