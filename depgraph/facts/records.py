"""What one file says, on its own. Facts depend on nothing but the file's bytes, so they are cached by blob.

A *chain* is a dotted reference. `a.b.c` starts at the file's global `a`; `pkg.mod:a.b` starts at the module
`pkg.mod`, which may be relative. A *pattern* is a string in which `*` stands for whatever is computed.
The classes of constants are plain numbers, since an enum is slow to look up.
"""

from collections.abc import Iterator

import msgspec

MODULE = "<module>"
MAIN = "<main>"
DOCTESTS = "<doctests>"
# Among the attributes of `self`, beside names and patterns of names:
ANY_MEMBER, ANY_FIELD = "*", "<field>"
OWN_CLASS = "<class>"  # `cls` or `type(self)` is called or passed on
SUPER = "super."  # before a name
THIS_MODULE = "<this>"  # as the start of a chain, the module that holds it
LOOKS_THROUGH = ".<members>"  # as a callee: members of the argument are read by computed names
FORWARDS = "..<forward>"  # as a callee: `__getattr__` passes on to the argument what the receiver is asked for
QUOTED = "'"  # before a name: it stands in a string that is only compared or stored, and may be an attribute's
KEY = "\x01"  # in a pattern, the place of a parameter


class Use:
    """How code uses a chain."""

    VALUE = 0  # passed on, so anything may become of it
    CALL = 1  # called; the arguments are in `Uses.calls`
    TYPE = 2  # compared, counted or given to isinstance: nothing in it runs
    MENTION = 3  # must exist
    TOUCH = 4  # patched or filled in: any change to it matters, what it uses does not
    IMPORT = 5
    HINT = 6  # an annotation, which only a framework evaluates
    MEMBERS = 7  # its members are looked up by a computed name
    FIELDS = 8  # the same, but what is found is not called
    BARE = 9  # a class gets an instance without its constructor running
    SOURCE = 10  # its file is read as text
    IMITATE = 11  # a mock copies its members and their signatures
    REPLACE = 12  # it is given another value
    GET = 13  # `x.get` is called: a call, unless `x` is a table, whose entry is in `Uses.lookups`
    KEYS = 14  # something is looked for in it


class Text:
    """What a string may mean."""

    DOTTED = 0  # a module or a symbol, or a pattern of them
    PATCHED = 1  # such a string, given to `patch`
    LOAD = 2  # a pattern of modules that are imported
    RUN = 3  # the same, where the module object is not kept
    TRY_LOAD = 4  # as LOAD, where an error is caught
    LAUNCH = 5  # a module run with -m
    COMMAND = 6  # the first word of a command line
    PATH = 7  # a pattern of paths
    SCAN = 8  # a pattern of paths that are listed
    ATTRIBUTES = 9  # a pattern of attribute names
    INCLUDE = 10
    ANY = 11  # whichever of these its shape allows
    ENTRY = 12  # in a `Lookup`: not a string, but the chain of a table


class Signal:
    """Things that code does to objects that it does not name. They travel as attribute names do."""

    REFLECT = "<reflect>"  # reads attributes by computed names
    REFLECT_MODULE = "<reflect module>"  # the same, on what may be a module
    DISPATCH = "<dispatch>"  # calls a method by a computed name
    LIST = "<list modules>"
    WALK = "<walk modules>"
    LAUNCH = "<launch>"  # runs a computed module with -m
    SPAWN = "<spawn>"  # starts a process, or runs code from a file
    SPAWN_FOR_TEST = "<spawn for test>"  # the same, on the tests' side
    BUILD = "<build>"  # makes objects from annotations
    IMPORT = "<import>"  # imports a computed module
    LOADS_FILE = "<load file>"  # makes a module from a path
    LOADED = "<loaded>"  # takes a module from `sys.modules`
    TRY_IMPORT = "<try import>"  # the same, where an error is caught
    TOLERANT_LIST = "<list modules and try them>"
    CHILD = "<import child>"  # imports a computed module of a computed package
    METADATA = "<metadata>"  # asks what an installed package says of itself
    CHECKPOINT = "<load checkpoint>"
    SOURCE = "<source>"  # reads the source of an object that it is given
    SOURCE_FOR_TEST = "<source for test>"  # the same, on the tests' side
    WALK_FOR_TEST = "<walk modules for test>"
    FIELDS = "<fields>"  # lists the fields of a data class
    DOCS = "__doc__"
    DOCS_FOR_TEST = "<docs for test>"  # reads a docstring, on the tests' side
    ENTRY_POINTS = "<entry points>"
    RUNS_VALUE = "<runs value>"  # on import: calls something that it does not name
    MODEL = "<load model>"
    PYTEST = "<pytest>"
    FOREIGN = "<foreign>"  # a test calls a library of which nothing is known
    SETS_ANY = "<set any>"  # replaces an attribute whose name is computed
    SETS = "="  # before a name: replaces an attribute of that name


class Kind:
    CODE = 0  # the top level, or the `__main__` block
    FUNCTION = 1
    VARIABLE = 2
    CLASS = 3


class Is:
    """What an argument or a key is."""

    UNKNOWN = 0
    LITERAL = 1  # the text is the string
    PARAMETER = 2  # the text is its name
    NAMED = 3  # the text is its chain
    MADE = 4  # the result of calling the chain
    SELF = 5  # the receiver, or with a text, that field of it


