"""Shows how a cold `suitegate select` grows with a generated repository.

    python benchmarks/scaling.py [--files 5600 56000]

A third of the files are tests. Each module uses earlier ones, mostly near it, and one test in four launches a
server that reaches them all.
"""

import argparse
import random
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from selection import measure, report, select


def module(number: int, chance: random.Random) -> str:
    earlier = sorted({int(number * chance.random() ** 0.1) for _ in range(4)}) if number else []
    lines = [f"from app.p{other // 50} import m{other}" for other in earlier]
    for part in range(6):
        call = f"m{chance.choice(earlier)}.f{chance.randrange(6)}(x)" if earlier else "x"
        lines += [f"def f{part}(x):", f"    return C().step_{number}_{part}({call}) + {number}"]
    lines.append("class C:")
    for part in range(6):
        lines += [f"    def step_{number}_{part}(self, x):", f"        return x.size + {part}"]
    return "\n".join(lines) + "\n"


def files(count: int) -> Iterator[tuple[str, str]]:
    chance, modules = random.Random(0), 2 * count // 3
    yield "app/__init__.py", ""
    yield "app/serve.py", "import importlib, sys\nimportlib.import_module(f'app.p{sys.argv[1]}').f0(1)\n"
    for number in range(modules):
        yield f"app/p{number // 50}/m{number}.py", module(number, chance)
    for number in range(count - modules):
        used = chance.randrange(modules)
        body = f"m{used}.f{number % 6}({number})" if number % 4 else "subprocess.run(['python', '-m', 'app.serve'])"
        imports = f"import subprocess\nfrom app.p{used // 50} import m{used}"
        yield f"tests/t{number // 50}/test_{number}.py", f"{imports}\ndef test():\n    {body}\n"


def commit(entries: Iterator[tuple[str, str]]) -> str:
    head = "commit refs/heads/main\ncommitter Generated <generated@example.com> 0 +0000\ndata 0\n"
    return head + "".join(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in entries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[5600, 56000])
    for count in parser.parse_args().files:
        with tempfile.TemporaryDirectory() as scratch:
            repo = Path(scratch, "repo")
            subprocess.run(["git", "init", "-q", "--bare", "-b", "main", repo], check=True)
            edit = ("app/p0/m0.py", module(0, random.Random(0)).replace("x.size", "x.width"))
            stream = commit(files(count)) + commit(iter([edit]))
            subprocess.run(["git", "-C", repo, "fast-import", "--quiet"], input=stream.encode(), check=True)
            report(f"{count:,} files, cold", measure(select("main"), repo, SUITEGATE_CACHE_DIR=f"{scratch}/cache"))


if __name__ == "__main__":
    main()
