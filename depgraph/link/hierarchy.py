"""The classes of a repository, with their bases inside and outside it."""

import re
from collections import defaultdict
from functools import cache

from ..facts.records import Kind
from ..libraries import DUNDER, class_roles, hooks_of
from .names import Definition, Names

CONSTRUCTORS = frozenset({"__init__", "__post_init__", "__attrs_post_init__", "model_post_init"})
_CREATING = ("__new__", "__init__", "__prepare__", "mro")


class Hierarchy:
    """Bases are worked out on demand. Subclasses are known once `add` has been given every class."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self.classes: list[Definition] = []
        self.children: dict[Definition, list[Definition]] = defaultdict(list)
        self.makers: dict[Definition, list[Definition]] = defaultdict(list)  # aliases and factories of its bases
        self._bases = cache(self._find_bases)
        self.lineage = cache(self._lineage)
        self.outside = cache(self._outside)
        self.family = cache(self._family)
        self.is_open = cache(self._is_open)
        self.roles = cache(self._roles)
        self.has_metaclass = cache(self._has_metaclass)

    def add(self, cls: Definition) -> None:
        self.classes.append(cls)
        for base in self.bases(cls):
            self.children[base].append(cls)

    def bases(self, cls: Definition) -> list[Definition]:
        return self._bases(cls)[0]

    def descendants(self, cls: Definition) -> list[Definition]:
        found, seen = [cls], {cls}
        for current in found:
            fresh = [child for child in self.children.get(current, ()) if child not in seen]
            seen.update(fresh)
            found += fresh
        return found

    def inherited(self, cls: Definition, name: str) -> list[Definition]:
        return [above.members[name] for above in self.lineage(cls) if name in above.members]

    def nearest(self, cls: Definition, name: str) -> list[Definition]:
        """The definitions of `name` that no class on the way to them overrides."""
        found, pending = [], [cls]
        for above in pending:
            if name in above.members:
                found.append(above.members[name])
            else:
                pending += [base for base in self.bases(above) if base not in pending]
        return found

    def hooks(self, cls: Definition) -> re.Pattern[str]:
        """The methods that Python, or a known outside base, calls without their being named."""
        return re.compile("|".join([DUNDER, *sorted(filter(None, map(hooks_of, self.outside(cls))))]))

    def _lineage(self, cls: Definition) -> list[Definition]:
        found = [cls]
        for current in found:
            found += [base for base in self.bases(current) if base not in found]
        return found

    def _outside(self, cls: Definition) -> frozenset[str]:
        """The full names of its bases outside the repository. `?` is one that cannot be told."""
        return frozenset(name for above in self.lineage(cls) for name in self._bases(above)[1])

    def _roles(self, cls: Definition) -> frozenset[str]:
        return frozenset(role for base in self.outside(cls) for role in class_roles(base))

    def _family(self, cls: Definition) -> list[Definition]:
        """The classes whose members `self` may have, in a method of `cls`."""
        return list(dict.fromkeys(above for below in self.descendants(cls) for above in self.lineage(below)))

    def _has_metaclass(self, cls: Definition) -> bool:
        named = ((above.path, above.symbol.metaclass) for above in self.lineage(cls) if above.symbol.metaclass)
        return any(self.names.resolve(*metaclass) != ([], ["abc.ABCMeta"]) for metaclass in named)

    def is_seen_by_metaclass(self, cls: Definition) -> bool:
        """Whether a metaclass may run code as the class is created, and so keep it."""
        for above in (above for above in self.lineage(cls) if above.symbol.metaclass):
            found, outside = self.names.resolve(above.path, above.symbol.metaclass)
            bases = {*outside, *(base for each in found for base in self.outside(each))}
            if not bases <= {"builtins.type", "abc.ABCMeta"} or not all(each.is_class for each in found):
                return True
            if any(self.inherited(each, name) for each in found for name in _CREATING):
                return True
        return False

    def _is_open(self, cls: Definition) -> bool:
        """Whether code that cannot be seen may call any of its methods."""
        return self.has_metaclass(cls) or any(hooks_of(name) is None for name in self.outside(cls))

    def _find_bases(self, cls: Definition) -> tuple[list[Definition], list[str]]:
        bases, outside = [], []
        pending = [(cls.path, chain) for chain in cls.symbol.bases]
        for path, chain in pending:
            definitions, unseen = self.names.resolve(path, chain)
            outside += unseen
            for found in definitions:
                if found.is_class:
                    bases.append(found)
                    continue
                self.makers[cls].append(found)
                aliased = [(found.path, named) for named in found.symbol.returns]
                pending += [alias for alias in aliased if alias not in pending]
                outside += [] if aliased and found.symbol.kind == Kind.VARIABLE else ["?"]
        return [base for base in dict.fromkeys(bases) if base is not cls], outside
