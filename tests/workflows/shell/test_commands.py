"""From a job's script to the tests that it runs."""

import pytest
from ci_files import CI, CORE_TEST, KERNEL_TEST, model_of, running

BOTH = {CORE_TEST, KERNEL_TEST}
HELPERS = {
    "Makefile": (
        b"WHERE ?= tests/core\nPY := python\n\nall: unit gpu\n\nunit:\n\t@$(PY) -m pytest \\\n\t  $(WHERE)\n\n"
        b"gpu:\n\tcd tests && for f in kernels/*.py; do pytest $$f $(if $(CI),-q,); done\n\nagain:\n\t$(MAKE) gpu\n"
    ),
    "ci/test.sh": (
        b'#!/bin/bash\r\ncd "$(dirname "${BASH_SOURCE[0]}")/.."\r\nwhile [[ $# -gt 0 ]]; do\r\n'
        b'  case $1 in --part) PART=$2; shift 2;; *) shift;; esac\r\ndone\r\npytest "tests/${PART:-core}"\r\n'
    ),
    "ci/in_docker.sh": 'docker exec box "$@"\n',
}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("pytest", BOTH),
        ("python3 -u -m pytest -n 4 --timeout 60 tests/ --ignore tests/core", {KERNEL_TEST}),
        ("pytest --ignore-glob='*attend*' --junitxml tests/kernels/out.xml", {CORE_TEST}),
        ("pytest --ignore-glob=tests/kernels/ tests", {CORE_TEST}),
        ("pytest $PYTEST_OPTS tests/core/test_pool.py::test_it", {CORE_TEST}),
        ("pytest tests -k 'attend or nothing'", {KERNEL_TEST}),
        ("cd tests/core && python test_pool.py", {CORE_TEST}),
        ("(cd tests/core; pytest); pytest tests/kernels 2>&1 | tee log", BOTH),
        ("python -m unittest discover -s tests/kernels", {KERNEL_TEST}),
        ("python -m unittest discover --start-directory=tests/kernels", {KERNEL_TEST}),
        ("python -m unittest tests.core.test_pool.Case", {CORE_TEST}),
        ("X=1 timeout 5m uv run --with pytest coverage run -m pytest tests/core || exit 1", {CORE_TEST}),
        ('docker exec box bash -lc "source env && cd /work/tests && pytest kernels"', {KERNEL_TEST}),
        ("bash ci/in_docker.sh -w /src/tests/core pytest", {CORE_TEST}),
        ("bash <<EOF\npytest tests/core\nEOF", {CORE_TEST}),
        ("find tests -name 'test_*.py' -not -name '*pool*' -exec pytest -v {} \\;", {KERNEL_TEST}),
        ("find tests/core -maxdepth 1 -type f | sort | xargs -n1 pytest", {CORE_TEST}),
        ("pytest $CHECKOUT/tests/core", {CORE_TEST}),
        ("make unit", {CORE_TEST}),
        ("make unit WHERE=tests/kernels", {KERNEL_TEST}),
        ("make", BOTH),
        ("make again", {KERNEL_TEST}),
        ("./ci/test.sh", {CORE_TEST}),
        ("cd shop; bash ../ci/test.sh -v --part kernels", {KERNEL_TEST}),
        ('run() { "$@" || FAILED=1; }\nFILES=(core)\nrun pytest "tests/${FILES[@]}"', {CORE_TEST}),
        ('if [ "$GITHUB_EVENT_NAME" = push ]; then pytest; else pytest tests/core; fi', {CORE_TEST}),
        ("if ! nvidia-smi; then exit 1; fi\npytest tests/core", {CORE_TEST}),
        ('CMD="pytest tests/core"\nif grep -q x y; then CMD="$CMD -v"; fi\neval "$CMD"', {CORE_TEST}),
        ("echo 'python_files = *_pool.py' >> pytest.ini\nuv run pytest tests", {CORE_TEST}),
        ("python -Im pytest tests/core", {CORE_TEST}),
        ("python -mpytest tests/core", {CORE_TEST}),
        ("python -m poetry run pytest tests/core", {CORE_TEST}),
        ("python -m pip download pytest\npython -m poetry add pytest", set()),
        ("pytest tests/core && pip install pillow", {CORE_TEST}),
        ("pytest tests/[cd]ore/test_poo?.py", {CORE_TEST}),
        ("pushd shop\npushd core\ncd ../kernels\npopd\npopd\npytest tests", BOTH),
        ("find tests -name 'test_*.py' -not -path 'tests/kernels/*' | xargs pytest", {CORE_TEST}),
        ("exit 0\npytest", set()),
        ("pip install pytest\ncommand -v pytest\necho pytest tests\n# pytest\npytest --collect-only", set()),
    ],
)
def test_tests_that_certainly_run(repo, script, expected):
    assert model_of(repo, HELPERS | {CI: running(script)}).run(["a"]).tests == expected


