"""The sparse pool: a sliding-window cache for every layer, and a compressed cache for some."""

from collections.abc import Sequence

import torch

from ..window import ring_capacity
from .packing import empty_pages, write_rows

RATIOS = (0, 4, 128)


def require_ratio(ratio: int) -> None:
    if ratio not in RATIOS:
        raise ValueError(f"the compression ratio must be one of {RATIOS}, got {ratio}")


class PackedCache:
    """Packed pages for each of some layers."""

    def __init__(self, layers: int, rows: int, page_size: int, device: torch.device | str) -> None:
        self.page_size = page_size
        self.buffers = [empty_pages(rows, page_size, device) for _ in range(layers)]


class RequestWindow(PackedCache):
    """A ring for each request slot: position p lies at `slot * capacity + p % capacity`."""

    def __init__(self, layers: int, requests: int, page_size: int, device: torch.device | str) -> None:
        self.capacity = ring_capacity(page_size)
        super().__init__(layers, requests * self.capacity, page_size, device)


class SparseKVPool:
    """Holds `size` tokens in pages of `page_size`; `ratios` gives each layer's compression.

    Sliding-window rows go to a paged cache of `swa_size` rows or, under encoder replay, to a ring for each of
    `replay_requests` request slots.
    """

    def __init__(
        self,
        *,
        size: int,
        page_size: int,
        swa_page_size: int,
        ratios: Sequence[int],
        device: torch.device | str,
        swa_size: int | None = None,
        replay_requests: int | None = None,
    ) -> None:
        _check_geometry(size, page_size, swa_page_size, ratios)
        swa_capacity = swa_size if replay_requests is None else replay_requests
        if swa_capacity is None or swa_capacity <= 0 or None not in (swa_size, replay_requests):
            raise ValueError("give either a positive swa_size or, for encoder replay, a positive replay_requests")
        self.page_size = page_size
        self.swa_page_size = swa_page_size
        self.ratios = tuple(ratios)
        self.full_to_swa_index_mapping = torch.zeros(size, dtype=torch.int64, device=device)
        self.swa_kv_pool: PackedCache | None = None
        self.request_window: RequestWindow | None = None
        if replay_requests is None:
            self.swa_kv_pool = PackedCache(len(ratios), swa_capacity, swa_page_size, device)
        else:
            self.request_window = RequestWindow(len(ratios), swa_capacity, swa_page_size, device)
        self.extra_buffers = {
            layer: empty_pages(size // ratio, page_size // ratio, device) for layer, ratio in enumerate(ratios) if ratio
        }

    def get_swa_key_page_size(self) -> int:
        return self._swa_cache().page_size

    def get_swa_key_buffer_radix(self, layer: int) -> torch.Tensor:
        return self._swa_cache().buffers[layer]

    def get_extra_key_page_size(self, layer: int) -> int:
        self._require_compressed(layer)
        return self.page_size // self.ratios[layer]

    def get_extra_key_buffer(self, layer: int) -> torch.Tensor:
        self._require_compressed(layer)
        return self.extra_buffers[layer]

    def set_swa_key_buffer(self, layer: int, ids: torch.Tensor, rows: torch.Tensor) -> None:
        cache = self._swa_cache()
        write_rows(cache.buffers[layer], cache.page_size, ids, rows)

    def set_extra_key_buffer(self, layer: int, ids: torch.Tensor, rows: torch.Tensor) -> None:
        write_rows(self.get_extra_key_buffer(layer), self.get_extra_key_page_size(layer), ids, rows)

    def _swa_cache(self) -> PackedCache:
        if self.request_window is not None:
            return self.request_window
        assert self.swa_kv_pool is not None
        return self.swa_kv_pool

    def _require_compressed(self, layer: int) -> None:
        if self.ratios[layer] == 0:
            raise ValueError(f"layer {layer} has ratio 0, and so no compressed cache")


def _check_geometry(size: int, page_size: int, swa_page_size: int, ratios: Sequence[int]) -> None:
    if min(size, page_size, swa_page_size, len(ratios)) <= 0:
        raise ValueError("size, page_size, swa_page_size and the number of layers must be positive")
    if size % page_size:
        raise ValueError(f"size {size} must be whole pages of {page_size}")
    if page_size % swa_page_size:
        raise ValueError(f"swa_page_size {swa_page_size} must divide page_size {page_size}")
    for ratio in ratios:
        require_ratio(ratio)
        if ratio and page_size % ratio:
            raise ValueError(f"ratio {ratio} must divide page_size {page_size}")
