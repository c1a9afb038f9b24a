"""Findings in every format. `summary` says what was examined, so that an empty list is never bare."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from ...core.findings import Finding, unified_diff
from ...core.text import markdown_block, markdown_code, markdown_sentence, one_line, plural, some
from .terminal import print_json, print_text

_LONG_DIFF = 4000  # characters


def tally(findings: Sequence[Finding]) -> str:
    errors = sum(finding.level == "error" for finding in findings)
    return f"{plural(errors, 'error')}, {plural(len(findings) - errors, 'warning')}." if findings else "No findings."


def findings_text(findings: Sequence[Finding], summary: str) -> str:
    blocks = []
    for finding in findings:
        lines = [f"{finding.path}:{finding.line}: {finding.level} [{finding.rule}] {finding.message}"]
        lines += [f"    {step.path}:{step.line}  {step.text}" for step in finding.steps]
        if finding.tests:
            lines.append(f"  tests: {some(finding.tests)}")
        if finding.files and not finding.steps:
            lines.append(f"  files: {some(finding.files)}")
        if finding.fix:
            lines.append(f"  fix: {finding.fix}")
        blocks.append("\n".join(map(one_line, lines)))
    return "\n\n".join([*blocks, f"{tally(findings)} {summary}"])


def findings_markdown(findings: Sequence[Finding], summary: str) -> str:
    blocks = [f"**{tally(findings)}** {markdown_sentence(summary)}"]
    for finding in findings:
        place = markdown_code(f"{finding.path}:{finding.line}")
        lines = [f"- **{finding.level}** ({finding.rule}) {place}: {markdown_sentence(finding.message)}"]
        for number, step in enumerate(finding.steps, 1):
            lines.append(f"  {number}. {markdown_code(f'{step.path}:{step.line}')} {markdown_sentence(step.text)}")
        if finding.tests:
            lines.append(f"  - Tests: {some([markdown_code(test) for test in finding.tests], 5)}")
        if finding.files and not finding.steps:
            lines.append(f"  - Files: {some([markdown_code(path) for path in finding.files], 5)}")
        if finding.fix:
            lines.append(f"  - Fix: {markdown_sentence(finding.fix)}")
        if finding.edits:
            diff = unified_diff(finding.edits)
            lines.append(
                f"  - `suitegate fakes check --fix` repairs it{' like this:' if len(diff) < _LONG_DIFF else '.'}"
            )
            lines += [f"    {line}" for line in markdown_block(diff, "diff").split("\n") if len(diff) < _LONG_DIFF]
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def findings_sarif(findings: Sequence[Finding]) -> dict[str, Any]:
    rules = [{"id": rule} for rule in sorted({finding.rule for finding in findings})]
    run = {"tool": {"driver": {"name": "suitegate", "rules": rules}}, "results": [_result(one) for one in findings]}
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def print_nothing_examined(output: str, summary: str, **extra: Any) -> None:
    """As `print_findings`, for a check that had nothing to look at and so must not read as a clean one."""
    if output == "json":
        print_findings([], output, summary, **extra)
    elif output == "sarif":
        document, note = findings_sarif([]), {"level": "warning", "message": _message(summary)}
        document["runs"][0]["invocations"] = [{"executionSuccessful": True, "toolExecutionNotifications": [note]}]
        print(json.dumps(document, indent=2))
    else:
        print_text(markdown_sentence(summary) if output == "markdown" else summary)


def print_findings(findings: Sequence[Finding], output: str, summary: str, **extra: Any) -> None:
    """Print in the format `output`; `extra` holds further keys for JSON."""
    if output == "json":
        print_json({"findings": findings, "summary": summary, **extra})
    elif output == "sarif":
        print(json.dumps(findings_sarif(findings), indent=2))
    else:
        print_text((findings_markdown if output == "markdown" else findings_text)(findings, summary))


def _result(finding: Finding) -> dict[str, Any]:
    result = {
        "ruleId": finding.rule,
        "level": finding.level,
        "message": _message(f"{finding.message} {finding.fix or ''}".strip()),
        "locations": [_location(finding.path, finding.line)],
        "properties": {"tests": list(finding.tests), "files": list(finding.files)},
    }
    if finding.steps:
        flow = [{"location": _location(s.path, s.line) | {"message": _message(s.text)}} for s in finding.steps]
        result["codeFlows"] = [{"threadFlows": [{"locations": flow}]}]
    return result


def _message(text: str) -> dict[str, str]:
    # SARIF reads `[text](target)` as a link, even in plain text.
    return {"text": text.replace("](", "]\\(")}


def _location(path: str, line: int) -> dict[str, Any]:
    return {"physicalLocation": {"artifactLocation": {"uri": quote(path)}, "region": {"startLine": max(line, 1)}}}
