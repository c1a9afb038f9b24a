"""The caches that attention layers read and write, each on one sub-pool."""

from typing import NoReturn, TypeVar

import torch

from ..ops.masked_write import check_write, masked_write
from ..ops.page_move import check_move, move_pages
from . import views
from .page_table import PageTable, SwaTranslation
from .pool import UnifiedKVPool
from .specs import MambaSpec, MHASpec, MLASpec, SubPoolSpec

Spec = TypeVar("Spec", bound=SubPoolSpec)


class PageMajorCache:
    """What all sub-pools have in common: pages, a page table and whole-page moves."""

    # Fixed by the buffer. An environment's preference for head-major caches cannot apply to it.
    kv_cache_layout = "page_major"

    def __init__(self, pool: UnifiedKVPool, name: str) -> None:
        self.pool = pool
        self.spec = pool.spec(name)
        self.page_size = self.spec.tokens_per_page(pool.page_size)
        self.pages = pool.pages(name)
        self.size = views.dense_rows(self.spec, pool.page_size, self.pages)
        # Sub-pools may share virtual ids, so each table covers the larger of the two.
        virtual_pages = max(pool.pages(other) for other in pool.specs)
        self.table = PageTable(virtual_pages, self.page_size, self.spec.blocks_per_page, pool.buffer.device)

    def move_kv_cache(self, dst: torch.Tensor, src: torch.Tensor) -> None:
        """Copy whole pages, all layers at once, by physical page ids."""
        assert self.pool.anchor_bytes[self.spec.name] == 0, "page ids count from byte 0"
        page_bytes = self.pool.page_bytes(self.spec.name)
        pages = self.pool.buffer[: self.pages * page_bytes].view(self.pages, page_bytes)
        if pages.is_cuda:
            move_pages(pages, dst, src)
        else:
            check_move(self.pages, dst, src)
            pages[dst] = pages[src]

    def get_contiguous_buf_infos(self) -> NoReturn:
        self._unsupported("get_contiguous_buf_infos")

    def get_cpu_copy(self, indices: torch.Tensor) -> NoReturn:
        self._unsupported("get_cpu_copy")

    def load_cpu_copy(self, copy: object, indices: torch.Tensor) -> NoReturn:
        self._unsupported("load_cpu_copy")

    def set_kv_buffer_prefix_valid(self, *arguments: object) -> NoReturn:
        self._unsupported("set_kv_buffer_prefix_valid")

    def _unsupported(self, operation: str) -> NoReturn:
        raise NotImplementedError(
            f"{operation} assumes one buffer for each layer, which the {self.kv_cache_layout} layout does not have"
        )

    def _spec_as(self, kind: type[Spec]) -> Spec:
        if not isinstance(self.spec, kind):
            raise ValueError(f"sub-pool {self.spec.name!r} is {type(self.spec).__name__}, not {kind.__name__}")
        return self.spec


class MHACache(PageMajorCache):
    def __init__(self, pool: UnifiedKVPool, name: str) -> None:
        super().__init__(pool, name)
        spec = self._spec_as(MHASpec)
        self.k_buffer, self.v_buffer = views.dense_mha_views(pool.buffer, spec, self.page_size, self.pages)

    def set_kv_buffer(
        self, layer: int, loc: torch.Tensor, k: torch.Tensor, v: torch.Tensor, mask: torch.Tensor | None = None
    ) -> None:
        """Write rows at kernel ids, leaving out those whose `mask` is false."""
        k_buf, v_buf = self.k_buffer[layer], self.v_buffer[layer]
        mask = torch.ones_like(loc, dtype=torch.bool) if mask is None else mask
        # The tensors decide, not the platform: a host with a GPU may keep a pool in main memory.
        if k_buf.is_cuda:
            masked_write(k, v, k_buf, v_buf, loc, mask)
        else:
            check_write(k, v, k_buf, v_buf, loc, mask)
            mask = mask & (loc >= 0) & (loc < self.size)
            k_buf[loc[mask]] = k[mask]
            v_buf[loc[mask]] = v[mask]


class MLACache(PageMajorCache):
    def __init__(self, pool: UnifiedKVPool, name: str) -> None:
        super().__init__(pool, name)
        self.kv_buffer = views.dense_mla_views(pool.buffer, self._spec_as(MLASpec), self.page_size, self.pages)

    def set_kv_buffer(self, layer: int, loc: torch.Tensor, latent: torch.Tensor) -> None:
        """Write rows at kernel ids."""
        self.kv_buffer[layer][loc] = latent


class MambaCache(PageMajorCache):
    def __init__(self, pool: UnifiedKVPool, name: str) -> None:
        super().__init__(pool, name)
        self.conv, self.temporal = views.mamba_views(pool.buffer, self._spec_as(MambaSpec), self.pages)


class HybridSwaCache(SwaTranslation):
    """Full-attention layers in one sub-pool, sliding-window layers in the other."""

    def __init__(self, pool: UnifiedKVPool, full: str, swa: str) -> None:
        if full == swa:
            raise ValueError(f"full and sliding-window layers need a sub-pool each, got {full!r} twice")
        self.full = MHACache(pool, full)
        self.swa = MHACache(pool, swa)
        self.swa_table = self.swa.table
