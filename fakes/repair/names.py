"""Following a name that was renamed or moved: a field, a keyword, an import or a patch target."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

from ..drift.faults import Fault
from ..drift.interpreter.program import Program
from .builders import Items, builders_of
from .context import Context
from .editing import File, Proposal, Replacement


def renamed_use(context: Context, fault: Fault) -> Iterator[Proposal]:
    """The test spells a name that the real code now spells differently."""
    use = fault.chain[-1]
    if not context.is_test_code(use.path) or fault.rule not in (
        "missing-member",
        "stale-import",
        "stale-patch",
        "signature-mismatch",
    ):
        return
    hints = context.hints(fault) + _faked_files(context, fault)
    is_patch = fault.rule == "stale-patch"  # what other modules use in its place says nothing of this one
    renames = {
        old: new
        for old in fault.member.split(", ")
        if old.isidentifier() and (new := context.history.new_name(old, hints, is_patch))
    }
    if not renames:
        return
    file = context.file(use.path)
    nodes = file.around(use.line) + _patch_targets(file, fault)
    edits = [edit for old, new in renames.items() for edit in _respelled(file, nodes, old, new)]
    for alias in (node for node in nodes if isinstance(node, ast.alias) and node.name in renames and not node.asname):
        if re.search(rf"\b{renames[alias.name]}\b", file.text):
            return
        edits += [
            file.replace(node, renames[alias.name])
            for node in ast.walk(file.tree)
            if isinstance(node, ast.Name) and node.id == alias.name
        ]
    yield Proposal(file.path, edits)


def _patch_targets(file: File, fault: Fault) -> list[ast.Constant]:
    """A patch fails where it is started, which may be far from where it is written."""
    dotted = f"{fault.subject}.{fault.member}"
    return [node for node in ast.walk(file.tree) if isinstance(node, ast.Constant) and node.value == dotted]


def moved_inside(context: Context, fault: Fault) -> Iterator[Proposal]:
    """The test reads `request.size`, which the real code now spells `request.shape.size`."""
    use = fault.chain[-1]
    if fault.rule != "missing-member" or not context.is_test_code(use.path):
        return
    name, inner = re.escape(fault.member), set()
    for before, after in context.history.versions(fault.member, [*context.hints(fault), *context.history.changed]):
        old = set(map(str.strip, before.splitlines()))
        for line in set(map(str.strip, after.splitlines())) - old:
            inner |= {one for one in re.findall(rf"\.(\w+)\.{name}\b", line) if line.replace(f".{one}.", ".") in old}
    if len(inner) == 1:
        file = context.file(use.path)
        nodes = [node for node in file.around(use.line) if isinstance(node, ast.Attribute)]
        yield Proposal(file.path, list(_respelled(file, nodes, fault.member, f"{inner.pop()}.{fault.member}")))


def _faked_files(context: Context, fault: Fault) -> list[str]:
    """The source that a generated fake names."""
    notes = re.findall(rb"(?m)^# source: (\S+)", context.program.text(fault.made.path)) if fault.made else []
    return [path.decode(errors="replace") for path in notes]


def renamed_field(context: Context, fault: Fault) -> Iterator[Proposal]:
    """The fake has the member under a name that the real class has given up."""
    place = fault.made or fault.built
    if place is None or fault.rule not in ("missing-member", "swallowed-error", "unset-mock-flag", "unset-mock-value"):
        return
    old = context.history.old_name(fault.member, context.hints(fault))
    if old not in fault.has or old is None:
        return
    interface = context.real_class(fault)
    if old in interface.members if interface else f".{old}".encode() in context.program.text(fault.chain[-1].path):
        return
    file = context.file(place.path)
    nodes: list[ast.AST] = [node for node in ast.walk(file.tree) if isinstance(node, ast.Attribute)]
    edits = []
    for builder in builders_of(file, fault):
        if isinstance(builder, Items) and old in builder.items():
            nodes.append(builder.items()[old][0])
        for line in builder.statement.body if isinstance(builder.statement, ast.ClassDef) else ():
            if found := re.match(rf"((?:async +)?def +)?{old}\b", file.source(line)):
                start = file.start(line) + len(found[1] or "")
                edits.append(Replacement(start, start + len(old), fault.member))
    yield Proposal(file.path, edits + list(_respelled(file, nodes, old, fault.member)))


def _respelled(file: File, nodes: Iterable[ast.AST], old: str, new: str) -> Iterator[Replacement]:
    """Attributes, keywords, imported names, and the ends of dotted strings. A variable of that name stays."""
    for node in nodes:
        match node:
            case ast.Attribute(attr=name) if name == old:
                yield Replacement(file.end(node) - len(old), file.end(node), new)
            case ast.keyword(arg=str(name)) | ast.alias(name=name) if old in name.split("__"):
                renamed = "__".join(new if part == old else part for part in name.split("__"))
                yield Replacement(file.start(node), file.start(node) + len(name), renamed)
            case ast.Constant(value=str(text)) if re.fullmatch(r"[\w.]+", text) and old in text.split("."):
                yield file.replace(node, re.sub(rf"\b{old}\b", new, file.source(node)))


def moved(context: Context, fault: Fault) -> Iterator[Proposal]:
    if fault.rule not in ("stale-import", "stale-patch"):
        return
    file, name = context.file(fault.chain[-1].path), fault.member.rpartition(".")[2]
    nodes = file.around(fault.chain[-1].line)
    if not fault.subject:
        if (home := _module_home(context, fault.member)) and not fault.member.startswith("."):
            spelled = re.finditer(rf"(?<![\w.]){re.escape(fault.member)}\b", file.text)
            yield Proposal(file.path, [Replacement(*found.span(), home) for found in spelled])
        return
    if fault.rule == "stale-patch":
        if home := _only(context, name, imported_too=True):
            quoted = file.spell(ast.Constant(f"{home}.{name}"))
            yield Proposal(file.path, [file.replace(node, quoted) for node in _patch_targets(file, fault)])
        return
    module = _module_home(context, f"{fault.subject}.{name}")
    package, _, last = (module or "").rpartition(".")
    if home := package if last == name else _only(context, name, imported_too=False):
        for statement in (node for node in nodes if isinstance(node, ast.ImportFrom)):
            yield Proposal(file.path, list(_imported_from(file, statement, name, home)))


def _module_home(context: Context, dotted: str) -> str | None:
    """The one new module with the same last name, or with the same content."""
    modules, base = context.program.modules, context.history.base
    paths = [modules.file_of[stem] for stem in modules.named(dotted.rpartition(".")[2]) if stem in modules.file_of]
    if base:
        blobs = {base.snapshot.files[path] for path in base.modules.resolve(dotted)}
        added = [path for path in context.program.snapshot.files if path not in base.snapshot.files]
        same = [path for path in added if context.program.snapshot.files[path] in blobs and context.program.text(path)]
        paths = [path for path in paths if path in added] or same
    return modules.name_of(paths[0]) if len(paths) == 1 else None


def _only(context: Context, name: str, imported_too: bool) -> str | None:
    """The one module that has gained a global. A patch has to go where the name is looked up, so imports count."""
    base = context.history.base

    def binds(program: Program, path: str) -> bool:
        scope = program.source(path).scope if path in program.snapshot.files else {}
        return any(imported_too or not binding.alias for binding in scope.get(name, ()))

    paths = [path for path in context.spelling(name) if not base or path in context.history.changed]
    homes = [path for path in paths if binds(context.program, path) and not (base and binds(base, path))]
    return context.program.modules.name_of(homes[0]) if len(homes) == 1 else None


def _imported_from(file: File, statement: ast.ImportFrom, name: str, home: str) -> Iterator[Replacement]:
    names = statement.names
    for alias in (alias for alias in names if alias.name == name):
        if len(names) == 1:
            yield file.replace(statement, re.sub(r"^from\s+[\w.]+", f"from {home}", file.source(statement)))
            return
        if alias is names[-1]:
            yield Replacement(file.end(names[-2]), file.end(alias), "")
        else:
            yield Replacement(file.start(alias), file.start(names[names.index(alias) + 1]), "")
        yield file.after(statement, [f"from {home} import {file.source(alias)}"])
