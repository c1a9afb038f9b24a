"""The files that a top level imports."""

from .names import Names


def imports_of(names: Names, path: str) -> list[tuple[str, bool]]:
    """In order, each with whether that is sure to happen when the import of `path` succeeds."""
    found: dict[str, bool] = {}
    for imported, is_sure in names.facts[path].order:
        dotted, _, name = imported.partition(":")
        stems = names.modules.stems(dotted, path)
        for stem in stems:
            source = names.file_of(stem) or next(names.modules.packages_above(stem), None)
            targets = [(source, is_sure and len(stems) == 1)]
            is_lazy = source and names.is_python(source) and names.facts[source].lazy is not None
            if name and name != "*" and (is_lazy or stem in names.modules.folders):
                meaning = names.attribute(stem, name)
                further = [
                    *map(names.file_of, meaning.modules),
                    *(each.path for each in meaning.definitions if is_lazy),
                ]
                targets += [(target, is_sure and len(stems) == len({*further}) == 1) for target in further]
            for target, surely in targets:
                if target and target != path:
                    found[target] = found.get(target, False) or surely
    return [*found.items()]
