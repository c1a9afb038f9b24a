"""What a piece of code reaches, before it is tied to a node."""


class Reach:
    __slots__ = ("names", "nodes", "words")

    def __init__(self) -> None:
        self.nodes: set[int] = set()
        self.names: set[str] = set()  # attributes of objects whose class is not known, and signals
        self.words: set[str] = set()  # strings, each of which may be a key or an attribute's name

    def __bool__(self) -> bool:
        return bool(self.nodes or self.names or self.words)

    def add(self, other: "Reach") -> None:
        self.nodes |= other.nodes
        if other.names:
            self.names |= other.names
        if other.words:
            self.words |= other.words
