"""The generated part of a fake's module: the class asked for, and the fakes nested in it."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from ..interface.accessors import is_accessor
from ..interface.inference import Inference
from ..interface.model import is_special
from ..interface.reader import Interfaces
from ..sources import Class
from .annotations import Annotations
from .bodies import copied_body
from .classes import Blueprint, ClassWriter, is_writable
from .usage import attribute_names

# Whole classes soon reach most of a code base, so they nest one level; used members alone may go as deep as real code.
_WHOLE_DEPTH, _USED_DEPTH = 1, 3
_BASE = "_Generated"
SHARED_BASE = "_fake_base"
SHARED_HEAD = '"""The base of the fakes here. `suitegate fakes generate` overwrites it."""'


def fake_name(cls: Class) -> str:
    return f"Fake{cls.node.name.lstrip('_')}"


def _support() -> tuple[str, str]:
    """The imports and the code that every fake needs."""
    text = Path(__file__).with_name("support.py").read_text(encoding="utf-8")
    start, split = text.index("from __future__"), text.index("_DEFAULT")
    return text[start:split].strip(), text[split:].strip()


def shared_base() -> str:
    """The file that the small fakes of one folder import, in place of a copy in each."""
    imports, code = _support()
    # A nested fake's class is in the module of the fake that holds it.
    code = code.replace("globals()[", "self._fake_globals[")
    code = code.replace(
        "    mock_calls: list", "    _fake_globals: ClassVar[dict[str, Any]] = {}\n    mock_calls: list"
    )
    return f"{SHARED_HEAD}\n\n{imports}\n\n{code}\n"


class FakeModule:
    """`stubs` are accessors that are not worth copying. `base` is the module to import `_Fake` from, if not inline."""

    def __init__(
        self,
        interfaces: Interfaces,
        cls: Class,
        name: str,
        real: bool,
        used: set[str] | None,
        stubs: Collection[str] = (),
        base: str = "",
    ) -> None:
        self.inference = Inference(interfaces)
        self.cls = cls
        self.name = name
        self.real = real
        self.used = used
        self.stubs = stubs
        self.base = base
        self.blueprints: dict[Class, Blueprint] = {}
        # A copied accessor uses more names, and those may bring in more accessors.
        known = -1
        while known != len(self.used or ()):
            known = len(self.used or ())
            self._plan()

    def _plan(self) -> None:
        self.blueprints = {}
        level = [self.cls]
        for remaining in range(_WHOLE_DEPTH if self.used is None else _USED_DEPTH, -1, -1):
            fresh = [self._blueprint(cls, nests=remaining > 0) for cls in level if cls not in self.blueprints]
            level = list(dict.fromkeys(inner for blueprint in fresh for inner in blueprint.nested.values()))

    def _blueprint(self, cls: Class, nests: bool) -> Blueprint:
        interface = self.inference.interfaces.of(cls)
        blueprint = Blueprint(interface, self._free_name(cls))
        self.blueprints[cls] = blueprint
        for member in filter(is_writable, interface.members.values()):
            if self.used is not None and member.name not in self.used and not is_special(member.name):
                continue
            blueprint.members.append(member)
            routine = member.routine
            wanted = self.real and routine and routine.node.args is member.parameters and is_accessor(interface, member)
            if (
                wanted
                and routine
                and member.name not in self.stubs
                and (body := copied_body(self.inference.sources, routine))
            ):
                blueprint.bodies[member.name] = body
                if self.used is not None:
                    self.used.update(attribute_names(routine.node, skip=set()))
            elif nests and not member.is_method and (inner := self.inference.nested_class(interface, member)):
                blueprint.nested[member.name] = inner
        return blueprint

    def _free_name(self, cls: Class) -> str:
        taken = {blueprint.name for blueprint in self.blueprints.values()}
        wanted = self.name if cls == self.cls else fake_name(cls)
        return next(name for n in range(1, len(taken) + 2) if (name := f"{wanted}{n if n > 1 else ''}") not in taken)

    @property
    def open_because(self) -> list[str]:
        return self.blueprints[self.cls].interface.open_because

    def head(self) -> str:
        """What a new file starts with. From then on it is the user's."""
        imports = "from __future__ import annotations" if self.base else _support()[0]
        return f'"""A strict fake of {self.cls.qualname}."""\n\n{imports}\n\n'

    def tail(self) -> str:
        return f'\n\nclass {self.name}({_BASE}):\n    """Add to this class: regenerating keeps it."""\n'

    def code(self) -> str:
        annotations = Annotations(self.inference.sources)
        names = {cls: blueprint.name for cls, blueprint in self.blueprints.items()}
        writer = ClassWriter(self.inference, annotations, names, shared=bool(self.base))
        main, *nested = self.blueprints.values()
        written = [writer.write(blueprint, blueprint.name) for blueprint in nested]
        classes = "\n\n\n".join("\n".join(lines) for lines in [writer.write(main, _BASE), *written])
        imports = annotations.imports_used_in(classes)
        support = _support()[1]
        if self.base:
            imports, support = [], self._shared_imports(classes, imports)
        if re.search(r"\b[lOI]: ", classes):
            imports.insert(0, "# ruff: noqa: E741")  # a caller may pass the real parameter by its name
        return "\n".join([*imports, *[""] * bool(imports), support, "", "", classes, "", ""])

    def _shared_imports(self, classes: str, for_types: list[str]) -> str:
        def needed(*names: str) -> str:
            return ", ".join(name for name in names if re.search(rf"\b{name}\b", "\n".join([classes, *for_types])))

        statement = f"import {needed('_DEFAULT', '_Fake', '_unset')}"
        lines = [f"from {self.base} {statement}"]
        if not self.base.startswith("."):  # outside a package, the fake may be imported with or without its folder
            lines = ["if __package__:", f"    from .{self.base} {statement}", "else:", f"    {lines[0]}"]
        typing = f"from typing import {needed('TYPE_CHECKING', 'Any', 'ClassVar')}"
        return "\n".join([typing, "", *lines, *[""] * bool(for_types), *for_types])
