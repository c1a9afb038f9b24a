"""The form in which an index is cached. It is laid out so that a lookup decodes almost none of it."""

import msgspec

from ..paths import Read

NO_CONDITION = 0xFFFFFFFF


class StoredIndex(msgspec.Struct, gc=False):
    tests: list[str]
    paths: list[str]
    labels: list[msgspec.Raw]  # for each path, its nodes by label
    # Arrays of unsigned 32-bit numbers, by node:
    path_of: memoryview
    line_of: memoryview
    bitset_of: memoryview
    first_edge: memoryview
    # The same, by edge, grouped by the node that the edge leads to:
    sources: memoryview
    conditions: memoryview
    bitsets: memoryview  # the distinct bitsets, all of one width
    used_names: memoryview  # every attribute name that any code uses, between newlines
    name_patterns: list[str]
    reads: list[tuple[Read, int]]
    loads: dict[str, int]  # the start of a stem, and the node that imports such modules
    configured: list[tuple[list[str], int]]  # the targets of each configured edge
    unparsable: dict[str, tuple[int, str]]
