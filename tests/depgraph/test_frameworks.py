"""Code and data that a framework or a plugin finds by convention, so that no code of the project names them."""

import pytest

RATE = "def rate():\n    return 1\n"
LAZY = "import lazy_loader as lazy\n__getattr__, __dir__, __all__ = lazy.{}"
STUBBED = {
    "shop/__init__.py": LAZY.format("attach_stub(__name__, __file__)"),
    "shop/__init__.pyi": "from .tax import rate  # 1",
}
HOOKED = "class A:\n    @classmethod\n    def __subclasshook__(cls, other): return 1"
PROTOCOL = "from typing import *\n@runtime_checkable\nclass A(Protocol):\n    def b1(self): ..."
FILED = "from transformers import AutoModel\nclass M:\n    def __init__(self): return 1\nAutoModel.register(dict, M)"
SHELL = "import subprocess; subprocess.run({!r}, shell=True)"
# The files beside shop/tax.py, the test's body, and the file in which 1 becomes 2.
CASES = {
    "a snapshot": ({"tests/__snapshots__/test_hit.ambr": "1"}, "pass", "tests/__snapshots__/test_hit.ambr"),
    "a regression file": ({"tests/test_hit/test.md": "1"}, "pass", "tests/test_hit/test.md"),
    "examples in the docs": ({"docs/a.md": "1"}, "find_examples('docs')", "docs/a.md"),
    "a lazy table": ({"shop/__init__.py": LAZY.format("attach(__name__, {'tax': ['rate']})")}, "shop.rate()", None),
    "a lazy stub's target": (STUBBED, "shop.rate()", None),
    "a subclass hook": ({"shop/tax.py": HOOKED}, "from shop.tax import A; isinstance(0, A)", None),
    "a protocol's member": ({"shop/tax.py": PROTOCOL}, "from shop.tax import A; isinstance(0, A)", None),
    "a pipeline": ({"shop/tax.py": FILED}, "import shop.tax, transformers; transformers.pipeline('x')", None),
    "a server's target": ({}, SHELL.format("uvicorn shop.tax:rate --factory"), None),
    "code on a command line": ({}, SHELL.format('python -c "from shop.tax import rate; rate()"'), None),
    "a list of submodules": ({}, "__import__('shop', fromlist=['tax']).tax.rate()", None),
}
DJANGO = {
    "shop/settings.py": "ROOT_URLCONF = 'shop.urls'\nHANDLER = 'shop.tax.rate'",
    "shop/urls.py": "from . import tax\nurlpatterns = [path('', tax.rate)]",
}


def selected(repo, files, body="pass", changed=None):
    tests = {"tests/test_hit.py": f"import shop\ndef test():\n    {body}", "tests/test_idle.py": "import shop"}
    repo.commit({"shop/__init__.py": "", "shop/tax.py": RATE, **tests, **files})
    repo.replace(changed or "shop/tax.py", "1", "2")
    return repo.selected()


@pytest.mark.parametrize(("files", "body", "changed"), CASES.values(), ids=CASES)
def test_only_its_user_is_selected(repo, files, body, changed):
    assert selected(repo, files, body, changed) == {"tests/test_hit.py"}


@pytest.mark.parametrize(
    ("files", "changed"),
    [
        (DJANGO | {"manage.py": ""}, None),
        (DJANGO | {"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = shop.settings"}, None),
        ({"pytest.ini": "[pytest]\nfilterwarnings = ignore::shop.tax.W1", "shop/tax.py": "class W1: ..."}, None),
        (STUBBED, "shop/__init__.pyi"),
    ],
    ids=["a django project", "a settings module", "a warning filter", "a lazy stub"],
)
def test_what_every_test_loads(repo, files, changed):
    assert selected(repo, files, changed=changed) == {"tests/test_hit.py", "tests/test_idle.py"}
