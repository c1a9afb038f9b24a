"""What do old traces of six real SGLang servers save, and what do they miss?

    python benchmarks/recording/servers.py record CHECKOUT WORK --python PYTHON --at main~50
    python benchmarks/recording/servers.py record CHECKOUT WORK --python PYTHON --at main
    python benchmarks/recording/servers.py faults CHECKOUT WORK --old main~50 --at main

PYTHON needs SGLang's dependencies and a module `vllm._custom_ops` with any `rotary_embedding`, which is never called.
WORK/tokenizer holds any tokenizer. The servers run on a CPU, with two-layer models
and random weights. A fault is a `raise` before a statement, so it fails the servers whose fresh trace has that
statement. Half are drawn from the statements that only some servers run, and half from all those of `srt/`.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

from suitegate.service.planning.planner import make_plan
from suitegate.service.planning.projects import open_project
from suitegate.suites.recording.blocks import SIMPLE, TOP, cut, positions
from suitegate.suites.recording.store import load_recordings

SIZES = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
SIZES |= {"num_key_value_heads": 4, "vocab_size": 50304, "max_position_embeddings": 512, "torch_dtype": "float32"}
SERVERS = {
    "llama": ("LlamaForCausalLM", "", "generate", {"text": "a b c"}),
    "qwen2": ("Qwen2ForCausalLM", "--disable-radix-cache --enable-metrics", "v1/completions", {"prompt": "a", "n": 2}),
    "qwen3": ("Qwen3ForCausalLM", "--chunked-prefill-size 8", "generate", {"text": "a b " * 9, "return_logprob": True}),
    "mistral": ("MistralForCausalLM", "--schedule-policy lpm", "generate", {"text": ["a", "b"], "stream": True}),
    "gpt2": ("GPT2LMHeadModel", "--skip-tokenizer-init", "generate", {"input_ids": [1, 2, 3]}),
    "granite": (
        "GraniteForCausalLM",
        "--api-key key --stream-interval 2",
        "v1/completions",
        {"prompt": "a", "logprobs": 2},
    ),
}
FLAGS = "--attention-backend torch_native --load-format dummy --device cpu --max-total-tokens 1024 --dtype float32"
TEST = """
import os, unittest
import requests
from sglang.srt.utils import kill_process_tree
from sglang.test.ci.ci_register import register_cpu_ci
from sglang.test.test_utils import popen_launch_server

register_cpu_ci(est_time=60, suite="base-a-test-cpu")

class TestServer(unittest.TestCase):
    def test_it(self):
        model, url = os.environ["MODELS"] + "/{name}", "http://127.0.0.1:" + os.environ["PORT"]
        server = popen_launch_server(model, url, 900, device="cpu", other_args={flags})
        self.addCleanup(kill_process_tree, server.pid)
        body = dict({body}, model=model, max_tokens=4, sampling_params=dict(max_new_tokens=4))
        for _ in range(2):
            requests.post(url + "/{route}", json=body, headers=dict(Authorization="Bearer key")).raise_for_status()

if __name__ == "__main__":
    unittest.main()
