"""Source bytes to a syntax tree, whichever Python 3 they were written for."""

import ast
import warnings
from importlib.util import find_spec
from typing import Literal

MAX_SOURCE_MIB = 4  # a tree can take a hundred times the size of its source


class Unparsable(Exception):
    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason, line)
        self.reason = reason
        self.line = line


def parse(
    source: bytes | str, *, newer_grammar: bool = True, on_warning: Literal["ignore", "error"] = "ignore"
) -> ast.Module:
    """Syntax newer than this interpreter is rewritten first; line numbers stay true, columns may not."""
    if len(source) > MAX_SOURCE_MIB << 20:
        raise Unparsable(f"it is over the limit of {MAX_SOURCE_MIB} MiB for Python source")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for category in (SyntaxWarning, DeprecationWarning):  # the compiler's; a finalizer may give others meanwhile
            warnings.simplefilter(on_warning, category)
        try:
            return ast.parse(source)
        except SyntaxError as error:
            if newer_grammar and find_spec("libcst"):  # absent where only `autospec` is installed
                from .newer_grammar import parse_newer

                if tree := parse_newer(source):
                    return tree
            raise Unparsable(error.msg, error.lineno or 1) from None
        except (RecursionError, MemoryError):
            raise Unparsable("it is nested too deeply") from None
        except ValueError as error:
            raise Unparsable(str(error)) from None
