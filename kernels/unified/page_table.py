"""Virtual token ids, which never change, and their translation to where a token lies now."""

import torch

FREED = -1


class PageTable:
    """Maps virtual pages to physical ones. Page 0 is the sink, and freed pages translate to it."""

    def __init__(self, virtual_pages: int, page_size: int, blocks_per_page: int, device: torch.device | str) -> None:
        self.page_size = page_size
        self.blocks_per_page = blocks_per_page
        # The extra last entry stays freed, which sends the padding id -1 to the sink as well.
        self.v2p = torch.full((virtual_pages + 1,), FREED, dtype=torch.int64, device=device)
        self.v2p[0] = 0

    def translate_kv_loc(self, loc: torch.Tensor, *, out: torch.Tensor | None = None) -> torch.Tensor:
        """Physical token ids, which index the 4-D views."""
        return self._translate(loc, self.page_size, out)

    def translate_kv_loc_for_kernel(self, loc: torch.Tensor, *, out: torch.Tensor | None = None) -> torch.Tensor:
        """Kernel ids, which index every layer's dense view."""
        return self._translate(loc, self.page_size * self.blocks_per_page, out)

    def block_table(self, req_to_token: torch.Tensor, seq_lens: torch.Tensor) -> torch.Tensor:
        """Each request's pages as blocks of the dense views; one table serves every layer.

        Only a row's live prefix is translated: the rest holds whatever an earlier request left, and gives 0.
        """
        first_tokens = req_to_token[:, :: self.page_size]
        starts = torch.arange(first_tokens.shape[1], device=seq_lens.device) * self.page_size
        live = first_tokens.masked_fill(starts >= seq_lens[:, None], 0)
        return (self.translate_kv_loc_for_kernel(live) // self.page_size).int()

    def _translate(self, loc: torch.Tensor, page_stride: int, out: torch.Tensor | None) -> torch.Tensor:
        if out is not None and (out.dtype != torch.int64 or out.shape != loc.shape):
            raise ValueError(f"out must be int64 {tuple(loc.shape)}, got {out.dtype} {tuple(out.shape)}")
        # Complete before `out` is written, since `out` may be `loc`.
        translated = self.v2p[loc // self.page_size] * page_stride + loc % self.page_size
        return torch.clamp(translated, min=0, out=out)


class SwaTranslation:
    """For the pool and the allocator of a model with full and sliding-window layers, which share virtual ids."""

    swa_table: PageTable

    def translate_loc_from_full_to_swa(self, loc: torch.Tensor, *, out: torch.Tensor | None = None) -> torch.Tensor:
        """Kernel ids in the sliding-window sub-pool, straight from virtual ids."""
        return self.swa_table.translate_kv_loc_for_kernel(loc, out=out)
