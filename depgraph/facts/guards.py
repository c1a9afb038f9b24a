"""What the test of an `if` says about the code under it."""

import ast
from collections.abc import Callable

from ..python.syntax import chain_of, text_of
from .records import Guard

_ALWAYS = Guard()


def guard_of(
    test: ast.expr, holds: bool, is_parameter: Callable[[str], bool], global_chain: Callable[[str], str]
) -> Guard | None:
    """What must be so for `test` to be true, or with `holds` off, false. None if nothing of use is known."""

    def read(node: ast.expr, holds: bool) -> Guard:
        match node:
            case ast.UnaryOp(ast.Not(), inner):
                return read(inner, not holds)
            case ast.BoolOp(operator, operands):
                guards = [read(operand, holds) for operand in operands]
                return _all_of(guards) if isinstance(operator, ast.And) == holds else _any_of(guards)
            case ast.Compare(ast.Name(name), [operator], [other]) if is_parameter(name):
                return _comparison(name, operator, other, holds)
            case ast.Call(callee, [], []) if holds and (chain := chain_of(callee)) and (chain := global_chain(chain)):
                return Guard(flags=((f"{chain}()",),))
            case ast.Name() | ast.Attribute() if holds and (chain := chain_of(node)) and (chain := global_chain(chain)):
                return Guard(flags=((chain,),))
        return _ALWAYS

    guard = read(test, holds)
    return None if guard == _ALWAYS else guard


def _comparison(name: str, operator: ast.cmpop, other: ast.expr, holds: bool) -> Guard:
    if isinstance(operator, ast.Eq | ast.NotEq):
        texts = [text_of(other)]
    elif isinstance(operator, ast.In | ast.NotIn) and isinstance(other, ast.Tuple | ast.List | ast.Set):
        texts = [*map(text_of, other.elts)]
    else:
        return _ALWAYS
    among = tuple(text for text in texts if text is not None and text.isprintable())
    if not among or len(among) < len(texts):
        return _ALWAYS
    return Guard(name, among, isinstance(operator, ast.Eq | ast.In) != holds)


def _all_of(guards: list[Guard]) -> Guard:
    keyed = next((guard for guard in guards if guard.parameter), _ALWAYS)
    return Guard(keyed.parameter, keyed.among, keyed.negated, tuple(group for each in guards for group in each.flags))


def _any_of(guards: list[Guard]) -> Guard:
    if all(guard.flags for guard in guards):
        return Guard(flags=(tuple(chain for guard in guards for chain in guard.flags[0]),))
    if all(guard.parameter and guard.parameter == guards[0].parameter and not guard.negated for guard in guards):
        return Guard(guards[0].parameter, tuple(text for guard in guards for text in guard.among))
    return _ALWAYS
