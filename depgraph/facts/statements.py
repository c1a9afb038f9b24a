"""What a top level evaluates, as a tree that keeps calls apart from what they are only given."""

import ast

from ..python.syntax import chain_of, last_name, text_of
from .calls import has_handler
from .records import OWN_MODULE, THIS_MODULE, UNKNOWN, Expression, Form, Is, Use, Uses, Value
from .scopes import Part
from .strings import meanings
from .uses import Collector

_OWN_MODULE = {"__name__": THIS_MODULE, "__package__": ".:"}
NOTHING = Expression(Form.HELD)


def expression_of(node: ast.expr, code: Collector, is_argument: bool = False) -> Expression:
    """`code` is the collector of the top level."""
    if type(node) is ast.Name and node.id in _OWN_MODULE and is_argument:
        code.part, outer = Part(), code.part
        code.part.refs.add((Use.VALUE, _OWN_MODULE[node.id]))
        return Expression(Form.HELD, _finish(code, outer), OWN_MODULE)
    if is_argument and type(node) is ast.Call and chain_of(node.func) == "globals":
        return _leaf(Form.HELD, node, code)
    if type(node) is ast.Dict and node.keys and not _is_plain_data(node):
        return _table(node, code)
    if isinstance(node, ast.List) and len(node.elts) > 2 and all(map(_is_pair, node.elts)):
        keys, values = zip(*(getattr(pair, "elts", ()) for pair in node.elts), strict=True)
        return _table(ast.Dict([*keys], [*values]), code)
    if _is_held(node):
        return _leaf(Form.HELD, node, code)
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            code.command_line(items)
            return Expression(Form.HELD, parts=[expression_of(item, code) for item in items])
        case ast.IfExp(test, body, orelse):
            code.visit(test)
            return Expression(Form.HELD, parts=[expression_of(body, code), expression_of(orelse, code)])
        case ast.Call(callee, arguments, keywords) if _is_followed(node, code):
            given = [*arguments, *(keyword.value for keyword in keywords)]
            spread = any(type(each) is ast.Starred for each in arguments)
            keys = ["*"] * len(given) if spread else [keyword.arg or "*" for keyword in keywords]
            parts = [expression_of(callee, code), *(expression_of(each, code, is_argument=True) for each in given)]
            return Expression(Form.CALL, value=code.value_of(node), parts=parts, keys=keys)
        case ast.ListComp() | ast.SetComp() | ast.DictComp() if _only_rearranges(node):
            return _leaf(Form.SORTED, node, code)
    return _leaf(Form.COMPUTED, node, code)


def _only_rearranges(node: ast.ListComp | ast.SetComp | ast.DictComp) -> bool:
    """As `{cls.name: cls for cls in (A, B)}` does."""
    results = (node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,)
    is_listed = all(isinstance(loop.iter, ast.List | ast.Tuple) and not loop.ifs for loop in node.generators)
    return is_listed and all(map(_is_held, (*results, *(loop.iter for loop in node.generators))))


def _table(node: ast.Dict, code: Collector) -> Expression:
    keys, parts = [], []
    for key, value in zip(node.keys, node.values, strict=True):
        literal = code.value_of(key) if key else UNKNOWN
        entry = expression_of(value, code) if key else _leaf(Form.COMPUTED, value, code)
        if key and (literal.kind != Is.LITERAL or meanings(literal.text)):
            entry = Expression(Form.HELD, parts=[expression_of(key, code), entry])
        keys.append(literal.text if literal.kind == Is.LITERAL else "*")
        parts.append(entry)
    return Expression(Form.TABLE, parts=parts, keys=keys)


def _leaf(form: int, node: ast.expr, code: Collector) -> Expression:
    if type(node) is ast.Constant and type(node.value) not in (str, bytes):
        return NOTHING
    code.part, outer = Part(), code.part
    first = len(code.branches)
    code.visit(node)
    _flatten(code, first)
    chain = chain_of(node)
    return Expression(form, _finish(code, outer), Value(Is.NAMED, chain) if chain else code.value_of(node))


def _flatten(code: Collector, first: int) -> None:
    """A lambda's branches are not those of the top level."""
    for _, part, *_ in code.branches[first:]:
        for field in Part.__slots__:
            getattr(code.part, field).update(getattr(part, field))
    del code.branches[first:]


def _finish(code: Collector, outer: Part) -> Uses:
    uses, code.part = code.part.finish(), outer
    return uses


def _is_plain_data(node: ast.Dict) -> bool:
    """Numbers by numbers, of which there can be thousands."""
    return all(key and text_of(key) is None and _is_number(key) for key in node.keys) and _is_held(node)


def _is_pair(node: ast.expr) -> bool:
    return type(node) is ast.Tuple and len(node.elts) == 2 and text_of(node.elts[0]) is not None


def _is_number(node: ast.expr) -> bool:
    return type(node) is ast.Constant or (type(node) is ast.Tuple and all(map(_is_number, node.elts)))


def _is_held(node: ast.expr | None) -> bool:
    match node:
        case ast.Constant() | ast.Name() | ast.Lambda() | ast.UnaryOp(ast.USub(), ast.Constant()):
            return True
        case ast.Attribute():
            return bool(chain_of(node))
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return all(map(_is_held, items))
        case ast.Dict(keys, values):
            return all(map(_is_held, (*keys, *values)))
    return False


def _is_followed(call: ast.Call, code: Collector) -> bool:
    """Whether the linker can tell what becomes of the arguments."""
    chain = chain_of(call.func)
    if not chain:
        return type(call.func) is ast.Call and _is_followed(call.func, code)
    is_method = type(call.func) is ast.Attribute
    return not has_handler(code.full_name(chain), last_name(call.func) if is_method else "")
