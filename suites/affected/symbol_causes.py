"""The tests that a change to one definition affects."""

import msgspec

from ...depgraph.changes.outline import DOCSTRING, outline_of
from ...depgraph.changes.symbols import SymbolChange
from ...depgraph.facts.records import DOCTESTS, MAIN, MODULE, Signal
from ...depgraph.libraries import is_hook
from ...depgraph.link.marks import EACH, ENTRY, IMITATED, LIVE, MANY, MEMBERS, MENTIONED, TOUCHED
from .causes import Cause, Inquiry

_COLLECTED = ("test", "Test", "setup", "teardown", "setUp", "tearDown")


def symbol_cause(inquiry: Inquiry, path: str, change: SymbolChange) -> Cause:
    index, name = inquiry.index, change.name
    subject = {MODULE: "the top level", MAIN: "the `__main__` block"}.get(name, f"`{name}`")
    verb = "changed" if change.verb == "changed" else f"was {change.verb}"
    text = f"{path} {verb}" if name == MODULE and change.verb != "changed" else f"{subject} {verb} in {path}"
    if change.scope == "docstring":
        owner = name.removesuffix(DOCSTRING).rstrip(".")
        text = f"the docstring of {f'`{owner}` changed in' if owner else ''} {path}{'' if owner else ' changed'}"
        cause = _docstring_cause(inquiry, path, owner, text.replace("  ", " "))
    else:
        cause = inquiry.reaching(path, text, _nodes(inquiry, path, change))
    if change.verb == "added" and "." not in name and sum(map(str.isidentifier, index.labels(path))) > MANY:
        # A library that looks through a large module picks a member by a name from outside.
        others = {*cause.nodes, *index.find(path, MODULE + EACH)} - {*index.find(path, MODULE + MEMBERS)}
        cause = cause.sure_only_for(inquiry.tests(index.union(others)))
    is_body = change.is_function and change.verb == "changed" and change.scope == "body"
    if is_body and index.restricted and cause.tests and inquiry.change.files:
        cause = _on_other_hardware(inquiry, cause, name)
    return msgspec.structs.replace(
        cause,
        symbol=name,
        line=change.line,
        end_line=change.end_line,
        body_only=is_body,
        on_import=change.scope == "module",
    )


def _nodes(inquiry: Inquiry, path: str, change: SymbolChange) -> list[int]:
    index, name = inquiry.index, change.name
    owner = name.rpartition(".")[0]
    if change.scope == "lazy":
        return index.find(path, name, *[name + MENTIONED] * (change.verb == "added"))
    if change.scope == "export":
        return index.find(path, name) if index.find(path, "__all__" + MENTIONED) else []
    if change.edited:
        nodes = [node for line in change.edited for node in index.nodes_at(path, name, line)]
    elif change.keys is not None:
        nodes = index.find(path, name, *(f"{name}{ENTRY}{key}]" for key in change.keys))
    else:
        nodes = index.symbol_nodes(path, name) if name in index.labels(path) else index.find(path, name + TOUCHED)
    if change.scope == "body":
        return nodes
    if change.scope == "module":
        nodes += index.find(path, MODULE)
    if change.scope == "class":
        nodes += index.symbol_nodes(path, owner)
    nodes += index.find(path, owner + IMITATED)
    if change.verb != "changed" and not owner and not change.is_import:
        nodes += index.find(path, MODULE + MEMBERS)
    if change.verb == "added" and name != MODULE:
        nodes += index.find(path, name + MENTIONED) + _would_reach(inquiry, path, change)
    return nodes


