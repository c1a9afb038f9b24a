"""The form in which an index is cached. It is laid out so that a lookup decodes almost none of it."""

import msgspec

from ..paths import Read

NO_CONDITION = 0xFFFFFFFF


class Block(msgspec.Struct, gc=False):
    """Who reaches each node, among some of the tests. In blocks, no set grows with the repository."""

    first: int  # the position of its first test
    count: int
    bitset_of: memoryview  # by node, as unsigned 32-bit numbers
    bitsets: memoryview  # the distinct ones, all of one width; each holds every view, one after the other
    width: int


class StoredIndex(msgspec.Struct, gc=False):
    tests: list[str]
    paths: list[str]
    labels: list[msgspec.Raw]  # for each path, its nodes by label
    # Arrays of unsigned 32-bit numbers, by node:
    path_of: memoryview
    line_of: memoryview
    first_edge: memoryview
    # The same, by edge, grouped by the node that the edge leads to:
    sources: memoryview
    conditions: memoryview
    node_rules: bytes  # the rule of the plain edges that leave each node
    edge_rules: bytes  # the rule of each edge that has a condition
    blocks: list[Block]
    world_of: dict[str, int]  # by backend, where some conditions are false
    assumed: list[int]  # nodes that a view reaches by itself
    used_names: memoryview  # every attribute name that any code uses, between newlines
    name_patterns: list[str]
    reads: list[tuple[Read, int]]
    loads: dict[str, list[int]]  # a glob of stems, and the nodes that import such modules
    configured: list[tuple[list[str], int]]  # the targets of each configured edge
    unparsable: dict[str, tuple[int, str]]
    imports: msgspec.Raw  # an `ImportOrder`
    preparing: dict[
        str, list[str]
    ]  # by symbol on the tests' side, the lines that may stub modules or set the environment


# For each file, the files that its top level imports, in order, each with whether that is sure to happen.
ImportOrder = dict[str, list[tuple[str, bool]]]
