from ci_files import CI, FILTERED, PROJECT, running


def found(repo, workflow, rule):
    repo.commit(PROJECT | {CI: workflow})
    return [
        (each["level"], each["line"], each["fix"]) for each in repo.json("audit")["findings"] if each["rule"] == rule
    ]


def test_an_output_that_is_read_must_be_declared(repo):
    assert found(repo, FILTERED, "undeclared-output") == []
    forgotten = FILTERED.replace("      core: ${{ steps.filter.outputs.core }}\n", "")
    assert found(repo, forgotten, "undeclared-output") == [("error", 25, "Add `core` to the `outputs` of `changes`.")]


def test_any_changed_leaves_out_deletions(repo):
    gated = "- {id: files, uses: tj-actions/changed-files@v46}\n"
    gated += "      - if: steps.files.outputs.any_changed == 'true'\n        run:"
    workflow = running("pytest").replace("- run:", gated)
    assert found(repo, workflow, "ignored-deletions") == [("warning", 7, "Use `any_modified`.")]
    assert found(repo, workflow.replace("any_changed", "any_modified"), "ignored-deletions") == []
    assert found(repo, workflow.replace("pytest", "ruff check"), "ignored-deletions") == []
