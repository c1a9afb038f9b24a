"""A recording: what each test file used when it ran at one commit."""

import gzip
import zlib
from collections.abc import Iterable
from typing import Annotated

import msgspec

KIND, VERSION = "suitegate-recording", 1
SUFFIX = ".sgrec"
MAX_BYTES = 512 << 20  # unpacked

TraceKey = tuple[str, str, str]  # test, backend, suite


class Unreadable(Exception):
    """The message completes the sentence "The recording is ignored:"."""


class Trace(msgspec.Struct, frozen=True, omit_defaults=True):
    """One test file in one suite. Paths are the repository's, and lines are the commit's."""

    test: str
    backend: str
    suite: str
    calls: dict[str, list[int]] = {}  # each file whose code ran, and the first lines of the functions that did
    reads: list[str] = []  # files used as a whole: data, JIT sources, source read as text
    listings: list[str] = []  # folders whose contents were listed
    arguments: list[str] = []  # files and folders named to programs that are not Python
    gap: str | None = None  # why more may have been used than this; such a trace can only add tests

    @property
    def key(self) -> TraceKey:
        return self.test, self.backend, self.suite


class Recording(msgspec.Struct, frozen=True, kw_only=True):
    kind: str = KIND
    version: int = VERSION
    commit: Annotated[str, msgspec.Meta(pattern=r"\A([0-9a-f]{40}|[0-9a-f]{64})\Z")]
    traces: list[Trace]


class _Header(msgspec.Struct):
    kind: str = ""
    version: int = 0


def encode(recording: Recording) -> bytes:
    return gzip.compress(msgspec.json.encode(recording, order="deterministic"), compresslevel=6, mtime=0)


def decode(packed: bytes) -> Recording:
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 16)
    try:
        data = unpacker.decompress(packed, MAX_BYTES)
        if not unpacker.eof:
            raise Unreadable(
                f"it unpacks to over {MAX_BYTES >> 20} MiB" if len(data) == MAX_BYTES else "it is cut short"
            )
        header = msgspec.json.decode(data, type=_Header)
        if header.kind != KIND:
            raise Unreadable("it was not written by `suitegate record`")
        if header.version > VERSION:
            raise Unreadable(f"it has format {header.version}, and this suitegate reads up to {VERSION}; upgrade")
        return msgspec.json.decode(data, type=Recording)
    except (zlib.error, msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise Unreadable(f"it is corrupt, or not a recording ({error})") from None


def merge(commit: str, traces: Iterable[Trace]) -> Recording:
    """Runs of one file in one suite add up, and one whole run among them is enough to vouch for the sum."""
    merged: dict[TraceKey, Trace] = {}
    for trace in traces:
        merged[trace.key] = _sum(merged[trace.key], trace) if trace.key in merged else trace
    return Recording(commit=commit, traces=[merged[key] for key in sorted(merged)])


def _sum(first: Trace, second: Trace) -> Trace:
    calls = {
        path: sorted({*first.calls.get(path, ()), *second.calls.get(path, ())}) for path in first.calls | second.calls
    }
    return Trace(
        *first.key,
        calls=calls,
        reads=sorted({*first.reads, *second.reads}),
        listings=sorted({*first.listings, *second.listings}),
        arguments=sorted({*first.arguments, *second.arguments}),
        gap=min(first.gap, second.gap) if first.gap and second.gap else None,
    )
