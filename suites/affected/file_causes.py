"""The tests that a change to any other kind of file affects: data, native sources, packaging, CI and prose."""

import posixpath
from collections.abc import Iterator
from pathlib import PurePosixPath

from ...core.git.snapshot import SUBMODULE, FileChange
from ...core.globs import matcher
from ...core.toml import parse_toml
from ...depgraph.facts.records import MODULE, Signal
from ...depgraph.facts.text import NATIVE, READABLE
from ...depgraph.link.marks import IMPORTED, NOWHERE
from ...depgraph.paths import is_test_side
from .builds.causes import on_its_devices, operator_cause
from .causes import Cause, Inquiry

_PACKAGING = [
    "**/{pyproject*.toml,setup.cfg,MANIFEST.in,Pipfile,pixi.toml,uv.toml,pylock*.toml,*.lock,*.pth,.python-version}",
    "**/{*requirements*,*constraints*}.{txt,in}",
    "**/requirements/**",
    "{environment*.{yml,yaml},noxfile.py}",
    "**/{site,user}customize.py",
]
_TEST_SETTINGS = ["**/{pytest.ini,.pytest.ini,pytest.toml,.pytest.toml,tox.ini,.coveragerc}", "suitegate.toml"]
_UNREAD = [
    "**/*.{md,mdx,rst,adoc,markdown,pyi,MD,sgrec,sample,example}",
    "{doc,docs,documentation,examples,example,notebooks,assets,changelog.d,newsfragments,news,benchmark,benchmarks}/**",
    "**/{LICENSE,LICENCE,COPYING,NOTICE,AUTHORS,CONTRIBUTORS,CHANGES,CHANGELOG,HISTORY,README,THIRDPARTY,CITATION}*",
    "**/{CODEOWNERS,OWNERS,DCO,py.typed,mypy.ini,pyrightconfig.json,ruff.toml,mkdocs.*ml,codecov.*ml,renovate.json}",
    "**/.{gitignore,gitkeep,editorconfig,mailmap,dockerignore,git-blame-ignore-revs,flake8,pylintrc,isort.cfg,ruff.toml}",
    "**/.{pre-commit-*,readthedocs*,clang-*,clangd,codespell*,markdownlint*,prettier*,yamllint*,yapfignore,shellcheckrc}",
    ".{suitegate,vscode,idea,devcontainer,claude,cursor,gemini,agents,codex}/**",
    ".{codecov,coderabbit,mergify,git_archival}.*",
    ".github/{ISSUE_TEMPLATE/**,DISCUSSION_TEMPLATE/**,{dependabot,labeler,FUNDING,stale,mergify,release*}.*ml}",
    "{.github/**/,}*.{png,jpg,jpeg,gif,svg}",
    "requirements/{doc,docs,lint,typing}.{txt,in}",
    "{requirements-{doc,docs,lint},{doc,docs,lint}-requirements}.{txt,in}",
]
_PICTURES = "**/{artwork,assets,figures,logo,logos,screenshots}/**/*.{png,jpg,jpeg,gif,svg}"
_BUILD_SCRIPTS = ("CMakeLists.txt", "meson.build", "setup.py")
_LINTERS = ("ruff", "black", "isort", "mypy", "pyright", "pylint", "codespell", "typos", "towncrier", "yapf", "ty")
_CREDITS = ("description", "license", "readme", "version", "authors", "maintainers", "classifiers", "keywords", "urls")


def is_unread(inquiry: Inquiry, path: str) -> bool:
    """Whether a file is of a kind that matters only to code that is seen to use it."""
    return matcher(inquiry.project.config.unread)(path) or matcher(_UNREAD)(path) or _is_illustration(inquiry, path)


def _is_illustration(inquiry: Inquiry, path: str) -> bool:
    """A picture that is neither a test's nor shipped in a package."""
    if not matcher([_PICTURES])(path) or is_test_side(path):
        return False
    return not any(f"{folder}/__init__.py" in inquiry.head.files for folder in PurePosixPath(path).parents)


def is_packaging(inquiry: Inquiry, path: str) -> bool:
    folder, name = posixpath.split(path)
    if name == "setup.py":
        return any(folder in inquiry.project.layout(side).projects for side in (inquiry.base, inquiry.head))
    return matcher(_PACKAGING)(path) and not (path.endswith(".py") and "requirements/" in path)


