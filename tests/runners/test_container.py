"""A shard in an image like CUDA's: an older glibc, its own Python 3.10, pinned packages, root, and no git."""

import json
import os
import platform
import shutil

from github_runner import ROOT, Runner
from github_shop import CONFIG, TAX, tax

RUNNER_USER = 1001
# The action and the parts are read-only, so a step that wrote there would fail.
ENTER = """
image="$1" job="$2" action="$3" parts="$4"; shift 4
for folder in /dev /proc "$job" "$action" "$parts"; do
  mkdir -p "$image$folder"
  mount --bind "$folder" "$image$folder"
done
for folder in "$action" "$parts"; do mount -o remount,bind,ro "$image$folder"; done
exec unshare --root="$image" --wd="$PWD" env PATH=/opt/python/bin:/usr/bin:/bin "$@"
"""
IN_THE_IMAGE = """
import os, shutil, sys
from shop.tax import rate

def test_it():
    assert (sys.version_info[:2], os.confstr("CS_GNU_LIBC_VERSION")) == ((3, 10), "glibc 2.31")
    assert os.environ["PIP_CONSTRAINT"].endswith("pins.txt") and not shutil.which("git")
    assert rate() == 21
"""


class ContainerRunner(Runner):
    """Its `test` jobs run in the image, in folders that belong to the runner's user."""

    def __init__(self, github, parts):
        super().__init__(github)
        self.parts = parts

    def _composite(self, job, given, scope):
        if given.get("mode") != "run":
            return super()._composite(job, given, scope)
        shutil.rmtree(job.workspace / ".git")
        folder = job.temp.parent
        (folder / "pins.txt").write_text("click==7.0\nuv==0.1.0\n")
        (folder / "pythons.json").write_text(json.dumps({"python": self._download()}))
        os.chown(job.temp, RUNNER_USER, RUNNER_USER)
        job.environment |= {"PIP_CONSTRAINT": str(folder / "pins.txt"), "PIP_NO_INDEX": "1"}
        job.environment |= {"PIP_FIND_LINKS": str(self.parts / "wheels")}
        job.environment |= {"UV_PYTHON_DOWNLOADS_JSON_URL": str(folder / "pythons.json")}
        job.enter = ["unshare", "--mount", "bash", "-ec", ENTER, "-", self.parts / "image", folder, ROOT, self.parts]
        return super()._composite(job, given | {"program": ""}, scope)

    def _download(self):
        version = {"name": "cpython", "major": 3, "minor": 13, "patch": 0, "prerelease": ""}
        system = {"arch": {"family": platform.machine()}, "os": "linux", "libc": "gnu"}
        return version | system | {"url": (self.parts / "python.tar.gz").as_uri()}


def test_a_shard_passes_and_leaves_nothing_of_roots(github, parts):
    github.push({TAX: IN_THE_IMAGE, "suitegate.toml": CONFIG.replace('"script"', '"pytest"')})
    run = github.start_run(pull=github.open_pull(tax(21)))
    jobs = ContainerRunner(github, parts).workflow(run, github.events[-1][1])
    shard = jobs["unit (cpu) 1/1"]
    assert shard.ok, shard.log
    assert (jobs["verdict"].ok, "1 passed" in jobs["verdict"].summary) == (True, True)
    assert {path.lstat().st_uid for path in (*shard.temp.rglob("*"), *shard.workspace.rglob("*"))} == {RUNNER_USER}
