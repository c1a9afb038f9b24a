"""`suitegate only`"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from ....core.errors import InputError
from ....core.text import plural, some
from ..options import config_option, open_project, repo_option


@click.command("only", context_settings={"allow_interspersed_args": False})
@click.option("--files", envvar="SUITEGATE_ONLY", default="", metavar="JSON", help="[default: $SUITEGATE_ONLY]")
@repo_option
@config_option
@click.argument("words", nargs=-1, required=True, metavar="-- COMMAND...")
def command(files: str, repo: Path, config: Path | None, words: tuple[str, ...]) -> None:
    """Run your own test runner, kept to a list of test files.

    The list is JSON, with paths from the repository's root. An empty one runs nothing and passes. With none, or `null`,
    the command runs as it is.
    """
    from ....suites.running.injected.suitegate_only import ONLY, SORTED_TESTS, listed_files
    from ....suites.running.jobs import INJECTED_FOLDER
    from ...planning.projects import work_tree

    try:
        kept, barred = listed_files(files)
    except ValueError as error:
        raise InputError(*str(error).replace(". ", ".\n", 1).splitlines()) from None
    env = {name: value for name, value in os.environ.items() if name != ONLY}
    if kept == []:
        click.echo("suitegate: the list has no test file, so nothing ran.", err=True)
        return
    if kept is None and not barred:
        sys.exit(_run(words, env))
    project = open_project(repo, config=config)
    root, tests = work_tree(project), project.registry(project.snapshot(None)).tests
    if missing := [path for path in kept or () if not os.path.isfile(root / path)]:
        raise InputError(f"There is no test file {some(missing)}.", "Give paths from the repository's root.")
    # A file that should register and does not stays in sight, so that the runner's own check finds it.
    known = {os.path.realpath(root / path) for path, test in tests.items() if test.entries or not test.must_register}
    keep = known if kept is None else {os.path.realpath(root / path) for path in kept}
    keep = keep - {os.path.realpath(root / path) for path in barred}
    click.echo(f"suitegate: keeping {len(keep):,} of {plural(len(known), 'test file')}.", err=True)
    with tempfile.NamedTemporaryFile("w", prefix="suitegate-", suffix=".json") as sorted_tests:
        json.dump([sorted(keep), sorted(known - keep)], sorted_tests)
        sorted_tests.flush()
        env[SORTED_TESTS] = sorted_tests.name
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(INJECTED_FOLDER), env.get("PYTHONPATH")]))
        env["PYTEST_PLUGINS"] = ",".join(filter(None, [env.get("PYTEST_PLUGINS"), "suitegate_only"]))
        sys.exit(_run(words, env))


def _run(words: Sequence[str], env: Mapping[str, str]) -> int:
    try:
        process = subprocess.Popen(words, env=env)
    except OSError as error:
        raise InputError(f"`{words[0]}` cannot be started: {error.strerror}.", "Check its name and PATH.") from None
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda received, _: process.send_signal(received))
    status = process.wait()
    return status if status >= 0 else 128 - status
