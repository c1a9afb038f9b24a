"""Selection with a recording: it narrows only while that is sound."""

import gzip
import shutil

import msgspec
import pytest
from gitrepo import GitRepo
from running import SCRIPTS, run

from suitegate.service.render.plan import plan_text
from suitegate.suites.planning.selection import Options, select
from suitegate.suites.project import Project
from suitegate.suites.recording.format import decode, encode
from suitegate.suites.recording.narrowing import RecordedUse

SERVER = '''
    import inspect, json, pathlib, sys

    FACTOR = 2

    class Backend:
        def scale(self): return 1

    class Fast(Backend):
        def run(self): return self.scale() + FACTOR

    class Slow(Backend):
        def run(self, extra=0):
            """Adds up."""
            return self.scale() + 10 + steps_made()

    def steps(): yield 0

    def steps_made(): return steps() is None

    def compile_kernel(): return pathlib.Path(__file__).with_name("kernel.cu").exists()

    def describe(): return inspect.getsource(Fast)

    def tuning(name): return json.loads((pathlib.Path(__file__).parent / "tuning" / f"{name}.json").read_text())

    def choose(name): return name

    def main():
        name = choose(sys.argv[1])
        if name == "describe":
            describe()
        elif name == "slow":
            compile_kernel()
        if name == "slow":
            from . import lazy
        tuning(name)
        {"fast": Fast, "slow": Slow}[name]().run()

    if __name__ == "__main__":
        main()
'''
LAUNCH = "import subprocess, sys\nsubprocess.run([sys.executable, '-m', 'app.server', '{}'], check=True)\n"
# No analysis of source can see which module this loads.
HIDDEN = "import codecs\nexec(codecs.decode('sebz cyhtvaf vzcbeg rkgen; rkgen.uvqqra()', 'rot13'))\n"
FILES = {
    "suitegate.toml": SCRIPTS + '[[edges]]\nfrom = ["app/lazy.py"]\nto = ["app/generator.py"]\n',
    "app/generator.py": "def table(): return 1",
    "requirements.txt": "torch",
    ".gitignore": "__pycache__\n",
    "app/__init__.py": "",
    "app/server.py": SERVER,
    "app/lazy.py": "print(1)",
    "app/kernel.cu": "// 1",
    "app/tuning/fast.json": "1",
    "app/tuning/slow.json": "1",
    "plugins/__init__.py": "",
    "plugins/limits.py": "MOST = 1",
    "plugins/extra.py": "from . import limits\ndef hidden(): return limits.MOST\ndef idle(): return 2\n",
    "test_fast.py": LAUNCH.format("fast"),
    "test_slow.py": LAUNCH.format("slow"),
    "test_hidden.py": "import plugins.limits\n" + HIDDEN,
}
FAST, SLOW, BOTH = {"test_fast.py"}, {"test_slow.py"}, {"test_fast.py", "test_slow.py"}
EDIT_SLOW = ("app/server.py", "+ 10", "+ 11")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    repo = GitRepo(tmp_path_factory.mktemp("original"))
    repo.commit(FILES)
    repo.recording = tmp_path_factory.mktemp("recordings") / "all.sgrec"
    assert run(repo, "-o", repo.recording, command="record").returncode == 0
    return repo


@pytest.fixture
def repo(original, tmp_path):
    repo = GitRepo(shutil.copytree(original.path, tmp_path / "repo"), init=False)
    repo.recording = shutil.copy(original.recording, tmp_path / "all.sgrec")
    return repo


def plan(repo, *recordings, backends=()):
    project = Project.open(repo.path)
    narrowing = RecordedUse.load(recordings or [repo.recording])
    return select(project, project.change("main"), Options(narrowing=narrowing, backends=backends))


def servers(repo, *recordings, **options):
    return set(plan(repo, *recordings, **options).paths()) & BOTH


