"""Applies edits to a filter's text, so that comments, quoting and line ends stay as they are."""

import json
import re
from collections.abc import Sequence

from ...core.git.snapshot import Snapshot
from ..files import yamlfile
from ..files.problems import Unreadable
from ..filters.path_filters import PathFilter
from .remedies import Edit

_ITEM = re.compile(r"(\s*-\s+)(['\"]?)")


def edited_files(snapshot: Snapshot, edits: Sequence[tuple[PathFilter, Edit]]) -> tuple[dict[str, bytes], list[Edit]]:
    """The new content of each file that changes, and the edits that must be made by hand."""
    files, refused = {}, []
    for path in sorted({edit.path for _, edit in edits}):
        before = snapshot.read(path)
        after, by_hand = _apply(before, [each for each in edits if each[1].path == path])
        refused += by_hand
        files |= {path: after} if after != before else {}
    return files, refused


def _apply(source: bytes, edits: Sequence[tuple[PathFilter, Edit]]) -> tuple[bytes, list[Edit]]:
    lines = [line.decode(errors="surrogateescape") for line in source.splitlines(keepends=True)]
    refused, done = [], set()
    for gate, edit in edits:
        trial = list(lines)  # an entry may grow to several lines or none, so line numbers stay valid
        rules = [rule for rule in gate.rules if rule.written]
        add = [pattern for pattern in edit.add if (gate.line, pattern) not in done]
        remove = [rule for rule in rules if rule.pattern in edit.remove and (rule.line, rule.pattern) not in done]
        # Patterns that come from an alias belong to other filters too.
        own = [rule for rule in rules if rule.line >= gate.line]
        fits = all(_remove(trial, rule.line - 1, rule.pattern) for rule in remove)
        if add and own:
            fits = fits and _add(trial, own[-1].line - 1, str(own[-1].written), add, gate)
        elif add:
            fits = fits and _add_after_alias(trial, gate.line - 1, add)
        if fits and _is_valid(trial):
            lines = trial
            done |= {(gate.line, pattern) for pattern in add} | {(rule.line, rule.pattern) for rule in remove}
        else:
            refused.append(edit)
    return _joined(lines), refused


def _joined(lines: list[str]) -> bytes:
    return "".join(lines).encode(errors="surrogateescape")


def _is_valid(lines: list[str]) -> bool:
    try:
        return yamlfile.load(_joined(lines)) is not None
    except Unreadable:
        return False


def _quoted(pattern: str, quote: str) -> str:
    if not quote and re.fullmatch(r"[\w.][\w./*-]*", pattern):
        return pattern
    return json.dumps(pattern, ensure_ascii=False) if quote == '"' else "'" + pattern.replace("'", "''") + "'"


def _written(pattern: str) -> str:
    return rf"""(['"]?){re.escape(pattern)}\1"""


def _append(lines: list[str], at: int, new: list[str]) -> bool:
    ending = "\r\n" if lines[0].endswith("\r\n") else "\n"
    lines[at] += "".join(line + ending if lines[at].endswith("\n") else ending + line for line in new)
    return True


def _add(lines: list[str], at: int, last: str, patterns: list[str], gate: PathFilter) -> bool:
    line = lines[at].partition("\n")[0] if at < len(lines) else ""
    found = [*re.finditer(rf"(?<![^\s\[,]){_written(last)}(?![^\s\],])", line.partition(" #")[0])]
    if not found:
        return False
    start, end, quote = found[-1].start(), found[-1].end(), found[-1][1]
    before, items = line[:start], [_quoted(pattern, quote) for pattern in patterns]
    if re.fullmatch(r"\s*-\s+([\w|]+:\s+)?", before):
        return _append(
            lines, at, [before.partition("-")[0] + re.sub(r"^\s*(-\s+).*", r"\1", before) + i for i in items]
        )
    if gate.dialect == "micromatch" and not before.strip() and not quote:
        return _append(lines, at, [before + pattern for pattern in patterns])
    in_flow_list = re.search(r"[\[,]\s*$|^\s*$", before)
    if not in_flow_list and (gate.dialect == "micromatch" or not re.search(r":\s+$", before)):
        return False
    listed = ", ".join([line[start:end], *items])
    lines[at] = before + (listed if in_flow_list else f"[{listed}]") + lines[at][end:]
    return True


def _add_after_alias(lines: list[str], at: int, patterns: list[str]) -> bool:
    item = _ITEM.match(lines[at + 1]) if at + 1 < len(lines) else None
    return bool(item) and _append(lines, at + 1, [item[1] + _quoted(pattern, "'") for pattern in patterns])


def _remove(lines: list[str], at: int, pattern: str) -> bool:
    if at >= len(lines):
        return False
    written = _written(pattern)
    if whole := re.match(rf"\s*-\s+{written}[ \t]*(#[^\r\n]*)?(\r?\n|$)", lines[at]):
        comment = re.sub(r"-.*", "", whole[0], count=1, flags=re.DOTALL) + whole[2] + whole[3] if whole[2] else ""
        lines[at] = comment + lines[at][whole.end() :]
        return True
    for form in (rf"(?<=[\[\s,]){written}\s*, ?", rf",\s*{written}(?=\s*\])", rf"(?<=\[)\s*{written}\s*(?=\])"):
        lines[at], count = re.subn(form, "", lines[at], count=1)
        if count:
            return True
    return False
