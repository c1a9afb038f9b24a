"""The commands that `tox` would run. tox itself is not asked, since it would run the repository's `toxfile.py`."""

import configparser
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

from ...core.toml import parse_toml
from ..files.problems import Unknown, unknown_in
from .options import split_options, values_of
from .words import MAX_WORD

_MOST_ENVIRONMENTS = 256
_RUNS_NOTHING = frozenset("list l config c devenv d depends de -l -a --notest --version -h --help".split())
_PICKS_OTHERWISE = ("-m", "-f", "-c", "--conf", "-x", "--override")
_CONDITION = re.compile(r"([\w.,!{}-]+):\s+(.*)")
_SUBSTITUTION = re.compile(r"\{([^{}]*)\}")


class Recipe(NamedTuple):
    script: str
    folder: str  # from the folder of tox's settings


class _Settings(NamedTuple):
    default_names: list[str]
    recipe: Callable[[str], Recipe]


def tox_recipes(read: Callable[[str], str | None], arguments: Sequence[str], toxenv: str) -> list[Recipe] | None:
    """One recipe for each environment that is asked for. None: the settings or the choice are not understood."""
    at = arguments.index("--") if "--" in arguments else len(arguments)
    options, extra = split_options(arguments[:at]), list(arguments[at + 1 :])
    if _RUNS_NOTHING.intersection(options):
        return []
    asked = values_of(options, "-e")
    asked += [word[2:] for word in options if re.fullmatch(r"-e\S+", word)]
    asked = asked or [toxenv] * bool(toxenv)
    if any(map(unknown_in, [*options, *asked])) or any(word in _PICKS_OTHERWISE for word in options) or "ALL" in asked:
        return None
    try:
        settings = _read_settings(read, extra)
        if settings is None:
            return None
        names = _expanded(",".join(asked)) or settings.default_names or ["py"]
        return list(dict.fromkeys(map(settings.recipe, names)))
    except (configparser.Error, ValueError, TypeError, AttributeError, RecursionError):
        return None


def _read_settings(read: Callable[[str], str | None], extra: list[str]) -> _Settings | None:
    if text := read("tox.ini"):
        return _from_ini(text, "tox", extra)
    if "[tox:tox]" in (text := read("setup.cfg") or ""):
        return _from_ini(text, "tox:tox", extra)
    table = parse_toml(read("pyproject.toml") or "").get("tool", {}).get("tox", {})
    if "legacy_tox_ini" in table:
        return _from_ini(table["legacy_tox_ini"], "tox", extra)
    table = table or parse_toml(read("tox.toml") or "")
    return _from_toml(table, extra) if table else None


def _from_ini(text: str, core: str, extra: list[str]) -> _Settings:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    own = {
        name: section
        for section in parser.sections()[:_MOST_ENVIRONMENTS]
        if section.startswith("testenv:")
        for name in _expanded(section.removeprefix("testenv:"))
    }

    def referred(found: re.Match[str]) -> str:
        return parser.get(found[1], found[2], fallback=Unknown("a setting of tox").text)[: MAX_WORD // 100]

    def setting(name: str, *keys: str) -> str:
        given = (parser.get(part, key, fallback=None) for part in (own.get(name, ""), "testenv") for key in keys)
        value = next((value for value in given if value is not None), "")
        value = re.sub(r"\{\[([^\]{}]+)\](\w+)\}", referred, value, count=100).replace("\\\n", " ")
        return _filled("\n".join(_lines_for(name, value)), extra)

    listed = parser.get(core, "env_list", fallback="") or parser.get(core, "envlist", fallback="")
    return _Settings(
        _expanded(listed), lambda name: Recipe(setting(name, "commands"), setting(name, "change_dir", "changedir"))
    )


def _lines_for(name: str, value: str) -> Iterator[str]:
    """A line such as `py311-!slow: pytest` holds only in environments with those factors."""
    factors = set(name.split("-"))
    for line in value.splitlines():
        if conditional := _CONDITION.fullmatch(line):
            choices = [choice.split("-") for choice in _expanded(conditional[1])]
            holds = any(all((f.lstrip("!") in factors) != f.startswith("!") for f in choice) for choice in choices)
            line = conditional[2] if holds else ""
        yield line.lstrip("-! ")


def _from_toml(table: Mapping[str, Any], extra: list[str]) -> _Settings:
    def words(item: Any) -> list[str]:
        if isinstance(item, str):
            return shlex.split(_filled(item, extra)) if item.startswith("{posargs") else [_filled(item, extra)]
        if item.get("replace") == "posargs":
            return extra or [word for each in item.get("default", []) for word in words(each)]
        raise ValueError(item)

    def recipe(name: str) -> Recipe:
        settings = table.get("env_run_base", {}) | table.get("env", {}).get(name, {})
        lines = [shlex.join(word for item in line for word in words(item)) for line in settings.get("commands", [])]
        return Recipe("\n".join(lines), _filled(settings.get("change_dir", ""), extra))

    return _Settings(_expanded(",".join(table.get("env_list", []))), recipe)


def _filled(text: str, extra: list[str]) -> str:
    def value(found: re.Match[str]) -> str:
        match found[1].replace("_", "").partition(":")[0]:
            case "posargs":
                return shlex.join(extra) or found[1].partition(":")[2]
            case "toxinidir" | "toxroot":
                return ""
            case "envpython":
                return "python"
            case "/":
                return "/"
            case "tty":
                return ""
        return Unknown(f"tox's {found[1][:40]}".replace("{", "")).text

    return _SUBSTITUTION.sub(value, _SUBSTITUTION.sub(value, text[:MAX_WORD])[:MAX_WORD])


def _expanded(listed: str) -> list[str]:
    """`py3{11,12}-unit, lint` as three names."""
    names: list[str] = []
    for written in re.findall(r"(?:[^\s,{}]|\{[^{}]*\})+", listed[:10_000]):
        parts = [[choice.strip() for choice in part.split(",")] for part in re.split(r"[{}]", written)]
        names += map("".join, islice(product(*parts), _MOST_ENVIRONMENTS - len(names)))
    return names