def rewrite(repo, target, change):
    target.write_bytes(encode(change(decode(repo.recording.read_bytes()))))
    return target


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (EDIT_SLOW, SLOW),
        (("app/server.py", "+ FACTOR", "- FACTOR"), FAST),
        (("app/server.py", "return 1", "return 3"), BOTH),
        (("app/server.py", "from . import lazy", "from . import lazy; print()"), SLOW),
        (("app/server.py", "    compile_kernel()", "    return compile_kernel()"), SLOW),
        (("app/server.py", "    compile_kernel()", "    tuning = compile_kernel()"), BOTH),
        (("app/server.py", "    compile_kernel()", "    yield compile_kernel()"), BOTH),
        (("app/tuning/slow.json", "1", "2"), SLOW),
        (("app/generator.py", "1", "2"), SLOW),
        (("app/lazy.py", "1", "2"), SLOW),
        (("app/kernel.cu", "1", "2"), SLOW),
    ],
)
def test_an_edit_reaches_only_the_tests_that_use_it(repo, edit, expected):
    repo.replace(*edit)
    project = Project.open(repo.path)
    assert set(select(project, project.change("main")).paths()) >= BOTH
    assert servers(repo) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("FACTOR = 2", "FACTOR = 3", FAST),
        ("FACTOR = 2", "FACTOR = 2\nprint()", BOTH),
        ("def compile_kernel()", "def compile_kernel(target)", SLOW),
        ("yield 0", "return None", SLOW),
        ("class Fast(Backend):", "class Fast(Backend):\n    def scale(self): return 0", BOTH),
    ],
    ids=["constant", "statement", "signature", "generator", "override"],
)
def test_what_shows_without_a_call_reaches_those_that_ran_its_users(repo, old, new, expected):
    repo.replace("app/server.py", old, new)
    assert servers(repo) == expected


@pytest.mark.parametrize(
    ("earlier", "expected"),
    [
        (("app/server.py", "import inspect", "# Moves every line.\n\n\nimport inspect"), None),
        (("app/server.py", "+ 10", "+ 10 + 0"), None),
        (("app/server.py", "def choose", "def unused(): pass\n\ndef choose"), None),
        (("app/server.py", "    describe()", "    Slow().run()"), None),
        (("app/server.py", "return name", "return 'slow'"), "deferred"),
        (("app/server.py", "FACTOR = 2", "FACTOR = 2\nsys.argv[1:] = ['slow']"), "deferred"),
        (("app/tuning/fast.json", "1", "2"), "deferred"),
        (("requirements.txt", "torch", "torch==2"), "deferred"),
        (("app/server.py", "+ FACTOR", "+ Slow().run()"), "run"),
        (("app/server.py", "class Fast(Backend):", "class Fast(Backend):\n    def scale(self): Slow().run()"), "run"),
    ],
    ids="comment,elsewhere,new name,idle branch,dispatch,top level,data,packages,new call,override".split(","),
)
def test_changes_since_the_recording(repo, earlier, expected):
    repo.replace(*earlier)
    repo.commit()
    repo.replace(*EDIT_SLOW)
    result = plan(repo)
    statuses = {test.path: test.status for test in result.tests}
    assert (statuses["test_slow.py"], statuses.get("test_fast.py")) == ("run", expected)
    assert (result.recorded.greatest_age, result.recorded.deferred) == (1, int(expected == "deferred"))
    found = repo.json("impact", "app/server.py::Slow.run", "--head", "HEAD", "--recording", repo.recording)
    assert [*found["impact"].values()] == [sorted(statuses)]
    assert [*found["deferrable"].values()] == [result.paths("deferred")]


def test_a_trace_follows_code_into_a_new_module(repo):
    repo.write({"app/names.py": "def pick(name):\n    return name\n"})
    repo.replace("app/server.py", "    tuning(name)\n", "    tuning(name)\n    fresh(name)\n")
    repo.replace(
        "app/server.py", "def main", "def fresh(name):\n    from .names import pick\n    pick(name)\n\ndef main"
    )
    repo.commit()
    repo.replace("app/names.py", "return name", "return None")
    result = plan(repo)
    assert (set(result.paths("run")), result.warnings) == (BOTH, ())


