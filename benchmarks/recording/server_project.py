"""Makes a repository shaped like an inference server: every test starts the same server, with other flags.

    python benchmarks/recording/server_project.py FOLDER [--behaviour]

Registries pick a model, an attention backend, a quantiser and a sampler, so statically each test reaches them all.
The server forks a worker and is ended with SIGKILL. Each commit of the history edits one random function, the
shared request path included: it adds an unread constant, or a call to a new helper that does nothing. With
`--behaviour` the same functions gain code that does something: an assertion, or a call into a sampler.
"""

import random
import re
import subprocess
import sys
from pathlib import Path

# family: (members, methods of each)
FAMILIES = {"model": (24, 10), "attention": (8, 6), "quantiser": (6, 4), "sampler": (6, 3)}
COMMITS = 100

SERVER = """\
import os
import socket
import sys

from .engine import Engine


def parse_flags(words):
    return {flag[2:]: value for flag, value in zip(words[::2], words[1::2])}


def listen():
    listener = socket.socket()
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    return listener


def serve(listener, engine):
    while True:
        connection, _ = listener.accept()
        connection.sendall(engine.generate(connection.recv(1024).decode()).encode())
        connection.close()


def main():
    engine, listener = Engine(parse_flags(sys.argv[1:])), listen()
    print(listener.getsockname()[1], flush=True)
    if os.fork() == 0:
        serve(listener, engine)
    os.wait()


if __name__ == "__main__":
    main()
"""
ENGINE = """\
import importlib

FAMILIES = ("model", "attention", "quantiser", "sampler")
VOCABULARY = 65521


def load(family, name):
    return importlib.import_module(f"miniserve.{family}s.{name}").ENTRY()


def tokenise(text):
    return [ord(character) + 3 for character in text]


def detokenise(tokens):
    return " ".join(str(token) for token in tokens)


def batches(tokens):
    return [tokens[start : start + 4] for start in range(0, len(tokens), 4)]


class Cache:
    def __init__(self):
        self.rows = []

    def store(self, value):
        self.rows.append(value % VOCABULARY)

    def context(self):
        return sum(self.rows[-3:]) + 1


class Engine:
    def __init__(self, flags):
        self.parts = [load(family, flags[family]) for family in FAMILIES]
        self.cache = Cache()

    def step(self, token):
        value = token + self.cache.context()
        for part in self.parts:
            value = part.forward(value)
        self.cache.store(value)
        return value % VOCABULARY

    def run_batch(self, batch):
        return [self.step(token) for token in batch]

    def generate(self, text):
        return detokenise(token for batch in batches(tokenise(text)) for token in self.run_batch(batch))
"""
HARNESS = """\
import os
import socket
import subprocess
import sys


def ask(flags, prompt):
    root = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    command = [sys.executable, "-m", "miniserve.server", *flags]
    server = subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, start_new_session=True)
    try:
        with socket.create_connection(("127.0.0.1", int(server.stdout.readline())), timeout=10) as connection:
            connection.sendall(prompt.encode())
            return connection.recv(4096).decode()
    finally:
        os.killpg(server.pid, 9)
        server.wait()
"""
TEST = """\
from harness import ask


def test_generate():
    assert ask({flags}, "hello world") == {answer!r}


if __name__ == "__main__":
    test_generate()
"""


def member(name: str, methods: int, rng: random.Random) -> str:
    calls = "".join(f"        value = self.stage{number}(value)\n" for number in range(1, methods))
    stages = "".join(
        f"\n    def stage{number}(self, value):\n        return (value * {rng.randrange(3, 99)} + BIAS) % 65521\n"
        for number in range(1, methods)
    )
    return (
        f"BIAS = {rng.randrange(1, 999)}\n\n\nclass Base:\n    def forward(self, value):\n{calls}        return value\n"
        f"\n\nclass {name.title()}(Base):{stages}\n\nENTRY = {name.title()}\n"
    )


def edit(root: Path, number: int, rng: random.Random, behaviour: bool) -> None:
    files = sorted(root.glob("miniserve/**/*.py"))
    bodies = [(file, match) for file in files for match in re.finditer(r"(?m)^( *)def .*:\n", file.read_text())]
    file, match = rng.choice(bodies)
    text, indent = match.string, match[1] + "    "
    if rng.random() < 0.2:
        statement, helper = f"check{number}()", f"def check{number}():\n    return {number}\n\n\n"
    else:
        statement, helper = f"revision = {number}", ""
    if behaviour and helper and file.parent.name != "samplers":
        sampler = f"sampler{number % FAMILIES['sampler'][0]}"
        statement = f"from miniserve.samplers import {sampler}; {sampler}.ENTRY().forward({statement})"
    elif behaviour:
        statement = f"assert {statement if helper else number} >= 0"
    file.write_text(helper + text[: match.end()] + f"{indent}{statement}\n" + text[match.end() :])


def build(root: Path, behaviour: bool) -> None:
    rng = random.Random(0)
    files = {"miniserve/__init__.py": "", "miniserve/server.py": SERVER, "miniserve/engine.py": ENGINE}
    files |= {"tests/harness.py": HARNESS, ".gitignore": "__pycache__\n"}
    files["suitegate.toml"] = '[[suites]]\nname = "server"\ntests = ["tests/test_*.py"]\nstyle = "script"\n'
    for family, (members, methods) in FAMILIES.items():
        files[f"miniserve/{family}s/__init__.py"] = ""
        for number in range(members):
            files[f"miniserve/{family}s/{family}{number}.py"] = member(f"{family}{number}", methods, rng)
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    for number in range(FAMILIES["model"][0]):
        picks = {
            family: (number + number // size * shift) % size
            for shift, (family, (size, _)) in enumerate(FAMILIES.items())
        }
        flags = [word for family, pick in picks.items() for word in (f"--{family}", f"{family}{pick}")]
        code = f"from harness import ask; print(ask({flags}, 'hello world'))"
        answer = subprocess.check_output([sys.executable, "-c", code], cwd=root / "tests", text=True).strip()
        (root / f"tests/test_model{number}.py").write_text(TEST.format(flags=flags, answer=answer))
    git = ["git", "-C", str(root), "-c", "user.name=suitegate", "-c", "user.email=suitegate@example.com"]
    subprocess.run([*git, "init", "-q", "-b", "main"], check=True)
    for number in range(COMMITS):
        subprocess.run([*git, "add", "-A"], check=True)
        subprocess.run([*git, "commit", "-q", "-m", f"Change {number}"], check=True)
        if number < COMMITS - 1:
            edit(root, number, rng, behaviour)


if __name__ == "__main__":
    build(Path(sys.argv[1]), "--behaviour" in sys.argv[2:])
