"""Importing is not running: what a top level only wraps, stores or registers waits for code that takes it out."""

from collections import defaultdict
from typing import NamedTuple

from ..facts.records import (
    OWN_MODULE,
    QUOTED,
    UNKNOWN,
    Call,
    Expression,
    Form,
    Is,
    Kind,
    Statement,
    Text,
    Use,
    Uses,
    Value,
    uses_in,
)
from ..facts.strings import PATH_STEPS
from ..libraries import METHODS, changes_no_state, is_familiar, roles
from ..link.following import Follower, TooLong
from ..link.marks import EVALUATED, MANY, Rule
from ..link.names import Definition
from ..link.reach import Reach
from ..link.values import OPERATORS, Frame, Given, Method, NameOf, Shared, Table, Values, contents
from .base import LinkRule

_QUIET_NAMES = METHODS["takes"] | METHODS["derives"] | METHODS["counts"] | PATH_STEPS | {"parent", "parents"}
_SCRIPTS = ("examples/", "scripts/", "benchmark/", "benchmarks/")  # what these hand on is run anyway
_FACTORIES = ("default_factory", "factory")
Held = list[tuple[str | None, Reach]]  # what a result holds, by key


class Argument(NamedTuple):
    keyword: str  # empty if it is given by position
    value: Value
    held: Reach
    subject: Definition | None = None


class Site(NamedTuple):
    """A place on a top level. What runs there is added to `runs`."""

    module: Definition
    runs: Reach