def test_code_that_no_trace_ran_keeps_its_nearest_tests(repo):
    repo.replace("app/server.py", "getsource(Fast)", "getsource(Slow)")
    result = plan(repo)
    assert set(result.paths("run")) == BOTH
    assert result.warnings == (
        "No recorded test runs the change to `describe` (app/server.py:22), so the nearest tests stay.",
    )


def test_a_trace_of_an_unmerged_commit_only_adds(repo, tmp_path):
    repo.git("checkout", "-qb", "topic")
    repo.commit({"note.md": "1"})
    run(repo, "-o", tmp_path / "topic.sgrec", command="record")
    repo.git("checkout", "-q", "main")
    repo.replace(*EDIT_SLOW)
    repo.replace("plugins/extra.py", "limits.MOST", "0")
    result = plan(repo, tmp_path / "topic.sgrec")
    assert set(result.paths("run")) == {*BOTH, "test_hidden.py"}
    assert "not merged" in result.warnings[0]


def test_version_1_still_narrows(repo):
    calls = {"test_fast.py": {"app/server.py": [7, 10, 26, 28]}, "test_slow.py": {"app/server.py": [7, 13, 26, 28]}}
    calls = {test: {path: [line - 1 for line in lines] for path, lines in ran.items()} for test, ran in calls.items()}
    traces = [
        {"test": test, "backend": one.backend, "suite": one.suite, "calls": calls[test]}
        for test in calls
        for one in decode(repo.recording.read_bytes())[:1]
    ]
    old = {
        "kind": "suitegate-recording",
        "version": 1,
        "commit": repo.git("rev-parse", "HEAD").strip(),
        "traces": traces,
    }
    repo.recording.write_bytes(gzip.compress(msgspec.json.encode(old)))
    repo.cli("record", "--merge", repo.recording, "-o", merged := repo.recording.with_name("merged.sgrec"))
    repo.replace(*EDIT_SLOW)
    assert servers(repo) == servers(repo, merged) == SLOW


def test_a_new_call_of_an_empty_hook_is_followed(repo):
    hooks = "def on_start(): pass\ndef start(): return 1\ndef extra(): return 2\n"
    repo.commit({"hooks.py": hooks, "test_it.py": "import hooks\nhooks.on_start = hooks.extra\nhooks.start()\n"})
    run(repo, "-o", repo.recording, "test_it.py", command="record")
    repo.replace("hooks.py", "return 1", "on_start(); return 1")
    repo.commit()
    repo.replace("hooks.py", "return 2", "raise SystemExit(1)")
    assert plan(repo).paths() == ["test_it.py"]


def test_the_plan_says_what_recordings_moved(repo):
    repo.replace(*EDIT_SLOW)
    repo.replace("plugins/extra.py", "limits.MOST", "0")
    result = plan(repo)
    assert (result.dropped_by_recordings, result.added_by_recordings) == (("test_fast.py",), ("test_hidden.py",))
    assert "Recordings left out 1 test file and added 1 test file." in plan_text(result)


@pytest.mark.parametrize("change", [{"gap": "it did not pass"}, {"backend": "amd"}, {"suite": "other"}, {"test": "x"}])
def test_only_a_whole_trace_of_the_same_suite_narrows(repo, tmp_path, change):
    spoilt = rewrite(repo, tmp_path / "x", lambda traces: [msgspec.structs.replace(t, **change) for t in traces])
    repo.replace(*EDIT_SLOW)
    assert servers(repo, spoilt) == BOTH
    assert servers(repo, spoilt, repo.recording) == SLOW


