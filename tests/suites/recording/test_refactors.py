"""Which edits provably leave a function's behaviour alone. Each near miss here would change it."""

import pytest

from suitegate.suites.recording.functions import Functions
from suitegate.suites.recording.refactors import is_refactor


def proves(old, new, helper="", head="def f(a, b):"):
    """Bodies are written on one line: `|` starts the next, and each `>` indents it."""

    def text(lines):
        return lines.replace("|", "\n    ").replace(">", "    ") + "\n"

    before, after = (
        Functions(text(f"{head}|{body}").encode() + text(more).encode()) for body, more in ((old, ""), (new, helper))
    )
    return is_refactor("f", before, after, lambda name: name not in before)


SAME = {
    "annotation": ("c = g(a)|a.d = c", "c: int = g(a)|a.d: list[int] = c"),
    "unread constant": ("if a:|>g(b)", "c = 1|if a:|>pass|>'Why.'|>g(b)"),
    "in a handler": ("try: g()|except E: c: int = g()", "try: g()|except E: c = g()"),
    "extracted steps": ("c = g(a)|c.go(b)|return a", "h(a, b)|return a", "def h(a, b):|'Goes.'|c = g(a)|c.go(b)"),
    "extracted value": ("c = a + b|g(c)", "c = h(a, b)|g(c)", "def h(a, b): return a + b"),
    "extracted ending": ("g(b)|if a: return 1|return 2", "g(b)|return h(a)", "def h(a):|if a: return 1|return 2"),
    "extracted in a loop": ("for c in a: g(c)", "for c in a: h(c)", "def h(c): g(c)"),
}
DIFFERENT = {
    "value": ("return a", "return b"),
    "equal constant": ("return 1", "return True"),
    "new call": ("return a", "g()|return a"),
    "new raise": ("return a", "assert b|return a"),
    "attribute": ("return a", "b.c|return a"),
    "stored attribute": ("return a", "a.c = 1|return a"),
    "read constant": ("return c", "c = 1|return c"),
    "bare annotation hides a global": ("return c", "c: int|return c"),
    "closure": ("return lambda: c", "c = 1|return lambda: c"),
    "global": ("global c", "global c|c = 1"),
    "augmented": ("c = 0|c += a", "c = ''|c += a"),
    "frees a parameter": ("g()", "a = None|g()"),
    "frees a variable": ("c = g()|g()", "c = g()|c = None|g()"),
    "frees an exception": ("try: g()|except E as c: g()", "try: g()|except E as c: c = 0; g()"),
    "locals": ("g(**locals())", "c = 1|g(**locals())"),
    "class attribute": ("class C: pass|return C", "class C: c = 1|return C"),
    "dataclass field": ("class C: c = g|return C", "class C: c: int = g|return C"),
    "swapped arguments": ("return a - b", "return h(b, a)", "def h(a, b): return a - b"),
    "default": ("return a - b", "return h(a)", "def h(a, *, b=0): return a - b"),
    "one more parameter": ("return a", "return h(a)", "def h(a, *, c): return a"),
    "becomes a global": ("return a - b", "return h(a)", "def h(a): return a - b"),
    "lost assignment": ("a = g(a)|return a", "h(a)|return a", "def h(a): a = g(a)"),
    "lost import": ("import c|return c", "h()|return c", "def h(): import c"),
    "lost between helpers": ("c = g()|g(c)", "h()|i()", "def h(): c = g()\ndef i(): g(c)"),
    "lost between rounds": ("for c in a:|>if c: d = c|>g(d)", "for c in a: h(c)", "def h(c):|if c: d = c|g(d)"),
    "lost return": ("if a: return|g()", "h(a)|g()", "def h(a):|if a: return"),
    "falls off the end": ("if a: g()|return 1", "if a: return h()|return 1", "def h(): g()"),
    "unassigned argument": ("if a: c = g()|a and g(c)", "if a: c = g()|h(a, c)", "def h(a, c): a and g(c)"),
    "late binding": ("g(lambda: a)|a = b", "h(a)|a = b", "def h(a): g(lambda: a)"),
    "rebound meanwhile": (
        "def i(): nonlocal a; a = b|g(i, a)|a.go()",
        "def i(): nonlocal a; a = b|g(i, a)|h(a)",
        "def h(a): a.go()",
    ),
    "shadowed helper": ("g()", "b()", "def b(): g()"),
    "decorated helper": ("g()", "h()", "@cache\ndef h(): g()"),
    "coroutine": ("g()", "h()", "async def h(): g()"),
    "conditional helper": ("g()", "h()", "if GPU:|def h(): g()"),
    "redefined helper": ("g()", "h()", "def h(): g()\ndef h(): pass"),
    "private name": ("return a.__c", "return h(a)", "def h(a): return a.__c"),
    "super": ("super().go()", "h()", "def h(): super().go()"),
    "helper's locals": ("g(locals())", "h()", "def h(): g(locals())"),
    "compiled": ("c = 4|g(c)", "c: constexpr = 4|g(c)", "", "@jit\ndef f(a, b):"),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_code_is_recognised(name):
    assert proves(*SAME[name])


@pytest.mark.parametrize("name", DIFFERENT)
def test_anything_else_is_a_change(name):
    assert not proves(*DIFFERENT[name])
