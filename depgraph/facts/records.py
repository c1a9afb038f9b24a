"""What one file says, on its own. Facts depend on nothing but the file's bytes, so they are cached by blob.

A *chain* is a dotted reference. `a.b.c` starts at the file's global `a`; `pkg.mod:a.b` starts at the module
`pkg.mod`, which may be relative. A *pattern* is a string in which `*` stands for whatever is computed.
"""

import msgspec

MODULE = "<module>"
MAIN = "<main>"
DOCTESTS = "<doctests>"
# Among the attributes of `self`, beside names and patterns of names:
ANY_MEMBER, ANY_FIELD = "*", "<field>"
OWN_CLASS = "<class>"  # `cls` or `type(self)` is called or passed on
SUPER = "super."  # before a name
THIS_MODULE = "<this>"  # as the start of a chain, the module that holds it


class Use:
    """How code uses a chain, or what a string in it means. Plain numbers: an enum is slow to look up."""

    VALUE = 0  # called or passed on
    TYPE = 1  # compared, or given to isinstance: a class is not instantiated
    MENTION = 2  # must exist, and is not run
    TOUCH = 3  # patched or filled in: any change to it matters, what it uses does not
    IMPORT = 4
    HINT = 5  # an annotation, which only a framework evaluates
    MEMBERS = 6  # its members are looked up by a computed name
    FIELDS = 7  # the same, but what is found is not called
    BARE = 8  # a class gets an instance without its constructor running
    SOURCE = 9  # its file is read as text
    DOTTED = 10  # a string that may name a module or a symbol
    PATCHED = 11  # such a string, given to `patch`
    LOAD = 12  # a pattern of modules that are imported
    LAUNCH = 13  # a module run with -m
    COMMAND = 14  # the first word of a command line
    PATH = 15  # a pattern of paths
    SCAN = 16  # a pattern of paths that are listed
    PATTERN = 17  # a pattern of attribute names
    RUN = 18  # as LOAD, where the module object is not kept
    HANDED = 19  # a callee, a space, and the `module:name` that it is given on import


class Signal:
    """Things that code does to objects that it does not name. They travel as attribute names do."""

    REFLECT = "<reflect>"  # reads attributes by computed names
    DISPATCH = "<dispatch>"  # calls a method by a computed name
    LIST = "<list modules>"
    WALK = "<walk modules>"
    LAUNCH = "<launch>"  # runs a computed module with -m
    SPAWN = "<spawn>"  # starts a process, or runs code from a file
    BUILD = "<build>"  # makes objects from the annotations of their fields
    IMPORT = "<import>"  # imports a computed module


class Kind:
    CODE = 0  # the top level, or the `__main__` block
    FUNCTION = 1
    VARIABLE = 2
    CLASS = 3


class Uses(msgspec.Struct, array_like=True, gc=False):
    refs: list[tuple[int, str]] = []  # a Use, and a chain or string
    names: list[str] = []  # attributes of objects whose class is not known
    own: list[str] = []  # attributes of `self` or `cls`
    words: list[str] = []  # short strings, any of which may be an attribute's name


class Wrapping(msgspec.Struct, array_like=True, gc=False):
    """What a decorator does with the function that it is given, beside wrapping it."""

    stores: list[str] = []  # globals that keep it
    delegates: list[str] = []  # callables that it is handed to


class Symbol(msgspec.Struct, array_like=True, gc=False):
    name: str  # qualified by its classes
    kind: int
    line: int
    uses: Uses
    owner: int = 0  # the position of its class; 0 is the module
    decorators: list[str] = []
    bases: list[str] = []
    metaclass: str = ""
    fields: list[str] = []  # what a class's methods assign on `self`
    fixture: str = ""  # the name that pytest knows it by; `*` for autouse
    wrapping: Wrapping | None = None  # None: as a decorator, it might do anything


class FileFacts(msgspec.Struct, array_like=True, gc=False):
    symbols: list[Symbol]  # the first is the top level
    imported: dict[str, list[str]] = {}  # a global name, and the chains that imports bind to it
    typing_only: list[str] = []  # those bound only under TYPE_CHECKING
    stars: list[str] = []
    lazy: dict[str, list[str]] | None = None  # in a module that computes its attributes: the strings beside each name
    spawns: bool = False  # it starts processes or runs code from files
    error: tuple[int, str] | None = None
    republishes: bool = False  # it copies other modules' members into its own namespace, by computed names
