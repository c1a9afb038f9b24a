"""How nodes are named, and the rules that edges are made by.

A node is named by a path and a label. A symbol's label is its qualified name; these mark the other nodes.
"""

import re
from enum import IntEnum

LIVE = "()"  # the class has instances, or the module is passed around as an object
BUILT = "(...)"  # the class is called; or the function or table is used in a way that may reach any part of it
MEMBERS = ".*"  # every member of the class or module is used
EACH = ".**"  # a test goes through all the members of the module, where a library would pick one
MENTIONED = "?"  # code needs the name to exist, or looks for it in vain
TOUCHED = "!"  # code depends on the definition without running it
EVALUATED = "~"  # a top level computes with the value, so a change to it may stop that import
IMITATED = "<mock>"  # a mock copies the members of the class or module
SUBCLASSES = ".__subclasses__"
BRANCH = "@"  # before the first and last line of a guarded part of a function
ENTRY = "["  # before a key of a table
TEXT = "<text>"  # the file is read
TEST = "<test>"  # the root of a test file
LAUNCHED = "<launched>"  # the file runs as a program
NOWHERE = ""  # the path of nodes that belong to no file
ATTRIBUTE = "."  # with NOWHERE, before a name: code uses an attribute of that name
SPELLED = '"'  # with NOWHERE, before a word: code has it as a string
IMPORTED = "import "  # with NOWHERE, before a name: code imports a module of that name

MANY = 8  # a computed name reaches all of up to this many entries; picking one of more is a gap

_SYMBOL = re.compile(r"<\w+>|\w+(?:\.(?!__subclasses__)\w+)*")


def symbol_of(label: str) -> str:
    """The qualified name in a label."""
    found = _SYMBOL.match(label)
    return found[0] if found else ""


class Rule(IntEnum):
    """Why one node leads to another."""

    REFERENCE = 0
    IMPORT = 1
    METHOD = 2
    INSTANCE = 3
    ON_IMPORT = 4
    TABLE = 5
    GUARD = 6
    HARDWARE = 7
    ESCAPE = 8
    ANNOTATION = 9
    STRING = 10
    MODULE_OBJECT = 11
    SCAN = 12
    TOLERANT_SCAN = 13
    FILE = 14
    PROGRAM = 15
    FIXTURE = 16
    PLUGIN = 17
    CONFIGURED = 18
    RESEMBLANCE = 19
    BOUNDARY = 20
    GAP = 21

    @property
    def title(self) -> str:
        return self.name.lower().replace("_", " ")
