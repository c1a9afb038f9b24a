"""What an error message says about its cause."""

import builtins
import re
from dataclasses import dataclass, field

from .words import names_in, words_in

# Each pattern's group captures the names that the error calls missing or unexpected.
_MISSING = [
    re.compile(pattern)
    for pattern in (
        r"(?:has no|does not have the) attribute (.+)",
        r"cannot import name (\S+)",
        r"No module named '?(?:[\w.]+\.)?(\w+)",
        r"(?:name|local variable) (\S+) (?:is not defined|where it is not|referenced before)",
        r"(?:unexpected keyword argument|multiple values for (?:keyword )?argument) (\S+)",
        r"missing \d+ required [\w-]+ arguments?: (.+)",
        r"abstract methods? (.+)",
        r"^KeyError: ('\w+')$",
        r"fixture (\S+) not found",
    )
]
_TYPE = re.compile(r"(?:[\w.]+\.)?(\w+(?:Error|Exception|Exit|Warning|Failed))\b:? ?")
_COMPOUND = re.compile(r"\w*(?:_|[a-z\d][A-Z]|[A-Z]{2}[a-z])\w*")
_COMMON = {*dir(builtins), "NoneType", "SimpleNamespace", "MagicMock", "types", "and", "__init__", "__main__"}
_FILLERS = words_in("an and are as at be but by for from has in is it not of on or that the this to was with")
_LITERAL = re.compile(r"[A-Za-z][A-Za-z_ ,()-]{14,}[A-Za-z]")


@dataclass
class Clues:
    kind: str = ""  # the exception's class
    missing: set[str] = field(default_factory=set)
    named: set[str] = field(default_factory=set)  # other identifiers
    words: set[str] = field(default_factory=set)  # of a message that the repository's own code wrote
    literal: str = ""  # the longest stretch of that message that no value interrupts
    unpacking: bool = False

    @classmethod
    def of(cls, error: str) -> "Clues":
        error = error.partition(". Did you mean")[0].strip()
        kind = _TYPE.match(error)
        message = error[kind.end() :] if kind else error
        missing = {name for pattern in _MISSING if (found := pattern.search(error)) for name in names_in(found[1])}
        quoted = [name for part in re.findall(r"['\"`]([\w.]+)['\"`]", message) for name in part.split(".")[-1:]]
        named = {*quoted, *filter(_COMPOUND.fullmatch, names_in(message))} - missing - _COMMON
        clues = cls(kind[1] if kind else "", missing - _COMMON, named, unpacking="values to unpack" in message)
        if not missing and not clues.unpacking:
            clues.words = words_in(message) - _FILLERS
            clues.literal = max(_LITERAL.findall(message), key=len, default="")
        return clues
