import os
import re
import resource
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from suitegate.core.errors import InputError
from suitegate.core.files import write_file
from suitegate.core.toml import parse_toml

ROOT = Path(__file__).parents[2]


def test_a_rewritten_file_keeps_its_mode_and_its_link(tmp_path):
    (target := tmp_path / "run.sh").write_text("old")
    target.chmod(0o750)
    (link := tmp_path / "link").symlink_to("run.sh")
    write_file(link, "new")
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (True, "new", 0o750)
    assert sorted(os.listdir(tmp_path)) == ["link", "run.sh"]


def test_a_pipe_is_written_to_and_a_folder_is_refused(tmp_path):
    reading, writing = os.pipe()
    write_file(Path(f"/dev/fd/{writing}"), b"data")
    assert os.read(reading, 10) == b"data"
    with pytest.raises(InputError, match="Is a directory"):
        write_file(tmp_path, b"")


@pytest.mark.parametrize(
    "command",
    [
        "audit --apply",
        "audit --write-baseline kept.txt",
        "init --force",
        "init --workflows --force",
        "backtest --html kept.txt",
        "run --all --results kept.txt",
    ],
)
def test_a_full_disk_leaves_every_file_as_it_was(repo, command):
    workflow = "on: {pull_request: {paths: ['tests/**']}}\njobs: {t: {runs-on: x, steps: [run: pytest tests]}}\n"
    files = {"suitegate.toml": "promote_minutes = 1\n", ".github/workflows/suitegate.yml": workflow, "kept.txt": "old"}
    repo.commit(files | {"tax.py": "", "tests/test_tax.py": "import tax\ndef test_tax(): tax.RATE\n"})
    repo.commit({"tax.py": "RATE = 1\n"})
    done = subprocess.run(
        [Path(sys.executable).with_name("suitegate"), *command.split()],
        cwd=repo.path,
        capture_output=True,
        text=True,
        env=os.environ | {"SUITEGATE_CACHE_DIR": os.devnull},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)),
    )
    assert (done.returncode, repo.git("status", "--porcelain")) == (2, "")
    assert "Make room" in done.stderr


def test_only_one_module_parses_toml():
    folders = ("core", "depgraph", "suites", "fakes", "workflows", "service")
    sources = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    assert [path.name for path in sources if re.search(rb"(import|from) tomllib", path.read_bytes())] == ["toml.py"]


@pytest.mark.parametrize(
    "shape", ["KEY = 1", "[KEY]", " [[ KEY ]]", "x = {KEY = 1}", """x = {b = ",'", KEY = "'"}""", "x = [{b=1,KEY=1}]"]
)
@pytest.mark.parametrize("part", ["a.", ' "a.\\"" . ', "'a'\t."])
def test_a_key_may_have_32_parts_wherever_it_stands(shape, part):
    text = shape.replace("KEY", part * 31 + "z")
    assert parse_toml(text.encode("utf-8-sig")) == tomllib.loads(text)
    with pytest.raises(ValueError, match=r"over 32 parts \(at line 2\)"):
        parse_toml("\n" + shape.replace("KEY", part * 32 + "z"))


def test_too_many_tables_and_deep_values_are_refused():
    with pytest.raises(ValueError, match="100,000 tables"):
        parse_toml("".join(f"k{number}{'.a' * 30} = 1\n" for number in range(3400)))
    with pytest.raises(ValueError, match="nested"):
        parse_toml("a = " + "[" * 5000)
