"""Hands out pages from the two ends of a unified pool, and keeps each end free of holes."""

import torch

from .caches import HybridSwaCache, PageMajorCache
from .page_table import FREED, SwaTranslation


class _End:
    """One sub-pool's live pages: an unbroken run from its end of the buffer."""

    def __init__(self, cache: PageMajorCache) -> None:
        self.cache = cache
        self.page_bytes = cache.pool.page_bytes(cache.spec.name)
        self.first_page = cache.pool.first_page(cache.spec.name)
        self.owners: list[int] = []  # the virtual page at each distance from the end

    def physical(self, distance: int) -> int:
        return self.first_page + distance if self.cache.spec.grows == "up" else self.cache.pages - 1 - distance

    def bind(self, virtual_pages: list[int]) -> None:
        distances = range(len(self.owners), len(self.owners) + len(virtual_pages))
        self.owners += virtual_pages
        self.cache.table.v2p[self._tensor(virtual_pages)] = self._physical_ids(list(distances))

    def release(self, virtual_pages: set[int]) -> None:
        """Fill the holes with the outermost live pages, so that the other end can use every freed byte."""
        kept = len(self.owners) - len(virtual_pages)
        holes = [distance for distance in range(kept) if self.owners[distance] in virtual_pages]
        movers = [distance for distance in range(kept, len(self.owners)) if self.owners[distance] not in virtual_pages]
        targets = self._physical_ids(holes)
        self.cache.move_kv_cache(targets, self._physical_ids(movers))
        self.cache.table.v2p[self._tensor([self.owners[mover] for mover in movers])] = targets
        self.cache.table.v2p[self._tensor(list(virtual_pages))] = FREED
        for hole, mover in zip(holes, movers, strict=True):
            self.owners[hole] = self.owners[mover]
        del self.owners[kept:]

    def _physical_ids(self, distances: list[int]) -> torch.Tensor:
        return self._tensor([self.physical(distance) for distance in distances])

    def _tensor(self, values: list[int]) -> torch.Tensor:
        return self.cache.table.v2p.new_tensor(values)


class UnifiedAllocator:
    """Allocates whole pages under virtual ids. Freeing moves pages, so translate ids again afterwards."""

    def __init__(self, first: PageMajorCache, second: PageMajorCache) -> None:
        if first.pool is not second.pool or first.spec is second.spec:
            raise ValueError("an allocator needs the two sub-pools of one unified pool")
        self._up, self._down = (_End(first), _End(second)) if first.spec.grows == "up" else (_End(second), _End(first))
        self._ends = {end.cache.spec.name: end for end in (self._up, self._down)}

    def alloc(self, tokens: int, *names: str) -> torch.Tensor | None:
        """Virtual ids for `tokens` tokens, valid in each named sub-pool; None if they do not fit."""
        ends = self._named(names)
        page_size = ends[0].cache.page_size
        if tokens < 0:
            raise ValueError(f"cannot allocate {tokens} tokens")
        count = -(-tokens // page_size)
        taken = {page for end in ends for page in end.owners}
        table = ends[0].cache.table.v2p
        pages = [page for page in range(1, min(len(taken) + count + 1, len(table) - 1)) if page not in taken][:count]
        if len(pages) < count or not self._fits(dict.fromkeys(ends, count)):
            return None
        for end in ends:
            end.bind(pages)
        return (table.new_tensor(pages)[:, None] * page_size + torch.arange(page_size).to(table)).flatten()[:tokens]

    def free(self, loc: torch.Tensor, *names: str) -> None:
        """Release every page that `loc` touches in each named sub-pool. A page that is already free stays so."""
        ends = self._named(names)
        pages = {page for page in (loc // ends[0].cache.page_size).flatten().tolist() if page > 0}
        for end in ends:
            end.release(pages.intersection(end.owners))

    def _fits(self, more: dict[_End, int]) -> bool:
        up, down = self._up, self._down
        up_pages, down_pages = (len(end.owners) + more.get(end, 0) for end in (up, down))
        # An empty end claims nothing, not even the part of a page that its own grid would round away.
        top = (up.first_page + up_pages) * up.page_bytes if up_pages else up.cache.pool.sink_bytes
        bottom = (down.cache.pages - down_pages) * down.page_bytes if down_pages else up.cache.pool.total_bytes
        return top <= bottom

    def _named(self, names: tuple[str, ...]) -> list[_End]:
        if not names or not self._ends.keys() >= set(names):
            raise ValueError(f"name one or both of the sub-pools {sorted(self._ends)}, got {list(names)}")
        ends = [self._ends[name] for name in dict.fromkeys(names)]
        if ends[0].cache.page_size != ends[-1].cache.page_size:
            raise ValueError("sub-pools that share virtual ids need one page size")
        return ends


class HybridSwaAllocator(UnifiedAllocator, SwaTranslation):
    """Allocate in both sub-pools at once; free a token's sliding-window half alone once it leaves the window."""

    def __init__(self, cache: HybridSwaCache) -> None:
        super().__init__(cache.full, cache.swa)
        self.swa_table = cache.swa_table
