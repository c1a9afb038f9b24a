"""What a script does for a job: the programs that it starts, the outputs that it sets, and whether it fails."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from ..files.problems import Unknown, readable, unknown_in
from ..files.sources import Sources
from .control import MAX_STATEMENTS, ControlFlow, TooComplex, parse
from .find import found_files
from .makefile import Makefile
from .modal import remote_commands
from .state import ANY_NAME, ARGUMENTS, ENVIRONMENT, OUTPUT, PUSHED, TEST_NAMES, Command, State, Status
from .survey import Surveyor
from .tox import tox_recipes
from .wrappers import ASSIGNMENT, INERT, PYTEST, PYTHON, SHELLS, Wrapped, is_launcher, program, unwrap

UNREAD = "unread-script"  # stands for a program in a `Command`, where a script could not be followed
PLANNED_FILES = "the files that suitegate keeps"

_PREDICATES = frozenset({"grep", "egrep", "diff", "cmp", "which", "command", "type", "git", "jq", "pgrep", "read"})
_SILENT = frozenset({":", "true", "export", "local", "declare", "shopt", "trap", "sleep", "mkdir", "rm", "ulimit"})
_EXPORTED = re.compile(r"(?!(?:OLDPWD|BASH_SOURCE|IFS)$)[A-Z][A-Z0-9_]*")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


@dataclass(frozen=True)
class Effects:
    commands: tuple[Command, ...]
    outputs: Mapping[str, str]
    environment: Mapping[str, str]
    fails: bool | None  # None: an undecided branch fails


class Shell:
    """Reads scripts against one snapshot, and remembers what it read."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.surveyor = Surveyor(sources)
        self._statements_left = MAX_STATEMENTS * 10  # for all of a snapshot's scripts
        self._known: dict[tuple[object, ...], Effects] = {}

    def read(self, script: str, variables: Mapping[str, str], folder: str = "") -> Effects:
        names = self.surveyor.of(script).names
        key = (script, folder, *(item for item in variables.items() if names is None or item[0] in names))
        if key not in self._known:
            allowed = min(MAX_STATEMENTS, self._statements_left)
            interpreter = _Interpreter(self.surveyor, allowed)
            self._known[key] = interpreter.effects(script, variables, folder)
            self._statements_left -= allowed - interpreter.statements_left
        return self._known[key]


