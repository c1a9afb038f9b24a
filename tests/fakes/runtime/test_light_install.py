"""`autospec` needs nothing but the standard library, from Python 3.10 on."""

import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from suitegate.fakes import autospec

ROOT = Path(__file__).parents[3]


def alone(tmp_path, *args):
    (tmp_path / "suitegate").symlink_to(ROOT)
    return subprocess.run([sys.executable, "-S", "-B", *args], cwd=tmp_path, capture_output=True, text=True, env={})


def test_it_runs_without_any_package_and_in_the_syntax_of_3_10(tmp_path):
    (tmp_path / "pool.py").write_text("class Pool:\n    size: int\n    def half(self): return self.size // 2\n")
    code = "import sys; from suitegate.fakes import autospec\n"
    code += "assert autospec('pool.Pool', real=True, size=4).half() == 2\n"
    code += "print(*(m.__file__ for name, m in sys.modules.items() if name.startswith('suitegate')), sep='\\n')"
    done = alone(tmp_path, "-c", code)
    assert done.returncode == 0, done.stderr
    for path in done.stdout.splitlines():
        ast.parse((tmp_path / path).read_bytes(), feature_version=(3, 10))


def test_the_command_says_what_it_lacks(tmp_path):
    done = alone(tmp_path, "-m", "suitegate", "select")
    assert done.returncode == 2 and "without --no-deps" in done.stderr


def test_python_3_10_installs_no_dependency():
    needed = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    assert [one.name for one in needed if not one.marker or one.marker.evaluate({"python_version": "3.10"})] == []


class Open:
    page_size = layer_1_norm = 1

    def __getattr__(self, name):
        return 0


def test_an_open_class_refuses_a_near_miss_and_takes_any_other_name():
    with pytest.raises(AttributeError, match="Did you mean page_size"):
        autospec(Open, pagesize=2)
    fake = autospec(Open, window=3, layer_2_norm=4)
    fake.pagesize = 2
    assert (fake.window, fake.layer_2_norm, fake.pagesize) == (3, 4, 2)
