"""A change to a top level has two effects. It may change state, which affects those that read the state.

And it may raise, which is the same for every importer, so that a canary can stand for them.
"""

import importlib
import sys
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec

from ...core.git.snapshot import Snapshot
from ...depgraph.changes.outline import outline_of
from ...depgraph.changes.symbols import Difference, SymbolChange
from ...depgraph.facts.records import MODULE
from ...depgraph.libraries import is_familiar
from ...depgraph.link.marks import BUILT, EVALUATED, MENTIONED, NOWHERE, SUBCLASSES, Rule, symbol_of
from .causes import Cause, Inquiry
from .importers import Imports

if TYPE_CHECKING:
    from ...depgraph.changes.effects import Effects

_MAX_NEW_MODULES = 60
_MAX_DEPENDENTS = 2000
_INSPECTABLE = frozenset(
    "typing collections collections.abc dataclasses functools itertools contextlib enum abc pathlib types math os "
    "os.path re json time logging sys copy datetime operator threading urllib.parse inspect warnings".split()
)


def import_causes(inquiry: Inquiry, path: str, difference: Difference) -> Iterator[Cause]:
    may_raise = difference.may_raise or not all(_is_safe(inquiry, path, chain) for chain in difference.brought)
    for side, statements, chains in (
        (inquiry.base, difference.undone, difference.dropped),
        (inquiry.head, difference.done, difference.brought),
    ):
        if statements:
            effects = inquiry.top_levels(side).of_statements(path, statements)
            yield from _state_causes(inquiry, path, effects, f"the top level of {path}")
        if any(not _is_standard(chain) for chain in chains):
            is_reordered = not set(difference.dropped).isdisjoint(difference.brought)
            may_raise |= is_reordered or _loses_modules(inquiry, path)  # other code may have relied on them
            yield from _load_causes(inquiry, path, side, chains)
    if may_raise:
        yield raising(inquiry, path, f"the top level changed in {path}")
    for change in difference.symbols:
        if change.scope in ("definition", "class", "lazy", "export"):
            yield from _in_other_top_levels(inquiry, path, change)


def raising(inquiry: Inquiry, path: str, text: str) -> Cause:
    """The importers of a module. Where a scan would swallow the error, only those that then want the module."""
    index = inquiry.index
    nodes = index.find(path, MODULE)
    failing, entrances, is_swallowed = set(nodes), [], False
    for node in nodes:  # grows with the top levels that import it
        for source, _ in index.incoming(node):
            if index.rule_from(source) == Rule.TOLERANT_SCAN:
                is_swallowed = True
            elif index.place(source).label == MODULE and index.path_of(source) not in index.bit_of:
                nodes += [source] if source not in failing else []
                failing.add(source)
            else:
                entrances.append(source)
    cause = inquiry.reaching(path, text, entrances if is_swallowed else nodes[:1])
    return msgspec.structs.replace(cause, nodes=tuple(nodes[:1]), symbol=MODULE, on_import=True, may_raise=True)


def new_module_cause(inquiry: Inquiry, path: str, loaders: list[int]) -> Iterator[Cause]:
    """A computed import may pick it, and a scan runs its top level."""
    cause = inquiry.reaching(path, f"{path} is new, and a scan or a computed import would find it", loaders)
    effects = inquiry.top_levels(inquiry.head).of_module(path)
    yield cause.sure_only_for(frozenset())
    if not effects.unknown:
        yield from _state_causes(inquiry, path, effects, f"the top level of {path}")
    elif scans := [node for node in loaders if inquiry.index.rule_from(node) == Rule.SCAN]:
        yield inquiry.reaching(path, f"{path} is new, and a scan would run it", scans)