def environment_cause(inquiry: Inquiry, file: FileChange) -> Cause | None:
    """A file that shapes the environment of every test."""
    path = file.path
    if SUBMODULE in (inquiry.base.modes.get(path), inquiry.head.modes.get(path)):
        return inquiry.everything(path, f"The submodule {path} moved, and its contents are not known")
    if matcher(_TEST_SETTINGS)(path):
        return inquiry.everything(path, f"{path} configures every test")
    if is_packaging(inquiry, path):
        if _only_linters_differ(inquiry, path):
            readers = inquiry.index.attribute(Signal.METADATA)
            return inquiry.reaching(path, f"{path} changed only for linters or the package index", readers)
        return inquiry.everything(path, f"{path} is a packaging or lock file, which every test depends on")
    return None


def unowned_causes(inquiry: Inquiry, file: FileChange, owned: bool) -> Iterator[Cause]:
    """What a file that is not Python affects, beside the code that is seen to read it."""
    path = file.path
    name = posixpath.basename(path)
    if path.endswith(NATIVE) and (not owned or _is_built(inquiry, path)):
        if not file.old and not _is_built(inquiry, path) and _is_introduced(inquiry, path, name):
            return
        if cause := operator_cause(inquiry, path) or _extension_cause(inquiry, path):
            yield on_its_devices(inquiry, cause)
            return
    is_link = path in inquiry.head.linked | inquiry.base.linked  # its target changed too, and decides
    if not owned and not is_link and (file.old or not _is_introduced(inquiry, path, name)):
        remedy = "To narrow this, list it under `unread`, `[[edges]]` or `[[owners]]` in suitegate.toml."
        yield inquiry.everything(path, f"{path} has no known owner", remedy)


def _is_introduced(inquiry: Inquiry, path: str, name: str) -> bool:
    return inquiry.is_named_by_the_change(path, name, (".py", *READABLE))


def _is_built(inquiry: Inquiry, path: str) -> bool:
    """Whether a build script above the file names it or its folder."""
    parts = path.split("/")
    for depth in range(len(parts)):
        scripts = inquiry.head.read_many("/".join([*parts[:depth], name]) for name in _BUILD_SCRIPTS)
        words = [parts[-1].encode(), "/".join(parts[depth:-1]).encode() or parts[-1].encode()]
        if any(word in text for text in scripts.values() for word in words):
            return True
    return False


def _extension_cause(inquiry: Inquiry, path: str) -> Cause | None:
    index, files = inquiry.index, inquiry.base.files
    folder, name = posixpath.split(path)
    module, _, suffix = name.rpartition(".")
    if suffix in ("c", "cc", "cpp", "pyx") and f"{folder}/__init__.py" in files:
        nodes = index.find(NOWHERE, IMPORTED + module) + index.find(f"{folder}/{module}.py", MODULE)
        if index.union(nodes):
            return inquiry.reaching(path, f"{path} changed, and is built into `{module}`", nodes)
    projects = [f"{project}/".lstrip("/") for project in inquiry.project.layout(inquiry.base).projects]
    project = max((start for start in projects if path.startswith(start)), key=len, default=None)
    if project is None:
        return None
    modules = [other for other in index.files if other.startswith(project) and not is_test_side(other)]
    nodes = [node for other in modules for node in index.find(other, MODULE)]
    wider = f"{path} is a native source, so every test that imports its project is selected."
    cause = inquiry.reaching(path, f"{path} changed, and may be built into an extension", nodes, wider=wider)
    return cause if cause.tests else None


def _only_linters_differ(inquiry: Inquiry, path: str) -> bool:
    if not path.endswith("pyproject.toml") or inquiry.change.hypothetical:
        return False
    try:
        versions = [parse_toml(side[path]) for side in (inquiry.old_sources, inquiry.new_sources)]
        for document in versions:
            document["tool"] = {name: table for name, table in document.get("tool", {}).items() if name not in _LINTERS}
            document["project"] = {key: v for key, v in document.get("project", {}).items() if key not in _CREDITS}
    except (KeyError, ValueError, AttributeError, RecursionError):
        return False
    return versions[0] == versions[1]