@pytest.mark.parametrize(
    ("change", "why"),
    [({"gap": "it had no GPU"}, "when recorded, it had no GPU."), ({"suite": "other"}, "it was not recorded in the")],
)
def test_a_recording_that_cannot_narrow_says_why(repo, tmp_path, change, why):
    spoilt = rewrite(repo, tmp_path / "x", lambda traces: [msgspec.structs.replace(t, **change) for t in traces])
    repo.replace(*EDIT_SLOW)
    assert plan(repo, spoilt).warnings[0].startswith(f"Recordings cannot leave out test_fast.py: {why}")
    assert why in repo.json("why", "test_fast.py", "--recording", spoilt)["details"][-1]
    assert plan(repo, spoilt, repo.recording).warnings == ()


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (("plugins/extra.py", "limits.MOST", "0"), "runs `hidden` of plugins/extra.py"),
        (("plugins/extra.py", "from .", "print()\nfrom ."), "imports plugins/extra.py"),
    ],
)
def test_a_use_that_the_graph_lacks_is_added_and_reported(repo, edit, reason):
    repo.replace(*edit)
    result = plan(repo)
    assert [reason in test.reason for test in result.tests if test.path == "test_hidden.py"] == [True]
    assert "Recordings added 1 test file that the import graph misses: test_hidden.py" in result.warnings[-1]


def test_a_constant_read_by_a_function_that_the_graph_lacks(repo):
    repo.replace("plugins/limits.py", "1", "2")
    reasons = {test.path: test.reason for test in plan(repo).tests}
    assert "runs `hidden`, which may use `MOST`" in reasons["test_hidden.py"]


def test_shards_merge(repo, tmp_path):
    (tmp_path / "shards").mkdir()
    for number in range(3):
        rewrite(repo, tmp_path / f"shards/{number}.sgrec", lambda traces, number=number: [traces[number]])
    done = repo.cli("record", "--merge", tmp_path / "shards", "-o", tmp_path / "merged.sgrec")
    assert "3 test files" in done.stdout
    assert (tmp_path / "merged.sgrec").read_bytes() == repo.recording.read_bytes()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-20], "cut short"),
        (lambda data: b"text", "corrupt"),
        (lambda data: gzip.compress(b"{}"), "not written by `suitegate record`"),
        (lambda data: gzip.compress(gzip.decompress(data).replace(b'"version":2', b'"version":3')), "format 3"),
        (lambda data: gzip.compress(gzip.decompress(data).replace(b'"commit":"', b'"commit":"--')), "corrupt"),
        (lambda data: encode(msgspec.structs.replace(t, commit="a" * 40) for t in decode(data)), "not in this clone"),
    ],
)
def test_a_bad_recording_is_named_and_ignored(repo, spoil, cause):
    repo.recording.write_bytes(spoil(repo.recording.read_bytes()))
    repo.replace(*EDIT_SLOW)
    result = plan(repo)
    assert set(result.paths()) >= BOTH
    assert [warning for warning in result.warnings if "all.sgrec` is ignored" in warning and cause in warning]


def test_the_first_tests_differ_most_in_what_they_run_around_the_change(tmp_path):
    source = "def serve(kind):\n    total = 1\n    if kind:\n        total += 1\n        total *= 2\n    return total\n"
    launch = "import os, app\napp.serve(os.environ.get('KIND', {}))"
    (tmp_path / "repo").mkdir()
    repo = GitRepo(tmp_path / "repo")
    tests = {f"test_{name}.py": launch.format(int(name == "d")) for name in "abcd"}
    repo.commit({"suitegate.toml": SCRIPTS, ".gitignore": "__pycache__", "app.py": source, **tests})
    run(repo, "-o", recording := tmp_path / "all.sgrec", command="record")
    repo.replace("app.py", "total = 1", "total = 2")
    assert [test["path"] for test in repo.json("select")["tests"]] == list(tests)
    assert plan(repo, recording).paths() == ["test_a.py", "test_d.py", "test_b.py", "test_c.py"]
