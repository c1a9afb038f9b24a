"""The smallest project worth selecting in: two functions, and a test of each."""

SHOP = {
    "shop/__init__.py": "",
    "shop/tax.py": "def rate():\n    return 1\n\n\ndef other():\n    return 0\n",
    "tests/test_rate.py": "from shop.tax import rate\n\n\ndef test_rate():\n    assert rate()\n",
    "tests/test_other.py": "from shop.tax import other\n\n\ndef test_other():\n    assert not other()\n",
}
NEW_RATE = {"shop/tax.py": SHOP["shop/tax.py"].replace("return 1", "return 2")}
RATE_TEST, OTHER_TEST = "tests/test_rate.py", "tests/test_other.py"
BOTH = {RATE_TEST, OTHER_TEST}
