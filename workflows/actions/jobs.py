"""The jobs of one workflow file, in the order of their `needs`, and the workflows that they call."""

from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

from ..expressions.evaluation import Scope, parse_condition
from ..expressions.syntax import STATUS_FUNCTIONS
from ..expressions.values import Partial, to_text
from ..files.problems import Unknown, Unreadable, readable
from ..files.yamlfile import Map, as_list, line_of, strings
from ..pipelines.hardware import backend_used_by
from ..pipelines.pipeline import JobRun, JobStatus, StepRun
from ..shell.conditions import both, either
from ..shell.state import Command
from .matrix import combinations
from .steps import Job, Run, local_spelling, may_continue, texts

MAX_CALL_DEPTH = 10  # GitHub's limit


@dataclass(frozen=True)
class Caller:
    """How a workflow file was reached."""

    workflow: str
    names: tuple[str, ...] = ()
    doubt: str = ""
    uses: frozenset[str] = frozenset()
    scripts: tuple[str, ...] = ()
    chain: tuple[str, ...] = ()  # the files of the calls so far
    needs: tuple[str, ...] = ()


@dataclass
class _Done:
    """A job as the jobs that need it see it. With a `doubt`, `outputs` hold only if it ran."""

    runs: list[JobRun]
    outputs: dict[str, Any] = field(default_factory=dict)
    ancestors: frozenset[str] = frozenset()
    doubt: str = ""

    @property
    def result(self) -> str | Unknown:
        statuses = {run.status for run in self.runs}
        if "fails" in statuses:
            return "failure"
        return Unknown(self.doubt) if self.doubt else "success" if statuses - {"skipped"} else "skipped"


