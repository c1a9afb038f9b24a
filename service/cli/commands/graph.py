from pathlib import Path

import click

from ....core.errors import InputError
from ....core.text import markdown_block, one_line, plural
from ...render.terminal import print_json, print_text
from ..options import PATH, config_option, format_option, head_option, open_project, repo_option
from ..plan_options import symbol_from_root

_CYCLES_SHOWN = 20


@click.command()
@click.argument("target", type=PATH, required=False)
@click.option("--depth", type=click.IntRange(1, 10), default=1, show_default=True, help="How many steps away to go.")
@click.option("--cycles", is_flag=True, help="List the import cycles (that hold TARGET, if it is given).")
@repo_option
@head_option
@config_option
@format_option("mermaid", "dot")
def command(
    target: str | None, depth: int, cycles: bool, repo: Path, head: str | None, config: Path | None, output: str
) -> None:
    """Export the neighbourhood of a file or symbol, or list import cycles.

    TARGET is a path, or `pkg/a.py::Class.method`. An edge leads from the user to what it uses.
    """
    from ....depgraph.index.export import import_cycles, neighbourhood
    from ...planning.impact import locate
    from ...render.graph import graph_dot, graph_mermaid, graph_text

    if not target and not cycles:
        raise InputError("There is nothing to draw.", "Name a file or a symbol, or pass --cycles.")
    project = open_project(repo, head, config)
    snapshot = project.snapshot(head)
    index = project.index(snapshot)
    symbol = target and symbol_from_root(project, snapshot, target, here_first=True)
    path, name = locate(index, snapshot, symbol) if symbol else ("", "")
    if cycles:
        _print_cycles(
            [cycle for cycle in import_cycles(index) if not path or path in cycle[0]], len(index.files), output
        )
        return
    graph, centre = neighbourhood(index, path, name, depth), f"{path}::{name}" if name else path
    nodes, edges = sorted(graph.nodes), sorted(graph.edges)
    if output == "json":
        print_json({"centre": centre, "nodes": nodes, "edges": [{"from": a, "to": b} for a, b in edges]})
        return
    drawn = {"text": graph_text, "dot": graph_dot}.get(output, graph_mermaid)(nodes, edges, centre)
    print_text(markdown_block(drawn, "mermaid") if output == "markdown" else drawn)


def _print_cycles(cycles: list[tuple[list[str], list[str]]], examined: int, output: str) -> None:
    if output == "json":
        print_json({"cycles": [{"files": files, "example": example} for files, example in cycles]})
        return
    if output in ("mermaid", "dot"):
        raise InputError("Cycles are a list, not a drawing.", "Use --format text, json or markdown.")
    lines = [f"{plural(len(cycles), 'import cycle')} among {plural(examined, 'file')}."]
    for files, example in cycles[:_CYCLES_SHOWN]:
        lines += ["", f"{plural(len(files), 'file')}, for example:", *(f"  {one_line(path)}" for path in example)]
    lines += ["", "--format json lists them all."] * (len(cycles) > _CYCLES_SHOWN)
    print_text(markdown_block("\n".join(lines)) if output == "markdown" else "\n".join(lines))
