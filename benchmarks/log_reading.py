"""Time and peak memory of reading large logs: `python benchmarks/log_reading.py [MEGABYTES]`.

Each log is generated while it is read, in a process of its own, and ends with a failure that must be found.
"""

import io
import itertools
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

from suitegate.service.logs.reading import read_log

STAMP = "2026-03-02T09:00:00.1234567Z "
TRACEBACK = 'Traceback (most recent call last):\n  File "/src/pool.py", line {0}, in read\n    x\nKeyError: k{0}\n'
END = "\nBegin (0/1):\npython3 tests/test_last.py\n✗ FAILED: tests/test_last.py returned exit code 1\n"
XML_END = '<testcase classname="tests.test_last" name="t"><failure message="no"/></testcase></testsuite>'
SHAPES: dict[str, tuple[str, Callable[[int], str], str]] = {
    "server output": ("", lambda n: f"{STAMP}\x1b[32m[TP0] Decode batch. #running-req: {n}, usage: 0.1\x1b[0m\n", END),
    "one line": ("", lambda n: "x" * 100, END),
    "tracebacks": ("", TRACEBACK.format, END),
    "pytest results": ("", lambda n: f"tests/test_{n}.py::test_case[{n}] PASSED  [ 10%]\n", END),
    "junit": ("<testsuite>", lambda n: f'<testcase classname="tests.test_{n % 900}.T" name="t{n}"/>\n', XML_END),
}


class Generated(io.RawIOBase):
    def __init__(self, shape: str, size: int) -> None:
        self.generating = 0.0
        self._blocks, self._block = self._generate(shape, size), io.BytesIO()

    def _generate(self, shape: str, size: int) -> Iterator[bytes]:
        start, piece, end = SHAPES[shape]
        yield start.encode() or b"\n"
        numbers = itertools.count()
        while size > 0:
            began = time.process_time()
            block = "".join(map(piece, itertools.islice(numbers, 5000))).encode()
            self.generating += time.process_time() - began
            size -= len(block)
            yield block
        yield end.encode()

    def read(self, size: int = -1) -> bytes:
        if not (data := self._block.read(size)):
            self._block = io.BytesIO(next(self._blocks, b""))
        return data or self._block.read(size)


def measure(shape: str, megabytes: int) -> None:
    stream, began = Generated(shape, megabytes << 20), time.process_time()
    report = read_log(stream, shape)
    seconds = time.process_time() - began - stream.generating
    assert report.failure_of("tests/test_last.py"), report.notes
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{shape:15} {megabytes} MB  {seconds:6.1f} CPU s  peak {peak:.0f} MB")


if __name__ == "__main__":
    if len(sys.argv) > 2:
        measure(sys.argv[2], int(sys.argv[1]))
    else:
        for name in SHAPES:
            subprocess.run([sys.executable, __file__, [*sys.argv, "1024"][1], name], check=True)
