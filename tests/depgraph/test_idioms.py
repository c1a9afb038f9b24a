"""Idioms of GPU libraries that make a file load much and run little. Each change hits one test and spares the other."""

import pytest

CHANGED = "def work():\n    return 1\n"
AUTOGRAD = """
import torch
from .core import work
guard, _ = torch.amp.pick()
class Op(torch.autograd.Function):
    @staticmethod
    @guard
    def forward(ctx):
        return work()
"""
BY_HAND = """
import importlib
def publish(module):
    for name in module.__all__:
        globals()[name] = getattr(module, name)
publish(importlib.import_module("shop.core"))
"""
PATCHER = """
import shop
def pytest_configure(config):
    owner = shop
    for part in config.parts:
        owner = getattr(owner, part)
    setattr(owner, config.name, None)
"""
LATER = "class Later:\n    def __init__(self, name, space):\n        self.space = space\n"
LOCK = "[[package]]\nname = 'sphinx'\ndependencies = [{ name = 'shop' }]"
CASES = {
    "a decorated autograd step": ({"shop/__init__.py": AUTOGRAD}, "shop.Op.apply()"),
    "a star import by hand": ({"shop/__init__.py": BY_HAND}, "shop.work()"),
    "a decorator under a second name": (
        {
            "shop/__init__.py": "from .core import work\ndef wrap(f):\n    def inner(): return f()\n    return inner\n"
            "def alias(f):\n    return wrap(f)\n@alias\ndef run(): work()"
        },
        "shop.run()",
    ),
    "a model filed with transformers": (
        {
            "shop/__init__.py": "from transformers import AutoModel\nfrom .core import work\n"
            "class Model:\n    def __init__(self): work()\nAutoModel.register(dict, Model)"
        },
        "from transformers import AutoModel; AutoModel.from_config({})",
    ),
    "a walk to what is patched": (
        {"shop/__init__.py": "from .core import work", "tests/conftest.py": PATCHER},
        "shop.work()",
    ),
    "a lazy loader": (
        {"shop/__init__.py": f"from .core import work\n{LATER}x = Later('x', globals())"},
        "shop.work()",
    ),
    "a documentation tool that builds on the project": (
        {
            "shop/__init__.py": "from .core import work",
            "pyproject.toml": "[project]\nname = 'shop'\n[dependency-groups]\ndocs = ['sphinx']\ntests = ['pytest']",
            "uv.lock": LOCK,
        },
        "shop.work()",
    ),
}


@pytest.mark.parametrize(("files", "use"), CASES.values(), ids=CASES)
def test_only_the_user_is_selected(repo, files, use):
    tests = {"tests/test_hit.py": f"import shop\ndef test():\n    {use}", "tests/test_idle.py": "import shop"}
    repo.commit({"shop/core.py": CHANGED, **files, **tests})
    repo.replace("shop/core.py", "1", "2")
    assert repo.selected() == {"tests/test_hit.py"}


def test_looking_for_a_folder_in_a_name_reads_nothing(repo):
    conftest = "def pytest_runtest_setup(item):\n    item.slow = 'tests/ops/' in str(item.path)"
    repo.commit({"tests/conftest.py": conftest, "tests/ops/test_a.py": "x = 1", "tests/test_b.py": ""})
    repo.replace("tests/ops/test_a.py", "1", "2")
    assert repo.selected() == {"tests/ops/test_a.py"}
