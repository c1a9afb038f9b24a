"""The workflows that `init` writes."""

import json
import re
import shlex
from importlib import metadata, resources
from pathlib import Path
from typing import NamedTuple

from ...core.errors import InputError
from ...core.files import write_file
from ...core.git.repository import Repository
from ...core.toml import parse_toml

FOLDER = ".github/workflows"
BUILDKITE_STEP = ".buildkite/suitegate.yml"
NAMES = ("suitegate.yml", "suitegate-rerun.yml", "suitegate-bot.yml")
UNKNOWN_ACTION = f"OWNER/suitegate@{'0' * 40}"
_ACTION = re.compile(r"\./[\w./-]*|[\w.-]+/[\w./-]+@[\w./-]+")
_ON_GITHUB = re.compile(r"github\.com[/:]([\w.-]+/[\w.-]+?)(?:\.git)?/?$")
_HOST = re.compile(r"\t(?:\w+://)?(?:[^@/\s]+@)?(\w[\w.-]*)[:/]")
_TEST_GROUPS = ("test", "tests", "testing", "dev")


class Written(NamedTuple):
    paths: list[str]
    notes: list[str]  # what is left for the user to do


def write_workflows(repo: Repository, action: str | None = None, force: bool = False) -> Written:
    """Write the three workflows. `action` is what they say in `uses:`; by default, where this suitegate came from."""
    if repo.root is None:
        raise InputError("A bare repository has nowhere to put workflows.", "Pass a checkout with --repo.")
    action = action or installed_action()
    texts = render_workflows(
        action or UNKNOWN_ACTION, _default_branch(repo), install_command(repo.root), _on_own_server(repo)
    )
    written = Written([], [])
    for path, text in texts.items():
        target = repo.root / path
        if target.exists() and not force:
            written.notes.append(f"{path} is there already, and was left as it is.")
            continue
        write_file(target, text)
        written.paths.append(path)
    if written.paths and action is None:
        written.notes.append(
            f"This suitegate was not installed from GitHub, so replace `{UNKNOWN_ACTION}` in the workflows with the "
            "repository and commit to run, or pass --action."
        )
    if written.paths and _on_own_server(repo):
        written.notes.append("The remote is not github.com, so the jobs that run tests have no `cache-mode: read`.")
    if written.paths:
        written.notes.append("Check each suite's `runner` against your runners' labels, and make `verdict` required.")
    return written


def write_buildkite_step(repo: Repository, path: str, generated: bool, force: bool) -> Written:
    """The step that filters the pipeline at `path`, which, if it is `generated`, holds a generator's settings."""
    assert repo.root
    pipeline = shlex.quote(path).replace("$", "$$")
    if generated:
        note = "In the script that uploads the generator's output, put this before `| buildkite-agent pipeline upload`:"
        return Written([], [note, f"  suitegate buildkite GENERATED.yaml --pipeline {pipeline} --annotate"])
    if (repo.root / BUILDKITE_STEP).exists() and not force:
        return Written([], [f"{BUILDKITE_STEP} is there already, and was left as it is."])
    source = installed_action()
    install = f"python3 -m pip install git+https://github.com/{source}" if source else "suitegate --version"
    values = {"INSTALL": install, "FILTER": f"suitegate buildkite {pipeline} --annotate > suitegate-pipeline.json"}
    template = resources.files(__name__).joinpath("buildkite.yml").read_text(encoding="utf-8")
    write_file(repo.root / BUILDKITE_STEP, re.sub(r"__([A-Z]+)__", lambda m: json.dumps(values[m[1]]), template))
    notes = [f"In the pipeline's settings, upload {BUILDKITE_STEP} in place of {path}."]
    return Written([BUILDKITE_STEP], notes + ["Install suitegate on the agents that run it."] * (not source))


def render_workflows(action: str, branch: str, install: str, own_server: bool = False) -> dict[str, str]:
    """Enterprise Server, an `own_server`, refuses a workflow that has `cache-mode`."""
    if not _ACTION.fullmatch(action):
        raise InputError(f"`{action}` does not name an action.", "Write OWNER/REPOSITORY@COMMIT.")
    values = {"ACTION": action, "BRANCH": json.dumps(branch), "INSTALL": install}
    templates = {name: resources.files(__name__).joinpath(name).read_text(encoding="utf-8") for name in NAMES}
    if own_server:
        templates = {name: re.sub(r"(?m)^ +cache-mode: .*\n", "", text) for name, text in templates.items()}
    return {f"{FOLDER}/{name}": re.sub(r"__([A-Z]+)__", lambda m: values[m[1]], t) for name, t in templates.items()}


def installed_action() -> str | None:
    """`OWNER/REPOSITORY@COMMIT`, if pip installed this package from a git address on GitHub."""
    origin = json.loads(metadata.distribution("suitegate").read_text("direct_url.json") or "{}")
    repository, commit = _ON_GITHUB.search(origin.get("url", "")), origin.get("vcs_info", {}).get("commit_id")
    return f"{repository[1]}@{commit}" if repository and commit else None


def _on_own_server(repo: Repository) -> bool:
    """Whether each of the remotes is on a host that is not GitHub's. An alias for ssh has no dot, and could be."""
    hosts = _HOST.findall(repo.attempt("remote", "-v").stdout.decode(errors="replace"))
    return bool(hosts) and not any("." not in host or re.search(r"(^|\.)(github|ghe)\.com\b", host) for host in hosts)


def _default_branch(repo: Repository) -> str:
    try:
        name = repo.run("rev-parse", "--abbrev-ref", repo.default_branch()).decode().strip()
    except InputError:
        return "main"
    return re.sub(r"^(origin|upstream)/", "", name)


def install_command(root: Path) -> str:
    """A first guess at how the project and what its tests need are installed."""
    try:
        settings = parse_toml((root / "pyproject.toml").read_bytes())
    except (OSError, ValueError):
        settings = {}
    words, first = ["pytest"], ""
    if "project" in settings or "build-system" in settings or (root / "setup.py").exists():
        extras = [name for name in _TEST_GROUPS if name in settings.get("project", {}).get("optional-dependencies", {})]
        words.append(f"-e '.[{extras[0]}]'" if extras else "-e .")
    elif nested := [folder for folder in ("python", "src") if (root / folder / "pyproject.toml").exists()]:
        words.append(f"-e {nested[0]}")
    if groups := [name for name in _TEST_GROUPS if name in settings.get("dependency-groups", {})]:
        words.append(f"--group {groups[0]}")
        first = "python3 -m pip install 'pip>=25.1' && "
    files = ("requirements.txt", *(f"requirements{joint}{name}.txt" for name in _TEST_GROUPS for joint in "-/"))
    words += [f"-r {name}" for name in files if (root / name).exists()]
    return f"{first}python3 -m pip install {' '.join(words)}"
