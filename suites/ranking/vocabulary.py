"""The words of test files and of a change, for telling which tests a change is about."""

from __future__ import annotations

import math
import re
import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path

import msgspec

from ...core.cache import Cache
from ...core.git.snapshot import Snapshot
from ...depgraph.version import cache_key, source_version

# A term's first character says where in a test it stands.
TEXT, NAME, SETTING = "t", "n", "s"
NAME_STEM, TITLE_STEM = "N", "T"  # the starts of the words in its path, and in the names of its tests and kits

_IDENTIFIER = re.compile(r"[A-Za-z][\w-]{2,60}")
_PART = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*")
# What a test sets: flags, environment variables, keywords and short strings, such as a backend's or a model's name.
_SETTING = re.compile(r"""["' ]--([\w-]+)|\b([A-Z]+_[A-Z_\d]+)\b|\b(\w+)=|["']([\w./-]{3,60})["']""")
_TITLE = re.compile(r"(?:class|def) +([Tt]est\w+)|^from [\w.]*(?:kits|fixtures|mixins)\.(\w+)", re.MULTILINE)
_STEM = 6  # letters, so that `validate` meets `validation`
_GUARD = re.compile(r"\s*(?:if|elif|case|def|async def|class)\b")
_COMMON = 0.25  # a term in more of the tests than this tells none of them apart
_BUCKETS = 4096  # so that one lookup decodes little
_MAX_LINES = 2000  # of one file's change
Sizes = dict[str, list[int]]  # each test's number of words, for the fields in which a long test scores less


class Vocabulary:
    """For each term, the tests that hold it."""

    def __init__(self, snapshot: Snapshot, tests: Iterable[str], cache: Cache) -> None:
        self.tests = [path for path in tests if path in snapshot.files]
        version = source_version(Path(__file__))
        key = cache_key("vocabulary", [(path, snapshot.files[path]) for path in self.tests], version=version)
        stored = cache.get(key)
        if stored is None:
            stored = msgspec.msgpack.encode(_invert(self.tests, _terms_by_test(snapshot, self.tests, cache, version)))
            cache.put(key, stored)
        self._buckets, self._sizes = msgspec.msgpack.decode(stored, type=tuple[list[msgspec.Raw], Sizes])

    def _holders(self, term: str) -> array[int] | None:
        held = msgspec.msgpack.decode(self._buckets[_bucket(term)]).get(term)
        return held and array("I", held)

    def match(self, field: str, words: Mapping[str, float]) -> tuple[dict[str, float], dict[str, str]]:
        """Each test's score, from 0 to 1, and its most telling word. Rare words count most, and long files less."""
        scores, best = [0.0] * len(self.tests), {}
        terms = {field + (_stem(word) if field in (NAME_STEM, TITLE_STEM) else word): word for word in sorted(words)}
        found = [(word, held) for term, word in terms.items() if (held := self._holders(term))]
        weighted = [(words[word] * math.log(1 + len(self.tests) / len(held)) ** 2, word, held) for word, held in found]
        for weight, word, held in sorted(weighted, key=lambda row: row[:2]):
            best.update(dict.fromkeys(held, word))
            for position in held:
                scores[position] += weight
        sizes = self._sizes.get(field)
        damped = {at: scores[at] / (math.sqrt(sizes[at] + 100) if sizes else 1) for at in best}
        top = max(damped.values(), default=1)
        return {self.tests[at]: damped[at] / top for at in best}, {self.tests[at]: word for at, word in best.items()}


def words_of(text: str) -> set[str]:
    """Whole names in one spelling, so that `--enable-lora` meets `enable_lora`, and their parts."""
    return {word for name in set(_IDENTIFIER.findall(text)) for word in _spellings(name)}


def changed_text(old: bytes, new: bytes) -> tuple[str, str]:
    """The lines that differ, and the conditions and definitions that enclose them."""
    before, after = (data.decode("utf-8", "replace").splitlines() for data in (old, new))
    changed, guards = [], set()
    for lines, other in ((before, after), (after, before)):
        surplus = Counter(lines) - Counter(other)
        rare = {line for line, count in Counter(lines).items() if surplus[line] == count and line.strip()}
        numbers = [number for number, line in enumerate(lines) if line in rare][:_MAX_LINES]
        changed += [lines[number] for number in numbers]
        for number in numbers:
            guards.update(_enclosing(lines, number) if lines[number - 1] not in rare else ())
    return "\n".join(changed), "\n".join(guards)


def _enclosing(lines: list[str], number: int) -> Iterator[str]:
    depth = _indent(lines[number])
    for above in range(number - 1, max(number - _MAX_LINES, -1), -1):
        if not depth:
            return
        if lines[above].strip(" \t):") and (indent := _indent(lines[above])) < depth and _GUARD.match(lines[above]):
            depth = indent
            yield " ".join(lines[above : above + (4 if lines[above].endswith("if (") else 1)])


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


@lru_cache(maxsize=2**16)
def _spellings(name: str) -> tuple[str, ...]:
    parts = [part.lower() for part in _PART.findall(name)]
    return "_".join(parts), *(part for part in parts if len(part) > 1)


def _terms_by_test(snapshot: Snapshot, tests: list[str], cache: Cache, version: str) -> Iterator[list[str]]:
    keys = {path: f"terms:{version}:{snapshot.files[path]}" for path in tests}
    stored = cache.get_many(keys.values())
    sources = snapshot.read_many(path for path in tests if keys[path] not in stored)
    fresh = {keys[path]: _terms(data.decode("utf-8", "replace")).encode() for path, data in sources.items()}
    cache.put_many(fresh)
    for path in tests:
        own = (fresh.get(keys[path]) or stored.get(keys[path], b"")).decode().split()
        name = words_of(path.removesuffix(".py"))
        yield [*own, *(NAME + word for word in name), *{NAME_STEM + _stem(word) for word in name}]


def _terms(text: str) -> str:
    settings = words_of(" ".join({"".join(groups) for groups in _SETTING.findall(text)}))
    titles = set(map(_stem, words_of(" ".join(map("".join, _TITLE.findall(text))))))
    fields = {TEXT: words_of(text), SETTING: settings, TITLE_STEM: titles}
    return " ".join(field + word for field, words in fields.items() for word in words)


def _stem(word: str) -> str:
    return word if "_" in word else word[:_STEM]


def _invert(tests: list[str], terms: Iterable[list[str]]) -> tuple[list[dict[str, bytes]], Sizes]:
    holders, lengths, titles = defaultdict(list), [], [0] * len(tests)
    for position, held in enumerate(terms):
        lengths.append(len(held))
        for term in held:
            holders[term].append(position)
    most = max(_COMMON * len(tests), 5)
    buckets: list[dict[str, bytes]] = [{} for _ in range(_BUCKETS)]
    for term, held in holders.items():
        if len(held) <= most:
            buckets[_bucket(term)][term] = array("I", held).tobytes()
        for position in held if term[0] == TITLE_STEM else ():
            titles[position] += 5  # a title has about a fifth of the words of what it stands for
    return buckets, {TEXT: lengths, SETTING: lengths, TITLE_STEM: titles}


def _bucket(term: str) -> int:
    return zlib.crc32(term.encode()) % _BUCKETS
