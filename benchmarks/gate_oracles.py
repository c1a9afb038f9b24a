"""Compare the glob translator and the expression evaluator with the packages that GitHub Actions uses.

npm install --prefix DIR picomatch@2.3.1 @actions/expressions@0.3.61 esbuild
python benchmarks/gate_oracles.py DIR
"""

import json
import random
import subprocess
import sys
from typing import Any

from suitegate.workflows.expressions.evaluation import Scope
from suitegate.workflows.expressions.syntax import parse
from suitegate.workflows.expressions.values import to_text, truth
from suitegate.workflows.files.problems import Unreadable
from suitegate.workflows.filters.globs import Glob

NAMES = ["a", "b", "src", "gen", "a.py", "b.md", ".x", "generic", "a.b.py"]
WILDCARDS = "* ** ** *.py *.md **.py a* ?.py !(gen) !(*.md) !(a|b) @(a|b) {a,b} *.{py,md} [ab] [a-c].py *.!(md) +(a|b)"
RARE = "?(a)b !(a/b|gen) {a/**,b} *.* .* a** (a|b) !(*.b).py *(a) [^a]*"
CONTEXTS = {
    "github": {"s": "True", "n": 2, "e": "", "l": [{"name": "a"}, {"name": "B"}, 3], "o": {"k": [1, "1"], "z": None}}
}
ATOMS = (
    "true|false|null|0|1|-1.5|2e1|0x10|NaN|''|' '|'1'|'0x1'|'true'|'A'|'a'|'it''s'|'[1,{\"a\":2}]'|'{0}-{1}'|'{{'|'k'"
)
PATHS = "s N e l o none l[0] l[1].name l.*.name l[*] o.k o['K'][1] o.* o.*.* l[9] s.x"
CALLS = {"contains": 2, "startsWith": 2, "endsWith": 2, "format": 3, "join": 2, "toJSON": 1, "fromJSON": 1, "case": 3}

PICOMATCH = """
const picomatch = require("picomatch");
const [patterns, paths] = JSON.parse(require("fs").readFileSync(0));
console.log(JSON.stringify(patterns.map((p) => picomatch(p, { dot: true })).map((f) => paths.map((x) => f(x)))));
"""
EXPRESSIONS = """
import { Lexer, Parser, Evaluator, data } from "@actions/expressions";
const [sources, contexts] = JSON.parse(require("fs").readFileSync(0));
const context = JSON.parse(JSON.stringify(contexts), data.reviver);
const value = (s) => new Evaluator(new Parser(new Lexer(s).lex().tokens, ["github"], []).parse(), context).evaluate();
const attempt = (s) => { try { return [value(s).coerceString(), value(`!!(${s})`).value]; } catch { return null; } };
console.log(JSON.stringify(sources.map(attempt)));
"""


def ask(folder: str, script: str, question: Any) -> Any:
    options: dict[str, Any] = {"cwd": folder, "stdout": subprocess.PIPE, "text": True, "check": True}
    bundle = subprocess.run(["npx", "esbuild", "--bundle", "--platform=node", "--minify"], input=script, **options)
    return json.loads(subprocess.run(["node", "-e", bundle.stdout], input=json.dumps(question), **options).stdout)


def compare_globs(folder: str, rng: random.Random) -> int:
    def path(parts: list[str]) -> str:
        return "/".join(rng.choices(parts, k=rng.randint(1, 4)))

    parts = NAMES + WILDCARDS.split() + RARE.split()
    patterns = sorted({rng.choice(["", "", "", "!", "./"]) + path(parts) for _ in range(7000)})
    paths = sorted({path(NAMES) for _ in range(220)})
    wrong = 0
    for pattern, expected in zip(patterns, ask(folder, PICOMATCH, [patterns, paths]), strict=True):
        glob = Glob(pattern, "picomatch")
        if [(each.startswith(glob.prefix) and glob.matches(each)) != glob.negated for each in paths] != expected:
            wrong += 1
            print("differs:", pattern)
    print(f"globs: {wrong} of {len(patterns)} patterns differ, on {len(paths)} paths each")
    return wrong


def expression(rng: random.Random, depth: int) -> str:
    kind = rng.randrange(7) if depth else rng.randrange(2)
    if kind < 2:
        return rng.choice(ATOMS.split("|")) if kind else f"github.{rng.choice(PATHS.split())}"
    parts = [expression(rng, depth - 1) for _ in range(3)]
    if kind == 2:
        return rng.choice(["!{}", "({})", "github.l[{}]", "github.o[{}]"]).format(parts[0])
    if kind < 5:
        return f"{parts[0]} {rng.choice(['==', '!=', '<', '<=', '>', '>=', '&&', '||'])} {parts[1]}"
    name = rng.choice(list(CALLS))
    return f"{name}({', '.join(parts[: CALLS[name]])})"


def compare_expressions(folder: str, rng: random.Random) -> int:
    sources = sorted({expression(rng, 3) for _ in range(30000)})
    wrong = 0
    for source, expected in zip(sources, ask(folder, EXPRESSIONS, [sources, CONTEXTS]), strict=True):
        try:
            value = Scope(CONTEXTS).evaluate(parse(source))
            ours = [to_text(value), truth(value)]
        except Unreadable:
            ours = None
        if ours != expected:
            wrong += 1
            print("differs:", source, ours, expected)
    print(f"expressions: {wrong} of {len(sources)} differ")
    return wrong


if __name__ == "__main__":
    sys.exit(bool(compare_globs(sys.argv[1], random.Random(0)) + compare_expressions(sys.argv[1], random.Random(0))))
