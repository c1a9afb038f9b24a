"""`skipped-check`: a required check that is green although the tests failed or were skipped."""

import re
from collections.abc import Iterator

from ....core.findings import Finding
from ....core.text import some
from ...actions.context import Delivery
from ...actions.steps import Job, Run, texts
from ...actions.workflow import Workflow
from ...expressions.evaluation import Scope
from ...expressions.values import Partial
from ...files.problems import Unreadable
from ...files.yamlfile import Map, as_list, strings
from ...filters.path_filters import Assumed
from ...gates.model import GateModel
from . import Subject

_FINAL_NAME = re.compile(
    r"finish|final|required|green|status|result|success|pass|done|complete|gate|check|\bok\b|all", re.I
)
_READS_RESULTS = re.compile(r"needs(\.[\w*-]+|\[[^\]]+\])\.result|tojson\(needs\)", re.I)
_DOES_SOMETHING = re.compile(r"(?m)^[ \t]*+(?!echo\b|exit 0|true$|:$|#|$)")


def check(subject: Subject) -> Iterator[Finding]:
    model = subject.model
    for workflow in model.workflows:
        if "pull_request" not in workflow.events:
            continue
        trigger = model.widest(workflow)
        testing = {batch.job.id for batch in model.probe(workflow, trigger).outcome.batches}
        idle = testing - {batch.job.id for batch in model.probe(workflow, trigger, ()).outcome.batches}
        if gate := workflow.path_filter("pull_request"):  # without a run at all, the check stays pending
            idle = testing - {batch.job.id for batch in model.probe(workflow, trigger, [gate]).outcome.batches}
        jobs = workflow.document.section("jobs")
        for name in sorted(jobs.keys() - testing):
            needs = strings(jobs.section(name).get("needs"))
            if testing.intersection(needs) and _is_final(name, jobs.section(name)):
                final = _Check(model, workflow, name, needs)
                yield from final.findings(sorted(testing.intersection(needs)), sorted(idle.intersection(needs)))


def _words(job: Map) -> str:
    steps = [step for step in as_list(job.get("steps")) if isinstance(step, Map)]
    values = [
        [s.get("run"), s.get("if"), s.get("uses"), *s.section("env").values(), *s.section("with").values()]
        for s in steps
    ]
    return "\n".join(strings([job.get("if"), *job.section("env").values(), *values]))


def _is_final(name: str, job: Map) -> bool:
    """A job that exists to be the required check: it judges the jobs that it needs, or does nothing at all."""
    words, steps = _words(job), as_list(job.get("steps"))
    if "alls-green" in words or (
        _READS_RESULTS.search(words) and re.search(r"exit [1-9$]|setFailed|\btest |\[\[? |jq -e|--exit-status", words)
    ):
        return True
    idle = steps and all(
        isinstance(step, Map) and not _DOES_SOMETHING.search(str(step.get("run", "-"))) for step in steps
    )
    return bool(idle and _FINAL_NAME.search(f"{name} {job.get('name', '')}"))


class _Check:
    def __init__(self, model: GateModel, workflow: Workflow, name: str, needs: list[str]) -> None:
        self.workflow = workflow
        self.trigger = model.widest(workflow)
        self.name = name
        batches = model.probe(workflow, self.trigger).outcome.batches
        self.tests = tuple(
            sorted({test for b in batches if b.job.id in needs and not b.is_opaque for _, test in b.entries})
        )
        self.needs = needs
        self.job = workflow.document.section("jobs").section(name)
        self.line = workflow.document.section("jobs").line_of(name)

    def findings(self, testing: list[str], skippable: list[str]) -> Iterator[Finding]:
        if self._admitted({}) is False:
            return  # it reports failures only, or is not for pull requests
        if self._admitted({testing[0]: "failure"}) is False:
            message = (
                f"`{self.name}` is skipped when `{testing[0]}` fails, and a skipped job satisfies a required check:"
                " a pull request with failing tests can be merged."
            )
            fix = "Give it `if: always()` and a step that fails unless the jobs that it needs succeeded."
            yield Finding("skipped-check", "error", message, self.workflow.path, self.line, self.tests, fix=fix)
        elif skippable and self._accepts(dict.fromkeys(skippable, "skipped")):
            message = (
                f"`{self.name}` passes when a path filter skips {some([f'`{name}`' for name in skippable], 2)},"
                " so a trigger gap shows as a green required check."
            )
            fix = "Close the filters' gaps, or gate those jobs on `suitegate select`."
            yield Finding("skipped-check", "warning", message, self.workflow.path, self.line, self.tests, fix=fix)

    def _scope(self, results: dict[str, str]) -> Scope:
        needs = {
            need: {"result": results.get(need, "success"), "outputs": Partial({}, "an output")} for need in self.needs
        }
        contexts = self.workflow.scope(self.trigger, Delivery("pull_request", "synchronize")).contexts
        return Scope({**contexts, "needs": needs, "env": {}}, not results, "failure" in results.values())

    def _admitted(self, results: dict[str, str]) -> object:
        return self._scope(results).condition(self.job.get("if"))

    def _accepts(self, results: dict[str, str]) -> bool:
        words, scope = _words(self.job), self._scope(results)
        if self._admitted(results) is False:
            return True
        if "alls-green" in words:
            return any("allowed-skips" in step.section("with") for step in self.job["steps"] if isinstance(step, Map))
        job = Job(Run(self.workflow.shell, self.trigger, Assumed(())), texts(scope, self.job.section("env")), {})
        try:
            job.follow(self.workflow.path, self.job.get("steps"), scope)
        except Unreadable:
            return False
        # Where the script cannot be followed, it accepts a skip if it says so, or looks only for failures.
        lenient = "skipped" in words or ("failure" in words and not re.search(r"[=!]=?\s*\W?success", words))
        return not job.failure and (not job.may_fail or lenient)
