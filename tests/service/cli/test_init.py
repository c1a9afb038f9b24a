import os
import subprocess
import sys
from pathlib import Path

import pytest

SUITE = 'name = "kernels"\nbackend = "CUDA"\ntests = ["tests/**"]\n'


@pytest.mark.parametrize(
    ("file", "start"),
    [
        ("suitegate.toml", "[[suites]]"),
        ("pyproject.toml", "[[tool.suitegate.suites]]"),
        ("pyproject.toml", '[[tool."suitegate".suites]]'),
    ],
)
def test_refreshing_the_workflows_keeps_the_settings(repo, file, start):
    repo.commit({file: f"{start}\n{SUITE}", "tests/test_a.py": "", ".github/workflows/suitegate.yml": "old"})
    assert f"Kept the settings in {file}" in repo.cli("init", "--workflows", "--force").stdout
    assert repo.git("status", "--porcelain", ":!.github") == ""
    assert "verdict" in (repo.path / ".github/workflows/suitegate.yml").read_text()
    assert [(job["suite"], job["backend"]) for job in repo.json("run", "--all", "--dry-run")["files"]] == [
        ("kernels", "cuda")
    ]


def test_a_reader_that_leaves_early_gets_every_file_and_no_complaint(repo):
    repo.commit({"tests/test_a.py": ""})
    reading, writing = os.pipe()
    os.close(reading)
    command = [Path(sys.executable).with_name("suitegate"), "init", "--workflows"]
    assert subprocess.run(command, cwd=repo.path, stdout=writing, stderr=subprocess.PIPE).stderr == b""
    assert (repo.path / "suitegate.toml").exists() and (repo.path / ".github/workflows/suitegate.yml").exists()


@pytest.mark.parametrize("line", ['name = ""', 'backend = " "\nname = "a"', 'runner = ""\nname = "a"'])
def test_an_empty_name_is_refused_at_its_line(repo, line):
    repo.commit({"suitegate.toml": f"[[suites]]\n{line}\n"})
    assert f"suitegate.toml:2: bad value for `suites.{line.split()[0]}`: it is empty." in repo.cli("select").stderr
