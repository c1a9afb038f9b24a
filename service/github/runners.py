"""The values of `runs-on`: a label, several labels, or a runner group."""

from ...core.config.github import RunnerGroup, RunsOn

_GROUP = "group:"


def parse_runner(name: str) -> RunsOn:
    """A suite's `runner` is one label, or several with commas between them, of which one may be `group:NAME`."""
    words = [word.strip() for word in name.split(",")]
    labels = [word for word in words if not word.startswith(_GROUP)]
    if len(labels) < len(words):
        return RunnerGroup(next(word for word in words if word not in labels).removeprefix(_GROUP), labels)
    return labels if len(labels) > 1 else name


def labels_of(runner: RunsOn) -> list[str]:
    labels = runner.labels if isinstance(runner, RunnerGroup) else runner
    return [labels] if isinstance(labels, str) else labels
