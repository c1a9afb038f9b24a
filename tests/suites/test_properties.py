"""Seeded properties of selection over generated projects, checked by running their tests."""

import json
import os
import random
import subprocess
import sys

import pytest
from generated import edit, generate

SEEDS = range(int(os.environ.get("SUITEGATE_TEST_SEEDS", "6")))
RUN_EACH_ALONE = """
import glob, json, runpy, sys
outcomes = {}
for path in sorted(glob.glob("tests/test_*.py")):
    for name in [name for name in sys.modules if name.startswith("pkg")]:
        del sys.modules[name]
    try:
        outcomes[path] = runpy.run_path(path)["test"]()
    except Exception as error:
        outcomes[path] = type(error).__name__
print(json.dumps(outcomes))
"""


def outcomes(repo):
    return json.loads(subprocess.check_output([sys.executable, "-BSc", RUN_EACH_ALONE], cwd=repo.path))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_test_whose_outcome_changes_was_selected(repo, seed):
    chance = random.Random(seed)
    files = generate(chance)
    repo.commit(files)
    before, broken, spared = outcomes(repo), 0, 0
    assert all(isinstance(value, int) for value in before.values())
    for _ in range(12):
        change = edit(chance, files)
        repo.write(change)
        failing = {path for path, value in outcomes(repo).items() if value != before[path]}
        selected = repo.selected()
        assert failing <= selected, repo.git("diff")
        broken, spared = broken + len(failing), spared + len(before) - len(selected)
        repo.write({path: files[path] for path in change})
    assert broken
    assert spared


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_a_cached_plan_equals_a_cold_one(repo, seed, tmp_path, monkeypatch):
    chance = random.Random(seed)
    files = generate(chance)
    repo.commit(files)
    for step in range(4):
        change = edit(chance, files)
        files = {path: text for path, text in (files | change).items() if text is not None}
        repo.commit(change)
        plans = []
        for folder in ("kept", "kept", f"cold {step}"):
            monkeypatch.setenv("SUITEGATE_CACHE_DIR", str(tmp_path / folder))
            plans.append(repo.json("select", "--base", "HEAD^", "--head", "HEAD"))
        assert plans[0] == plans[1] == plans[2]


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_comments_select_only_tests_that_read_the_text(repo, seed):
    chance = random.Random(seed)
    files = generate(chance)
    repo.commit(files | {"tests/test_text.py": "def test():\n    open('pkg/m0.py').read()"})
    commented = {
        path: "".join(line + chance.choice(["\n", "  # note\n", "\n\n", "\n# note\n"]) for line in text.splitlines())
        for path, text in files.items()
    }
    repo.write(commented)
    assert repo.selected() == {"tests/test_text.py"}