class _Interpreter(ControlFlow):
    def __init__(self, surveyor: Surveyor, statements: int) -> None:
        super().__init__(surveyor.sources.paths, statements)
        self.surveyor = surveyor
        self.sources = surveyor.sources
        self.commands: list[Command] = []
        self._given: set[str] = set()

    def effects(self, script: str, variables: Mapping[str, str], folder: str) -> Effects:
        given = {"GITHUB_OUTPUT": OUTPUT, "GITHUB_ENV": ENVIRONMENT, ARGUMENTS: (), PUSHED: (), **variables}
        self._given = set(given)
        state = State(given, self.files.locate("", folder))
        try:
            status = self.isolated(lambda inner: self.script(script, inner), state, state.fork())
        except (TooComplex, RecursionError):
            reason = "a script that is too long or too deeply nested to follow"
            return Effects((*self.commands, Command((UNREAD,), "", reason)), {ANY_NAME: Unknown(reason).text}, {}, None)
        fails = True if status is False else None if self.may_fail or status is not True else False
        return Effects(
            tuple(dict.fromkeys(self.commands)), state.written_to(OUTPUT), state.written_to(ENVIRONMENT), fails
        )

    def script(self, text: str, state: State) -> Status:
        self.spend(len(text) * 4)  # before parsing, so that a huge script is not parsed at all
        tree = parse(text.replace("\r\n", "\n"))
        status = self.block(tree.children, state)
        if tree.has_error and status is False:  # a script that did not parse must not close a gate
            state.jump = ""
            return Unknown("a script that cannot be parsed")
        return status

    def call(self, words: Sequence[str], state: State) -> Status:
        name, arguments = words[0], list(words[1:])
        if name in self.functions:
            return self._function(name, arguments, state)
        if (status := self._builtin(name, arguments, state)) is not None:
            return status
        if name in ("find", "xargs"):
            return self._for_files(name, arguments, state)
        if (text := self._printed_by(name, arguments, state)) is not None:
            if legacy := re.match(r"::set-output name=([\w-]+)::(.*)", text):
                self.append(OUTPUT, f"{legacy[1]}={legacy[2]}", state)
            self.printed.append(Unknown(state.doubt).text if state.doubt and "=" not in text else text)
            return True
        if (status := self._launch(words, state)) is not None:
            return status
        shown = readable(" ".join(words[:2]))[:50]
        self.printed.append(Unknown(f"the output of {shown}").text + "\n")
        return Unknown(f"the result of {shown}") if self.testing or program(name) in _PREDICATES else True

    def _for_files(self, name: str, arguments: list[str], state: State) -> Status:
        if name == "find":
            files, command = found_files(arguments, state.folder, self.files)
            self.printed.append("" if command else "".join(f"{file}\n" for file in files))
        else:
            files, command = (self.piped or Unknown("what xargs reads").text).split(), ["xargs", *arguments]
        if command and any(is_launcher(word) or "pytest " in word for word in command):
            words = [
                each for word in command for each in (files if word == "{}" else [word.replace("{}", " ".join(files))])
            ]
            self._launch(words if any("{}" in word for word in command) else [*command, *files], state)
        return Unknown(f"the result of {name}") if self.testing else True

    def _function(self, name: str, arguments: list[str], state: State) -> Status:
        outer, doubt = state.words(ARGUMENTS), state.doubt
        state.variables[ARGUMENTS] = tuple(arguments)
        status = self.run(self.functions[name], state)
        state.variables[ARGUMENTS] = outer
        self.end_jump(state, doubt, "return")
        return status

    def _builtin(self, name: str, arguments: list[str], state: State) -> Status | None:
        first = arguments[0] if arguments else ""
        match name:
            case "exit" | "return" | "break" | "continue":
                state.jump = name
                unknown = unknown_in(first)
                return Unknown(unknown.reason) if unknown else name in ("break", "continue") or first in ("", "0")
            case "cd" | "pushd":
                target = state.words("OLDPWD")[0] if first == "-" else (arguments or ["/"])[-1]
                state.variables["OLDPWD"] = f"/{state.folder.lstrip('/')}"
                if name == "pushd":
                    state.variables[PUSHED] = (*state.words(PUSHED), *state.words("OLDPWD"))
                state.folder = self.files.locate(state.folder, target).removesuffix("/")
            case "popd":
                *earlier, last = state.words(PUSHED) or [Unknown("where popd returns to").text]
                state.variables[PUSHED] = tuple(earlier)
                state.folder = self.files.locate("", last).removesuffix("/")
            case "set":
                state.stops_on_error = first.startswith("-") if "e" in first else state.stops_on_error
            case "shift":
                state.variables[ARGUMENTS] = state.words(ARGUMENTS)[int(first) if re.fullmatch(r"\d", first) else 1 :]
            case "read" | "mapfile" | "readarray" | "getopts":
                state.variables |= dict.fromkeys(arguments, Unknown("what a script reads").text)
                return Unknown("what a script reads") if self.testing else True
            case "test" | "[":
                return self.test(arguments[:-1] if name == "[" else arguments, state)
            case "eval":
                return self.script(" ".join(arguments), state)
            case "source" | ".":
                text = self.sources.text(self.files.locate(state.folder, first))
                doubt, status = state.doubt, self.script(text or "", state)
                self.end_jump(state, doubt, "return")
                return status if state.jump else True
            case "false":
                return False
            case _:
                return True if name in _SILENT and not (self.testing and name not in (":", "true")) else None
        return True

    def _printed_by(self, name: str, arguments: list[str], state: State) -> str | None:
        match name, arguments:
            case "echo", _:
                return " ".join(arguments[1:] if arguments[:1] in (["-e"], ["-n"]) else arguments) + "\n"
            case "printf", [template, *values] if template.count("%") == template.count("%s") == len(values):
                return template.replace("\\n", "\n") % tuple(values)
            case "cat" | "tee", _ if self.piped is not None and (name == "tee" or not arguments):
                for file in arguments:
                    self.append(file, self.piped, state)
                return self.piped
            case "sort", [] if self.piped is not None:
                return self.piped
            case "pwd", _:
                return f"/{state.folder.lstrip('/')}\n"
            case "dirname", [*_, path] if not unknown_in(path):
                return posixpath.dirname(path) or "."
            case "realpath" | "readlink", [*_, path] if not unknown_in(path):
                return "/" + self.files.locate(state.folder, path).lstrip("/")
            case "git", ["rev-parse", "--show-toplevel"]:
                return "/"
        return None

    def _launch(self, words: Sequence[str], state: State) -> Status | None:
        """Follow a program into the scripts that it runs. None: its status and output are not known."""
        name = program(words[0])
        if name in INERT:
            return None
        if name in SHELLS:
            start = next((at for at, word in enumerate(words) if at and not re.match(r"[-+]|pipefail", word)), None)
            if start is None:
                return self._child(self.piped, "", [], state) if self.piped else None
            if any(re.fullmatch(r"-[a-z]*c[a-z]*", option) for option in words[1:start]):
                return self._child(words[start], "", words[start + 2 :], state)
            return self._script_file(words[start:], state)
        if name == "suitegate" and list(words[1:2]) == ["only"] and "--" in words[:-1]:
            inner = state.fork(PLANNED_FILES)
            return self.isolated(lambda inner: self.call(words[words.index("--") + 1 :], inner), state, inner)
        if name == "make":
            return self._make(words[1:], state)
        if self._follows_tool(words[2:] if PYTHON.fullmatch(name) and "-m" in words[1:2] else words, state):
            return None
        if not is_launcher(name):
            if self.files.locate(state.folder, words[0]) in self.files or name.endswith(".sh"):
                return self._script_file(words, state)
            if wrapped := unwrap(words):
                return self._hand_on(wrapped, state)
        if TEST_NAMES in state.variables and any(PYTEST.fullmatch(program(word)) for word in words[:4]):
            words = [*words, "-o", f"python_files={state.variables[TEST_NAMES]}"]
        self.commands.append(Command(tuple(words), state.folder, state.doubt, env=self._environment(state)))
        return None

    def _environment(self, state: State) -> tuple[tuple[str, str], ...]:
        """`export` is not tracked, so a name in capitals counts as exported."""
        own = ((name, state.variables[name]) for name in sorted(state.variables.keys() - self._given))
        return tuple((n, v) for n, v in own if _EXPORTED.fullmatch(n) and isinstance(v, str) and not unknown_in(v))

    def _follows_tool(self, words: Sequence[str], state: State) -> bool:
        """Whether the program is Modal, or tox with settings that could be read."""

        def read(path: str) -> str | None:
            return self.sources.text(self.files.locate(state.folder, path))

        match words:
            case [name, *arguments] if program(name) == "tox":
                recipes = tox_recipes(read, arguments, " ".join(state.words("TOXENV")) * ("TOXENV" in state.variables))
                for recipe in recipes or ():
                    self._in_folder(recipe.script, recipe.folder, state)
                return recipes is not None
            case [name, "run", *arguments] if program(name) == "modal":
                remotes = remote_commands(read, arguments)
                for remote in remotes or ():
                    first, hardware = len(self.commands), "cuda" if remote.has_gpu else "cpu"
                    self._in_folder(remote.script, remote.folder, state)
                    self.commands[first:] = [replace(each, hardware=hardware) for each in self.commands[first:]]
                if remotes is None:
                    self.commands.append(Command((UNREAD,), "", "what a Modal function runs"))
                return True
        return False

    def _in_folder(self, script: str, folder: str, state: State) -> None:
        inner = state.fork()
        inner.folder = self.files.locate(state.folder, folder)
        self._child(script, "", [], inner)

    def _hand_on(self, wrapped: Wrapped, state: State) -> Status:
        inner = state.fork()
        inner.variables |= wrapped.variables
        if wrapped.folder:
            inner.folder = self.files.locate(state.folder, wrapped.folder)
        return self.isolated(lambda inner: self.call(wrapped.words, inner), state, inner)

    def _script_file(self, words: Sequence[str], state: State) -> Status | None:
        if wrapped := unwrap(words):
            return self._hand_on(wrapped, state)
        path = self.files.locate(state.folder, words[0])
        text = self.sources.text(path if path in self.files else self.files.locate("", words[0]))
        if text is None:
            self.commands.append(Command(tuple(words), state.folder, state.doubt))
        elif path.endswith(".py") or re.match(r"#!.*python", text):
            self.commands.append(Command(("python", *words), state.folder, state.doubt))
        elif self._matters(text, state):
            status = self._child(text, f"/{path}", words[1:], state)
            # A script may fail here only because a variable of the runner is not known.
            return None if status is False or self.testing else status
        elif any(map(unknown_in, words)):  # it may hand on a command that is not known
            self.commands.append(Command(tuple(words), state.folder, state.doubt))
        return None

    def _matters(self, text: str, state: State) -> bool:
        survey = self.surveyor.of(text)
        for name in () if survey.matters else survey.exports:
            state.variables[f"{ENVIRONMENT}:{name}"] = Unknown(f"the variable {name}, which a script sets").text
        return survey.matters

    def _child(self, text: str, path: str, arguments: Sequence[str], state: State) -> Status:
        inner, functions = state.fork(), dict(self.functions)
        inner.variables |= {ARGUMENTS: tuple(arguments), "0": path, "BASH_SOURCE": path}
        inner.stops_on_error = False
        testing, self.testing = self.testing, 0
        try:
            status = self.isolated(lambda inner: self.script(text, inner), state, inner)
        finally:
            self.functions, self.testing = functions, testing
        return Unknown("the result of a script") if testing else status

    def _make(self, arguments: Sequence[str], state: State) -> Status | None:
        options = dict(pairwise(arguments))
        folder = self.files.locate(state.folder, options.get("-C", ""))
        names = [options["-f"]] if "-f" in options else _MAKEFILES
        text = next(filter(None, (self.sources.text(self.files.locate(folder, name)) for name in names)), "")
        environment = {name: value for name, value in state.variables.items() if isinstance(value, str)}
        overrides = {found[1]: found[2] for found in map(ASSIGNMENT.fullmatch, arguments) if found}
        makefile = Makefile(text, environment, overrides)
        values = (options.get("-C"), options.get("-f"))
        goals = [word for word in arguments if not re.search(r"^-|=|^\d+$", word) and word not in values]
        done: set[str] = set()
        for goal in goals or [makefile.default]:
            if goal not in makefile.targets:
                self.commands.append(Command(("make", goal), folder, state.doubt))
            for script, conditional in makefile.scripts(goal, done):
                inner = state.fork("a conditional in the Makefile" if conditional else "")
                inner.folder = folder
                inner.variables |= overrides
                self._child(script, "", [], inner)
        return None