def _would_reach(inquiry: Inquiry, path: str, change: SymbolChange) -> list[int]:
    """How code that did not change could get to a name that is new."""
    index, (owner, _, name) = inquiry.index, change.name.rpartition(".")
    if not owner:
        passed_around = index.find(path, MODULE + LIVE) if index.is_name_used(name) and not change.is_import else []
        return passed_around + _found_by_pytest(inquiry, path, name)
    uses = sum(text.count(name.encode()) for other, text in inquiry.new_sources.items() if other.endswith(".py"))
    if is_hook(name) or name.startswith(_COLLECTED) or index.is_name_used(name) or (uses < 2 and name[0] != "_"):
        return index.find(path, owner)
    return index.find(path, owner + MEMBERS)


def _found_by_pytest(inquiry: Inquiry, path: str, name: str) -> list[int]:
    index = inquiry.index
    if name.startswith(_COLLECTED):
        return index.find(path, MODULE)
    if b"fixture" not in inquiry.new_sources.get(path, b"") and not path.endswith("conftest.py"):
        return []
    if path not in inquiry.head.files:
        return []
    found = inquiry.top_levels(inquiry.head).names.global_name(path, name).definitions
    fixtures = {each.symbol.fixture for each in found if each.symbol.fixture}
    is_decorated = any(each.symbol.decorators and not each.symbol.fixture for each in found)
    # A new fixture may take the place of another, or be one that a plugin asks for.
    is_wanted = "*" in fixtures or any(map(index.is_name_used, fixtures)) or (is_decorated and index.is_name_used(name))
    is_for_a_plugin = fixtures and sum(text.count(name.encode()) for text in inquiry.new_sources.values()) < 2
    return index.find(path, MODULE) if is_wanted or is_for_a_plugin else []


def _docstring_cause(inquiry: Inquiry, path: str, owner: str, text: str) -> Cause:
    index = inquiry.index
    doctests = index.find(path, DOCTESTS)
    if not owner:
        return inquiry.reaching(path, text, doctests + index.find(path, DOCSTRING, MODULE + LIVE, MODULE + MEMBERS))
    readers = index.union(index.attribute(Signal.DOCS, Signal.FOREIGN) + doctests)
    versions = outline_of(inquiry.new_sources[path]).definitions.get(owner, ())
    if any(getattr(node, "decorator_list", None) or getattr(node, "bases", None) for _, node in versions):
        from ...depgraph.link.following import is_transparent

        names = inquiry.top_levels(inquiry.head).names
        found = [each for each in names.definitions[path] if each.symbol.name == owner]
        outside = [name for each in found for base in each.symbol.bases for name in names.resolve(path, base)[1]]
        is_plain = all(name.startswith(("builtins.", "abc.", "torch.", "typing.", "enum.")) for name in outside)
        if not (is_plain and all(is_transparent(names, each) for each in found)):
            readers = -1  # a decorator or a base may publish it
    cause = inquiry.reaching(path, text, doctests + index.find(path, owner), among=readers)
    own_readers = index.union(index.attribute(Signal.DOCS_FOR_TEST) + doctests)
    return cause if readers == -1 else cause.sure_only_for(inquiry.tests(own_readers))


def _on_other_hardware(inquiry: Inquiry, cause: Cause, name: str) -> Cause:
    """An edit that only adds, drops or changes branches for other hardware affects tests that pretend to be there."""
    from ...depgraph.changes.hardware import without_other_hardware
    from ...depgraph.link.conditions import worlds_of

    index, path, idle = inquiry.index, cause.path, dict(cause.idle)
    worlds, world_of = worlds_of(inquiry.project.config.other_hardware)
    for backend, world in world_of.items():
        (old, were), (new, are) = (
            without_other_hardware(inquiry.top_levels(side).names, path, sources[path], name, worlds[world])
            for side, sources in ((inquiry.base, inquiry.old_sources), (inquiry.head, inquiry.new_sources))
        )
        if old == new and were | are:
            pretending = index.union(index.attribute(Signal.SETS_ANY, *(Signal.SETS + lever for lever in were | are)))
            idle[backend] = idle.get(backend, frozenset()) | cause.tests - inquiry.tests(pretending)
    return msgspec.structs.replace(cause, idle=idle)
