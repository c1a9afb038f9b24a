"""A pipeline on its way to `buildkite-agent pipeline upload`, as a flat list of steps that can be changed."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

from ...core.errors import InputError
from ...workflows.files import yamlfile
from ...workflows.files.problems import Unreadable
from ...workflows.pipelines.buildkite import key_of, needs_of

Written = dict[str, Any]


@dataclass(eq=False)
class Item:
    written: Written
    group: "Item | None"
    barriers: tuple["Item", ...]  # the `wait` and `block` steps before it, which hold it unless it has `depends_on`

    @property
    def key(self) -> str:
        return key_of(self.written)

    @property
    def label(self) -> str:
        return str(self.written.get("label") or self.written.get("name") or "")

    @property
    def layers(self) -> list[Written]:
        return [self.written, *(self.group.layers if self.group else ())]

    def is_a(self, *kinds: str) -> bool:
        return any(kind in self.written or self.written.get("type") == kind for kind in kinds)

    @property
    def is_job(self) -> bool:
        return not self.is_a("wait", "waiter", "block", "manual", "input", "group", "steps")


class Upload:
    def __init__(self, data: bytes, name: str) -> None:
        try:
            document = json.loads(json.dumps(yamlfile.load(data)))  # an anchor's uses become separate steps
        except Unreadable as error:
            raise InputError(f"{name}, line {error.line}: {error.message}.", "Give a Buildkite pipeline.") from None
        self.document: Written = {"steps": document} if isinstance(document, list) else document
        if not isinstance(self.document, dict) or not isinstance(self.document.get("steps"), list):
            raise InputError(f"{name} has no list of `steps`.", "Give a Buildkite pipeline, as YAML or JSON.")
        self.items = list(_items(self.document["steps"], None, ()))
        self.by_key = {item.key: item for item in self.items if item.key}
        self._numbers = count(1)

    def new_key(self) -> str:
        return next(key for number in self._numbers if (key := f"suitegate-{number}") not in self.by_key)

    def keyed(self, item: Item) -> str:
        item.written["key"] = item.key or self.new_key()
        return item.key

    def before(self, items: Iterable[Item]) -> set[Item]:
        """What these steps wait for, at any depth, apart from the steps ahead of a `wait`."""
        found: set[Item] = set()
        pending = list(items)
        while pending:
            item = pending.pop()
            named = [self.by_key.get(key) for layer in item.layers for key in needs_of(layer)]
            implied = () if "depends_on" in item.written else item.barriers
            members = [each for each in self.items if each.group is item] if "steps" in item.written else ()
            new = {each for each in (*named, *implied, *members) if each and each not in found}
            found |= new
            pending += new
        return found

    def needs_a_click(self, item: Item) -> bool:
        return any(each.is_a("block", "manual", "input") for each in self.before([item]))

    def remove(self, item: Item) -> None:
        siblings = (item.group.written if item.group else self.document)["steps"]
        siblings[:] = [each for each in siblings if each is not item.written]
        for later in self.items if not item.is_job else ():
            later.barriers = item.barriers if item in later.barriers else later.barriers
        if item.group and not siblings:
            self.remove(item.group)

    def text(self) -> str:
        return json.dumps(self.document, indent=1, ensure_ascii=False)


def _items(steps: list[Any], group: Item | None, barriers: tuple[Item, ...]) -> Iterator[Item]:
    for at, written in enumerate(steps):
        if written in ("wait", "waiter", "block", "input"):
            written = steps[at] = {"wait": None} if written.startswith("wait") else {written: "Continue"}
        if not isinstance(written, dict):
            raise InputError(f"`{written}` is not a step.", "Give a Buildkite pipeline, as YAML or JSON.")
        item = Item(written, group, barriers)
        yield item
        if isinstance(inner := written.get("steps"), list):
            yield from _items(inner, item, barriers)
        elif item.is_a("wait", "waiter", "block", "manual"):
            barriers = (item,)
