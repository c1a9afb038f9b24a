"""A dependency graph as Mermaid, DOT or text. An edge leads from the user to what it uses."""

from collections.abc import Sequence

from ...core.text import one_line

Edges = Sequence[tuple[str, str]]


def graph_mermaid(nodes: Sequence[str], edges: Edges, centre: str) -> str:
    ids = {node: f"n{number}" for number, node in enumerate(nodes)}
    lines = [f'  {ids[node]}["{_mermaid_string(node)}"]' for node in nodes]
    lines += [f"  {ids[user]} --> {ids[used]}" for user, used in edges]
    return "\n".join(["flowchart LR", *lines, f"  style {ids[centre]} stroke-width:3px"])


def graph_dot(nodes: Sequence[str], edges: Edges, centre: str) -> str:
    lines = [f"  {_dot_string(node)}{' [penwidth=3]' * (node == centre)};" for node in nodes]
    lines += [f"  {_dot_string(user)} -> {_dot_string(used)};" for user, used in edges]
    return "\n".join(["digraph suitegate {", "  rankdir=LR; node [shape=box];", *lines, "}"])


def graph_text(nodes: Sequence[str], edges: Edges, centre: str) -> str:
    users = [user for user, used in edges if used == centre]
    uses = [used for user, used in edges if user == centre]
    further = sorted({*nodes} - {centre, *users, *uses})
    lines = [centre]
    for title, group in (("Used by", users), ("Uses", uses), ("Further away", further)):
        if group or title != "Further away":
            lines += ["", f"{title} ({len(group):,}):", *(f"  {node}" for node in group)]
    return "\n".join(map(one_line, lines))


def _mermaid_string(text: str) -> str:
    return "".join(letter if letter.isalnum() or letter in "/._:- " else f"#{ord(letter)};" for letter in text)


def _dot_string(text: str) -> str:
    return '"' + one_line(text).replace("\\", "\\\\").replace('"', '\\"') + '"'
