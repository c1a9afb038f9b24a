"""Random input to each parser: the only error allowed is a refusal."""

import contextlib
import copy
import json
import os
import random

import pytest
import yaml
from ci_files import CI, FILTERED, PROJECT, model_of

from suitegate.suites.project import Project
from suitegate.workflows.audit.report import Audit
from suitegate.workflows.expressions.evaluation import Scope
from suitegate.workflows.files import yamlfile
from suitegate.workflows.files.problems import Unknown, Unreadable
from suitegate.workflows.filters.globs import Glob
from suitegate.workflows.shell.makefile import Makefile

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1"))


def soup(pieces, count, longest=12, glue=""):
    rng = random.Random(ROUNDS)
    return [glue.join(rng.choices(pieces, k=rng.randint(1, longest))) for _ in range(count * ROUNDS)]


@pytest.mark.parametrize("dialect", ["github", "picomatch", "micromatch", "folder", "prefix", "regex"])
def test_globs(dialect):
    paths = ["a", "a/a", "a/b.a/é", ".a/b", "b"]
    for pattern in soup([*'ab/*?+!@()[]{}|,.\\"^-é😀', "**", "./", "..", "[:alpha:]"], 1500):
        with contextlib.suppress(Unreadable):
            glob = Glob(pattern, dialect)
            assert all(path.startswith(glob.prefix) for path in paths if glob.matches(path)), pattern


def test_expressions():
    words = (
        "( ) [ ] . * , ! == < && || ' '{0}' '[1e999]' 1e999 -0 0x github vars a format( fromJson( toJson( join( }} ${{"
    )
    scope = Scope({"github": {"a": [1, {"a": None}]}, "vars": Unknown("vars")})
    for source in soup(words.split(), 5000, 7):
        assert isinstance(scope.condition(source), bool | Unknown)
        assert isinstance(scope.text("${{" + source + "}}"), str)


def test_yaml():
    for source in soup([*"a1:-[]{},&*!|>'\"#?\t\n\n  ", "<<", ": ", "- ", "&a ", "*a", "---", "!!str "], 5000):
        try:
            json.dumps(yamlfile.load(source.encode()))
        except Unreadable as error:
            assert 1 <= error.line <= source.count("\n") + 2


def test_makefiles():
    for text in soup([*"\n\n\t:=$()a \\;#", "$(a)", "a = ", "a:", "ifdef a", "endif", "$(if ", ",", "+="], 3000, 20):
        makefile = Makefile(text, {}, {})
        assert all(isinstance(script, str) for script, _ in makefile.scripts(makefile.default, set()))


def test_commands(repo):
    words = r"""
        pytest python -m unittest make bash -c sh suitegate run docker -w cd popd - / .. tests tests/core * {a,b} {1..3}
        if then elif else fi for in do done while until case esac ;; ; ; ; && || | & ( ) { } [ ] [[ ]] ! = =~ -z -eq
        $a ${a:-b} ${#a[@]} ${a%*} ${a/} "$@" $1 ${9} $( ` " ' \ << <<E E >> $GITHUB_OUTPUT a= a+=( a=1 a() f
        exit return break shift eval source set echo printf %s cat tee read test dirname -k --ignore --suite (( )) é
        x.py x.sh a<<b
    """
    model = model_of(repo, {CI: FILTERED, "x.sh": "pytest $1\nbash x.sh\n", "Makefile": b"a:\n\tmake a\n"})
    for script in soup([*words.split(), "\n", "\n"], 1500, glue=" "):
        for command in model.workflows[0].shell.read(script, {}).commands:
            assert all(each.tests <= model.registry.tests.keys() for each in model.mapper.reader.read(command))


def test_workflows_with_values_of_the_wrong_kind(repo):
    steps = [{"uses": "./"}, {"uses": "tj-actions/changed-files@v1", "with": {"files": "a", "files_yaml": "a: b"}}]
    document = yaml.load(FILTERED, yaml.BaseLoader)
    document["on"] |= {"push": {"paths": ["a"], "branches": ["main"]}, "workflow_dispatch": {"inputs": {"a": {}}}}
    document["jobs"]["core"] |= {"strategy": {"matrix": {"a": [1], "include": [{"b": 1}]}}, "env": {"A": "b"}}
    document["jobs"]["finish"] = {
        "needs": ["core"],
        "if": "always()",
        "steps": [{"run": "exit ${{ needs.core.result }}"}],
    }
    document["jobs"] |= {"call": {"uses": "./a.yml", "with": {"a": "b"}}, "more": {"steps": steps}}
    step = {"label": "a", "commands": ["pytest"], "source_file_dependencies": ["a"], "mirror": {"amd": {"device": "a"}}}
    documents = {
        CI: document,
        ".buildkite/a.yml": {"job_dirs": [".buildkite"], "run_all_patterns": ["a"], "steps": [step]},
    }
    repo.commit(PROJECT)
    rng = random.Random(ROUNDS)
    for _ in range(25 * ROUNDS):
        changed = copy.deepcopy(documents)
        for _ in range(4):
            holder, key = changed, rng.choice(list(changed))
            while holder[key] and isinstance(holder[key], dict | list) and rng.random() < 0.85:
                holder = holder[key]
                key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            holder[key] = copy.deepcopy(
                rng.choice([None, 1, 1.5, True, "", "${{", "!", "a: [", [], [[1]], {}, {"a": None}])
            )
        repo.write({path: json.dumps(content, indent=1) for path, content in changed.items()})
        project = Project.open(repo.path)
        report = Audit(project, project.snapshot(None), commits=0).report()
        assert all(finding.line >= 1 for finding in report.findings)