def _state_causes(inquiry: Inquiry, path: str, effects: "Effects", subject: str, among: int = -1) -> Iterator[Cause]:
    index, unknown = inquiry.index, effects.unknown
    nodes = index.attribute(*effects.operators) + index.find(path, *effects.operators)
    for holder, name in effects.variables:
        nodes += index.find(holder, name) + index.entry_nodes(holder, name)
    for field in effects.fields:
        entries = index.entry_nodes(NOWHERE, field)
        unknown = unknown or ("" if entries else f"sets `{field}` on a shared object")
        nodes += entries
    nodes += [node for holder, name in effects.bases for node in index.find(holder, name + SUBCLASSES)]
    importers = index.find(path, MODULE)
    if unknown:
        cause = inquiry.reaching(path, f"{subject} changed, and {unknown}", importers, among=among)
        yield msgspec.structs.replace(cause, symbol=MODULE, on_import=True)
    elif nodes:
        written = sorted({name for _, name in effects.variables} | effects.fields)
        text = f"{subject} changes {f'`{written[0]}`' if written else 'what is registered'}"
        yield inquiry.reaching(path, text, nodes, among=among & (index.union(importers) if importers else -1))


def _loses_modules(inquiry: Inquiry, path: str) -> bool:
    before, after = ({*dict(Imports.of(inquiry, side).direct(path))} for side in (inquiry.base, inquiry.head))
    return not before <= after


def _load_causes(inquiry: Inquiry, path: str, side: Snapshot, chains: list[str]) -> Iterator[Cause]:
    """The modules that importing `path` runs on this side of the change, and did not have to on the other."""
    from ...depgraph.changes.effects import Effects

    index, levels = inquiry.index, inquiry.top_levels(side)
    other = inquiry.head if side is inquiry.base else inquiry.base
    here, there = Imports.of(inquiry, side), Imports.of(inquiry, other)
    anyway = there.loaded_by(path, surely=True)
    extra = sorted(here.loaded_by(path, surely=False) - anyway - there.loaded_by(path, surely=False))
    libraries = {name.partition(":")[0].partition(".")[0] for name in chains} & levels.unfamiliar_imports(path)
    if libraries := libraries - inquiry.top_levels(other).unfamiliar_imports(path):
        effects = Effects(unknown=f"imports `{min(libraries)}`, which may change anything")
        yield from _state_causes(inquiry, path, effects, f"the top level of {path}")
    for number, module in enumerate(extra):
        among = index.union(index.find(path, MODULE)) & ~sum(index.bit_of.get(t, 0) for t in there.importers(module))
        if not among:
            continue
        effects = levels.of_module(module) if number < _MAX_NEW_MODULES else Effects(unknown="runs many more modules")
        if not effects.unknown and (unfamiliar := levels.unfamiliar_imports(module) - levels.unfamiliar_imports(path)):
            known = {name for each in anyway for name in inquiry.top_levels(other).unfamiliar_imports(each)}
            effects = Effects(unknown=f"imports `{min(unfamiliar - known)}`") if unfamiliar - known else effects
        yield from _state_causes(inquiry, path, effects, f"whether {path} imports {module}", among)
        if effects.unknown and number >= _MAX_NEW_MODULES:
            return
        if side is inquiry.base:  # `import pkg.mod` in one place lets any other use `pkg.mod`
            used = [node for label, node in index.labels(module).items() if symbol_of(label) == label != MODULE]
            yield inquiry.reaching(path, f"{path} no longer imports {module}", used, among=among)


