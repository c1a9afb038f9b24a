"""Generates a fake for each matching class of a repository, then builds each in a Python with no package installed.

python benchmarks/generate_every_class.py SGLANG 9be3044b9c python/sglang/srt/mem_cache/ Pool OUT
"""

import ast
import subprocess
import sys
import time
from pathlib import Path

from suitegate.fakes.generate.generator import Generator
from suitegate.suites.project import Project

BUILD = """
import importlib, sys
for module, name in (line.split() for line in sys.stdin):
    getattr(importlib.import_module(module), name)()
"""


def main(repo: str, revision: str, folder: str, word: str, out: str) -> int:
    project = Project.open(repo, head=revision)
    snapshot = project.snapshot(revision)
    generator = Generator(snapshot, project.modules(snapshot))
    targets = [
        f"{path}::{node.name}"
        for path in snapshot.files
        if path.startswith(folder) and path.endswith(".py")
        for node in generator.sources.at(path).tree.body
        if isinstance(node, ast.ClassDef) and word in node.name
    ]
    start, built, open_classes = time.process_time(), [], set()
    for number, target in enumerate(targets):
        for real in (False, True):
            module = f"fake_{number}{'_real' * real}"
            draft = generator.draft(target, Path(out, f"{module}.py"), real)
            draft.save()
            built.append(f"{module} {draft.new.recipe.name}")
            open_classes |= {target} if draft.warnings else set()
    print(f"{len(targets)} classes, {len(built)} fakes, {time.process_time() - start:.1f} s of CPU")
    print(f"left open: {', '.join(sorted(open_classes)) or 'none'}")
    done = subprocess.run([sys.executable, "-S", "-c", BUILD], cwd=out, input="\n".join(built), text=True)
    print("a fake failed" if done.returncode else "every fake imports and instantiates")
    return done.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
