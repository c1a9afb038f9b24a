"""The buffer that two sub-pools share."""

from collections.abc import Sequence

import torch

from .specs import MambaSpec, SubPoolSpec
from .views import dense_rows


class UnifiedKVPool:
    """One zeroed byte buffer. Both sub-pools number their pages from byte 0; an allocator keeps them apart."""

    def __init__(
        self, total_bytes: int, specs: Sequence[SubPoolSpec], device: torch.device | str, page_size: int = 1
    ) -> None:
        if total_bytes <= 0 or page_size <= 0:
            raise ValueError(f"total_bytes and page_size must be positive, got {total_bytes} and {page_size}")
        if sorted(spec.grows for spec in specs) != ["down", "up"]:
            raise ValueError("a unified pool holds two sub-pools, one growing up and one growing down")
        if specs[0].name == specs[1].name:
            raise ValueError(f"sub-pool names must differ, got {specs[0].name!r} twice")
        self.total_bytes = total_bytes
        self.page_size = page_size
        self.specs = {spec.name: spec for spec in specs}
        self.anchor_bytes = dict.fromkeys(self.specs, 0)
        # Padding writes go to page 0 of either sub-pool, so neither may allocate below the larger page.
        self.sink_bytes = max(self.page_bytes(name) for name in self.specs)
        for name, spec in self.specs.items():
            if self.first_page(name) >= self.pages(name):
                raise RuntimeError(
                    f"{total_bytes} bytes leave sub-pool {name!r} no slot beyond the {self.sink_bytes}-byte sink"
                )
            dense_rows(spec, page_size, self.pages(name))
        # The last dense view starts almost a page in, and is as long as the first.
        self.tail_pad_bytes = max(
            (spec.page_bytes(page_size) for spec in specs if not isinstance(spec, MambaSpec)), default=0
        )
        self.buffer = torch.zeros(total_bytes + self.tail_pad_bytes, dtype=torch.uint8, device=device)

    def spec(self, name: str) -> SubPoolSpec:
        if name not in self.specs:
            raise ValueError(f"no sub-pool is named {name!r}; this pool has {sorted(self.specs)}")
        return self.specs[name]

    def page_bytes(self, name: str) -> int:
        return self.spec(name).page_bytes(self.page_size)

    def max_slots(self, name: str) -> int:
        return self.total_bytes // self.spec(name).entry_bytes

    def pages(self, name: str) -> int:
        return self.total_bytes // self.page_bytes(name)

    def first_page(self, name: str) -> int:
        """The lowest page that lies wholly beyond the sink."""
        return -(-self.sink_bytes // self.page_bytes(name))
