"""Read the results file of `suitegate run`."""

from typing import BinaryIO

from ...core.errors import InputError
from ...suites.running.results import RESULTS, FileResult
from .lines import split_plain
from .output import Output
from .tally import Tally

MAX_BYTES = 32 << 20


def read_results(stream: BinaryIO, encoding: str, tally: Tally) -> None:
    data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        tally.note(f"It is JSON of more than {MAX_BYTES >> 20} MB, and was not read. Give the JUnit file or the log.")
        return
    try:
        results = RESULTS.load(data.decode(encoding, "replace"), "It")
    except InputError as error:
        tally.note(f"{error.message} {error.remedy}")
        return
    tally.saw("suitegate-run")
    if results.interrupted:
        tally.note("The run was interrupted.")
    for file in results.files:
        _add(file, tally)


def _add(file: FileResult, tally: Tally) -> None:
    if file.status in ("passed", "flaky"):
        tally.passed(file.path, on_retry=file.status == "flaky")
        tally.took(file.path, file.seconds)
    elif file.status == "not_run":
        tally.never_ran(file.path)
    elif file.status == "skipped":
        tally.skipped(file.path)
    else:
        output = Output(tally.paths, split_plain(file.output))
        if file.status == "timeout":
            output.blame(tally, file.path, f"Timed out: {file.reason}", "timeout")
        else:
            output.blame(tally, file.path, f"Failed: {file.reason}")
