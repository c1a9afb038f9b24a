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
CALLS = "from shop.tax import rate\nrate()"
PROGRAM = {"shop/train.py": "from shop.tax import rate\nif __name__ == '__main__': rate()"}
INNER = {"tests/inner.py": "from shop.tax import rate\ndef test(): rate()"}
PLUGIN = "[project.entry-points.'vllm.general_plugins']\nours = 'shop.tax:rate'"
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
    "an include in a string": ({"inc/attn.cuh": "1"}, "load_inline('#include <attn.cuh>\\nvoid f();')", "inc/attn.cuh"),
    "a stem and a suffix": ({"csrc/norm.cu": "1"}, "[jit(name + '.cu') for name in ['norm']]", "csrc/norm.cu"),
    "settings beside settings": ({"c/a.yaml": "defaults: [base]", "c/base.yaml": "1"}, "go('c/a.yaml')", "c/base.yaml"),
    "a list of files": ({"c/all.txt": "m2.yaml\r\n", "c/m2.yaml": "1"}, "load('c/all.txt')", "c/m2.yaml"),
    "a here-document": ({"go.sh": f"python - <<END\n{CALLS}\nEND"}, SHELL.format("bash go.sh"), None),
    "a program with no suffix": ({"bin/tool": CALLS}, SHELL.format("tool --all"), None),
    "torchrun's module": (PROGRAM, "run(['torchrun', '--module', 'shop.train'])", None),
    "a module's file": (PROGRAM, "import subprocess, shop.train; subprocess.run(['py', shop.train.__file__])", None),
    "a pytest of its own": (INNER, "import pytest; pytest.main(['tests/inner.py::test'])", None),
    "a module's doctests": (
        {"shop/tax.py": f"'>>> rate()'\n{RATE}"},
        "import shop.tax; doctest.testmod(shop.tax)",
        None,
    ),
    "a host library's plugin": ({"pyproject.toml": PLUGIN}, "import vllm", None),
    "a Cython module": ({"shop/fast.pyx": CALLS}, "from shop import fast", None),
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


def test_a_new_module_is_not_taken_for_its_namesake_in_another_library(repo):
    tests = {"tests/test_hit.py": "import acme.decoders", "tests/test_idle.py": "import shop, tokenizers.decoders"}
    repo.commit({"shop/__init__.py": "", **tests})
    repo.write({"shop/decoders.py": RATE, "shop/settings.toml.sample": ""})
    assert repo.selected() == set()
    repo.write({"acme/decoders.py": RATE})
    assert repo.selected() == {"tests/test_hit.py"}