def _in_other_top_levels(inquiry: Inquiry, path: str, change: SymbolChange) -> Iterator[Cause]:
    """Imports that need a name, and top levels that compute with a value, may now fail."""
    index, name = inquiry.index, change.name
    is_needed = (
        change.verb == "removed" or change.scope == "export" or (change.scope, change.verb) == ("lazy", "changed")
    )
    starts = index.find(path, ("__all__" if change.scope == "export" else name) + MENTIONED) if is_needed else []
    if not change.is_function and change.verb == "changed":
        starts += _evaluations(inquiry, path, name)
    verb = "changed" if change.verb == "changed" else f"was {change.verb}"
    modules, others = set[str](), []
    for source in (source for node in starts for source, _ in index.incoming(node)):
        place = index.place(source)
        if symbol_of(place.label) != MODULE:
            others.append(source)
        elif is_needed and place.path in inquiry.old_sources:
            is_still_named = name.rpartition(".")[2].encode() in inquiry.new_sources.get(place.path, b"")
            modules.update([place.path] if is_still_named and place.path != path else ())
        elif is_needed and (path, False) in index.imports.get(place.path, ()):
            others.append(source)  # it may catch the error, and go on without the name
        else:
            modules.add(place.path)
    modules.update(_subclassing(inquiry, path, change))
    if others:
        yield msgspec.structs.replace(inquiry.reaching(path, f"`{name}` {verb} in {path}", others), symbol=name)
    for module in sorted(modules):
        cause = raising(inquiry, module, f"`{name}` {verb} in {path}")
        yield msgspec.structs.replace(cause, path=path, symbol=name, line=change.line, end_line=change.end_line)


def _evaluations(inquiry: Inquiry, path: str, name: str) -> list[int]:
    """The marks of a variable, and of those that hold its value, that top levels compute with."""
    index = inquiry.index
    held = index.find(path, name)
    seen, marks = set(held), []
    for node in held:
        place = index.place(node)
        marks += index.find(place.path, symbol_of(place.label) + EVALUATED)
        for source, _ in index.incoming(node) if len(held) < _MAX_DEPENDENTS else ():
            at = index.place(source)
            is_computed_with = index.find(at.path, symbol_of(at.label) + EVALUATED) or at.label.endswith(("]", BUILT))
            if source not in seen and (not at.path or is_computed_with) and index.rule_from(source) != Rule.INSTANCE:
                seen.add(source)
                held += [source] if at.path or index.rule_from(source) == Rule.TABLE else []
    return marks


def _subclassing(inquiry: Inquiry, path: str, change: SymbolChange) -> set[str]:
    """The other modules that create a subclass, which a field or a base can break."""
    index, owner = inquiry.index, change.name.rpartition(".")[0]
    is_class = bool(index.find(path, change.name + BUILT)) and not change.is_function
    classes = index.find(path, owner if change.scope == "class" else change.name if is_class else "")
    if change.is_function or not classes:
        return set()
    headers = outline_of(inquiry.old_sources[path]).definitions.get(owner, ()) if change.scope == "class" else ()
    if headers and not any(getattr(node, "decorator_list", None) for _, node in headers):
        return set()
    for node in classes:
        places = ((source, index.place(source)) for source, _ in index.incoming(node))
        below = [
            s for s, at in places if index.find(at.path, at.label + "()") and symbol_of(at.label) == at.label != MODULE
        ]
        classes += [each for each in below if each not in classes]
    return {index.path_of(node) for node in classes} - {path}


def _is_standard(chain: str) -> bool:
    return chain.partition(":")[0].partition(".")[0] in sys.stdlib_module_names


def _is_safe(inquiry: Inquiry, path: str, chain: str) -> bool:
    """Whether one more import is sure to succeed."""
    dotted, _, name = chain.partition(":")
    if _is_standard(chain):
        return _standard_library_has(dotted, name)
    before = outline_of(inquiry.old_sources[path]).imports
    if not any(not b and known.partition(":")[0] == dotted for each in before.values() for b, known in each):
        return False
    sources = inquiry.project.modules(inquiry.head).resolve(dotted, path)
    if len(sources) != 1 or is_familiar(dotted):
        return False
    facts = inquiry.top_levels(inquiry.head).names.facts[sources[0]]
    text = inquiry.head.read_many(sources).get(sources[0])
    script = outline_of(text).script if text and not facts.error else []
    # A module that imports between its definitions may be in a cycle, and only half made when it is asked.
    steps = [step for step in script if step.kind == "import" or step.name == name]
    return bool(steps) and steps[-1][:3] == ("define", "", name)


def _standard_library_has(module: str, name: str) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # Only the interpreter's own modules, from a fixed list, are ever imported here.
        return module in _INSPECTABLE and (not name or hasattr(importlib.import_module(module), name))
