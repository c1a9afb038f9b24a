"""What pytest and its plugins collect beside test modules: doctests, documents and notebooks."""

import codecs
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from ...core.git.snapshot import Snapshot
from ...core.globs import matcher

_PROMPT = re.compile(rb"(?m)^[ \t]*>>> ")
_PYTHON_BLOCK = re.compile(rb"(?m)^[ \t]*```+ *py")
_CODE_CELL = re.compile(rb'"cell_type":\s*"code"')
_GLOB_OPTION = "--doctest-glob"
_DEFAULT_GLOB = "test*.txt"
_DOCTESTS_IF_GIVEN = (".txt", ".rst")
_NEVER_IMPORTED = ("/setup.py", "/__main__.py")
# An option, the ending of the files that it collects, and what one holds if it has a test.
_COLLECTORS = {
    **dict.fromkeys(("--doctest-modules", "--doctest-plus", "--xdoctest", "--xdoctest-modules"), (".py", _PROMPT)),
    "--doctest-rst": (".rst", _PROMPT),
    "--doctest-cython": (".pyx", _PROMPT),
    **dict.fromkeys(("--markdown-docs", "--codeblocks"), (".md", _PYTHON_BLOCK)),
    **dict.fromkeys(("--nbval", "--nbval-lax", "--nbmake"), (".ipynb", _CODE_CELL)),
}


def collecting_options(words: Sequence[str]) -> tuple[str, ...]:
    """Those of pytest's options that make it collect more files, each as one word."""
    joined = (f"{word}={after}" if word == _GLOB_OPTION else word for word, after in pairwise([*words, ""]))
    plain = (re.sub("[\"']", "", word) for word in joined)
    return tuple(word for word in plain if word in _COLLECTORS or word.startswith(f"{_GLOB_OPTION}="))


def extra_files(
    snapshot: Snapshot, paths: Sequence[str], words: Sequence[str], given: Collection[str]
) -> Iterator[str]:
    """Those of `paths` that have tests under the options `words`. `given` were named to pytest one by one."""
    options = collecting_options(words)
    globs = [option.partition("=")[2] for option in options if option not in _COLLECTORS] or [_DEFAULT_GLOB]
    is_text = matcher(f"**/{name}" for name in globs)
    texts = [path for path in paths if not path.endswith(".py")]
    wanted = [([p for p in texts if is_text(p) or (p.endswith(_DOCTESTS_IF_GIVEN) and p in given)], _PROMPT)]
    for ending, sign in (_COLLECTORS[option] for option in options if option in _COLLECTORS):
        wanted.append(([p for p in paths if p.endswith(ending) and not f"/{p}".endswith(_NEVER_IMPORTED)], sign))
    for candidates, sign in wanted:
        contents = snapshot.read_many(candidates) if candidates else {}
        yield from (path for path, data in contents.items() if sign.search(data.removeprefix(codecs.BOM_UTF8)))
