"""What pytest loads for a test: conftest files, fixtures, plugins and inherited tests."""

import pytest
from reach_cases import Cases, hit, tax

CASES = Cases()
case = CASES.add

case(
    "inherited tests",
    {"tests/common.py": "class Common:\n    def test_it(self): return 1"}
    | hit("from common import Common\nclass TestA(Common): pass", "hit_a")
    | hit("import common\nclass TestB(common.Common): pass", "hit_b"),
    "tests/common.py",
)
case(
    "an autouse fixture",
    {
        "tests/gpu/conftest.py": "import pytest\n@pytest.fixture(autouse=True)\ndef device(): return 1",
        "tests/gpu/deep/test_hit.py": "def test(): pass",
        "tests/cpu/test_miss.py": "def test(): pass",
    },
    "tests/gpu/conftest.py",
)
case(
    "a fixture through another fixture and a plugin",
    tax()
    | {
        "conftest.py": "pytest_plugins = ['shop.plugin']",
        "shop/plugin.py": "import pytest\nfrom shop import tax\n@pytest.fixture(name='base')\ndef make(): tax.rate()",
        "tests/conftest.py": "import pytest\n@pytest.fixture\ndef cart(base): ...",
    }
    | hit("def test(cart): pass"),
)
case("a new conftest", {"tests/gpu/test_hit.py": "def test(): pass"}, "tests/gpu/conftest.py", "import os")


@pytest.mark.parametrize("name", CASES)
def test_selection(repo, name):
    expected = CASES.prepare(repo, name)
    assert repo.selected() == expected
