"""How long does a recording last on a real history? It needs no test run, and so no GPU.

    python benchmarks/recording/lifetime.py CLONE REV --commits 200 $(cat benchmarks/recording/sglang_request_path.txt)

The symbols are functions that every test is known to run. Methods that one of them calls on `self` under no condition
count too. A commit voids all traces if it edits such a function in a way that is not a provable refactor, or changes
what importing one of their files does. Real traces hold far more, so real recordings last no longer than this.
"""

import argparse
import ast
from collections import Counter, defaultdict
from collections.abc import Iterator

from suitegate.core.git.repository import Repository
from suitegate.core.git.snapshot import Snapshot
from suitegate.depgraph.changes.symbols import changed_symbols
from suitegate.suites.recording.functions import Functions
from suitegate.suites.recording.refactors import is_refactor

AGES = (1, 3, 5, 10, 20)


def always_run(functions: Functions, names: list[str]) -> set[str]:
    found = list(names)
    for name in found:
        definition = functions.definition(name)
        for statement in definition.body if definition else ():
            if any(isinstance(node, ast.Return) for node in ast.walk(statement)):
                break
            match statement:
                case ast.Expr(ast.Call(ast.Attribute(ast.Name("self"), method))):
                    found += {f"{name.rpartition('.')[0]}.{method}"}.difference(found)
    return set(found)


def edits(old: bytes, new: bytes, names: list[str]) -> Iterator[str]:
    before, after = Functions(old), Functions(new)
    for name in always_run(before, names):
        if name in before and not before.has_same_code(name, after):
            yield "refactor" if is_refactor(name, before, after, lambda helper: helper not in before) else "function"
    if before.skeleton != after.skeleton and any(change.scope == "module" for change in changed_symbols(old, new)):
        yield "top level"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clone")
    parser.add_argument("revision")
    parser.add_argument("symbols", nargs="+")
    parser.add_argument("--commits", type=int, default=200)
    options = parser.parse_args()
    wanted: dict[str, list[str]] = defaultdict(list)
    for path, name in (symbol.split("::") for symbol in options.symbols):
        wanted[path].append(name)
    repo = Repository.open(options.clone)
    history = ["rev-list", "--first-parent", f"--max-count={options.commits}", options.revision]
    commits, touching = repo.run(*history).decode().split(), repo.run(*history, "--", *wanted).decode().split()
    counts, voiding = Counter[str](), []
    for commit in commits:
        kinds = []
        if commit in touching:
            old, new = (Snapshot.of(repo, repo.resolve(side)).read_many(wanted) for side in (f"{commit}^", commit))
            changed = [path for path in old if path in new and old[path] != new[path]]
            kinds = [kind for path in changed for kind in edits(old[path], new[path], wanted[path])]
        counts.update([f"edits: {kind}" for kind in kinds] + [f"commits: {kind}" for kind in set(kinds)])
        voiding.append(bool(set(kinds) - {"refactor"}))
    print(dict(sorted(counts.items())))
    for age in AGES:
        stretches = [any(voiding[start : start + age]) for start in range(len(voiding) - age + 1)]
        print(f"after {age} commits: {sum(stretches) / len(stretches):.0%} of {len(stretches)} recordings are void")


if __name__ == "__main__":
    main()
