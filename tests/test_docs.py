"""The manual stays true: its links lead somewhere, its tutorial runs, and its catalogue has every warning."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(```+)(\w*)\n(.*?)^\1$", re.MULTILINE | re.DOTALL)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name}" not in prose(PAGES[0])] == []


def test_the_tutorial_prints_what_it_shows(tmp_path):
    """A line of `...` stands for any lines."""
    script, expected = "", ""
    for _, language, text in BLOCK.findall((ROOT / "docs/getting-started.md").read_text("utf-8")):
        for line in text.splitlines(keepends=True):
            if language == "sh" or line.startswith("$ "):
                script += line.removeprefix("$ ")
            else:
                expected += r"(?:.*\n)*?" if line == "...\n" else re.escape(line)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert re.fullmatch(expected, done.stdout), done.stdout + done.stderr


def sentences(node):
    """The strings below a node, with `…` for what is computed."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "…" for part in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value.replace("{}", "…")
    else:
        for child in ast.iter_child_nodes(node):
            yield from sentences(child)


def is_warning(node, file):
    match node:
        case ast.Call(ast.Name("annotate"), [ast.Constant("warning"), *_]) | ast.Call(ast.Name("warn" | "_warn")):
            return True
        case ast.Call(ast.Attribute(ast.Name("warnings") | ast.Attribute(attr="warnings"), "append")):
            return True
        case ast.Call(ast.Attribute(ast.Name("inquiry"), "everything")):
            return True
        case ast.Assign([ast.Name(name)]):
            return name in ("warnings", "wider") or name.endswith("_WARNING")
    return isinstance(node, ast.Yield) and file.name == "warnings.py"


def test_the_catalogue_has_each_warning_and_no_other():
    written, warnings = [], []
    for file in (
        file for top in ("core", "suites", "fakes/generate", "service") for file in (ROOT / top).rglob("*.py")
    ):
        tree = ast.parse(file.read_bytes())
        written += sentences(tree)
        warnings += [text for node in ast.walk(tree) if is_warning(node, file) for text in sentences(node)]
    rows = re.findall(r"(?m)^\| (?!Message)(.*?) \|", prose(ROOT / "docs/warnings.md"))
    patterns = {row: re.compile(".*".join(re.escape(part.strip()) for part in row.split("…"))) for row in rows}
    worded = [text for text in warnings if len(re.findall("[a-z]+", text)) >= 4]
    assert [text for text in worded if not any(pattern.search(text) for pattern in patterns.values())] == []
    assert [row for row, pattern in patterns.items() if not any(map(pattern.search, written))] == []
