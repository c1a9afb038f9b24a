import subprocess

import pytest
from ci_files import CI, FILTERED, POOL, PROJECT, REGISTERED, registered_test, running

HEADS = {
    "block list": "\n  pull_request:\n    paths:\n      - tests/**  # why\n      - 'shop/kernels/**'\n",
    "flow list": "{pull_request: {paths: [tests/**, 'shop/kernels/**']}}  # why",
    "ignored": "\n  pull_request:\n    paths-ignore:\n      - shop/core/**  # why\n      - README.md\n",
    "ignored, in a flow list": "{pull_request: {paths-ignore: [README.md, shop/core/**]}}  # why",
    "excluded": "{pull_request: {paths: ['**.py', '!shop/core/**']}}  # why",
}
CHANGED_FILES = """\
on: pull_request
jobs:
  test:
    steps:
      - id: f
        uses: tj-actions/changed-files@v46
        with:
          files: |
            # why
            tests/**
      - if: steps.f.outputs.any_modified == 'true'
        run: pytest
"""
ONE_PATTERN = FILTERED.replace('              - "shop/**"\n              - "tests/core/**"\n', "").replace(
    "            core:\n", "            core: 'tests/core/**'  # why\n"
)
WORKFLOWS = {name: running("pytest", on) for name, on in HEADS.items()}
WORKFLOWS |= {"changed-files": CHANGED_FILES, "one pattern": ONE_PATTERN}


@pytest.mark.parametrize("name", WORKFLOWS)
def test_applying_closes_the_gaps_and_keeps_comments_and_line_ends(repo, name):
    repo.commit(PROJECT | {CI: WORKFLOWS[name].replace("\n", "\r\n").encode("utf-8-sig")})
    assert repo.json("audit", "--apply")["fixes"]
    edited = (repo.path / CI).read_bytes()
    assert edited.startswith(b"\xef\xbb\xbf")
    assert b"# why" in edited
    assert edited.count(b"\n") == edited.count(b"\r\n")
    assert repo.json("audit")["findings"] == []


def test_the_printed_fix_is_a_patch_with_its_cost(repo):
    repo.commit(PROJECT | {CI: FILTERED})
    for number in (2, 3, 4):
        repo.commit({POOL: f"def size():\n    return {number}\n"})
    printed = repo.cli("audit", "--fix", "--filter", "kernels").stdout
    assert "(+0.5 GPU minutes over those commits)" in printed
    assert repo.git("status", "--short") == ""
    subprocess.run(["git", "apply"], cwd=repo.path, input=printed, text=True, check=True)
    added = ['"shop/core/__init__.py"', f'"{POOL}"', '"shop/__init__.py"']
    expected = "their tests\n" + "".join(f"              - {pattern}\n" for pattern in added)
    assert (repo.path / CI).read_text() == FILTERED.replace("their tests\n", expected)


def test_moving_the_test_is_offered_where_it_is_cheaper(repo):
    text = FILTERED.replace("tests/core/**", "suites/**").replace("tests/kernels/**", "suites/**")
    for folder, suite in (("core", "unit"), ("kernels", "kernel")):
        text = text.replace(f"pytest tests/{folder}", f"python run_suite.py --suite {suite}-1-gpu")
    tests = {f"suites/{number}.py": registered_test("kernel-1-gpu") for number in range(3)}
    tests["suites/pool.py"] = registered_test("kernel-1-gpu", "import shop.core.pool")
    repo.commit(PROJECT | REGISTERED | tests | {CI: text, "suites/unit.py": registered_test("unit-1-gpu")})
    repo.commit({POOL: "SIZE = 2\n"})
    fix = repo.json("audit", "--fix")["fixes"][0]
    assert (fix["edit"]["seconds"], fix["move"]) == (240, {"suites": ["unit-1-gpu"], "seconds": 60})


def test_applying_needs_a_working_tree(repo):
    repo.commit(PROJECT | {CI: FILTERED})
    assert repo.cli("audit", "--apply", "--head", "main").returncode == 2
