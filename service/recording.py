"""Starts and saves a recording, for the command line and the Action alike."""

from pathlib import Path

import click

from ..core.errors import InputError
from ..core.files import write_file
from ..core.git.repository import split_paths
from ..core.text import some
from ..suites.project import Project
from ..suites.recording.format import Trace, encode
from ..suites.recording.session import Session
from ..suites.recording.store import add_to
from .planning.projects import work_tree
from .render.recording import gaps, summary
from .render.terminal import warn


def start_session(project: Project, target: Path) -> Session:
    root, repo = work_tree(project), project.repo
    if not repo.find("HEAD"):
        raise InputError("A recording is tied to a commit, and this repository has none.", "Commit first.")
    if edited := split_paths(repo.run("diff", "--name-only", "--ignore-submodules=untracked", "-z", "HEAD", "--")):
        problem = f"A recording is tied to a commit, but {some(edited)} differs from HEAD."
        raise InputError(problem, "Commit or restore it first.")
    if not target.exists():  # better refused now than after hours of tests
        write_file(target, encode([]))
    return Session(repo, root, project.cache)


def save_traces(traces: list[Trace], target: Path) -> None:
    stored = add_to(target, traces)
    warn(gaps(traces, stored))
    click.echo(summary(stored, target), err=True)
