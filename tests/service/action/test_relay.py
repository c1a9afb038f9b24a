"""The bot posts the report of a fork's run, whose own token cannot."""

import io
import json
import zipfile

import pytest
from github_shop import CULPRIT, TAX, tax, workspace
from github_standin import READ_ONLY_TOKEN
from github_world import public
from markdown_it import MarkdownIt

from suitegate.service.bot.events import handle


def planned(github, step, files):
    run = github.start_run(pull=github.open_pull(files, fork=True))
    step(run, token=READ_ONLY_TOKEN)
    return run


def uploaded(github):
    return json.loads(zipfile.ZipFile(io.BytesIO(github.artifacts[max(github.artifacts)]["_zip"])).read("report.json"))


def relayed(github, run, report):
    github.upload(run, "suitegate-report", {"report.json": report if isinstance(report, bytes) else json.dumps(report)})
    return " ".join(handle(workspace(github), "workflow_run", github.finish(run, "success")))


def test_the_relay_posts_a_forks_plan_where_the_run_belongs_and_nowhere_else(github, step):
    other = github.open_pull(tax(5))
    run = planned(github, step, tax(21))
    report = uploaded(github)
    assert not github.comments
    assert "not about that run's pull request" in relayed(github, run, report | {"pull": other})
    assert "version 2" in relayed(github, run, report | {"version": 2})
    assert "not a report" in relayed(github, run, b"[" * 100_000)
    absurd = report["plan"] | {"seconds": -1e308, "full_seconds": 1e-308}
    assert "make no sense" in relayed(github, run, report | {"plan": absurd})
    assert not github.comments
    relayed(github, run, report)
    (comment,) = github.replies(2)
    github.update_pull(2, tax(22))
    relayed(github, run, report | {"shadow": True})
    assert github.replies(2) == [comment]
    assert TAX in comment


@pytest.mark.parametrize(
    "attack", ["[x](http://e.invalid) @all", "`\n\n# <img src=e>|`", "```\n</details>\n<img src=e>"]
)
def test_no_string_of_a_relayed_report_adds_markup(github, step, attack):
    run = planned(github, step, CULPRIT)
    step(run, "verdict", token=READ_ONLY_TOKEN)
    report = uploaded(github)
    report["plan"] |= {"warnings": ["w"], "widened": [{"path": "p", "reason": "r", "everything": False}], "rerun": "r"}
    report["verdict"] |= {"notes": ["n"], "not_ours": [dict.fromkeys(("job", "test", "cause", "evidence"), "x")]}

    def poisoned(value, key=""):
        if isinstance(value, dict):
            return {name: poisoned(part, name) for name, part in value.items()}
        if isinstance(value, list):
            return [poisoned(part) for part in value]
        return attack if isinstance(value, str) and key not in ("status", "level") else value

    relayed(github, run, poisoned(report | {"parent": 1, "inherited": ["i"]}) | {"head": report["head"]})
    (comment,) = github.replies(1)
    blocks = MarkdownIt("commonmark").enable("table").parse(comment)
    pieces = [piece for block in blocks for piece in block.children or [block]]
    assert not [piece for piece in pieces if piece.type in ("link_open", "image")]
    assert not [piece for piece in pieces if piece.type.startswith("html") and "<img" in piece.content]
    assert not [piece for piece in pieces if piece.type == "text" and "@all" in piece.content]


def test_a_push_marks_a_forks_comment_as_outdated(github, step):
    relayed(github, planned(github, step, tax(21)), uploaded(github))
    github.update_pull(1, tax(22))
    run = github.start_run(pull=1)
    for _ in range(2):
        handle(
            workspace(github), "workflow_run", github.emit("workflow_run", action="requested", workflow_run=public(run))
        )
    assert github.replies(1)[0].count("Outdated") == 1
    step(run, token=READ_ONLY_TOKEN)
    relayed(github, run, uploaded(github))
    assert "Outdated" not in github.replies(1)[0]


def test_a_newer_run_that_awaits_approval_does_not_silence_a_report(github, step):
    run = planned(github, step, tax(21))
    github.finish(github.start_run(pull=1), "action_required")
    assert "Posted the plan" in relayed(github, run, uploaded(github))
