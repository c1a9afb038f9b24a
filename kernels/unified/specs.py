"""What one token of a sub-pool holds, and where it lies in a page."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import torch


@dataclass(frozen=True, kw_only=True)
class SubPoolSpec(ABC):
    name: str
    grows: Literal["up", "down"]
    layers: int
    dtype: torch.dtype

    def __post_init__(self) -> None:
        if self.grows not in ("up", "down"):
            raise ValueError(f"sub-pool {self.name!r} must grow 'up' or 'down', got {self.grows!r}")
        for dimension, value in {"layers": self.layers, **self._dimensions()}.items():
            if value <= 0:
                raise ValueError(f"sub-pool {self.name!r}: {dimension} must be positive, got {value}")

    @abstractmethod
    def _dimensions(self) -> dict[str, int]: ...

    @property
    @abstractmethod
    def entry_bytes(self) -> int:
        """One token's bytes over all layers."""

    @property
    @abstractmethod
    def blocks_per_page(self) -> int:
        """How many runs of rows a page holds: one for each dense view."""

    def tokens_per_page(self, page_size: int) -> int:
        return page_size

    def page_bytes(self, page_size: int) -> int:
        return self.tokens_per_page(page_size) * self.entry_bytes


@dataclass(frozen=True, kw_only=True)
class MHASpec(SubPoolSpec):
    heads: int
    head_dim: int
    v_head_dim: int | None = None

    def _dimensions(self) -> dict[str, int]:
        return {"heads": self.heads, "head_dim": self.head_dim, "v_head_dim": self.value_dim}

    @property
    def value_dim(self) -> int:
        return self.head_dim if self.v_head_dim is None else self.v_head_dim

    @property
    def k_row_bytes(self) -> int:
        return self.heads * self.head_dim * self.dtype.itemsize

    @property
    def v_row_bytes(self) -> int:
        return self.heads * self.value_dim * self.dtype.itemsize

    @property
    def entry_bytes(self) -> int:
        return self.layers * (self.k_row_bytes + self.v_row_bytes)

    @property
    def blocks_per_page(self) -> int:
        return 2 * self.layers

    def k_offset(self, layer: int, page_size: int) -> int:
        return layer * page_size * (self.k_row_bytes + self.v_row_bytes)

    def v_offset(self, layer: int, page_size: int) -> int:
        return self.k_offset(layer, page_size) + page_size * self.k_row_bytes


@dataclass(frozen=True, kw_only=True)
class MLASpec(SubPoolSpec):
    rank: int
    rope_dim: int

    def _dimensions(self) -> dict[str, int]:
        return {"rank": self.rank, "rope_dim": self.rope_dim}

    @property
    def row_values(self) -> int:
        return self.rank + self.rope_dim

    @property
    def entry_bytes(self) -> int:
        return self.layers * self.row_values * self.dtype.itemsize

    @property
    def blocks_per_page(self) -> int:
        return self.layers


@dataclass(frozen=True, kw_only=True)
class MambaSpec(SubPoolSpec):
    """One entry is one request's state. `dtype` is that of the convolution states."""

    conv_shapes: tuple[tuple[int, ...], ...]
    temporal_shape: tuple[int, ...]
    temporal_dtype: torch.dtype

    def _dimensions(self) -> dict[str, int]:
        return {f"every dimension of {shape}": min(shape, default=0) for shape, _ in self.states}

    @property
    def states(self) -> list[tuple[tuple[int, ...], torch.dtype]]:
        """Shape and type of each state, in the order in which an entry holds them."""
        return [*((shape, self.dtype) for shape in self.conv_shapes), (self.temporal_shape, self.temporal_dtype)]

    @property
    def entry_bytes(self) -> int:
        return self.layers * sum(math.prod(shape) * dtype.itemsize for shape, dtype in self.states)

    @property
    def blocks_per_page(self) -> int:
        return 1

    def tokens_per_page(self, page_size: int) -> int:
        return 1
