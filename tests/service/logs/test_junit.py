"""JUnit XML that shows no failure, and is no pass either."""

import io

import pytest

from suitegate.service.logs.reading import read_log

PASS = '<testcase classname="tests.test_a" name="test_ok"/>'


@pytest.mark.parametrize(
    ("header", "cases", "outcome"),
    [
        ('failures="0" errors="0"', PASS, "passed"),
        ('tests="0"', '<testcase time="0.000"/>', "unknown"),
        ('tests="1"', PASS + '<testcase time="0.000"/>', "unknown"),
        ("", '<testcase classname="tests.test_a" name="test_b" status="notrun"/>', "unknown"),
        ("", PASS + '<testcase classname="tests.test_a" name="test_b" status="fail"/>', "failed"),
        ('failures="1"', PASS, "unknown"),
        ('errors="10"', PASS, "unknown"),
    ],
)
def test_only_finished_tests_pass(header, cases, outcome):
    xml = f'<?xml version="1.0"?><testsuites><testsuite {header}>{cases}</testsuite></testsuites>'
    assert read_log(io.BytesIO(xml.encode()), "junit.xml").outcome == outcome
