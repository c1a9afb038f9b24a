"""Combinations of flags and models that are refused at launch, before any memory is taken."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Model:
    head_dim: int
    v_head_dim: int
    swa_head_dim: int
    swa_v_head_dim: int
    uses_mla: bool = False
    first_late_layer: int = 0
    hash_routed_layers: tuple[int, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Flags:
    platform: str = "cuda"
    page_major: bool = False
    unified_memory: bool = False
    encoder_replay: bool = False
    decoder_replay: bool = False
    dp_attention: bool = False
    attention_tp_size: int = 1
    moe_all_to_all_backend: str | None = None
    prefill_graphs: bool = False


def check_launch(flags: Flags, model: Model) -> None:
    """Raise ValueError, naming the flag, if this model cannot be served with these flags."""
    _check_layout(flags, model)
    if flags.dp_attention and (flags.encoder_replay or flags.decoder_replay):
        _check_data_parallel_replay(flags, model)


def _check_layout(flags: Flags, model: Model) -> None:
    if flags.page_major and not flags.unified_memory:
        raise ValueError("page_major needs unified_memory: only the unified pool has that layout")
    unequal = model.head_dim != model.v_head_dim or model.swa_head_dim != model.swa_v_head_dim
    if flags.unified_memory and unequal and not model.uses_mla:
        raise ValueError(
            "unified_memory needs K and V rows of one width, but this model has "
            f"head_dim={model.head_dim}, v_head_dim={model.v_head_dim}, "
            f"swa_head_dim={model.swa_head_dim}, swa_v_head_dim={model.swa_v_head_dim}; launch without it"
        )


def _check_data_parallel_replay(flags: Flags, model: Model) -> None:
    flag = "encoder_replay" if flags.encoder_replay else "decoder_replay"
    platforms = ("cuda",) if flags.encoder_replay else ("cuda", "rocm")
    if flags.platform not in platforms:
        raise ValueError(f"{flag} with dp_attention runs on {' and '.join(platforms)}, not on {flags.platform}")
    if flags.attention_tp_size > 1:
        raise ValueError(f"{flag} with dp_attention needs attention_tp_size=1, got {flags.attention_tp_size}")
    if flags.moe_all_to_all_backend is not None:
        raise ValueError(f"{flag} with dp_attention cannot use moe_all_to_all_backend={flags.moe_all_to_all_backend}")
    if flags.prefill_graphs:
        raise ValueError(f"{flag} with dp_attention cannot use prefill_graphs: a graph fixes the row counts")
    if flags.decoder_replay and any(layer >= model.first_late_layer for layer in model.hash_routed_layers):
        raise ValueError(
            f"decoder_replay with dp_attention needs the late layers (from {model.first_late_layer}) to follow every "
            f"hash-routed layer (up to {max(model.hash_routed_layers)}): late layers have no gathered token ids"
        )
