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
    recording = decode(repo.recording.read_bytes())
    target.write_bytes(encode(msgspec.structs.replace(recording, traces=change(recording.traces))))
    return target


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (EDIT_SLOW, SLOW),
        (("app/server.py", "+ FACTOR", "- FACTOR"), FAST),
        (("app/server.py", "return 1", "return 3"), BOTH),
        (("app/server.py", "getsource(Fast)", "getsource(Slow)"), set()),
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
    ("old", "new"),
    [
        ("FACTOR = 2", "FACTOR = 3"),
        ("FACTOR = 2", "FACTOR = 2\nprint()"),
        ("extra=0", "extra"),
        ("Adds up.", "Sums."),
        ("yield 0", "return None"),
        ("class Fast(Backend):", "class Fast(Backend):\n    def scale(self): return 0"),
    ],
    ids=["constant", "statement", "signature", "docstring", "generator", "override"],
)
def test_what_shows_without_a_call_is_selected_statically(repo, old, new):
    repo.replace("app/server.py", old, new)
    project = Project.open(repo.path)
    static = set(select(project, project.change("main")).paths()) & BOTH
    assert servers(repo) == static != set()


@pytest.mark.parametrize(
    ("earlier", "expected"),
    [
        (("app/server.py", "import inspect", "# Moves every line.\n\n\nimport inspect"), SLOW),
        (("app/server.py", "+ 10", "+ 10 + 0"), SLOW),
        (("app/server.py", "def choose", "def unused(): pass\n\ndef choose"), SLOW),
        (("app/server.py", "return name", "return 'slow'"), BOTH),
        (("app/server.py", "+ FACTOR", "+ Slow().run()"), BOTH),
        (("app/server.py", "FACTOR = 2", "FACTOR = 2\nsys.argv[1:] = ['slow']"), BOTH),
        (("app/server.py", "class Fast(Backend):", "class Fast(Backend):\n    def scale(self): Slow().run()"), BOTH),
        (("app/tuning/fast.json", "1", "2"), BOTH),
        (("test_fast.py", "fast", "slow"), BOTH),
    ],
    ids=["comment", "elsewhere", "new name", "dispatch", "new call", "top level", "override", "data", "flags"],
)
def test_changes_since_the_recording(repo, earlier, expected):
    repo.replace(*earlier)
    repo.commit()
    repo.replace(*EDIT_SLOW)
    assert servers(repo) == expected


EXTRACTION = (
    "def choose(name): return name",
    "def pick_one(name): return name\n\ndef choose(name): return pick_one(name)",
)


def test_a_trace_outlives_a_refactor_of_what_it_ran(repo):
    repo.replace("app/server.py", *EXTRACTION)
    repo.replace("app/server.py", "name = choose", "name: str = choose")
    repo.commit()
    repo.replace(*EDIT_SLOW)
    assert servers(repo) == SLOW


def test_a_trace_is_not_trusted_about_a_helper_that_came_after_it(repo):
    repo.replace("app/server.py", *EXTRACTION)
    repo.commit()
    repo.replace("app/server.py", "def pick_one(name): return name", "def pick_one(name): return None")
    assert servers(repo) == BOTH


@pytest.mark.parametrize(
    "beside",
    [
        ("def main", "pick_one = lambda name: 'slow'\n\ndef main"),
        ("def main", "globals()['pick_one'] = lambda name: 'slow'\n\ndef main"),
        ("def main():", "def main():\n    global pick_one; pick_one = lambda name: 'slow'"),
        ("def pick_one(name): return name", "def pick_one(name): return 'slow'"),
    ],
    ids=["rebound", "patched", "rebound in a call", "steers"],
)
def test_what_only_looks_like_a_refactor_voids_the_trace(repo, beside):
    repo.replace("app/server.py", *EXTRACTION)
    repo.replace("app/server.py", *beside)
    repo.commit()
    repo.replace(*EDIT_SLOW)
    assert servers(repo) == BOTH


def test_a_new_call_of_an_empty_hook_voids_the_trace(repo):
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


def test_an_outdated_recording_drops_nothing_and_still_orders(repo):
    repo.replace("app/server.py", "return name", "return name.lower()")
    repo.commit()
    repo.replace("app/server.py", "steps() is None", "steps() is not None")
    project = Project.open(repo.path)
    orders = [
        select(project, project.change("main"), Options(narrowing=given, failure_rates={"test_fast.py": 1})).paths()
        for given in (None, RecordedUse.load([repo.recording]))
    ]
    assert orders == [["test_fast.py", "test_slow.py"], ["test_slow.py", "test_fast.py"]]


def test_new_dependencies_since_the_recording_void_it(repo):
    repo.commit({"requirements.txt": "torch"})
    repo.replace(*EDIT_SLOW)
    assert servers(repo) == BOTH
    assert "too old to narrow anything: since then, requirements.txt" in plan(repo).warnings[-1]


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


def test_an_outdated_trace_says_why_nothing_was_left_out(repo):
    repo.replace("app/server.py", "return name", "return name.lower()")
    repo.commit()
    repo.replace("app/server.py", "steps() is None", "steps() is not None")
    assert plan(repo).warnings == ("Recordings cannot leave out test_fast.py: code that it ran has changed since.",)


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
        (lambda data: gzip.compress(gzip.decompress(data).replace(b'"version":1', b'"version":2')), "format 2"),
        (lambda data: gzip.compress(gzip.decompress(data).replace(b'"commit":"', b'"commit":"--')), "corrupt"),
        (lambda data: encode(msgspec.structs.replace(decode(data), commit="a" * 40)), "not in this clone"),
    ],
)
def test_a_bad_recording_is_named_and_ignored(repo, spoil, cause):
    repo.recording.write_bytes(spoil(repo.recording.read_bytes()))
    repo.replace(*EDIT_SLOW)
    result = plan(repo)
    assert set(result.paths()) >= BOTH
    assert [warning for warning in result.warnings if "all.sgrec` is ignored" in warning and cause in warning]
