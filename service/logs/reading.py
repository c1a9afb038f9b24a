"""Read logs from streams, files, folders and archives."""

import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from ...core.errors import InputError
from .console import ConsoleReader
from .junit import JUnitReader
from .lines import MAX_LOG
from .paths import PathResolver
from .records import LogReport
from .results import read_results
from .tally import Tally

MAX_LOGS = 5000
_HEAD = 4096
_XML = re.compile(r"\s*<(?:\?xml|testsuite|!--)")
_RESULTS = re.compile(r'\s*\{\s*"(?:schema|commit|files|interrupted|seconds)"')
_BROKEN = (OSError, EOFError, zlib.error, zipfile.BadZipFile)


def read_log(stream: IO[bytes], source: str, files: Collection[str] = ()) -> LogReport:
    """Read one console log, JUnit file or results file. `files` are the repository's paths."""
    return _read(stream, source, PathResolver(files))


def read_logs(path: Path, files: Collection[str] = ()) -> list[LogReport]:
    """Read a log, a folder of logs, or a zip or gzip of them."""
    paths = PathResolver(files)
    try:
        if not path.is_dir():
            return list(_read_file(path, path.name, paths))
        names = [found.relative_to(path).as_posix() for found in path.rglob("*") if found.is_file()]
        logs = _job_logs(names, path)
        return [report for name in logs for report in _read_file(path / name, _job_name(name), paths)]
    except zipfile.BadZipFile as error:
        raise InputError(f"{path} is a damaged zip archive: {error}.", "Download it again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.", "Check the path.") from error


def _read_file(path: Path, source: str, paths: PathResolver) -> Iterator[LogReport]:
    _check_size(path.stat().st_size, path)
    with path.open("rb") as stream:
        magic = stream.peek(4)
        if magic.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            yield from _read_archive(zipfile.ZipFile(stream), path, paths)
        else:
            yield _read(gzip.GzipFile(fileobj=stream) if magic.startswith(b"\x1f\x8b") else stream, source, paths)


def _read_archive(archive: zipfile.ZipFile, path: Path, paths: PathResolver) -> Iterator[LogReport]:
    names = _job_logs([name for name in archive.namelist() if not name.endswith("/")], path)
    _check_size(sum(archive.getinfo(name).file_size for name in names), path)
    for name in names:
        try:
            stream = archive.open(name)
        except (RuntimeError, *_BROKEN) as error:  # encrypted, or compressed in an unknown way
            yield LogReport(source=_job_name(name), outcome="unknown", notes=[f"It cannot be unpacked: {error}."])
        else:
            with stream:
                yield _read(stream, _job_name(name), paths)


def _check_size(size: int, path: Path) -> None:
    if size > MAX_LOG:
        raise InputError(f"{path} holds more than {MAX_LOG >> 30} GB of logs.", "Give only the failed jobs' logs.")


def _job_logs(names: list[str], path: Path) -> list[str]:
    """GitHub's archive has `3_JOB.txt` for each job, and often the same lines again as `JOB/1_STEP.txt`."""
    if len(names) > MAX_LOGS:
        raise InputError(f"{path} holds more than {MAX_LOGS:,} files.", "Give only the failed jobs' logs.")
    jobs = {
        str(PurePosixPath(name).with_name(_job_name(PurePosixPath(name).name))) for name in names if name.strip("./")
    }
    logs = [
        name
        for name in sorted(names)
        if str(PurePosixPath(name).parent) not in jobs
        and not re.search(r"(^|/)(__MACOSX/|\.DS_Store$|system\.txt$)", name)
    ]
    if not logs:
        raise InputError(f"{path} holds no logs.", "Give a job's log, a JUnit file or a run's log archive.")
    return logs


def _job_name(name: str) -> str:
    return re.sub(r"^-?\d+_(.+)\.txt$", r"\1", name)


class _Rejoined(io.RawIOBase):
    """A stream with its first bytes put back. It ends where the source breaks, so that the rest is still used."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile, tally: Tally) -> None:
        self._stream, self._tally, self._broken = stream, tally, False
        self.head = b""
        self.head = self.read(_HEAD) or b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # pyright: ignore[reportIncompatibleMethodOverride]
        data, self.head = self.head[: len(buffer)], self.head[len(buffer) :]
        try:
            data = data or (b"" if self._broken else self._stream.read(min(len(buffer), 1 << 16)))
        except _BROKEN as error:
            self._broken = True
            self._tally.note(f"Reading stopped early: {error}.")
        buffer[: len(data)] = data
        return len(data)


def _read(stream: IO[bytes] | gzip.GzipFile, source: str, paths: PathResolver) -> LogReport:
    tally = Tally(source, paths)
    rejoined = _Rejoined(stream, tally)
    encoding = json.detect_encoding(rejoined.head)
    head, whole = rejoined.head.decode(encoding, "replace"), io.BufferedReader(rejoined)
    if _XML.match(head):
        JUnitReader(tally).read(whole)
    elif _RESULTS.match(head):
        read_results(whole, encoding, tally)
    else:
        ConsoleReader(tally).read(io.TextIOWrapper(whole, encoding, "replace"))
    return tally.finish()
