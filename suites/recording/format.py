"""A recording: what each test file used when it ran. docs/recordings.md describes the file."""

import gzip
import zlib
from collections.abc import Iterable
from typing import Annotated, Any

import msgspec

from .blocks import TOP

KIND, VERSION = "suitegate-recording", 2
SUFFIX = ".sgrec"
MAX_BYTES = 512 << 20  # unpacked
ANY = ""  # as a backend or a suite: the trace counts for each
WHOLE_FILE = "*"

TraceKey = tuple[str, str, str]  # test, backend, suite
Commit = Annotated[str, msgspec.Meta(pattern=r"\A([0-9a-f]{40}|[0-9a-f]{64})\Z")]
Bits = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]+\Z")]
Position = Annotated[int, msgspec.Meta(ge=0)]


class Unreadable(Exception):
    """The message completes the sentence "The recording is ignored:"."""


class Source(msgspec.Struct, eq=False, array_like=True):
    """One version of a file."""

    path: str
    blob: str
    functions: dict[str, str]  # each one's keys of steps, joined; empty for one that no trace ran


class Use(msgspec.Struct, eq=False):
    """What a trace ran of one file. Traces that ran the same share one, so work on it is done once."""

    source: Source
    ran: dict[str, int] = {}  # for each function its steps; none if it was only inspected. A CUDA kernel is one step
    unseen: tuple[str, ...] = ()  # functions, or WHOLE_FILE, of which it is not known whether they ran
    is_common: bool = False  # it may not have run for this test, so it adds no test to those of the graph


class _Facts(msgspec.Struct, frozen=True, omit_defaults=True):
    test: str
    backend: str
    suite: str
    commit: Commit | None = None  # None only in a file of version 1, which has one for all
    time: float = 0
    gap: str | None = None  # why more may have been used than this; such a trace can only add tests
    skipped: list[str] = []  # test cases
    reads: list[str] = []  # files used as a whole: data, JIT sources, source read as text
    listings: list[str] = []  # folders whose contents were listed
    arguments: list[str] = []  # files and folders named to programs that are not Python
    inputs: str = ""  # a digest of those three and of the files that say which packages are installed
    sees_files: bool = True  # False if the three are not known
    sees_kernels: bool = False  # whether CUDA launches were watched
    calls: dict[
        str, list[int]
    ] = {}  # from version 1: each file that ran, and the first lines of the functions that did

    @property
    def key(self) -> TraceKey:
        return self.test, self.backend, self.suite


class Trace(_Facts, frozen=True):
    """One run of one test file in one suite."""

    uses: list[Use] = []


class _StoredTrace(_Facts, frozen=True):
    uses: list[Position] = []


class _StoredUse(msgspec.Struct, frozen=True, array_like=True):
    source: Position
    ran: tuple[tuple[str, Bits], ...]
    unseen: tuple[str, ...]
    is_common: bool


class _Header(msgspec.Struct):
    kind: str = ""
    version: int = 0


class _Stored(_Header, kw_only=True):
    commit: Commit | None = None
    traces: list[_StoredTrace]
    sources: list[Source] = []
    uses: list[_StoredUse] = []


def encode(traces: Iterable[Trace]) -> bytes:
    sources: dict[tuple[str, str], tuple[int, Source]] = {}
    uses: dict[_StoredUse, int] = {}
    placed: dict[Use, int] = {}

    def place(use: Use) -> int:
        if use not in placed:
            path, blob, functions = msgspec.structs.astuple(use.source)
            at, source = sources.setdefault((path, blob), (len(sources), Source(path, blob, {})))
            if functions and not source.functions:
                source.functions = {name: keys if name == TOP else "" for name, keys in functions.items()}
            source.functions |= {name: functions.get(name, "") for name, steps in use.ran.items() if steps}
            ran = tuple((name, f"{steps:x}") for name, steps in sorted(use.ran.items()))
            placed[use] = uses.setdefault(_StoredUse(at, ran, use.unseen, use.is_common), len(uses))
        return placed[use]

    rows = [_StoredTrace(**_fields(trace, uses=[*map(place, trace.uses)])) for trace in traces]
    stored = _Stored(KIND, VERSION, traces=rows, sources=[source for _, source in sources.values()], uses=[*uses])
    return gzip.compress(msgspec.json.encode(stored, order="deterministic"), compresslevel=6, mtime=0)


def decode(packed: bytes) -> list[Trace]:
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
        return _traces(msgspec.json.decode(data, type=_Stored))
    except (zlib.error, msgspec.DecodeError, RecursionError, ValueError, IndexError) as error:
        raise Unreadable(f"it is corrupt, or not a recording ({error})") from None


def _fields(trace: _Facts, **others: object) -> dict[str, Any]:
    return msgspec.structs.asdict(trace) | others


def _traces(stored: _Stored) -> list[Trace]:
    uses = [
        Use(stored.sources[use.source], {name: int(steps, 16) for name, steps in use.ran}, use.unseen, use.is_common)
        for use in stored.uses
    ]
    if not stored.commit and not all(trace.commit for trace in stored.traces):
        raise ValueError("a trace has no commit")
    return [
        Trace(**_fields(trace, commit=trace.commit or stored.commit, uses=[uses[at] for at in trace.uses]))
        for trace in stored.traces
    ]