class Value(msgspec.Struct, array_like=True, frozen=True, order=True, gc=False):
    kind: int = Is.UNKNOWN
    text: str = ""


UNKNOWN = Value()
OWN_MODULE = Value(Is.LITERAL, "*")  # `__name__` or `__package__`, as an argument


class Call(msgspec.Struct, array_like=True, frozen=True, gc=False):
    callee: str  # a chain; `.name` for a method, `..name` for one of the receiver; empty if it is computed
    arguments: tuple[Value, ...] = ()
    keywords: tuple[str, ...] = ()  # the names of the last arguments
    spread: bool = False  # it has `*` or `**`, so more may be given


class Lookup(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """An entry of a table, or a string with a parameter at `KEY`."""

    meaning: int  # a Text
    target: str
    key: Value


class Uses(msgspec.Struct, array_like=True, gc=False):
    refs: list[tuple[int, str]] = []  # a Use and a chain
    names: list[str] = []  # attributes of objects whose class is not known, and signals
    own: list[str] = []  # attributes of `self` or `cls`
    words: list[str] = []  # short strings, any of which may be a key or an attribute's name
    texts: list[tuple[int, str]] = []  # a Text and a string or pattern
    calls: list[Call] = []
    lookups: list[Lookup] = []
    receivers: list[tuple[str, str]] = []  # the chain that was called to make an object, and an attribute of it


class Guard(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """What must hold for a branch to run."""

    parameter: str = ""
    among: tuple[str, ...] = ()  # the parameter is one of these
    negated: bool = False  # or none of them
    flags: tuple[tuple[str, ...], ...] = ()  # in each group some chain is true; one that is called ends in `()`
    closure: bool = False  # the branch is a nested function, and must be called


class Branch(msgspec.Struct, array_like=True, gc=False):
    guard: Guard
    uses: Uses
    parent: int  # the position of the branch around it, or -1
    line: int
    end_line: int  # 0 where the branch shares a line with other code


class Form:
    HELD = 0  # nothing runs: names, literals, displays and lambdas
    COMPUTED = 1  # anything else that is not a call
    CALL = 2
    TABLE = 3  # a display with keys
    SORTED = 4  # a comprehension that calls nothing, and so only rearranges what it names


class Expression(msgspec.Struct, array_like=True, gc=False):
    """Something that is evaluated on import."""

    form: int
    uses: Uses | None = None
    value: Value = UNKNOWN
    parts: list["Expression"] = []  # a call's callee and then its arguments, or a display's items
    keys: list[str] = []  # the names of a call's last arguments (`*` if spread), or a table's keys (`*` if computed)


class Statement(msgspec.Struct, array_like=True, gc=False):
    """An expression that the top level evaluates, and where its result goes."""

    expression: Expression
    symbol: int = 0  # the definition that holds the result; 0 is none
    branch: int = -1  # of the top level
    table: str = ""  # the chain of a table that it is put in
    decorates: bool = False  # it is called with the symbol


class Symbol(msgspec.Struct, array_like=True, gc=False):
    name: str  # qualified by its classes
    kind: int
    line: int
    uses: Uses
    owner: int = 0  # the position of its class; 0 is the module
    end_line: int = 0  # 0 if it is defined more than once
    branches: list[Branch] = []
    parameters: list[str] = []  # those that can be given by position
    defaults: dict[str, str] = {}  # those that are strings
    decorators: list[str] = []
    bases: list[str] = []
    metaclass: str = ""
    keywords: dict[str, Value] = {}  # of a class statement
    fields: dict[str, list[str]] = {}  # what methods assign on `self`, each with the chains called to make it, or `?`
    returns: list[str] = []  # the chains that are returned, or called to make a result
    fixture: str = ""  # the name that pytest knows it by; `*` for autouse
    text: str = ""  # the string or path that a variable holds
    flags: tuple[tuple[str, ...], ...] = ()  # as in a Guard: what must hold for a variable to be true
    is_table: bool = False  # a variable that holds a dictionary, or starts as an empty container


class FileFacts(msgspec.Struct, array_like=True, gc=False):
    symbols: list[Symbol]  # the first is the top level
    statements: list[Statement] = []
    imported: dict[str, list[str]] = {}  # a global name, and the chains that imports bind to it
    order: list[tuple[str, bool]] = []  # the top level's imports, each with whether it is sure to run
    typing_only: list[str] = []  # the names bound only under TYPE_CHECKING
    for_typing: dict[str, list[str]] = {}  # what it binds to names that mean something else at run time
    stars: list[str] = []
    lazy: dict[str, list[str]] | None = None  # in a module that computes its attributes: the strings beside each name
    spawns: bool = False  # it starts processes or runs code from files
    error: tuple[int, str] | None = None
    republishes: bool = False  # it copies names into its own namespace, by computed names
    prepares: dict[str, list[str]] = {}  # by symbol, lines that may stub modules or set the environment for an import
    operators: dict[str, bool] = {}  # what a native source registers, each with whether it is a module's member


def parts_of(symbol: Symbol) -> list[Uses]:
    return [symbol.uses, *(branch.uses for branch in symbol.branches)]


def uses_in(expression: Expression) -> Iterator[Uses]:
    if expression.uses:
        yield expression.uses
    for part in expression.parts:
        yield from uses_in(part)


def every_uses(file: FileFacts) -> Iterator[Uses]:
    for symbol in file.symbols:
        yield from parts_of(symbol)
    for statement in file.statements:
        yield from uses_in(statement.expression)