@pytest.mark.parametrize(
    ("script", "possible", "reason"),
    [
        ("pytest $(cat list.txt)", BOTH, "the output of cat"),
        ("pytest tests/kernels/${{ vars.PART }}", {KERNEL_TEST}, "vars.PART"),
        ("cat list | xargs pytest", BOTH, "the output of cat"),
        ("a=x\nfor n in {1..16}; do a=$a$a; done\nfor n in {1..99}; do echo $a; done\npytest", BOTH, "too long"),
        ("tox -e gpu", BOTH, "tox"),
        ("python -c 'import pytest; pytest.main()'", BOTH, "python -c"),
        ("pytest tests/" + "{a,b}" * 30, BOTH, "too many alternatives"),
        ("if git diff --quiet; then exit 0; fi\npytest tests/core", {CORE_TEST}, "git diff"),
        ("f() { f; f; }\nf\npytest", BOTH, "too long"),
    ],
)
def test_what_cannot_be_decided_is_unknown_with_a_reason(repo, script, possible, reason):
    outcome = model_of(repo, {CI: running(script)}).run(["a"])
    assert outcome.tests == set()
    assert {path for _, path in outcome.possible} == possible
    assert reason in outcome.unknown[0]
    assert outcome.unknown[0].startswith(f"{CI}:6:")


@pytest.mark.parametrize("script", ["$COMMAND", 'bash -ec "${COMMAND}"'])
def test_a_command_that_comes_from_the_environment(repo, script):
    text = "env: {COMMAND: pytest tests/core}\n" + running(script)
    assert model_of(repo, {CI: text}).run(["a"]).tests == {CORE_TEST}


@pytest.mark.parametrize(("script", "possible"), [("import pytest; pytest.main()", BOTH), ("print(1)", set())])
def test_a_script_in_another_language_may_run_the_tests_that_it_speaks_of(repo, script, possible):
    text = running(script).replace("- run:", "- shell: python\n        run:")
    outcome = model_of(repo, {CI: text}).run(["a"])
    assert (outcome.tests, {path for _, path in outcome.possible}) == (set(), possible)


TOX_INI = """
[tox]
envlist = py3{11,12}-core, lint
[base]
where = kernels
[testenv]
commands =
    core: pytest {posargs:tests/core}
    !core: {envpython} -m pytest --basetemp={envtmpdir} \\
        tests/{[base]where}
[testenv:{lint,docs}]
commands = ruff check
"""
TOX_TOML = """
[tool.tox.env_run_base]
commands = [["pytest", {replace = "posargs", default = ["tests/core"], extend = true}]]
[tool.tox.env.gpu]
change_dir = "{tox_root}/tests"
commands = [["pytest", "kernels"]]
[tool.tox.env.lint]
commands = [["ruff", "check"]]
"""


@pytest.mark.parametrize("settings", [{"tox.ini": TOX_INI}, {"pyproject.toml": TOX_TOML}], ids=["ini", "toml"])
def test_tox_runs_the_commands_of_its_environments(repo, settings):
    expected = {
        "tox": {CORE_TEST},
        "uv run tox run -e gpu": {KERNEL_TEST},
        "TOXENV=lint python -m tox": set(),
        "tox -e py311-core,gpu": BOTH,
        "tox -e py311-core -- tests/kernels": {KERNEL_TEST},
    }
    for script, tests in expected.items():
        outcome = model_of(repo, settings | {CI: running(script)}).run(["a"])
        assert (script, outcome.tests, outcome.unknown) == (script, tests, [])
    assert model_of(repo, {CI: running("tox -e ${{ vars.WHICH }}")}).run(["a"]).unknown


def test_a_modal_function_runs_its_commands_on_its_gpu(repo):
    remote = """
        @app.function(gpu="H100")
        def plain():
            import subprocess
            subprocess.run(["make gpu"], check=True, shell=True, cwd=ROOT)

        @app.function()
        def computed():
            for part in parts():
                subprocess.run(["pytest", part])
    """
    files = HELPERS | {"ci/remote.py": remote, CI: running("modal run -m ci.remote::plain")}
    outcome = model_of(repo, files).run(["a"])
    assert (outcome.tests, [batch.hardware for batch in outcome.batches]) == ({KERNEL_TEST}, ["cuda"])
    assert model_of(repo, {CI: running("modal run ci/remote.py::computed")}).run(["a"]).unknown
