import pytest

from suitegate.workflows.files.problems import Unreadable
from suitegate.workflows.files.yamlfile import load

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(100))


def test_scalars_are_those_of_yaml_1_2():
    assert load(b"on: [no, true, 3, '3', 010, ~]\n") == {"on": ["no", True, 3, "3", 10, None]}


def test_strings_and_keys_know_their_lines():
    document = load(b"# note\na:\n  - x\nb: |\n  y\n")
    assert (document.line_of("a"), document["a"][0].line, document["b"].first_line) == (2, 3, 5)


def test_merge_keys_give_way_to_the_mappings_own():
    assert load(b"a: &a {x: 1, y: 1}\nb: {y: 2, <<: *a}\n")["b"] == {"x": 1, "y": 2}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(encoding):
    assert load("a:\r\n  - é\r\n".encode(encoding)) == {"a": ["é"]}


@pytest.mark.parametrize(
    ("source", "cause", "line"),
    [
        ("a:\n\t- b\n", "invalid YAML", 2),
        ("a:\n  - !docs/**\n", "quote a value", 2),
        ("a: &a [*a]\n", "names no finished anchor", 1),
        ("a: 1\nb: caf\xe9 x\n", "UTF-8", 2),
        ("[" * 100_000, "nest", 1),
        (CHAIN, "nests deeper", 64),
        (BOMB, "aliases expanded", 6),
        ("a: &a " + "x" * 1_000_000 + "\nb: [" + "*a, " * 20 + "]", "aliases expanded", 2),
        ("#" * 3_000_000, "larger than", 1),
    ],
    ids=range(9),
)
def test_refusals_name_the_cause_and_line(source, cause, line):
    with pytest.raises(Unreadable, match=cause) as raised:
        load(source.encode("latin-1"))
    assert raised.value.line == line
