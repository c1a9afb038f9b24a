"""Random projects whose tests print what they compute, and random edits to them."""

import re


def generate(chance, modules=5, tests=6):
    """Module n uses only modules below n, and within a module only what stands above, so everything ends."""
    files, values = {"pkg/__init__.py": "TABLE = {}\n\ndef register(f):\n    TABLE[f.__name__] = f\n    return f\n"}, []
    for number in range(modules):
        lines, own = ["import pkg", "from pkg import register"], []
        lines += [f"from pkg import m{below}" for below in range(number) if chance.random() < 0.5]

        def term(lines=lines, own=own, values=tuple(values)):
            imported = [value for value in values if f"from pkg import {value[0]}" in lines]
            choices = [text.replace("@", f"{module}.") for module, text in imported] + [t.replace("@", "") for t in own]
            return f"{chance.choice(choices) if choices else 0} + {chance.randrange(100, 999)}"

        for part in range(chance.randrange(3, 6)):
            source, use = _definition(chance, f"{number}{part}", term)
            lines.append(source)
            own.append(use)
        values += [(f"m{number}", use) for use in own]
        files[f"pkg/m{number}.py"] = "\n".join(lines) + "\n"
    for number in range(tests):
        module, use = chance.choice(values)
        body = f"def test():\n    return {use.replace('@', f'{module}.')}\n"
        files[f"tests/test_{number}.py"] = f"import pkg\nfrom pkg import {module}\n\n{body}"
    return files


def _definition(chance, n, term):
    """Source, and an expression that uses it, with `@` where the module's name goes."""
    base = f"class B{n}:\n    k = {term()}\n    def get(self):\n        return self.part() + self.k\n"
    base += f"    def part(self):\n        return {term()}\n"
    return chance.choice(
        [
            (f"def f{n}():\n    return max({term()}, 0)", f"@f{n}()"),
            (f"C{n} = {chance.randrange(100, 999)}", f"@C{n}"),
            (f"V{n} = {term()}", f"@V{n}"),
            (f"def g{n}():\n    return {term()}\nT{n} = {{'a': g{n}}}", f"@T{n}['a']()"),
            (f"@register\ndef r{n}():\n    return {term()}", f"pkg.TABLE['r{n}']()"),
            (f"{base}class S{n}(B{n}):\n    pass", f"@S{n}().get()"),
            (
                f"{base}class S{n}(B{n}):\n    def part(self):\n        return super().part() + {term()}",
                f"@S{n}().get()",
            ),
            (f"{base}def d{n}(name):\n    return getattr(B{n}(), name)()", f"@d{n}('g' + 'et')"),
            (f"class P{n}:\n    def __init__(self):\n        self.x = {term()}\n    pass", f"(@P{n}() or @P{n}).x"),
        ]
    )


def edit(chance, files):
    """One changed file: a number, a deletion, or an addition that unchanged code may come to use."""
    path = chance.choice([path for path in files if path.startswith("pkg/m")])
    text = files[path]
    pattern, replacement = chance.choice(
        [
            (r"(?<= )\d{3}\b", "7"),
            (r"(?<= )\d{3}\b", "7"),
            (r"(?<=return ).*", "1 // 0"),
            (r"(?m)^def .*\n.*\n", ""),
            (r"(?m)^    def .*\n.*\n", "    pass\n"),
            (r"(?m)^[CVT]\d+ = .*\n", ""),
            (r"(?m)^(from pkg import m\d+|@register)\n", ""),
            (r"    pass", "    def part(self):\n        return 7"),
            (r"    pass", "    k = 7"),
            (r"    pass", "    def __bool__(self):\n        return False"),
            (r"\Z", "def max(*args):\n    return 7\n"),
            (r"(?m)^import pkg$", "import pkg\nfrom pkg.m4 import *"),
            (r"(?s).+", None),
        ]
    )
    found = list(re.finditer(pattern, text))
    if not found:
        return edit(chance, files)
    match = chance.choice(found)
    return {path: None if replacement is None else text[: match.start()] + replacement + text[match.end() :]}
