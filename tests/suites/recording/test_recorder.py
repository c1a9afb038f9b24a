"""What a recording sees, with the probes of Python 3.11 and with sys.monitoring."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from gitrepo import GitRepo
from running import SCRIPTS, run, statuses

from suitegate.suites.recording.format import decode

LIBRARY = """
    import sys

    def used(): return 1

    def unused(): return 2

    def outer():
        def inner(): return 3
        return inner

    class Shape:
        @property
        def area(self): return 4

        def unused(self): return 5

    CODE = next(one for one in sys._getframe().f_code.co_consts if getattr(one, "co_name", 0) == "used")
"""
START = "import os, subprocess, sys\nimport shop\n"
CHILD = "[sys.executable, '-c', 'import shop; shop.used()']"
SEEN = {
    "plain": "shop.used()",
    "thread": "import threading\nt = threading.Thread(target=shop.used); t.start(); t.join()",
    "child": f"subprocess.run({CHILD}, check=True, cwd='data', env=dict(os.environ, PYTHONPATH=':'.join(sys.path)))",
    "shell": "subprocess.run(\"python3 -c 'import shop; shop.used()'\", shell=True, check=True)",
    "fork": "if os.fork() == 0:\n    os.closerange(0, 500); shop.used(); os._exit(0)\nos.wait()",
    "spawn": """
        import multiprocessing
        if __name__ == '__main__':
            worker = multiprocessing.get_context('spawn').Process(target=shop.used); worker.start(); worker.join()
    """,
    "killed_server": """
        code = 'import shop, time; print(shop.used()); time.sleep(600)'
        server = subprocess.Popen([sys.executable, '-c', code], stdout=subprocess.PIPE)
        server.stdout.readline(); server.kill(); server.wait()
    """,
    "other_tracer": "sys.settrace(lambda *event: None)\nshop.used()",
    "patched_os": "os.write = os.open = None\nshop.used()",
    "deep_recursion": "def dive(): dive()\ntry: dive()\nexcept RecursionError: shop.used()",
    "bytecode": "import dis\ndis.dis(shop.used)",
    "signature": "import inspect\nshop.used(); inspect.signature(shop.unused)",
    "borrowed_globals": """
        import json
        json.dumps(1); exec(shop.__loader__.get_code('shop'), vars(json))
        json.dumps(1); json.used()
    """,
    "copied_function": "import json\ncopy = type(shop.used)(shop.CODE, vars(json))\njson.dumps(1); copy()",
    "swapped_code": "import json\njson.load.__code__ = shop.CODE\njson.dumps(1); json.load()",
    "borrowed_name": "import json\njson.dumps(1); shop.__file__ = json.__file__; shop.used()",
    "frees_a_module": """
        import colorsys, gc, weakref
        colorsys.rgb_to_yiq(0, 0, 0); alive = weakref.ref(colorsys.rgb_to_yiq)
        del sys.modules['colorsys'], colorsys; gc.collect(); assert not alive(); shop.used()
    """,
    "skips": """
        import unittest
        class T(unittest.TestCase):
            def test_a(self): shop.used()
            def test_b(self): self.skipTest('offline')
        unittest.main()
    """,
    "at_shutdown": "class Last:\n    def __del__(self, used=shop.used): used()\nsys.last = Last()",
    "pickled_code": """
        import marshal
        line = "import marshal, sys; assert type(lambda: 0)(marshal.loads(sys.stdin.buffer.read()), {})() == 1"
        assert not shop.used.__code__.co_names
        subprocess.run([sys.executable, "-c", line], input=marshal.dumps(shop.used.__code__), check=True)
    """,
    "native_tool": "subprocess.run(['/bin/true'], env={}); shop.used()",
}
GAPS = {
    "fails": ("exit(1)", "did not pass"),
    "scrubbed": (f"subprocess.run({CHILD}, env={{}}, check=True)", "without the recorder's PYTHONPATH"),
    "scrubbed_worker": ("os.environ.pop('PYTHONPATH', 0)" + textwrap.dedent(SEEN["spawn"]), "without the recorder's"),
    "isolated": ("subprocess.run([sys.executable, '-uI', '-c', ''], check=True)", "with -I"),
    "shell_script": ("subprocess.run(['sh', 'data/start.sh'], check=True)", "replaces PYTHONPATH"),
    "no_descriptors": (
        "import resource\nresource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))\nshop.used()",
        "log was lost",
    ),
}
OTHERS = {
    "members": "shop.outer(); shop.Shape().area",
    "files": """
        import pathlib, warnings
        pathlib.Path('data/rates.json').read_text(); os.listdir('data'); warnings.warn('shows this line')
        subprocess.run(['cat', 'kernel.cu'], cwd='data', check=True)
        subprocess.run('grep -c def shop.py', shell=True, check=True)
    """,
    "text": "import inspect\ninspect.getsource(shop.used)",
}


def interpreters():
    on_path = filter(None, (shutil.which(f"python3.{minor}") for minor in range(12, 16)))
    # pyenv puts a name on PATH for every version that it holds, and runs only the chosen ones.
    found = [*on_path, *map(str, sorted(Path.home().glob(".pyenv/versions/3.1[2-9]*/bin/python")))]
    working = (path for path in found if subprocess.run([path, "-V"], capture_output=True).returncode == 0)
    newer = os.environ.get("SUITEGATE_TEST_PYTHON") or next(working, None)
    if sys.version_info >= (3, 12):
        return [sys.executable]
    return [sys.executable, pytest.param(newer, marks=pytest.mark.skipif(not newer, reason="no Python 3.12+"))]


def record(repo, *args, env=None):
    done = run(repo, "--output", "out.sgrec", *args, command="record", env=env)
    done.traces = {trace.test: trace for trace in decode((repo.path / "out.sgrec").read_bytes())}
    return done


def called(repo, trace, path="shop.py"):
    return {name for use in trace.uses if use.source.path == path for name, steps in use.ran.items() if steps}


@pytest.fixture(scope="module", params=interpreters(), ids=lambda path: os.path.basename(path or "newer"))
def recorded(request, tmp_path_factory):
    repo = GitRepo(tmp_path_factory.mktemp("recorded"))
    sources = SEEN | OTHERS | {name: source for name, (source, _) in GAPS.items()}
    files = {"suitegate.toml": SCRIPTS, "shop.py": LIBRARY, "data/rates.json": "{}", "data/kernel.cu": "// sum"}
    files["data/start.sh"] = "PYTHONPATH=. python3 -c 'import shop'"
    repo.commit(files | {f"test_{name}.py": START + textwrap.dedent(source) for name, source in sources.items()})
    done = record(repo, "--python", request.param)
    assert [path for path, status in statuses(done).items() if status != "passed"] == ["test_fails.py"], done.stderr
    return repo, {path[5:-3]: trace for path, trace in done.traces.items()}


@pytest.mark.parametrize("name", SEEN)
def test_a_use_is_seen_and_no_other(recorded, name):
    repo, traces = recorded
    assert (called(repo, traces[name]), traces[name].reads, traces[name].gap) == ({"used"}, [], None)


@pytest.mark.parametrize("name", GAPS)
def test_a_blind_spot_is_admitted(recorded, name):
    assert GAPS[name][1] in recorded[1][name].gap


def test_methods_and_closures(recorded):
    repo, traces = recorded
    assert called(repo, traces["members"]) == {"outer", "Shape.area"}


def test_files_and_folders(recorded):
    _, traces = recorded
    assert (traces["files"].reads, traces["files"].listings) == (["data/kernel.cu", "data/rates.json"], ["data"])
    assert traces["files"].arguments == ["data/kernel.cu", "shop.py"]
    assert traces["text"].reads == ["shop.py"]


def test_an_installed_copy_stands_for_its_source(repo, tmp_path):
    test = "import shop.same, shop.built\ndef test_it():\n    assert shop.same.used()\n"
    sources = {"src/shop/__init__.py": "", "src/shop/same.py": LIBRARY, "src/shop/built.py": "A = 1"}
    repo.commit(sources | {"tests/test_it.py": test, "tests/conftest.py": "def helper(): pass"})
    shutil.copytree(repo.path / "src", tmp_path / "site")
    (tmp_path / "site/shop/built.py").write_text("A = 2")
    trace = record(repo, env={"PYTHONPATH": str(tmp_path / "site")}).traces["tests/test_it.py"]
    assert called(repo, trace, "src/shop/same.py") == {"used"}
    assert (trace.reads, trace.listings, trace.gap) == (["src/shop/__init__.py", "src/shop/built.py"], [], None)


def test_a_module_compiled_to_an_extension_counts_as_a_whole(repo):
    extension = pytest.importorskip("msgspec._core")
    repo.commit(
        {"suitegate.toml": SCRIPTS, "src/msgspec/_core.py": LIBRARY, "test_it.py": f"import {extension.__name__}"}
    )
    assert record(repo).traces["test_it.py"].reads == ["src/msgspec/_core.py"]


def test_triton_kernels_count_when_launched_not_when_defined(repo):
    pytest.importorskip("triton")
    kernels = """
        import triton

        @triton.jit
        def helper(x): return x

        @triton.jit
        def launched(x): helper(x)

        @triton.jit
        def idle(x): helper(x)
    """
    # The cache key is the first thing that a launch computes, and needs no GPU.
    repo.commit({"suitegate.toml": SCRIPTS, "ops.py": kernels, "test_it.py": "import ops\nops.launched.cache_key"})
    trace = record(repo, env={"TRITON_INTERPRET": "0"}).traces["test_it.py"]
    assert (called(repo, trace, "ops.py"), trace.reads, trace.gap) == ({"launched", "helper"}, [], None)


def test_a_gpu_suite_recorded_without_gpus_cannot_narrow(repo):
    repo.commit({"suitegate.toml": SCRIPTS + "gpus = 2\n", "test_it.py": ""})
    done = record(repo, env={"CUDA_VISIBLE_DEVICES": "0"})
    assert "1 of the 2 GPUs" in done.traces["test_it.py"].gap
    assert "test_it.py will be selected statically" in done.stderr


def test_an_edited_tree_is_refused(repo):
    repo.commit({"test_it.py": ""})
    repo.write({"test_it.py": "A = 1"})
    done = repo.cli("record", "-o", "out.sgrec")
    assert (done.returncode, "test_it.py differs from HEAD" in done.stderr) == (2, True)


def test_a_run_of_the_last_failures_cannot_narrow(repo):
    repo.commit({"pytest.ini": "[pytest]\naddopts = --lf\n", "test_it.py": "def test_it(): pass"})
    assert record(repo).traces["test_it.py"].gap == "only some of its tests were run"


def test_torch_compile_is_undisturbed_and_what_it_compiles_counts(repo):
    pytest.importorskip("torch")
    model = """
        import torch

        def inlined(x):
            for _ in range(2):
                x = x + 1
            return x

        def idle(x): return x

        class Model(torch.nn.Module):
            def forward(self, x):
                return torch.cond(x.sum() > 0, inlined, lambda x: -x, (x,))
    """
    test = """
        import torch, model
        from torch._dynamo.testing import CompileCounter
        compiled = torch.compile(model.Model(), backend=(counter := CompileCounter()), fullgraph=True)
        assert [compiled(torch.ones(1)).item() for _ in range(3)] == [3, 3, 3] and counter.frame_count == 1
    """
    repo.commit({"suitegate.toml": SCRIPTS, "model.py": model, "test_it.py": test})
    trace = record(repo).traces["test_it.py"]
    assert (trace.gap, called(repo, trace, "model.py")) == (None, {"inlined", "Model.forward"})


def test_an_interrupted_run_keeps_the_earlier_traces(repo, tmp_path):
    test = """
        import os, time, psutil
        if 'STOP' in os.environ:
            next(above for above in psutil.Process().parents() if 'record' in above.cmdline()).terminate()
            time.sleep(60)
    """
    repo.commit({"suitegate.toml": SCRIPTS, "test_a.py": test, "test_b.py": ""})
    record(repo)
    assert repo.cli("record", "-o", "out.sgrec", env={"STOP": "1"}).returncode == 130
    traces = decode((repo.path / "out.sgrec").read_bytes())
    assert [trace.test for trace in traces if trace.gap is None] == ["test_a.py", "test_b.py"]
