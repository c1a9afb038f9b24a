"""Rewrites syntax newer than Python 3.11 into older syntax that uses the same names on the same lines."""

import ast
import re

import libcst as cst

# LibCST's parser overflows the native stack on deep nesting, where `ast` refuses politely.
_MAX_DEPTH = 90
_MAX_LINE = 5000
_MAX_CHAIN = 500  # lines of one expression with no comma, or branches of one `if`
_MARKS = re.compile(rb"[][(){},\n]|\\\r?\n|\b(?:elif|def)\b")


def parse_newer(source: bytes | str) -> ast.Module | None:
    if _too_deep(source if isinstance(source, bytes) else source.encode(errors="replace")):
        return None
    try:
        return ast.parse(cst.parse_module(source).visit(_Downgrade()).code)
    except (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError, SyntaxError, ValueError, RecursionError):
        return None


def _too_deep(source: bytes) -> bool:
    depth = chained = branches = 0
    for mark in _MARKS.findall(source):
        if mark in b"[({])}":
            depth = max(0, depth + (1 if mark in b"[({" else -1))
        elif mark == b"," or (mark == b"\n" and not depth):
            chained = 0
        elif mark.endswith(b"\n"):
            chained += 1
        else:
            branches = branches + 1 if mark == b"elif" else 0
        if depth > _MAX_DEPTH or max(chained, branches) > _MAX_CHAIN:
            return True
    return any(len(line) > _MAX_LINE for line in source.splitlines())


def _code(node: cst.CSTNode) -> str:
    return cst.Module([]).code_for_node(node)


def _same_lines(code: str, original: cst.CSTNode) -> str:
    """`code`, which ends in a bracket, grown to as many lines as `original` had."""
    return code[:-1] + "\n" * (_code(original).count("\n") - code.count("\n")) + code[-1]


def _breaks(node: cst.CSTNode) -> cst.ParenthesizedWhitespace | cst.SimpleWhitespace:
    count = _code(node).count("\n")
    if not count:
        return cst.SimpleWhitespace("")
    return cst.ParenthesizedWhitespace(empty_lines=[cst.EmptyLine(indent=False)] * (count - 1))


class _Downgrade(cst.CSTTransformer):
    def leave_TypeAlias(self, original_node: cst.TypeAlias, updated_node: cst.TypeAlias) -> cst.BaseSmallStatement:
        # An alias is evaluated on first use, as a lambda's body is.
        parameters = _code(updated_node.type_parameters) if updated_node.type_parameters else ""
        value = f"(lambda: ({_code(updated_node.value)}, {parameters!r}))"
        target = cst.AssignTarget(updated_node.name)
        return cst.Assign([target], cst.parse_expression(_same_lines(value, original_node)))

    def leave_FunctionDef(self, original_node: cst.FunctionDef, updated_node: cst.FunctionDef) -> cst.FunctionDef:
        if not updated_node.type_parameters:
            return updated_node
        if "\n" in _code(updated_node.type_parameters):
            updated_node = updated_node.with_changes(whitespace_before_params=_breaks(updated_node.type_parameters))
        return updated_node.with_changes(type_parameters=None)

    def leave_ClassDef(self, original_node: cst.ClassDef, updated_node: cst.ClassDef) -> cst.ClassDef:
        if not updated_node.type_parameters:
            return updated_node
        opening = cst.LeftParen(whitespace_after=_breaks(updated_node.type_parameters))
        if isinstance(updated_node.lpar, cst.LeftParen) and "\n" not in _code(updated_node.type_parameters):
            opening = updated_node.lpar
        closing = updated_node.rpar if isinstance(updated_node.rpar, cst.RightParen) else cst.RightParen()
        return updated_node.with_changes(type_parameters=None, lpar=opening, rpar=closing)

    def leave_ExceptHandler(
        self, original_node: cst.ExceptHandler, updated_node: cst.ExceptHandler
    ) -> cst.ExceptHandler:
        kinds = updated_node.type
        if isinstance(kinds, cst.Tuple) and not kinds.lpar:
            return updated_node.with_changes(type=kinds.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()]))
        return updated_node

    def leave_ConcatenatedString(
        self, original_node: cst.ConcatenatedString, updated_node: cst.ConcatenatedString
    ) -> cst.BaseExpression:
        return self._joined(original_node)

    def leave_FormattedString(
        self, original_node: cst.FormattedString, updated_node: cst.FormattedString
    ) -> cst.BaseExpression:
        return self._joined(original_node)

    def leave_TemplatedString(
        self, original_node: cst.TemplatedString, updated_node: cst.TemplatedString
    ) -> cst.BaseExpression:
        return self._joined(original_node)

    def on_visit(self, node: cst.CSTNode) -> bool:
        return not isinstance(node, cst.ConcatenatedString | cst.FormattedString | cst.TemplatedString)

    def _joined(self, string: cst.BaseExpression) -> cst.BaseExpression:
        """An f-string that the older grammar rejects, as a sum of its parts."""
        try:
            ast.parse(f"({_code(string)})")
        except SyntaxError:
            return cst.parse_expression(_same_lines(f"({' + '.join(['str()', *self._parts(string)])})", string))
        return string

    def _parts(self, node: cst.CSTNode) -> list[str]:
        if isinstance(node, cst.ConcatenatedString):
            return self._parts(node.left) + self._parts(node.right)
        if isinstance(node, cst.FormattedString | cst.TemplatedString):
            return [code for part in node.parts for code in self._parts(part)]
        if isinstance(node, cst.FormattedStringText | cst.TemplatedStringText):
            return [repr(node.value)]
        if isinstance(node, cst.FormattedStringExpression | cst.TemplatedStringExpression):
            value = node.expression.visit(self)
            assert isinstance(value, cst.CSTNode)
            style = [repr(f"{node.conversion}{bool(node.equal)}")]
            style += [code for part in node.format_spec or () for code in self._parts(part)]
            return [f"format(({_code(value)}), {' + '.join(style)})"]
        return [_code(node)]
