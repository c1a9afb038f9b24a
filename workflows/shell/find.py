"""`find`, as jobs use it to list test files."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import takewhile

from ..files.path_sets import PathSet
from ..files.problems import Unknown, unknown_in

_MOST_FILES = 2000


def found_files(arguments: Sequence[str], folder: str, files: PathSet) -> tuple[list[str], list[str]]:
    """The files that `find` lists, or one unknown word; and the command that it runs on them, if any."""
    roots = list(takewhile(lambda word: not word.startswith(("-", "!", "(")), arguments))
    pending = list(arguments[len(roots) :])
    at = pending.index("-exec") if "-exec" in pending else len(pending)
    pending, command = pending[:at][::-1], list(takewhile(lambda word: word not in (";", "+"), pending[at + 1 :]))
    unknown = [f"{roots[0] if len(roots) == 1 else '.'}/{Unknown('what find lists').text}"], command
    places = {root.rstrip("/"): files.locate(folder, root) for root in roots or ["."]}
    # Each file in the two parts that `find` prints: the root as it was written, and the way from there.
    found = {
        path: (root, path[len(place) :].strip("/")) for root, place in places.items() for path in files.below(place)
    }
    wanted = True
    while pending:
        word = pending.pop()
        value = pending.pop() if pending and word in ("-name", "-path", "-type", "-maxdepth") else ""
        if word in ("-name", "-path"):
            subject = (lambda parts: parts[1].rpartition("/")[2]) if word == "-name" else "/".join
            found = {path: parts for path, parts in found.items() if fnmatchcase(subject(parts), value) == wanted}
        elif word == "-maxdepth" and value in tuple("123456789"):
            found = {path: parts for path, parts in found.items() if parts[1].count("/") < int(value)}
        elif (word, value) != ("-type", "f") and word not in ("-not", "!", "-print", "-print0"):
            return unknown
        wanted = word not in ("-not", "!")
    usable = 0 < len(found) <= _MOST_FILES and not any(map(unknown_in, arguments[: len(roots) + at]))
    return ([f"/{path}" for path in found], command) if usable else unknown
