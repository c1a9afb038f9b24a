"""Reading and writing the files that the user names, and turning their bytes into text."""

import errno
import os
import stat
import sys
from contextlib import nullcontext, suppress
from pathlib import Path

from .errors import InputError

_REMEDIES = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "Make room for it. The file is as it was."),
    **dict.fromkeys((errno.EACCES, errno.EPERM), "Mend the permissions of the file and of its folder."),
}


def read_within(path: Path | None, mebibytes: int, remedy: str) -> bytes:
    """A file, or with None standard input. Its size is not asked for first, since it may be a pipe."""
    name = path or "Standard input"
    try:
        with path.open("rb") if path else nullcontext(sys.stdin.buffer) as file:
            data = file.read((mebibytes << 20) + 1)
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.", remedy) from None
    if len(data) > mebibytes << 20:
        raise InputError(f"{name} is over the limit of {mebibytes} MiB.", remedy)
    return data


def decode(data: bytes, *, strict: bool = False) -> str:
    """UTF-8, without a byte order mark. Other bytes are replaced, or with `strict` raise a UnicodeDecodeError."""
    return data.decode("utf-8-sig", "strict" if strict else "replace")


def write_file(path: Path, content: bytes | str, *, private: bool = False) -> None:
    """All or nothing: after a failure or a kill, the old file is whole. Its mode, owner and symbolic links stay.

    Missing folders are made. A new `private` file can be read by its owner alone.
    """
    data = content if isinstance(content, bytes) else content.encode(errors="replace")
    try:
        if is_stream(path):
            path.write_bytes(data)
        else:
            _replace(Path(os.path.realpath(path)), data, 0o600 if private else 0o666)
    except BrokenPipeError:
        raise  # the reader has left, as `head` does
    except OSError as error:
        remedy = _REMEDIES.get(error.errno or 0, "Name a file in a writable folder.")
        raise InputError(f"{path} cannot be written: {error.strerror}.", remedy) from None


def is_stream(path: Path) -> bool:
    """Whether it is a device, a pipe or an open descriptor, which can be written to but not replaced."""
    is_descriptor = os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return is_descriptor or (os.path.exists(path) and not os.path.isfile(path))


def _replace(path: Path, data: bytes, mode: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    old = path.stat() if path.exists() else None
    if old and not os.access(path, os.W_OK):  # renaming would ignore that the file is read-only
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    partial = path.with_name(f".suitegate-{os.urandom(6).hex()}.partial")
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            if old:
                with suppress(OSError):  # only root may give a file away, and some file systems have no modes
                    os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
