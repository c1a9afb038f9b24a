"""The actions that turn changed files into outputs: dorny/paths-filter and tj-actions/changed-files."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..expressions.evaluation import Scope
from ..expressions.values import Partial, to_text
from ..files import yamlfile
from ..files.problems import Unreadable, unknown_in
from ..files.sources import Sources
from ..files.yamlfile import Map, Text, as_list, line_of, strings
from ..filters.path_filters import Changes, PathFilter, Rule, rules_of

_CHANGED, _MODIFIED = ("added", "modified"), ("added", "modified", "deleted")
_LISTS = {"all_changed": _CHANGED, "all_modified": _MODIFIED, "all_changed_and_modified": _MODIFIED} | {
    status: (status,) for status in _MODIFIED
}
_FLAGS = {"changed": _CHANGED, "modified": _MODIFIED, "added": ("added",), "deleted": ("deleted",)}
_OTHER = "the output {} of changed-files"


class FilterStep:
    """One use of either action: `inputs` is its `with`, as written in the file `path`."""

    def __init__(self, sources: Sources, path: str, line: int, inputs: Map, scope: Scope) -> None:
        self.sources = sources
        self.path = path
        self.line = line
        self.inputs = inputs
        self.scope = scope

    def paths_filter(self, changes: Changes) -> dict[str, Any]:
        written = self._input("filters")
        is_file = "\n" not in written and ":" not in written
        path, document = self._file(written) if is_file else (self.path, self._inline(written))
        if not isinstance(document, Map):
            raise Unreadable("the filters are not a mapping of names to patterns", self.line)
        mode = {"every": "every", "some-with-excludes": "except"}.get(self._input("predicate-quantifier"), "any")
        listing = self._input("list-files")
        outputs: dict[str, Any] = {}
        opened = []
        for name, patterns in document.items():
            gate = PathFilter(str(name), path, line_of(name), "picomatch", mode, tuple(_rules(patterns, line_of(name))))  # type: ignore[arg-type]
            files = changes.matching(gate)
            opened += [name] if files else []
            outputs |= {name: to_text(bool(files)), f"{name}_count": str(len(files))}
            if listing not in ("", "none"):
                outputs[f"{name}_files"] = _listed(files, listing == "json", "," if listing == "csv" else " ")
        return {"changes": json.dumps(opened, separators=(",", ":"))} | outputs

    def changed_files(self, changes: Changes) -> dict[str, Any]:
        groups = self._yaml_groups()
        if not groups:
            line = self.inputs.line_of("files") or self.line
            return Partial(
                self._outputs("", self._gate("files", self.path, line, self._plain_rules()), changes), _OTHER
            )
        outputs: dict[str, Any] = {}
        for name, (path, line, rules) in groups.items():
            outputs |= self._outputs(f"{name}_", self._gate(name, path, line, rules), changes)
        for kind in ("changed", "modified"):
            keys = [name for name in groups if outputs[f"{name}_any_{kind}"] == "true"]
            outputs[f"{kind}_keys"] = _listed(keys, self._is_json, " ")
        return Partial(outputs, _OTHER)

    @property
    def _is_json(self) -> bool:
        return "true" in (self._input("json"), self._input("matrix"))

    def _gate(self, name: str, path: str, line: int, rules: list[Rule]) -> PathFilter:
        # micromatch starts from every file when all patterns are negative, and the action moves `**` to the front.
        if all(rule.pattern.startswith("!") for rule in rules):
            rules = [Rule("**", line), *rules]
        negations_first = self._input("negation_patterns_first") == "true"
        rules.sort(key=lambda rule: (rule.pattern != "**", negations_first and not rule.pattern.startswith("!")))
        return PathFilter(str(name), path, line, "micromatch", "ordered", tuple(rules))

    def _outputs(self, prefix: str, gate: PathFilter, changes: Changes) -> dict[str, str]:
        matched = changes.matching(gate)
        outputs = {}
        for kind, statuses in _LISTS.items():
            files = [path for path in matched if changes.status(path) in statuses]
            if self._input("dir_names") == "true":
                files = sorted({path if unknown_in(path) else path.rpartition("/")[0] or "." for path in files})
            outputs[f"{kind}_files"] = _listed(files, self._is_json, self._input("separator") or " ")
            outputs[f"{kind}_files_count"] = str(len(files))
        for kind, statuses in _FLAGS.items():
            inside = sum(changes.status(path) in statuses for path in matched)
            everywhere = sum(status in statuses for status in changes.files.values())
            outputs |= {f"any_{kind}": to_text(inside > 0), f"only_{kind}": to_text(0 < inside == everywhere)}
        return {prefix + name: value for name, value in outputs.items()}

    def _plain_rules(self) -> list[Rule]:
        rules = []
        for name, sign in (("files", ""), ("files_ignore", "!")):
            written = self._input(name)
            rules += _split(written, self._input(f"{name}_separator") or "\n", sign, self.inputs.line_of(name))
            for file in self._input(f"{name}_from_source_file").split():
                text = self.sources.text(self.sources.paths.locate("", file))
                if text is None:
                    raise Unreadable(f"the list of patterns {file} is not in the repository", self.line)
                rules += _split(text, "\n", sign, self.line)
        return rules

    def _yaml_groups(self) -> dict[str, tuple[str, int, list[Rule]]]:
        groups: dict[str, tuple[str, int, list[Rule]]] = {}
        for name, sign in (("files_yaml", ""), ("files_ignore_yaml", "!")):
            documents = [self._file(file) for file in self._input(f"{name}_from_source_file").split()]
            documents += [(self.path, self._inline(self._input(name)))] if self._input(name) else []
            for path, document in documents:
                for key, patterns in document.items() if isinstance(document, Mapping) else ():
                    rules = groups.setdefault(key, (path, line_of(key), []))[2]
                    for pattern in strings(patterns):
                        rules += _split(pattern, "\n", sign, line_of(key))
        return groups

    def _input(self, name: str) -> str:
        text = self.scope.text(self.inputs.get(name))
        if unknown := unknown_in(text):
            raise LookupError(f"a filter that depends on {unknown.reason}")
        return text

    def _inline(self, written: str) -> Any:
        first_line = written.first_line if isinstance(written, Text) else self.line
        return yamlfile.load(written.encode(errors="replace"), first_line)

    def _file(self, written: str) -> tuple[str, Any]:
        path = self.sources.paths.locate(self._input("working-directory"), written.strip())
        if path not in self.sources.paths:
            raise Unreadable(f"the filter file {written.strip()} is not in the repository", self.line)
        if (document := self.sources.document(path)) is None:
            raise LookupError(f"the filters in {path}, which cannot be read")
        return path, document


def _rules(patterns: Any, line: int, statuses: tuple[str, ...] = ()) -> Iterator[Rule]:
    for item in as_list(patterns):
        if isinstance(item, list):
            yield from _rules(item, line, statuses)
        elif isinstance(item, Map):
            for kinds, inner in item.items():
                yield from _rules(inner, line, tuple(kind.strip().lower() for kind in kinds.split("|")))
        else:
            yield from (Rule(each.pattern, each.line, each.written, statuses) for each in rules_of(strings(item), line))


def _split(written: str, separator: str, sign: str, line: int) -> Iterator[Rule]:
    for number, piece in enumerate(written.split(separator)):
        if (pattern := piece.strip()) and not pattern.startswith("#"):
            place = Text(pattern)
            place.line = written.first_line + number * (separator == "\n") if isinstance(written, Text) else line
            place.style = written.style if isinstance(written, Text) else ""
            full = ("" if pattern.startswith("!") else sign) + pattern + "**" * pattern.endswith("/")
            yield Rule(full, place.line, place if isinstance(written, Text) and not sign else None)


def _listed(files: Sequence[str], as_json: bool, separator: str) -> str:
    return json.dumps(list(files), separators=(",", ":")) if as_json else separator.join(files)
