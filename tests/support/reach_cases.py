"""Each case is a small project and one edit. `test_hit*` files must be selected, and no others."""

IDLE = {"shop/__init__.py": "", "tests/test_idle.py": "import shop\ndef test_idle(): pass\n"}
RATE = "def rate():\n    return 1\n\ndef other():\n    return 0\n"
BUMP = ("return 1", "return 2")


class Cases(dict):
    def add(self, name, files, path="shop/tax.py", edit=BUMP):
        """`edit` is a replacement, a whole new text, or None to delete."""
        assert name not in self
        self[name] = (files, path, edit)

    def prepare(self, repo, name):
        """Commits the project and makes the edit. Gives the test files that must then be selected."""
        files, path, edit = self[name]
        files = {file: text for file, text in (IDLE | files).items() if text is not None}
        repo.commit(files)
        if isinstance(edit, tuple):
            repo.replace(path, *edit)
        else:
            repo.write({path: edit})
        return {file for file in files if "/test_hit" in file}


def hit(body, name="hit"):
    return {f"tests/test_{name}.py": body}


def tax(source=RATE):
    return {"shop/tax.py": source}


def uses(imports, statement, name="hit"):
    return hit(f"{imports}\ndef test():\n    {statement}\n", name)


MISS = uses("from shop.tax import other", "other()", "miss")
HIT = uses("from shop.tax import rate", "rate()")
