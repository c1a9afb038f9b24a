"""Load `patterns.toml`."""

import re
from pathlib import Path

from ...core.toml import parse_toml

_DATA = parse_toml(Path(__file__).with_name("patterns.toml").read_bytes())

WRAPPER = re.compile("|".join(_DATA["wrappers"]))
FILE_EVENTS = [
    (runner, event, re.compile(pattern))
    for runner, events in _DATA["file_runners"].items()
    for event, patterns in events.items()
    for pattern in patterns
]
# One pattern that says whether any of them matches, for the many lines that none does.
ANY_FILE_EVENT = "|".join(re.sub(r"\(\?P<\w+>", "(?:", pattern.pattern) for _, _, pattern in FILE_EVENTS)
