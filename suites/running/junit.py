"""Results as JUnit XML: one `testsuite` a file."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .results import BAD, Case, FileResult, RunResults

WHOLE_FILE = "(file)"
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_COUNTED = {
    "tests": "testcase",
    "failures": "testcase/failure",
    "errors": "testcase/error",
    "skipped": "testcase/skipped",
}


def junit_xml(results: RunResults) -> bytes:
    root = Element("testsuites", name="suitegate", time=str(results.seconds))
    root.extend(map(_file, results.files))
    _count(root, "testsuite/")
    indent(root)
    return tostring(root, encoding="utf-8", xml_declaration=True)


def _file(file: FileResult) -> Element:
    suite = Element("testsuite", name=_text(file.path), file=_text(file.path), time=str(file.seconds))
    for case in file.cases:
        element = _case(suite, file, case)
        if case.status != "passed":
            tag = "failure" if case.status == "failed" else "skipped"
            _detail(element, tag, case.message.strip().rpartition("\n")[2], case.message if tag == "failure" else "")
    explained = file.status == "failed" and any(case.status == "failed" for case in file.cases)
    if not file.cases or file.status == "flaky" or (file.status in BAD and not explained):
        _add_verdict(suite, file)
    if explained:
        SubElement(suite, "system-out").text = _text(file.output)
    _count(suite, "")
    return suite


def _add_verdict(suite: Element, file: FileResult) -> None:
    """What no single case shows: a crash, a timeout, a retry, a plain script's status, a file that never ran."""
    element = _case(suite, file, Case(WHOLE_FILE, "passed", 0 if file.cases else file.seconds))
    if file.status in ("not_run", "skipped"):
        _detail(element, "skipped", f"never ran: {file.reason}" if file.status == "not_run" else file.reason, "")
    elif file.status != "passed":
        _detail(element, "flakyFailure" if file.status == "flaky" else "error", file.reason, file.output)


def _case(suite: Element, file: FileResult, case: Case) -> Element:
    name, bracket, parameters = case.name.partition("[")
    *classes, name = name.split("::")
    owner = ".".join([file.path.removesuffix(".py").replace("/", "."), *classes])
    attributes = {"classname": owner, "name": name + bracket + parameters, "file": file.path, "time": str(case.seconds)}
    return SubElement(suite, "testcase", {key: _text(value) for key, value in attributes.items()})


def _detail(case: Element, tag: str, message: str, text: str) -> None:
    SubElement(case, tag, message=_text(message)).text = _text(text) or None


def _count(element: Element, prefix: str) -> None:
    for attribute, path in _COUNTED.items():
        element.set(attribute, str(len(element.findall(prefix + path))))


def _text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", _COLOUR.sub("", text))
