"""A script's control flow, followed as far as it is decided. An undecided branch is read both ways."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from ..files.path_sets import PathSet
from ..files.problems import Unknown, unknown_in
from .conditions import both, either, evaluate_test, matches, negate
from .state import ANY_NAME, ENVIRONMENT, OUTPUT, TEST_NAMES, State, Status
from .words import Expander, source

MAX_STATEMENTS = 100_000
MAX_DEPTH = 100
_MAX_ROUNDS = 50
_CHARACTERS_PER_STATEMENT = 20
_TEST_NODES = ("test_command", "binary_expression", "unary_expression", "parenthesized_expression")

Branch = Callable[[State], Status]


class TooComplex(Exception):
    """The script runs or nests for longer than is followed."""


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


@lru_cache(maxsize=4096)
def parse(script: str) -> Node:
    return Parser(_language()).parse(script.encode(errors="replace")).root_node


class ControlFlow(ABC):
    def __init__(self, files: PathSet, statements: int) -> None:
        self.files = files
        self.functions: dict[str, Node] = {}
        self.printed: list[str] = []
        self.piped: str | None = None
        self.early_exits: list[State] = []  # where an undecided branch ended the script, successfully
        self.may_fail = False  # an undecided branch ended it with an error
        self.testing = 0  # inside a condition, where a program's status matters
        self.statements_left = statements
        self._depth = 0

    @abstractmethod
    def call(self, words: Sequence[str], state: State) -> Status: ...

    def expander(self, state: State) -> Expander:
        return Expander(state, self.files, lambda node: self._output_of(node, state), self.spend)

    def block(self, nodes: Sequence[Node], state: State) -> Status:
        status: Status = True
        for node in nodes:
            if state.jump:
                break
            if node.is_named and node.type != "comment":
                status = self.run(node, state)
                checked = node.type in ("command", "test_command") and state.stops_on_error and not self.testing
                if checked and status is False and not state.jump:
                    state.jump = "exit"
                self.may_fail |= checked and isinstance(status, Unknown)
        return status

    def spend(self, characters: int = 0) -> None:
        """Long strings count as many statements, which bounds memory as well as time."""
        self.statements_left -= 1 + characters // _CHARACTERS_PER_STATEMENT
        if self.statements_left < 0 or self._depth > MAX_DEPTH:
            raise TooComplex

    def run(self, node: Node, state: State) -> Status:
        self.spend()
        self._depth += 1
        try:
            handler = getattr(self, f"_{node.type}", None)  # one method for each kind of statement
            return handler(node, state) if handler else self.block(node.children, state)
        finally:
            self._depth -= 1

    def choose(self, condition: Status, state: State, then: Branch, otherwise: Branch) -> Status:
        if not isinstance(condition, Unknown):
            return (then if condition else otherwise)(state)
        forks = [state.fork(condition.reason), state.fork(condition.reason)]
        outcomes = [(forks[0], then(forks[0])), (forks[1], otherwise(forks[1]))]
        # A branch that ends in an error is taken for a guard, which the modelled run passes.
        alive = [(fork, status) for fork, status in outcomes if not (fork.jump == "exit" and status is False)]
        self.may_fail |= len(alive) < 2
        if not alive:
            state.jump = "exit"
            return False
        if len({fork.jump for fork, _ in alive}) == 1:
            state.jump = alive[0][0].jump
        else:
            self.early_exits += [fork for fork, _ in alive if fork.jump == "exit"]
            alive = [(fork, status) for fork, status in alive if fork.jump != "exit"]
            state.doubt = state.doubt or condition.reason
        state.become([fork for fork, _ in alive], condition.reason)
        return alive[0][1] if all(status == alive[0][1] for _, status in alive) else condition

    def condition(self, nodes: Sequence[Node], state: State) -> Status:
        self.testing += 1
        try:
            return self.block(nodes, state)
        finally:
            self.testing -= 1

    def isolated(self, action: Branch, state: State, inner: State) -> Status:
        """Run `action` in another process: only what it appends to GitHub's files comes back."""
        outer_exits, self.early_exits = self.early_exits, []
        try:
            status = action(inner)
            if self.early_exits:
                reason, fails = inner.doubt or "where a script ends", status is False
                inner.become(self.early_exits if fails else [inner, *self.early_exits], reason)
                status = Unknown(reason) if fails else status
        finally:
            self.early_exits = outer_exits
        state.variables |= {n: v for n, v in inner.variables.items() if n.startswith((OUTPUT, ENVIRONMENT))}
        return status

    def end_jump(self, state: State, doubt: str, *jumps: str) -> None:
        """Leave a loop or a function that was entered with `doubt`."""
        if state.jump in jumps:
            state.jump = ""
        if not self.early_exits:
            state.doubt = doubt

    def _captured(self, action: Callable[[], Status]) -> tuple[Status, str]:
        outer, self.printed = self.printed, []
        try:
            return action(), "".join(self.printed)
        finally:
            self.printed = outer

    def _output_of(self, node: Node, state: State) -> str:
        def action() -> Status:
            return self.isolated(lambda inner: self.block(node.children, inner), state, state.fork())

        return self._captured(action)[1].rstrip("\n")

    def _command(self, node: Node, state: State) -> Status:
        expand = self.expander(state)
        words = [
            word
            for child in node.named_children
            if child.type != "variable_assignment" and not child.type.endswith("redirect")
            for word in expand.words(child)
        ]
        settings = [child for child in node.named_children if child.type == "variable_assignment"]
        if not settings or not words:
            return self.call(words, state) if words else self.block(settings, state)
        inner = state.fork()
        self.block(settings, inner)
        return self.isolated(lambda inner: self.call(words, inner), state, inner)

    def _variable_assignment(self, node: Node, state: State) -> Status:
        target, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        name, expand = source(target) if target else "", self.expander(state)
        appends = any(child.type == "+=" for child in node.children) and name in state.variables
        if "[" in name:
            state.variables[name.partition("[")[0]] = Unknown(f"the array {name.partition('[')[0]}").text
        elif value and value.type == "array":
            items = [word for item in value.named_children if item.type != "comment" for word in expand.words(item)]
            state.variables[name] = (*(state.words(name) if appends else ()), *items)[:MAX_STATEMENTS]
        else:
            state.variables[name] = "".join(state.words(name) if appends else ()) + (
                expand.text(value) if value else ""
            )
        return True

    def _unset_command(self, node: Node, state: State) -> Status:
        state.variables |= {source(name): "" for name in node.named_children}
        return True

    def _function_definition(self, node: Node, state: State) -> Status:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name and body:
            self.functions[source(name)] = body
        return True

    def _subshell(self, node: Node, state: State) -> Status:
        return self.isolated(lambda inner: self.block(node.children, inner), state, state.fork())

    def _compound_statement(self, node: Node, state: State) -> Status:
        if source(node).startswith("(("):
            state.variables |= {source(n): Unknown("shell arithmetic").text for n in _leaves(node, "variable_name")}
            return Unknown("shell arithmetic")
        return self.block(node.children, state)

    def _negated_command(self, node: Node, state: State) -> Status:
        return negate(self.condition(node.children, state))

    def _test_command(self, node: Node, state: State) -> Status:
        expand, words, end = self.expander(state), [], -1
        for leaf in list(_test_leaves(node))[1:-1]:
            text = expand.text(leaf) if leaf.is_named and leaf.type != "regex" else source(leaf)
            if leaf.is_named and leaf.start_byte == end:
                words[-1] += text
            else:
                words.append(text)
            end = leaf.end_byte if leaf.is_named else -1
        return self.test(words, state)

    def test(self, words: list[str], state: State) -> Status:
        def exists(path: str) -> bool:
            located = self.files.locate(state.folder, path)
            return bool(path) and (located in self.files or self.files.is_folder(located))

        return evaluate_test(words, exists) if len(words) < MAX_DEPTH else Unknown("a long shell test")

    def _list(self, node: Node, state: State, redirects: Sequence[Node] = ()) -> Status:
        # Long chains nest to the left; walking them in a loop keeps the depth small.
        links = []
        while node.type == "list":
            links.append((any(child.type == "&&" for child in node.children), node.children[-1]))
            node = node.children[0]
        status = self.run(node, state)
        while links and not state.jump:
            conjunction, right = links.pop()

            def proceed(inner: State, right: Node = right) -> Status:
                return self._redirected(right, () if links else redirects, inner)

            if conjunction:
                status = self.choose(status, state, proceed, lambda _: False)
            else:
                status = self.choose(status, state, lambda _: True, proceed)
        return status

    def _pipeline(self, node: Node, state: State) -> Status:
        *stages, last = [child for child in node.named_children if child.type != "comment"]
        for stage in stages:
            self.piped = self._captured(lambda stage=stage: self.run(stage, state))[1]
        try:
            return self.run(last, state)
        finally:
            self.piped = None

    def _redirected_statement(self, node: Node, state: State) -> Status:
        body = node.child_by_field_name("body")
        return self._redirected(body, node.children_by_field_name("redirect"), state) if body else True

    def _redirected(self, body: Node, redirects: Sequence[Node], state: State) -> Status:
        if not redirects:
            return self.run(body, state)
        if body.type == "list":  # the grammar hangs a redirection on the whole list, the shell on its last command
            return self._list(body, state, redirects)
        expand, targets = self.expander(state), []
        for redirect in [*redirects, *(inner for each in redirects for inner in each.named_children)]:
            if redirect.type == "heredoc_body":
                self.piped = expand.text(redirect)
            elif redirect.type == "file_redirect" and source(redirect).startswith((">", "1>", "&>")):
                targets += map(expand.text, redirect.children_by_field_name("destination")[:1])
        status, text = self._captured(lambda: self.run(body, state))
        self.piped = None
        if targets:
            self.append(targets[0], text, state)
        else:
            self.printed.append(text)
        return status

    def append(self, file: str, text: str, state: State) -> None:
        if file == "pytest.ini" and (names := re.search(r"(?m)^python_files *= *(.*)", text)):
            state.variables[TEST_NAMES] = names[1]
        if file not in (OUTPUT, ENVIRONMENT):
            return
        lines = iter(text.splitlines())
        for line in lines:
            name, separator, value = line.partition("=")
            if "<<" in name:
                name, _, delimiter = line.partition("<<")
                value = "\n".join(iter(lambda delimiter=delimiter: next(lines, delimiter), delimiter))
            if unknown := unknown_in(name):
                state.variables[f"{file}:{ANY_NAME}"] = unknown.text
            elif separator or value:
                state.variables[f"{file}:{name}"] = value

    def _if_statement(self, node: Node, state: State) -> Status:
        later = [child for child in node.children if child.type in ("elif_clause", "else_clause")]
        return self._clauses([node, *later], state)

    def _clauses(self, clauses: list[Node], state: State) -> Status:
        if not clauses:
            return True
        if clauses[0].type == "else_clause":
            return self.block(clauses[0].children, state)
        own = [child for child in clauses[0].children if child.type not in ("elif_clause", "else_clause")]
        then = next((at for at, child in enumerate(own) if child.type == "then"), 0)
        return self.choose(
            self.condition(own[:then], state),
            state,
            lambda inner: self.block(own[then:], inner),
            lambda inner: self._clauses(clauses[1:], inner),
        )

    def _case_statement(self, node: Node, state: State) -> Status:
        value, expand = node.child_by_field_name("value"), self.expander(state)
        subject = expand.text(value) if value else ""

        def items(remaining: list[Node], state: State) -> Status:
            if not remaining:
                return True
            patterns = remaining[0].children_by_field_name("value")
            chosen: Status = False
            for pattern in patterns:
                chosen = either(chosen, matches(subject, expand.text(pattern)))
            body = [child for child in remaining[0].children if child not in patterns]
            return self.choose(chosen, state, lambda s: self.block(body, s), lambda s: items(remaining[1:], s))

        return items([child for child in node.children if child.type == "case_item"], state)

    def _for_statement(self, node: Node, state: State) -> Status:
        variable, expand, doubt = node.child_by_field_name("variable"), self.expander(state), state.doubt
        body = node.children_by_field_name("body")
        status: Status = True
        for word in [word for value in node.children_by_field_name("value") for word in expand.words(value)]:
            state.variables[source(variable) if variable else ""] = word
            unknown = unknown_in(word)
            entered = Unknown(unknown.reason) if unknown else True
            status = self.choose(entered, state, lambda inner: self.block(body, inner), lambda _: True)
            if state.jump not in ("", "continue"):
                break
            self.end_jump(state, doubt, "continue")
        self.end_jump(state, doubt, "break")
        return status

    def _while_statement(self, node: Node, state: State) -> Status:
        body, doubt = node.children_by_field_name("body"), state.doubt
        status: Status = True
        for round_number in range(_MAX_ROUNDS + 1):
            goes_on = self.condition(node.children_by_field_name("condition"), state)
            goes_on = negate(goes_on) if node.children[0].type == "until" else goes_on
            goes_on = both(goes_on, Unknown("how often a loop runs")) if round_number == _MAX_ROUNDS else goes_on
            status = self.choose(goes_on, state, lambda inner: self.block(body, inner), lambda _: True)
            if goes_on is not True or state.doubt != doubt or state.jump not in ("", "continue"):
                break
            self.end_jump(state, doubt, "continue")
        self.end_jump(state, doubt, "break", "continue")
        return status

    def _c_style_for_statement(self, node: Node, state: State) -> Status:
        body, doubt, unknown = node.children_by_field_name("body"), state.doubt, Unknown("how often a loop runs")
        for initializer in node.children_by_field_name("initializer"):
            state.variables[source(initializer).partition("=")[0].strip()] = unknown.text
        self.choose(unknown, state, lambda inner: self.block(body, inner), lambda _: True)
        self.end_jump(state, doubt, "break", "continue")
        return True


def _test_leaves(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        current = pending.pop()
        if current.type in _TEST_NODES:
            pending += reversed(current.children)
        else:
            yield current


def _leaves(node: Node, kind: str) -> Iterator[Node]:
    pending = [node]
    while pending:
        current = pending.pop()
        pending += current.children
        if current.type == kind:
            yield current