class Jobs:
    def __init__(self, run: Run, path: str, document: Map, scope: Scope, caller: Caller) -> None:
        self.run = run
        self.path = path
        self.document = document
        self.scope = scope.having(env=texts(scope.having(env={}), document.section("env")))
        self.caller = caller
        self.done: dict[str, _Done] = {}

    def follow(self) -> list[JobRun]:
        jobs = self.document.section("jobs")
        needs = {name: [need for need in strings(jobs.section(name).get("needs")) if need in jobs] for name in jobs}
        try:
            order = list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            raise Unreadable(f"the jobs {', '.join(error.args[1][1:])} need each other", jobs.line) from error
        for name in order:
            self.done[name] = done = self._job(name, jobs.line_of(name), jobs.section(name), needs[name])
            self.run.spend(len(done.runs) + len(done.ancestors) // 10)
        return [run for name in jobs for run in self.done[name].runs]

    def outputs(self) -> dict[str, Any]:
        declared = self.document.section("on").section("workflow_call").section("outputs")
        scope = self.scope.having(jobs={name: _seen(done, ran=False) for name, done in self.done.items()})
        return {name: scope.text(declared.section(name).get("value")) for name in declared}

    def _job(self, name: str, line: int, job: Map, needs: list[str]) -> _Done:
        ancestors = frozenset(needs).union(*(self.done[need].ancestors for need in needs))
        scope = self._scope_after(needs, ancestors, job.get("if"))
        earlier = [run for need in needs for run in self.done[need].runs]
        blank = JobRun(
            " / ".join((*self.caller.names, name)),
            self.caller.workflow,
            self.path,
            line,
            "skipped",
            uses=self.caller.uses.union([self.path], *(run.uses for run in earlier if self.run.trigger.forced)),
            needs=(*self.caller.needs, *(" / ".join((*self.caller.names, need)) for need in needs)),
        )
        admitted = self.run.admits(scope, job.get("if"))
        if admitted is False:
            blocker = next((each for each in sorted(ancestors) if self.done[each].result != "success"), None)
            implied = blocker and not _checks_status(job.get("if"))
            reason = (
                f"`{blocker}` does not succeed" if implied else f"the condition on line {job.line_of('if')} is false"
            )
            return _Done([replace(blank, reason=reason)], ancestors=ancestors)
        doubt = admitted.reason if isinstance(admitted, Unknown) else ""
        done = _Done([], ancestors=ancestors, doubt=doubt)
        if self.run.trigger.forced:
            inherited = (*self.caller.scripts, *(script for run in earlier for script in run.scripts))
            blank = replace(blank, scripts=tuple(dict.fromkeys(inherited)))
        try:
            matrix = combinations(scope.value(job.section("strategy").get("matrix")))
        except Unreadable as error:
            done.runs.append(replace(blank, status="fails", reason=error.message))
            return done
        for values in matrix:
            shown = ", ".join(readable(to_text(value)) for value in values.values())
            one = replace(blank, name=f"{blank.name} ({shown})" if shown else blank.name)
            follow = self._call if "uses" in job else self._steps
            follow(job, scope.having(matrix=values), one, self.caller.doubt or doubt, done)
        return done

    def _scope_after(self, needs: list[str], ancestors: frozenset[str], condition: Any) -> Scope:
        success: bool | Unknown = True
        failure: bool | Unknown = False
        for result in (self.done[name].result for name in sorted(ancestors)):
            success = both(success, result if isinstance(result, Unknown) else result == "success")
            failure = either(failure, result == "failure")
        ran = not _checks_status(condition)  # `success()` is implied, so the job only ever sees needs that ran
        scope = self.scope.having(needs={need: _seen(self.done[need], ran) for need in needs})
        return replace(scope, success=success, failure=failure)

    def _steps(self, job: Map, scope: Scope, blank: JobRun, doubt: str, done: _Done) -> None:
        defaults = self.document.section("defaults").section("run") | job.section("defaults").section("run")
        env = texts(scope, job.section("container").section("env")) | texts(scope, job.section("env"))
        steps = Job(self.run, scope.contexts["env"] | env, defaults)
        after = steps.follow(self.path, job.get("steps"), scope, doubt)
        done.outputs |= {name: text for name, text in texts(after, job.section("outputs")).items() if text}
        stops = steps.failure and not may_continue(scope, job)
        status: JobStatus = "unknown" if doubt else "fails" if stops else "runs"
        runner = scope.value(job.get("runs-on"))
        done.runs.append(
            replace(
                blank,
                status=status,
                reason=f"it depends on {doubt}" if doubt else steps.failure,
                runner=readable(" ".join(map(to_text, _flat(runner)))),
                steps=tuple(steps.steps),
                uses=blank.uses | steps.uses,
                scripts=(*blank.scripts, *steps.scripts),
                tools=_tools(job),
                runs_on=_runs_on(runner),
            )
        )

    def _call(self, job: Map, scope: Scope, blank: JobRun, doubt: str, done: _Done) -> None:
        uses = local_spelling(to_text(job["uses"]))
        path = uses.partition("@")[0].removeprefix("./").removeprefix(scope.contexts["github"]["repository"] + "/")
        document = self.run.sources.document(path) if path in self.run.sources.paths else None
        chain = (*self.caller.chain, self.path)
        if not isinstance(document, Map) or path in chain or len(chain) >= MAX_CALL_DEPTH:
            if uses.startswith("./") and (document is not None or path not in self.run.sources.paths):
                problem = f"{uses} is missing, calls itself, or is nested more than {MAX_CALL_DEPTH} deep"
                self.run.sources.note(self.path, line_of(job["uses"]), problem)
            step = StepRun(blank.name, self.path, blank.line, (Command((uses.partition("@")[0],), ""),), doubt)
            done.runs.append(replace(blank, status="unknown", reason=f"{uses} cannot be read here", steps=(step,)))
            done.outputs = Partial(done.outputs, f"the output {{}} of {uses}")
            return
        declared = document.section("on").section("workflow_call").section("inputs")
        inputs = input_defaults(declared, scope) | {
            name: scope.text(value) if declared.section(name).get("type") == "string" else scope.value(value)
            for name, value in job.section("with").items()
        }
        given = tuple(strings(list(job.section("with").values())))
        caller = Caller(
            self.caller.workflow,
            tuple(blank.name.split(" / ")),
            doubt,
            blank.uses,
            blank.scripts + given,
            chain,
            blank.needs,
        )
        contexts = {name: value for name, value in scope.contexts.items() if name not in ("needs", "matrix")}
        called = Jobs(self.run, path, document, Scope(contexts | {"inputs": inputs}), caller)
        done.runs += called.follow()
        done.outputs |= called.outputs()
        if all(each.result != "success" for each in called.done.values()):
            done.doubt = done.doubt or next((each.doubt for each in called.done.values() if each.doubt), "")


def input_defaults(declared: Map, scope: Scope) -> dict[str, Any]:
    empty = {"boolean": False, "number": 0}
    return {
        name: scope.value(
            declared.section(name).get("default", empty.get(to_text(declared.section(name).get("type")), ""))
        )
        for name in declared
    }


def _seen(done: _Done, ran: bool) -> dict[str, Any]:
    outputs = done.outputs
    if done.doubt and not ran:
        outputs = (
            Partial({}, done.doubt) if isinstance(outputs, Partial) else dict.fromkeys(outputs, Unknown(done.doubt))
        )
    return {"result": done.result, "outputs": outputs}


def _tools(job: Map) -> str | None:
    scripts = [step.get("run") for step in as_list(job.get("steps")) if isinstance(step, Map)]
    return next(filter(None, map(backend_used_by, strings([job.section("container").get("options"), *scripts]))), None)


def _checks_status(condition: Any) -> bool:
    try:
        return condition is not None and parse_condition(condition).calls(STATUS_FUNCTIONS)
    except Unreadable:
        return True


def _runs_on(runner: Any) -> tuple[str, ...]:
    group, labels = (runner.get("group"), runner.get("labels")) if isinstance(runner, dict) else (None, runner)
    words = [f"group:{to_text(group)}"] * bool(group) + [to_text(label) for label in _flat(labels)]
    return tuple(readable(word) for word in words if word)


def _flat(value: Any) -> list[Any]:
    items = list(value.values()) if isinstance(value, dict) else value
    return [leaf for item in items for leaf in _flat(item)] if isinstance(items, list) else [value]
