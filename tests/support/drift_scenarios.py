"""Small programs with a test each. They are both analysed and really run, so that Python itself checks the verdicts."""

import subprocess
import sys
import textwrap
from xml.etree import ElementTree

HEADER = """\
import abc, argparse, asyncio, collections, contextlib, copy, dataclasses, enum, functools, json, os, sys, threading
import types, typing, unittest
from types import SimpleNamespace as NS
from unittest import mock
import pytest
"""


def files_of(scenarios):
    """Each scenario is real code, a line of dashes, and its test. The test sees the code as `real`."""
    files = {"shop/__init__.py": ""}
    for name, text in scenarios.items():
        code, _, test = textwrap.dedent(text).partition("\n---\n")
        files[f"shop/{name}.py"] = f"{HEADER}{code}\n"
        files[f"tests/test_{name}.py"] = f"{HEADER}from shop import {name} as real\n{test}\n".replace(
            "REAL", f"shop.{name}"
        )
    return files


class Verdicts:
    def __init__(self, repo, scenarios):
        repo.commit(files_of(scenarios))
        self.report = repo.json("fakes", "check")
        junit = repo.path.parent / "junit.xml"
        command = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors", f"--junit-xml={junit}"]
        subprocess.run(command, cwd=repo.path, capture_output=True, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
        self._cases = list(ElementTree.parse(junit).iter("testcase"))

    def findings(self, name):
        return [found for found in self.report["findings"] if f"tests/test_{name}.py" in found["tests"]]

    def failures(self, name):
        """What really went wrong when the test ran."""
        cases = [
            case for case in self._cases if f"test_{name}" in f"{case.get('classname') or case.get('name')}".split(".")
        ]
        assert cases, f"pytest did not collect {name}"
        return [problem.text for case in cases for problem in case if problem.tag in ("failure", "error")]
