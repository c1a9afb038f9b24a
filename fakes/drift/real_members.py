"""The real thing behind a fault: the member that a fake lacks, or where a missing name went."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from .faults import Fault, Place
from .interpreter import syntax
from .interpreter.program import TEST_SIDE, Program


def real_member(program: Program, fault: Fault, changed: Iterable[str]) -> Place | None:
    """Few fakes name what they imitate, so it is in the nearby class most like them."""
    name = fault.subject.rpartition(".")[2] if fault.rule in ("signature-mismatch", "tuple-length") else fault.member
    on_chain = [place.path for place in reversed(fault.chain)]
    nearby = [
        *changed,
        *on_chain,
        *(found for path in dict.fromkeys(on_chain) for found in imported_files(program, path)),
    ]
    best, best_score = None, -1.0
    for path in dict.fromkeys(nearby):
        if _is_source(program, path) and not TEST_SIDE.search(path) and name.encode() in program.text(path):
            for cls in program.source(path).tree.body:
                if isinstance(cls, ast.ClassDef) and name in (members := syntax.members(cls)):
                    shared = sum(member in members for member in fault.has)
                    is_user = fault.chain[-1].text.startswith(f"{cls.name}.")
                    if (score := shared - is_user * len(fault.has) / 2 - is_user / 2) > best_score:
                        best_score = score
                        best = Place(path, members[name], f"the real member, probably: {cls.name}.{name}")
    return best


def new_home(program: Program, fault: Fault, changed: Iterable[str]) -> str | None:
    """The dotted name that a module or global has now, if the change put it in just one other place."""
    name, homes = fault.member.rpartition(".")[2], set()
    for path in (path for path in changed if _is_source(program, path)):
        module = program.modules.name_of(path)
        if module.rpartition(".")[2] == name:
            homes.add(module)
        elif name.encode() in program.text(path) and any(not b.alias for b in program.source(path).scope.get(name, ())):
            homes.add(f"{module}.{name}")
    homes -= {fault.member, f"{fault.subject}.{fault.member}"}
    return homes.pop() if len(homes) == 1 else None


def _is_source(program: Program, path: str) -> bool:
    return path.endswith(".py") and path in program.snapshot.files


def imported_files(program: Program, path: str) -> Iterator[str]:
    for bindings in program.source(path).scope.values():
        node, alias = bindings[0].node, bindings[0].alias
        if isinstance(node, ast.ImportFrom):
            yield from program.modules.resolve("." * node.level + (node.module or ""), path)
        elif alias:
            yield from program.modules.resolve(alias.name, path)
