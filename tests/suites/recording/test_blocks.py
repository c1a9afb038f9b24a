"""An edit that changes what a function does for some input is felt by the trace of that input."""

import random
import sys
import textwrap
from contextlib import suppress

import pytest

from suitegate.suites.recording.blocks import carry, cut
from suitegate.suites.recording.format import Trace
from suitegate.suites.recording.store import join

SIMPLE = [
    "out.append({n})",
    "x += {n}",
    "return {n}",
    "raise KeyError({n})",
    "out.append(G)",
    "G = {n}",
    "pass",
    "'text'",
]
COMPOUND = [
    ["if x % {n}:"],
    ["if x > {n}:", "elif x % 2:", "else:"],
    ["for _ in range(x % {n}):", "else:"],
    ["try:", "except KeyError:"],
    ["try:", "finally:"],
    ["with suppress(KeyError):"],
]


def block(rng, depth):
    lines = []
    for _ in range(rng.randint(1, 3)):
        if depth and rng.random() < 0.6:
            for header in rng.choice(COMPOUND):
                lines += [header.format(n=rng.randint(1, 4)), *(f"    {line}" for line in block(rng, depth - 1))]
        else:
            lines.append(rng.choice(SIMPLE).format(n=rng.randint(1, 4)))
    return lines


def edited(rng, lines):
    at = rng.randrange(len(lines))
    indent = lines[at].removesuffix(lines[at].lstrip())
    new = [indent + line for line in block(rng, rng.randint(0, 1))]
    choices = [new, [*new, lines[at]], [lines[at], *new], [], [lines[at][4:]], [lines[at].replace("x", "-x", 1)]]
    return lines[:at] + rng.choice(choices) + lines[at + 1 :]


def source_of(lines):
    return "def f(x, out):\n" + textwrap.indent("\n".join(lines), "    ") + "\n"


def execute(source, x):
    """What the function does, and the lines that it runs."""
    scope, out, lines, previous = {"G": 0, "suppress": suppress}, [], set(), sys.gettrace()
    exec(compile(source, "<case>", "exec"), scope)

    def note(frame, event, argument):
        lines.add(frame.f_lineno)
        return note

    sys.settrace(lambda frame, *event: note(frame, *event) if frame.f_code.co_filename == "<case>" else None)
    try:
        out.append(scope["f"](x, out))
    except (KeyError, NameError) as error:
        out.append(repr(error))
    finally:
        sys.settrace(previous)
    return out, sorted(lines)


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_no_change_of_behaviour_goes_unfelt():
    rng, spared, changed = random.Random(0), 0, 0
    for _ in range(1500):
        lines = block(rng, 2)
        old, new = source_of(lines), source_of(edited(rng, lines))
        try:
            compile(new, "<case>", "exec")
        except SyntaxError:
            continue
        before, after = cut(old.encode())["f"], cut(new.encode())["f"]
        for x in range(4):
            result, seen = execute(old, x)
            felt, differs = carry(before.keys, before.ran(seen), after).felt, execute(new, x)[0] != result
            assert felt or not differs, (old, new, x)
            spared, changed = spared + (not felt), changed + differs
    assert min(spared, changed) > 500


def test_layout_and_quotes_are_no_change():
    one, other = b"def f(a):\n    return g(a, 'x')\n", b'\r\ndef f(a):\r\n    # why\r\n    return g(\r\n a, "x",)\r\n'
    assert cut(one)["f"].keys == cut(other)["f"].keys


def test_keys_do_not_depend_on_the_version_of_python():
    assert cut(b"def f(a, *, b=1):\n    if a:\n        return [b]\n")["f"].keys[:2] == ["7ecb2a4680", "ce23389e88"]


def test_the_last_runs_are_kept_and_one_that_ran_a_case_which_they_skip():
    runs = [Trace("t", "cpu", "s", time=time, skipped=["case"] * (time > 2)) for time in range(1, 9)]
    failures = [Trace("t", "cpu", "s", time=time, gap="it failed") for time in (2.5, 9, 10, 11)]
    assert [trace.time for trace in join(runs + failures + runs)] == [11, 10, 8, 7, 6, 2]