"""
PATHS = {name: f"test/registered/tiny/test_{name}.py" for name in SERVERS}


def git(root: Path, *words: str) -> str:
    identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com")
    return subprocess.check_output(["git", "-C", root, *identity, *words], text=True).strip()


def check_out(root: Path, revision: str) -> str:
    git(root, "checkout", "--quiet", "--force", "--detach", revision)
    for name, (_, flags, route, body) in SERVERS.items():
        (file := root / PATHS[name]).parent.mkdir(exist_ok=True)
        file.write_text(TEST.format(name=name, flags=f"{FLAGS} {flags}".split(), route=route, body=body))
    return git(root, "rev-parse", "HEAD")


def environment(root: Path, work: Path, python: str) -> dict[str, str]:
    for name, (architecture, *_) in SERVERS.items():
        shutil.copytree(work / "tokenizer", work / name, dirs_exist_ok=True)
        config = SIZES | {"architectures": [architecture], "model_type": name, "head_dim": 16}
        (work / name / "config.json").write_text(json.dumps(config))
    (work / "sglang").write_text(f"#!{python}\nfrom sglang.cli.main import main\nif __name__ == '__main__': main()\n")
    (work / "sglang").chmod(0o755)
    # Without its address SGLang asks the network for one.
    local = {"SGLANG_HOST_IP": "127.0.0.1", "HF_HUB_OFFLINE": "1", "GLOO_SOCKET_IFNAME": "lo", "PORT": "21987"}
    places = {"MODELS": str(work), "PYTHONPATH": str(root / "python"), "PATH": f"{work}:{os.environ['PATH']}"}
    return os.environ | local | places | {"OMP_NUM_THREADS": "1"}


def faults(root: Path, work: Path, old: str, revision: str, count: int) -> None:
    recorded, fresh = git(root, "rev-parse", old), check_out(root, revision)
    git(root, "add", *PATHS.values())
    git(root, "commit", "--quiet", "--no-verify", "-m", "Add the servers")
    runners: dict[tuple[str, str, int], set[str]] = defaultdict(set)
    for trace in (trace for traces in load_recordings([work / fresh])[0].values() for trace in traces):
        for use in trace.uses:
            for name, steps in use.ran.items():
                for at in positions(steps):
                    runners[use.source.path, name, at].add(trace.test)
    statements = {}
    for path in git(root, "ls-files", "python/sglang/srt/*.py").splitlines():
        for name, steps in cut((root / path).read_bytes()).items():
            for at, (kind, words) in enumerate(zip(steps.kinds, steps.words, strict=True)):
                if name != TOP and kind == SIMPLE and words:
                    statements[path, name, at] = steps.spans[at][0]
    servers, rng, totals = set(PATHS.values()), random.Random(0), Counter[str]()
    of_some = [place for place in statements if 0 < len(runners[place]) < len(servers)]
    for place in rng.sample(of_some, count // 2) + rng.sample(list(statements), count // 2):
        path, lines = place[0], (root / place[0]).read_text().splitlines(keepends=True)
        line = lines[statements[place] - 1]
        lines.insert(statements[place] - 1, line[: len(line) - len(line.lstrip())] + "raise SystemError\n")
        (root / path).write_text("".join(lines))
        change = (project := open_project(root)).change("HEAD")
        static = servers.intersection(make_plan(project, change).plan.paths("run"))
        chosen = servers.intersection(make_plan(project, change, recordings=[work / recorded]).plan.paths("run"))
        git(root, "checkout", "--quiet", "--", path)
        failing = runners[place]
        totals.update(static=len(static), recorded=len(chosen), failing=len(failing), skipped=len(failing - chosen))
        totals.update(harmful=bool(failing), caught=bool(failing & chosen), statically=bool(failing & static))
        print(f"{path}::{place[1]} fails {len(failing)}, static {len(static)}, recorded {len(chosen)}", flush=True)
    print(dict(totals))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["record", "faults"])
    parser.add_argument("checkout", type=Path, help="a clone of its own: its working tree is overwritten")
    parser.add_argument("work", type=Path)
    parser.add_argument("--python", default="python")
    parser.add_argument("--at", default="main")
    parser.add_argument("--old", default="main~50")
    parser.add_argument("--servers", nargs="+", choices=SERVERS, default=list(SERVERS))
    parser.add_argument("--faults", type=int, default=40)
    options = parser.parse_args()
    root, work = options.checkout.resolve(), options.work.resolve()
    if options.step == "faults":
        faults(root, work, options.old, options.at, options.faults)
        return
    commit, variables = check_out(root, options.at), environment(root, work, options.python)
    for name in options.servers:
        command = ["suitegate", "record", "-o", work / commit / f"{name}.sgrec", "--python", options.python]
        subprocess.run([*command, "--timeout=0", PATHS[name]], cwd=root, env=variables, check=True)


if __name__ == "__main__":
    main()
