"""A small Actions runner for the stand-in. It executes a workflow's own steps, and those of action.yml, in bash.

GitHub's own actions are imitated: a depth-1 checkout, the cache, artifacts and the Python set-up.
"""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from types import SimpleNamespace

import yaml
from github_standin import READ_ONLY_TOKEN, TOKEN

from suitegate.workflows.expressions.evaluation import Scope

ROOT = Path(__file__).parents[2]
PROGRAM = str(Path(sys.executable).with_name("suitegate"))


class Runner:
    """`program` spares each job the installation of suitegate; without it, `action` is what gets installed."""

    def __init__(self, github, program=PROGRAM, action=ROOT, env=()):
        self.github, self.program, self.action, self.env = (
            github,
            program,
            action,
            {"GITHUB_ACTION_PATH": str(action), **dict(env)},
        )
        self.caches = {}

    def workflow(self, run, payload, only=None):
        """Execute a started run, or `only` some of its jobs. Returns its jobs by name."""
        text = self.github.git("-C", self.github.bare, "show", f"{run['_checkout']}:{run['path']}")
        fork = run["head_repository"]["full_name"] != self.github.repository
        github = {"event": payload, "event_name": run["event"], "sha": run["_checkout"], "run_id": run["id"]}
        github["token"] = READ_ONLY_TOKEN if fork else TOKEN
        needs, done = {}, {}
        for key, spec in yaml.safe_load(text)["jobs"].items():
            wanted = [spec["needs"]] if isinstance(spec.get("needs"), str) else spec.get("needs", [])
            contexts = {"github": github, "needs": needs, "inputs": run.get("_inputs", {}), "job": {}}
            scope = Scope(contexts, success=all(needs[name]["result"] == "success" for name in wanted))
            jobs = []
            if key in (only or [key]) and scope.condition(spec.get("if")) is True:
                for entry in scope.value(spec["strategy"]["matrix"])["include"] if "strategy" in spec else [None]:
                    jobs.append(job := self._job(run, key, spec, scope.having(matrix=entry)))
                    done[job.name] = job
            result = "skipped" if not jobs else "success" if all(job.ok for job in jobs) else "failure"
            needs[key] = {"result": result, "outputs": jobs[0].outputs if jobs else {}}
        return done

    def _job(self, run, key, spec, scope):
        folder = Path(tempfile.mkdtemp(dir=self.github.folder))
        job = SimpleNamespace(
            name=scope.text(spec["name"]), run=run, enter=[], log="", summary="", temp=folder / "temp"
        )
        job.workspace, job.environment = (
            folder / "work",
            variables(self.github, run, scope.contexts["github"]["event"], folder) | {"GITHUB_JOB": key} | self.env,
        )
        job.temp.mkdir()
        job.workspace.mkdir()
        scope, job.ok = self._steps(job, spec["steps"], scope.having(runner={"temp": str(job.temp), "os": "Linux"}))
        job.steps = scope.contexts["steps"]
        job.outputs = {name: scope.text(value) for name, value in spec.get("outputs", {}).items()}
        self.github.add_job(run, job.name, "success" if job.ok else "failure", job.log)
        return job

    def _steps(self, job, steps, scope):
        ok, results = True, {}
        for step in steps:
            scope = Scope({**scope.contexts, "steps": results}, success=ok, failure=not ok)
            if scope.condition(step.get("if")) is True:
                given = {name: scope.text(value) for name, value in step.get("with", {}).items()}
                passed, outputs = (
                    self._use(job, step["uses"], given, scope) if "uses" in step else self._shell(job, step, scope)
                )
                results[step.get("id", "")] = {"outputs": outputs, "outcome": "success" if passed else "failure"}
                ok = ok and (passed or step.get("continue-on-error", False))
        return scope, ok

    def _shell(self, job, step, scope):
        files = {name: job.temp / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_ENV")}
        for file in files.values():
            file.write_text("")
        env = job.environment | files | {name: scope.text(value) for name, value in step.get("env", {}).items()}
        command = [*job.enter, "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", scope.text(step["run"])]
        done = subprocess.run(command, cwd=job.workspace, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        job.log += re.sub(
            r"(?m)^::(error|warning)::", r"##[\1]", done.stdout.decode()
        ) + f"##[error]Process completed with exit code {done.returncode}.\n" * bool(done.returncode)
        job.summary += files["GITHUB_STEP_SUMMARY"].read_text()
        job.environment |= assignments(files["GITHUB_ENV"])
        return done.returncode == 0, assignments(files["GITHUB_OUTPUT"])

    def _use(self, job, uses, given, scope):
        name = uses.partition("@")[0]
        if name == "./" or name.endswith("/suitegate"):
            return self._composite(job, given, scope)
        if name == "actions/checkout":
            checkout(self.github, given.get("ref") or job.run["_checkout"], job.workspace)
        elif name == "actions/cache/save":
            self.caches[given["key"]] = shutil.copytree(given["path"], job.temp / "saved")
        elif name == "actions/cache/restore":
            if keys := [key for key in self.caches if key.startswith(given["restore-keys"])]:
                shutil.copytree(self.caches[keys[-1]], given["path"])
                job.log += f"Cache restored from key: {keys[-1]}\n"
            return True, {"cache-hit": str(given["key"] in self.caches).lower()}
        elif name == "actions/download-artifact":
            download(self.github, job.run, given["pattern"].rstrip("*"), Path(given["path"]))
        elif name == "actions/upload-artifact":
            if (file := Path(given["path"])).exists():
                self.github.upload(job.run, given["name"], {file.name: file.read_bytes()})
        else:
            assert name == "actions/setup-python"
        return True, {}

    def _composite(self, job, given, scope):
        action = yaml.safe_load((self.action / "action.yml").read_text())
        assert given.keys() <= action["inputs"].keys()
        inputs = {name: scope.text(spec["default"]) for name, spec in action["inputs"].items()}
        inner, ok = self._steps(
            job, action["runs"]["steps"], scope.having(inputs=inputs | {"program": self.program} | given)
        )
        return ok, {name: inner.text(spec["value"]) for name, spec in action["outputs"].items()}


def variables(github, run, payload, folder):
    (folder / "event.json").write_text(json.dumps(payload))
    return {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(folder),
        "GITHUB_API_URL": github.api_url,
        "GITHUB_SERVER_URL": github.url,
        "GITHUB_REPOSITORY": github.repository,
        "GITHUB_EVENT_NAME": run["event"],
        "GITHUB_EVENT_PATH": str(folder / "event.json"),
        "GITHUB_SHA": run["_checkout"],
        "GITHUB_RUN_ID": str(run["id"]),
        "GITHUB_RUN_ATTEMPT": str(run["run_attempt"]),
        "GITHUB_WORKSPACE": str(folder / "work"),
        "RUNNER_TEMP": str(folder / "temp"),
        "SUITEGATE_GITHUB_PAUSE": "0.001",
        "SUITEGATE_DEBUG": "1",
    }


def checkout(github, commit, folder):
    """As actions/checkout leaves it by default: one commit, no branch, no credentials."""
    github.git("init", "-q", folder)
    github.git("-C", folder, "remote", "add", "origin", github.clone_url)
    github.git("-C", folder, "fetch", "-q", "--depth=1", github.bare.as_uri(), commit)
    github.git("-C", folder, "checkout", "-q", "--detach", commit)
    return folder


def download(github, run, prefix, folder):
    """As actions/download-artifact does: a folder for each artifact, unless there is only one."""
    found = [one for one in github.artifacts.values() if one["_run"] == run["id"] and one["name"].startswith(prefix)]
    for artifact in found:
        zipfile.ZipFile(io.BytesIO(artifact["_zip"])).extractall(folder / (artifact["name"] if found[1:] else ""))
    return folder


def assignments(file):
    found = re.findall(r"^([\w-]+)(?:=(.*)|<<(\w+)\n((?s:.*?))\n\3)$", file.read_text(), re.MULTILINE)
    return {name: plain or block for name, plain, _, block in found}
