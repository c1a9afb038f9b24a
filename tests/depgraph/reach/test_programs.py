"""Programs that a test launches."""

import pytest
from reach_cases import Cases, tax, uses

CASES = Cases()
case = CASES.add

PROGRAM = tax() | {
    "shop/cli.py": "from shop import tax\ndef main(): tax.rate()\nif __name__ == '__main__':\n    main()"
}
PROGRAM |= uses("import shop.cli", "pass", "miss")
SCRIPT = {"pyproject.toml": "[project.scripts]\nshop = 'shop.cli:main'"}
for name, statement in {
    "-m": "subprocess.run([sys.executable, '-m', 'shop.cli'])",
    "a shell line": "subprocess.run(f'python3 -m shop.cli --port {1}', shell=True)",
    "a console script": "subprocess.run(['shop', 'serve'])",
    "a path": "subprocess.run([sys.executable, 'shop/cli.py'])",
    "-c": "subprocess.run([sys.executable, '-c', 'from shop import cli; cli.main()'])",
    "a shell script": "subprocess.run(['bash', 'ci/serve.sh'])",
    "runpy": "runpy.run_module('shop.cli', run_name='__main__')",
}.items():
    files = PROGRAM | SCRIPT | {"ci/serve.sh": "python -m shop.cli"} | uses("import runpy, subprocess, sys", statement)
    case(f"a program launched by {name}", files)
case(
    "a server launched by a helper",
    PROGRAM
    | SCRIPT
    | {"shop/kit.py": "import subprocess\ndef serve(*a):\n    cmd = ['shop', 'serve', *a]\n    subprocess.Popen(cmd)"}
    | uses("from shop.kit import serve", "serve()"),
)
case(
    "a command that is only advice",
    PROGRAM
    | {"shop/kit.py": "def warn():\n    print('Try python -m shop.cli --help')"}
    | uses("from shop.kit import warn", "warn()", "miss_too"),
)


@pytest.mark.parametrize("name", CASES)
def test_selection(repo, name):
    expected = CASES.prepare(repo, name)
    assert repo.selected() == expected
