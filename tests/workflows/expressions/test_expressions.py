import pytest

from suitegate.workflows.expressions.evaluation import Scope
from suitegate.workflows.expressions.syntax import parse
from suitegate.workflows.expressions.values import Partial
from suitegate.workflows.files.problems import Unknown, Unreadable

SCOPE = Scope(
    {
        "github": {"labels": [{"name": "Run-CI"}, {"name": "bug"}], "flag": "false"},
        "vars": Partial({}, "vars.{}"),
        "needs": {"known": "true", "open": Unknown("a script"), "more": Partial({"a": "1"}, "the output {}")},
    }
)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("'true' == true", False),
        ("!github.flag", False),
        ("'ABC' == 'abc'", True),
        ("null == 0 && '' == false && '0x10' == 16", True),
        ("NaN == NaN", False),
        ("'' || 'x'", "x"),
        ("'a' && 0", 0),
        ("github.missing.deeper", None),
        ("GitHub['FLAG']", "false"),
        ("contains(github.labels.*.name, 'run-ci')", True),
        ("contains(github.labels.*.name, 'run')", False),
        ("join(github.labels.*.name, '+')", "Run-CI+bug"),
        ("format('{{{0}}} it''s {1}', 1.0, null)", "{1} it's "),
        ("case(false, 1, true, 2, 3)", 2),
        ("fromJson(toJson(needs)).known", "true"),
        ("fromJson(toJson(needs)).more.a", "1"),
    ],
)
def test_values(source, expected):
    assert SCOPE.value("${{ " + source + " }}") == expected


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("vars.X == 'on'", Unknown("vars.X")),
        ("vars.X && false", False),
        ("!(vars.X || true)", False),
        ("vars.X || needs.known", True),
        ("fromJson(toJson(needs)).open == 'true'", Unknown("a script")),
        ("fromJson(toJson(needs)).more.b == ''", Unknown("the output b")),
        ("startsWith(format('a{0}', vars.X), 'ab')", Unknown("vars.X")),
        ("${{ false }} && ${{ false }}", True),
        ("${{ false }}\n", False),
        (False, False),
    ],
)
def test_conditions_are_unknown_only_where_it_matters(condition, expected):
    assert SCOPE.condition(condition) == expected


def test_success_is_implied_without_a_status_function():
    failed = Scope({}, success=False, failure=True)
    assert [failed.condition(each) for each in (None, "true", "always()", "!cancelled()")] == [False, False, True, True]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ('github.a == "b"', "single quotes"),
        ("github.a ==", "ends before"),
        ("contans(1, 2)", "no function contans"),
        ("contains(1)", "1 arguments"),
        ("steps.a = 1", "unexpected ="),
        ("(" * 500 + "1" + ")" * 500, "nests deeper"),
        ("1" + " == 1" * 500, "nests deeper"),
        ("1 || " * 9000 + "1", "longer than"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_expressions_name_the_cause(source, cause):
    with pytest.raises(Unreadable, match=cause):
        parse(source)


def test_an_expression_cannot_fill_the_memory():
    source = "'aaaa'"
    for _ in range(20):
        source = f"format('{'{0}' * 20}', {source})"
    assert "more than" in SCOPE.value("${{ " + source + " }}").reason
