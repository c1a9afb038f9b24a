"""The rules of the generator that builds a Buildkite pipeline from a file with `job_dirs`, as vLLM's does."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ...suites.registry.hardware import backend_of
from ..files.yamlfile import Map, strings
from ..filters.path_filters import PathFilter, Rule, rules_of

_PROSE = re.compile(r"docs/.*|.*\.md|mkdocs\.yaml", re.DOTALL)
_ALWAYS_RUN = re.compile(r"image-build.*|ensure-ci-base-amd|refresh-rocm-base-amd")
_NATIVE_AMD_SCRIPT = ".buildkite/scripts/hardware_ci/run-amd-test.sh"
_MIRRORS_BASE_IMAGE = "docker/Dockerfile.rocm_base"


@dataclass(frozen=True)
class Generator:
    path: str
    folders: tuple[str, ...]
    run_all: PathFilter

    @classmethod
    def of(cls, path: str, settings: Map) -> "Generator":
        line = settings.line_of("run_all_patterns")
        excluded = rules_of(strings(settings.get("run_all_exclude_patterns")), line)
        rules = rules_of(strings(settings.get("run_all_patterns")), line)
        rules += tuple(Rule(f"!{rule.pattern}", rule.line) for rule in excluded)
        return cls(
            path,
            tuple(folder.rstrip("/") + "/" for folder in strings(settings["job_dirs"])),
            PathFilter("run_all_patterns", path, line, "regex", "except", rules),
        )

    def holds(self, path: str) -> bool:
        return path.startswith(self.folders)


def is_only_prose(paths: Collection[str]) -> bool:
    """Such a change starts no step, unless it starts them all."""
    return bool(paths) and all(map(_PROSE.fullmatch, paths))


def key_from(label: str) -> str:
    return re.sub(r"[ ,+:./]", "-", re.sub(r"[()%]", "", label.lower()))


def always_runs(key: str) -> bool:
    return bool(_ALWAYS_RUN.fullmatch(key))


def implied_dependencies(settings: Mapping[str, object], is_mirror: bool) -> list[str]:
    """The files that start a step on AMD hardware, whatever its own list says."""
    device = str(settings.get("device"))
    is_native = settings.get("dind") is False and backend_of(device) == "amd"
    return [_NATIVE_AMD_SCRIPT] * is_native + [_MIRRORS_BASE_IMAGE] * is_mirror
