"""Writes results to stdout and warnings to stderr."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

import click
import msgspec

from ...core.text import printable


def print_json(document: msgspec.Struct | Mapping[str, Any]) -> None:
    fields = msgspec.structs.asdict(document) if isinstance(document, msgspec.Struct) else document
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode({"schema": 1, **fields}), indent=2) + b"\n")
    sys.stdout.buffer.flush()


def print_text(text: str) -> None:
    click.echo(printable(text))


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        click.echo(f"warning: {printable(message)}", err=True)
