"""The steps of one job, or of a composite action in it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ..expressions.evaluation import Scope
from ..expressions.values import Partial, to_text
from ..files.problems import Unknown, Unreadable, readable
from ..files.sources import Sources
from ..files.yamlfile import Map, as_list, strings
from ..filters.path_filters import Changes
from ..pipelines.pipeline import PLANNED, StepRun, Trigger
from ..shell.interpreter import UNREAD, Shell
from ..shell.state import ANY_NAME, Command
from ..templates import UNKNOWN_ACTION
from .context import default_variables
from .filter_steps import FilterStep
from .step_limit import MAX_STEPS

MAX_ACTION_DEPTH = 10

_SHELLS = re.compile(r"$|(\S*/)?(ba|z)?sh\b|pwsh|powershell|cmd")
_SET_OUTPUT = re.compile(r"""setOutput\(\s*["']([\w-]+)["']\s*,\s*([^\n;]{0,200})\)""")
_LABEL_NAMES = re.compile(r"JSON\.stringify\([\w.]*labels\.map\(\(?(\w+)\)? *=> *\1\.name\)\)")


@dataclass
class Run:
    """One event going through one workflow."""

    shell: Shell
    trigger: Trigger
    changes: Changes
    steps_left: int = MAX_STEPS

    @property
    def sources(self) -> Sources:
        return self.shell.sources

    def spend(self, steps: int = 1) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise Unreadable(
                f"the workflow has too many steps: more than {MAX_STEPS:,} steps for an event with its matrices and"
                " calls expanded, or more than are followed for all its events, labels and filters"
            )

    def admits(self, scope: Scope, condition: Any) -> bool | Unknown:
        if self.trigger.forced:
            return re.fullmatch(r"(\$\{\{)?\s*false\s*(\}\})?\s*", to_text(condition)) is None
        return scope.condition(condition)


@dataclass
class Job:
    """Follows a job's steps. A step is taken to succeed unless its script certainly fails."""

    run: Run
    env: dict[str, str]
    defaults: dict[str, Any]
    steps: list[StepRun] = field(default_factory=list)
    uses: set[str] = field(default_factory=set)
    scripts: list[str] = field(default_factory=list)
    failure: str = ""
    may_fail: bool = False

    def follow(self, path: str, steps: Any, scope: Scope, doubt: str = "", depth: int = 0) -> Scope:
        """Returns the scope after the last step."""
        results: dict[str, Any] = {}
        scope = scope.having(steps=results)
        for step in _in_order(steps):
            self.run.spend()
            if self.run.trigger.forced:
                self.scripts += strings(
                    [step.get("run"), *step.section("with").values(), *step.section("env").values()]
                )
            if "id" not in step and self._is_idle(step):
                continue
            inner = Scope({**scope.contexts, "env": self.env}, not self.failure, bool(self.failure))
            inner = inner.having(env=self.env | texts(inner, step.section("env"))) if "env" in step else inner
            admitted = self.run.admits(inner, step.get("if"))
            result: dict[str, Any] = {"outputs": {}, "outcome": "skipped", "conclusion": "skipped"}
            if admitted is not False:
                own_doubt = admitted.reason if isinstance(admitted, Unknown) else ""
                result = self._step(path, step, inner, doubt or own_doubt, depth)
                result = Partial({}, own_doubt) if own_doubt and result["outputs"] != {} else result
            if "id" in step:
                results[to_text(step["id"])] = result
        return scope.having(env=self.env)

    def _is_idle(self, step: Map) -> bool:
        if "run" in step:
            return "test" not in to_text(step.get("name")).lower() and self.run.shell.surveyor.is_idle(
                to_text(step["run"])
            )
        return to_text(step.get("uses")).startswith("actions/") and "script" not in step.section("with")

    def _step(self, path: str, step: Map, scope: Scope, doubt: str, depth: int) -> dict[str, Any]:
        name = readable(scope.text(step.get("name")))
        place = StepRun(name, path, step.line_of("run" if "run" in step else "uses"), (), doubt)
        if "run" in step:
            outputs, fails = self._script(step["run"], step, scope, place)
        elif "uses" not in step:
            unread = Command((UNREAD,), "", "a kind of step that is not known")
            self.steps.append(replace(place, line=step.line, commands=(unread,)))
            outputs, fails = Partial({}, "the output {} of a kind of step that is not known"), None
        else:
            outputs, fails = self._action(step, scope, place, depth), False
        self.may_fail |= fails is None or (fails and bool(doubt))
        fails = bool(fails) and not doubt and not self.run.trigger.forced
        stops = fails and not may_continue(scope, step)
        if stops and not self.failure:
            self.failure = f"the step `{name or place.line}` fails"
        return {"outputs": outputs, "outcome": _word(fails), "conclusion": _word(stops)}

    def _script(self, written: Any, step: Map, scope: Scope, place: StepRun) -> tuple[dict[str, Any], bool | None]:
        if not _SHELLS.match(scope.text(step.get("shell", self.defaults.get("shell")))):
            if re.search("pytest|unittest", scope.text(written)):
                self.steps.append(replace(place, commands=(Command((UNREAD,), "", "a script in another language"),)))
            return Partial({}, "the output {} of a script in another language"), None
        folder = scope.text(step.get("working-directory", self.defaults.get("working-directory")))
        script = scope.text(written)
        self.scripts.append(f"{folder}\n{script}")
        effects = self.run.shell.read(
            script, default_variables(scope.contexts["github"]) | scope.contexts["env"], folder
        )
        if effects.commands:
            self.steps.append(replace(place, commands=effects.commands))
        exported = {name: value for name, value in effects.environment.items() if name != ANY_NAME}
        self.env = self.env | (dict.fromkeys(exported, Unknown(place.doubt).text) if place.doubt else exported)
        # Any program that the script starts may write outputs of its own.
        is_open = ANY_NAME in effects.outputs or effects.commands
        reason = f"the output {{}} of the step `{place.name or place.line}`"
        return Partial(effects.outputs, reason) if is_open else dict(effects.outputs), effects.fails

    def _action(self, step: Map, scope: Scope, place: StepRun, depth: int) -> dict[str, Any]:
        uses, inputs = local_spelling(to_text(step.get("uses"))), step.section("with")
        name = uses.partition("@")[0].lower()
        if uses == UNKNOWN_ACTION:
            problem = "the action is still the placeholder that `init` wrote, so the job cannot start; name a real one"
            self.run.sources.note(place.path, place.line, problem)
            return {}
        if name.endswith("/suitegate") or (name in ("./", ".") and self._is_suitegate()):
            if scope.text(inputs.get("mode")) in ("run", "record"):
                self.steps.append(replace(place, commands=(Command(("suitegate", "run"), ""),)))
            return Partial({"program": "suitegate"}, PLANNED)
        if name.endswith(("/paths-filter", "tj-actions/changed-files", "step-security/changed-files")) and "@" in uses:
            return self._filter(FilterStep(self.run.sources, place.path, place.line, inputs, scope), name)
        if uses.startswith("./"):
            return self._local_action(uses, inputs, scope, place, depth)
        if name == "actions/github-script":
            script = to_text(inputs.get("script"))
            self.may_fail |= "setFailed" in script or "throw" in script
            return Partial(_live_pull_request(script, self.run.trigger), "the output {} of a github-script step")
        for key in ("run", "command"):  # actions that retry a command, or run it in a container
            if key in inputs:
                self._script(inputs[key], Map(), scope, place)
        return Partial({}, f"the output {{}} of {name}")

    def _is_suitegate(self) -> bool:
        action = self.run.sources.document("action.yml")
        return isinstance(action, Map) and "suitegate" in to_text(action.get("name")).lower()

    def _filter(self, step: FilterStep, name: str) -> dict[str, Any]:
        try:
            read = step.paths_filter if name.endswith("/paths-filter") else step.changed_files
            outputs = read(self.run.changes)
        except Unreadable as error:
            self.run.sources.note(step.path, error.line or step.line, error.message)
            return Partial({}, f"the filter at {step.path}:{step.line}, which cannot be read")
        except LookupError as error:
            return Partial({}, str(error))
        finally:
            self.uses.update(gate.path for gate in self.run.changes.asked)
        if self.run.trigger.event in ("schedule", "manual"):
            return Partial({}, "what a path filter sees outside a pull request or push")
        return outputs

    def _local_action(self, uses: str, given: Map, scope: Scope, place: StepRun, depth: int) -> dict[str, Any]:
        sources = self.run.sources
        folder = sources.paths.locate("", uses)
        files = (sources.paths.locate(folder, name) for name in ("action.yml", "action.yaml"))
        path = next((file for file in files if file in sources.paths), "")
        action = sources.document(path) if path else None
        self.uses.update(sources.paths.below(folder) if folder else [path])
        if not isinstance(action, Map) or "steps" not in action.section("runs") or depth >= MAX_ACTION_DEPTH:
            return Partial({}, f"the output {{}} of {uses}")
        declared = action.section("inputs")
        inputs = {name: scope.text(declared.section(name).get("default")) for name in declared} | texts(scope, given)
        github = Partial({**scope.contexts["github"], "action_path": f"/{folder}"}, "github.{}")
        outer_env, defaults, self.defaults = self.env, self.defaults, {}
        self.env = started_with = scope.contexts["env"] | {"GITHUB_ACTION_PATH": f"/{folder}"}
        after = self.follow(
            path, action["runs"]["steps"], scope.having(inputs=inputs, github=github), place.doubt, depth + 1
        )
        self.env = outer_env | dict(self.env.items() - started_with.items())
        self.defaults = defaults
        outputs = action.section("outputs")
        return {name: after.text(outputs.section(name).get("value")) for name in outputs}


def _in_order(steps: Any) -> Iterator[Map]:
    """Steps that run side by side are followed in turn. Those that wait for others or stop them start nothing."""
    for step in as_list(steps):
        if isinstance(step, Map) and "parallel" in step:
            yield from _in_order(step["parallel"])
        elif isinstance(step, Map) and step.keys().isdisjoint(("wait", "wait-all", "cancel")):
            yield step


def local_spelling(uses: str) -> str:
    """`$/path` names the workflow's own repository, as `./path` does."""
    return f".{uses[1:]}" if uses.startswith("$/") else uses


def texts(scope: Scope, written: Map) -> dict[str, str]:
    return {str(name): scope.text(value) for name, value in written.items()}


def may_continue(scope: Scope, written: Map) -> bool:
    """Whether `continue-on-error` may excuse the failure of a step or a job."""
    return scope.text(written.get("continue-on-error")) not in ("", "false")


def _word(fails: bool) -> str:
    return "failure" if fails else "success"


def _live_pull_request(script: str, trigger: Trigger) -> dict[str, str]:
    """The outputs of a script that reads the labels and the draft flag afresh, as re-runs need."""
    outputs = {}
    for name, value in _SET_OUTPUT.findall(script):
        if _LABEL_NAMES.fullmatch(value.strip()):
            outputs[name] = json.dumps(sorted(trigger.labels))
        elif re.fullmatch(r"[\w.]+\.draft", value.strip()):
            outputs[name] = "false"
    return outputs