class OnImport(LinkRule):
    def prepare(self) -> None:
        self.holders: set[Definition] = set()  # the variables that are given something
        self.displays: set[Definition] = set()  # those that only hold what they name
        self.filing: dict[Definition, set[Table]] = defaultdict(set)  # functions that only put things in these
        self.ran: set[tuple[str, int]] = set()
        self._taking: set[tuple[Definition, Table]] = set()
        self._followed: dict[tuple[object, ...], Follower | None] = {}

    def link_statements(self, paths: list[str]) -> None:
        callees = set[str]()
        for path in paths:
            definitions = self.names.definitions[path]
            for statement in self.names.facts[path].statements:
                holder = definitions[statement.symbol]
                self.holders.add(holder)
                if holder.symbol.kind == Kind.VARIABLE and holder.symbol.end_line and _only_names(statement.expression):
                    self.displays.add(holder)
                if statement.decorates or any(self._is_thing(part) for part in statement.expression.parts[1:]):
                    chain = _stages(statement.expression)[0].value.text
                    callees.update(each.path for each in (self.names.resolve(path, chain)[0] if chain else ()))
        self.linker.sources.read(callees)
        for path in paths:
            definitions = self.names.definitions[path]
            module = definitions[0]
            nodes, runs = [module.node, *self.linker.keys.branches(module)], defaultdict(Reach)
            for statement in self.names.facts[path].statements:
                self._statement(statement, Site(module, runs[statement.branch]), definitions[statement.symbol])
            for cls in definitions:
                if cls.is_class:
                    self._create(cls, Site(module, runs[-1]))
            for branch, reach in runs.items():
                self.linker.attach(nodes[branch + 1], reach, module)
        for function, table in self._taking:
            self.filing[function].discard(table)

    def _is_thing(self, expression: Expression) -> bool:
        return expression.form == Form.HELD and expression.value.kind != Is.LITERAL and expression.uses is not None

    def _statement(self, statement: Statement, site: Site, symbol: Definition) -> None:
        linker, path = self.linker, site.module.path
        if statement.decorates:
            subject = Reach()
            subject.nodes.add(linker.references.used(symbol))
            held = self._call(statement.expression, site, Argument("", Value(Is.NAMED, symbol.name), subject, symbol))
            wrapper = _merged(held)
            wrapper.nodes -= subject.nodes
            linker.attach(symbol.node, wrapper, symbol)
            return
        held = self._evaluate(statement.expression, site)
        tables, outside = self.names.resolve(path, statement.table) if statement.table else ([symbol], [])
        if statement.table and (outside or not all(table.symbol.is_table for table in tables)):
            linker.references.chain(path, Use.VALUE, statement.table, site.runs)
            site.runs.add(_merged(held))
            return
        for table in tables:
            if statement.table:
                site.runs.nodes.add(self.graph.node(table.path, table.symbol.name + EVALUATED))
            if table.symbol.is_table:
                for key, reach in held:
                    linker.tables.file(table, key, reach, path)
            elif table.symbol.kind == Kind.FUNCTION:  # a default
                linker.attach(table.node, _merged(held), table)
            elif table.owner:
                for _, chain in (
                    ref
                    for uses in uses_in(statement.expression)
                    for ref in uses.refs
                    if table in self.displays and not table.owner.is_class
                ):
                    linker.attach(table.node, linker.reference(path, Use.TYPE, chain))
                linker.attach(linker.references.used(table), _merged(held), table)
                if table.owner.is_class:
                    self._link_factory(statement.expression, table.owner, site)

    def _link_factory(self, field: Expression, cls: Definition, site: Site) -> None:
        """A field's factory runs with the constructor."""
        named = zip(field.keys[::-1], field.parts[::-1], strict=False) if field.form == Form.CALL else ()
        is_factory = field.form == Form.CALL and any(p.value.text.endswith("Factory") for p in field.parts)
        for key, part in (*named, *(("factory", part) for part in field.parts if is_factory)):
            if key in (*_FACTORIES, "converter", "validator") or part.form == Form.CALL:
                for uses in uses_in(part):
                    self.linker.attach(self.linker.members.live(cls), self.linker.reach(site.module, uses), cls)

    def _evaluate(self, expression: Expression, site: Site) -> Held:
        form, uses = expression.form, expression.uses
        if form == Form.CALL:
            return self._call(expression, site)
        if form == Form.TABLE:
            inner = Site(site.module, Reach())
            parts = [_merged(self._evaluate(part, inner)) for part in expression.parts]
            if len(parts) > MANY:  # making each entry of a long table asks for none of them
                _quote(inner.runs)
            site.runs.add(inner.runs)
            return [(None if key == "*" else key, reach) for key, reach in zip(expression.keys, parts, strict=True)]
        if uses is None:
            return [entry for part in expression.parts for entry in self._evaluate(part, site)]
        reach = self.linker.reach(site.module, uses)
        if form == Form.HELD:
            for _, chain in uses.refs:
                site.runs.add(self.linker.reference(site.module.path, Use.MENTION, chain))
        elif form == Form.SORTED and all(self._is_plain_class(site.module.path, chain) for _, chain in uses.refs):
            for _, chain in uses.refs:
                for name in uses.names or [""]:
                    site.runs.add(self.linker.reference(site.module.path, Use.TYPE, f"{chain}.{name}".rstrip(".")))
        else:
            self._compute(uses, reach, site)
        return [(None, reach)]

    def _compute(self, uses: Uses, reach: Reach, site: Site) -> None:
        """Arithmetic on variables can fail, but runs nothing of the repository's and changes no state."""
        path, variables = site.module.path, []
        is_quiet = _QUIET_NAMES.issuperset(
            [*(name for name in uses.names if name[0] != QUOTED), *(name for _, name in uses.receivers)]
        )
        for use, chain in uses.refs if is_quiet else ():
            definitions, outside = self.names.resolve(path, chain)
            start, _, last = chain.rpartition(".")
            if outside == ["?"] and last in _QUIET_NAMES and start and not definitions:
                definitions, outside = self.names.resolve(path, start)
                is_quiet &= all(each.symbol.is_table or not each.symbol.returns for each in definitions)
            elif use in (Use.CALL, Use.GET):
                is_quiet &= not definitions and all(map(changes_no_state, outside))
            # As in `Union[A, B]`, a class or a function that nothing calls is only named.
            named = [each for each in definitions if each.symbol.kind != Kind.VARIABLE]
            is_quiet &= "?" not in outside and not (named and (uses.calls or any(map(self._has_operators, named))))
            variables += (each for each in definitions if each not in named)
        if not is_quiet or any(meaning not in (Text.DOTTED, Text.PATH) for meaning, _ in uses.texts):
            site.runs.add(reach)
            return
        for _, chain in uses.refs:
            site.runs.add(self.linker.reference(path, Use.MENTION, chain))
        site.runs.nodes.update(self.graph.node(each.path, each.symbol.name + EVALUATED) for each in variables)

    def _is_plain_class(self, path: str, chain: str) -> bool:
        definitions, outside = self.names.resolve(path, chain)
        return not outside and all(each.is_class and not self._has_operators(each) for each in definitions)

    def _has_operators(self, found: Definition) -> bool:
        if not found.is_class:
            return False
        is_enum = "enumerates" in self.hierarchy.roles(found)
        return (
            is_enum or self.hierarchy.has_metaclass(found) or bool(self.hierarchy.inherited(found, "__class_getitem__"))
        )

    def _call(self, expression: Expression, site: Site, subject: Argument | None = None) -> Held:
        linker, path = self.linker, site.module.path
        callee, calls = _stages(expression)
        stages, entries = [], []
        for call in calls:
            keywords = [""] * (len(call.parts) - 1 - len(call.keys)) + call.keys
            held = [self._evaluate(part, site) for part in call.parts[1:]]
            entries += [entry for each in held for entry in each]
            values = (part.value for part in call.parts[1:])
            stages.append([*map(Argument, keywords, values, map(_merged, held))])
        stages += [[subject]] if subject else []
        arguments = [argument for stage in stages for argument in stage]
        chain = callee.value.text if callee.value.kind == Is.NAMED else ""
        definitions, outside = self.names.resolve(path, chain) if chain else ([], ["?"])
        own = _merged(self._evaluate(callee, site))
        known = frozenset.intersection(*map(roles, outside)) if outside and not definitions else frozenset()
        if known & {"holds", "inspects", "computes"}:
            for part in (part for call in calls for part in call.parts[1:] if part.uses and part.form == Form.HELD):
                assert part.uses
                if "holds" in known or "inspects" in known:
                    self._mark_evaluated(part.uses, site)
                else:
                    self._compute(part.uses, linker.reach(site.module, part.uses), site)
            return [*(entries if "inspects" not in known else ()), *([(None, own)] if own else ())]
        if not definitions and chain and "?" not in outside:  # later stages too, as in `@library.main("conf")`
            literals = (each.value.text for each in arguments if each.value.kind == Is.LITERAL)
            linker.files.folders(path, literals if not all(map(is_familiar, outside)) else (), site.runs)
        if "runs_with_instance" in known and subject and subject.subject and subject.subject.owner:
            linker.attach(linker.members.live(subject.subject.owner), _merged([(None, a.held) for a in arguments]))
            return []
        if "files_under_class" in known and arguments and not subject:
            linker.plugins.file_under_class(site.module, arguments[0].value, [each.held for each in arguments])
            return []
        is_followed = (definitions or "?" in outside or "defines_operator" in known) and chain
        is_of_interest = any(argument.held.nodes for argument in arguments) and not path.startswith(_SCRIPTS)
        follower = self._follow(path, chain, stages) if is_followed and is_of_interest else None
        first = stages[0]
        keywords = tuple(each.keyword for each in first if each.keyword)
        call = Call(chain, tuple(each.value for each in first), keywords, "*" in keywords)
        if follower:
            self._place(follower, arguments, site)
        if sum(bool(each.keyword) and each.value.kind == Is.LITERAL for each in arguments) > MANY:
            for argument in arguments:  # it makes a long table
                _quote(argument.held)
        for position, argument in enumerate(arguments):
            if not follower or position in follower.escaped:
                self._use(argument, site, not definitions, not follower or follower.gives_to_library)
        if follower and follower.makes_logger and all(each.value == OWN_MODULE for each in arguments):
            entries = []  # as a logger does, it keeps at most the module's name
        called = Reach()
        if chain:
            linker.keys.link_calls(site.module, Uses(calls=[call]), called)
            linker.escapes.link_calls(site.module, [call], called)
            linker.reflection.link_calls(site.module, [call], called)
            called.add(linker.reference(path, Use.CALL, chain))
        site.runs.add(self._without_idle_closures(called, definitions, follower) if chain else own)
        return [*entries, (None, called if chain else own)]

    def _mark_evaluated(self, uses: Uses, site: Site) -> None:
        for _, chain in uses.refs:
            variables = (d for d in self.names.resolve(site.module.path, chain)[0] if d.symbol.kind == Kind.VARIABLE)
            site.runs.nodes.update(self.graph.node(each.path, each.symbol.name + EVALUATED) for each in variables)

    def _use(self, argument: Argument, site: Site, is_unseen: bool, is_for_library: bool) -> None:
        """The argument may run now, or at any later time."""
        linker, subject = self.linker, argument.subject
        if subject is None:
            site.runs.add(argument.held)
            return
        reach = Reach()
        reach.nodes.update(self.graph.by(Rule.ON_IMPORT, node) for node in argument.held.nodes)
        (linker.annotations.build if is_unseen or is_for_library else linker.annotations.handed)(subject, reach)
        if subject.is_class and is_unseen:
            reach.nodes.update(map(linker.members.every, self.hierarchy.lineage(subject)))
        owner = subject.owner
        is_static = not {"staticmethod", "classmethod"}.isdisjoint(subject.symbol.decorators)
        if owner and owner.is_class and (not is_static or "applies_methods" in self.hierarchy.roles(owner)):
            linker.attach(linker.members.live(owner), reach, owner)
        else:
            site.runs.add(reach)

    def _without_idle_closures(self, called: Reach, callees: list[Definition], follower: Follower | None) -> Reach:
        keys, reach = self.linker.keys, Reach()
        reach.add(called)
        for callee in callees if follower else ():
            assert follower
            if callee.symbol.kind == Kind.FUNCTION and keys.called(callee) in reach.nodes - {callee.node}:
                reach.nodes.remove(keys.called(callee))
                reach.nodes.add(callee.node)
                for branch, node in zip(callee.symbol.branches, keys.branches(callee), strict=True):
                    if branch.guard.closure and (callee.path, branch.line) in follower.ran:
                        reach.nodes.add(node)
        return reach

    def _place(self, follower: Follower, arguments: list[Argument], site: Site) -> None:
        for table, key, position in sorted(follower.filed, key=lambda filed: (filed[2], str(filed[1]))):
            given = arguments[key.position] if key else None
            text = None
            if given and isinstance(key, Given) and key.is_itself and given.value.kind == Is.LITERAL:
                text = given.value.text
            elif given and isinstance(key, NameOf) and key.attribute == "__name__" and given.subject:
                text = given.subject.name
            if table == OPERATORS and given and given.value.kind == Is.LITERAL:  # whatever namespace is put before it
                text = given.value.text
            if position not in follower.escaped and arguments[position].held:
                self.linker.tables.file(table, text, arguments[position].held, site.module.path)
        for argument in arguments:  # a wrapper may look for a namesake of the function that it wraps
            if argument.subject and argument.subject.symbol.kind == Kind.FUNCTION:
                namesake = Reach()
                namesake.names.add(argument.subject.name)
                self.linker.attach(argument.subject.node, namesake)

    def _follow(
        self, path: str, chain: str, stages: list[list[Argument]], hook: Definition | None = None
    ) -> Follower | None:
        shape = tuple(tuple((a.keyword, a.value.kind == Is.LITERAL, bool(a.subject)) for a in s) for s in stages)
        root, _, rest = chain.partition(".")
        found, outside = self.names.resolve(path, chain) if chain else ([], [])
        is_function = found and not outside and not any(each.owner and each.owner.is_class for each in found)
        callee = hook or (tuple(found) if is_function else (self.names.origins(path).get(root, (path, root)), rest))
        key = (callee, shape)
        if key in self._followed:
            return self._followed[key]
        follower = Follower(self.names, self.hierarchy, self.linker.sources)
        frame, position = Frame(self.names.module(path)), 0
        try:
            result: Values = frozenset([hook]) if hook else follower.named(path, chain)
            for stage in stages:
                arguments, keywords = [], {}
                for argument in stage:
                    given = Given(position, argument.keyword != "*")
                    follower.subject = given if argument.subject else follower.subject
                    follower.texts.update([given] if argument.value.kind == Is.LITERAL else ())
                    if argument.keyword:
                        keywords[argument.keyword] = keywords.get(argument.keyword, frozenset()) | {given}
                    else:
                        arguments.append(frozenset([given]))
                    position += 1
                if hook:
                    result = frozenset([Method(hook, arguments.pop(0))])
                result = follower.call(result, arguments, keywords, frame)
        except (TooLong, RecursionError):
            self._followed[key] = None
            return None
        follower.taken.update(atom.table for atom in contents(result) if isinstance(atom, Shared))
        self.ran |= follower.ran
        for function, table in follower.filers:
            self.filing[function].add(table)
            self._taking.update([(function, table)] if table in follower.taken else ())
        self._followed[key] = follower
        return follower

    def _create(self, cls: Definition, site: Site) -> None:
        """A base or a metaclass sees the class as it is created, and may keep it."""
        hierarchy, linker = self.hierarchy, self.linker
        lineage, subject = hierarchy.lineage(cls), Reach()
        subject.nodes.add(built := linker.references.used(cls))
        metaclasses = [(base.path, base.symbol.metaclass) for base in lineage if base.symbol.metaclass]
        if any(self.names.resolve(*metaclass)[0] for metaclass in metaclasses) and hierarchy.is_seen_by_metaclass(cls):
            site.runs.nodes.add(self.graph.by(Rule.ON_IMPORT, built))
        elif hierarchy.is_open(cls) and "keeps_no_subclass" not in hierarchy.roles(cls):  # an ORM finds it by name
            self.graph.both(linker.attribute(cls.name), site.module.node, built, Rule.ESCAPE)
        for hook in (base.members["__init_subclass__"] for base in lineage[1:] if "__init_subclass__" in base.members):
            stage = [Argument("", UNKNOWN, subject, cls)]
            stage += (Argument(keyword, value, Reach()) for keyword, value in cls.symbol.keywords.items())
            follower = self._follow(cls.path, "", [stage], hook)
            site.runs.nodes.update((linker.references.used(hook), self.names.mention(cls.path, cls.symbol.name)))
            if follower:
                self._place(follower, stage, site)
            if not follower or 0 in follower.escaped:
                site.runs.nodes.add(self.graph.by(Rule.ON_IMPORT, built))

    def was_followed(self, code: Definition, branch: int) -> bool:
        """Whether this part of a function was seen to run, and is not a wrapper that waits to be called."""
        while branch >= 0:
            found = code.symbol.branches[branch]
            if found.guard.closure and (code.path, found.line) not in self.ran:
                return False
            branch = found.parent
        return True

    def without_filing(self, code: Definition, uses: Uses) -> Uses:
        """A function that was followed reads these tables only to check what it puts in them."""
        tables = self.filing[code]

        def is_filed(chain: str) -> bool:
            chains = (chain, chain.rpartition(".")[0] or chain)
            return any(table in tables for each in chains for table in self.linker.tables.find(code, each) or ())

        refs = [(Use.TOUCH if use != Use.IMPORT and is_filed(chain) else use, chain) for use, chain in uses.refs]
        own = [f"{name}[]" if name.isidentifier() and is_filed(f".{name}") else name for name in uses.own]
        lookups = [each for each in uses.lookups if not is_filed(each.target)]
        return Uses(refs, uses.names, own, uses.words, uses.texts, uses.calls, lookups, uses.receivers)


def _quote(reach: Reach) -> None:
    """Its strings are only stored, and pick no entry of any table."""
    reach.names.update(QUOTED + word for word in reach.words)
    reach.words.clear()


def _only_names(expression: Expression) -> bool:
    uses = expression.uses
    return (
        expression.form != Form.CALL
        and not (uses and (uses.calls or uses.names))
        and all(map(_only_names, expression.parts))
    )


def _stages(expression: Expression) -> tuple[Expression, list[Expression]]:
    """`f(a)(b)` as `f` and its two calls."""
    calls = []
    while expression.form == Form.CALL:
        calls.append(expression)
        expression = expression.parts[0]
    return expression, calls[::-1]


def _merged(held: Held) -> Reach:
    reach = Reach()
    for key, each in held:
        reach.add(each)
        if key:
            reach.names.add(QUOTED + key)
    return reach
