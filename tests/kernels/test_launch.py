"""Flags and models that are refused at launch."""

from dataclasses import replace

import pytest
from kernel_suite import register_cpu_ci, run_as_script

from suitegate.kernels.launch import Flags, Model, check_launch

register_cpu_ci(est_time=3, suite="unit")

MODEL = Model(
    head_dim=128, v_head_dim=128, swa_head_dim=64, swa_v_head_dim=64, first_late_layer=3, hash_routed_layers=(0, 1, 2)
)


def refusal(model=MODEL, **flags):
    try:
        check_launch(Flags(**flags), model)
    except ValueError as error:
        return str(error)
    return ""


def test_page_major_needs_unified_memory():
    assert "page_major needs unified_memory" in refusal(page_major=True)
    assert not refusal(page_major=True, unified_memory=True)


@pytest.mark.parametrize(
    ("change", "dimensions"),
    [
        ({"head_dim": 192}, "head_dim=192, v_head_dim=128, swa_head_dim=64, swa_v_head_dim=64"),
        ({"swa_v_head_dim": 32}, "head_dim=128, v_head_dim=128, swa_head_dim=64, swa_v_head_dim=32"),
    ],
)
def test_unified_memory_needs_equal_widths_unless_the_model_uses_mla(change, dimensions):
    model = replace(MODEL, **change)
    assert refusal(model, unified_memory=True).startswith("unified_memory")
    assert dimensions in refusal(model, unified_memory=True)
    assert not refusal(model)
    assert not refusal(replace(model, uses_mla=True), unified_memory=True)


@pytest.mark.parametrize("platform", ["cuda", "rocm", "npu"])
@pytest.mark.parametrize("encoder", [False, True])
@pytest.mark.parametrize("decoder", [False, True])
def test_platforms_for_replay_under_data_parallel_attention(platform, encoder, decoder):
    flags = {"platform": platform, "encoder_replay": encoder, "decoder_replay": decoder}
    refused = {"cuda": False, "rocm": encoder, "npu": encoder or decoder}[platform]
    message = refusal(dp_attention=True, **flags)
    assert message.endswith(f"not on {platform}") if refused else not message
    assert not refusal(**flags)


@pytest.mark.parametrize("replay", ["encoder_replay", "decoder_replay"])
@pytest.mark.parametrize(
    ("flag", "value"), [("attention_tp_size", 2), ("moe_all_to_all_backend", "deepep"), ("prefill_graphs", True)]
)
def test_flags_that_replay_excludes(replay, flag, value):
    message = refusal(dp_attention=True, **{replay: True, flag: value})
    assert replay in message and flag in message
    assert not refusal(dp_attention=True, **{flag: value})


def test_late_layers_must_follow_the_hash_routed_ones():
    model = replace(MODEL, first_late_layer=2)
    assert "hash-routed" in refusal(model, dp_attention=True, decoder_replay=True)
    assert not refusal(model, dp_attention=True, encoder_replay=True)


if __name__ == "__main__":
    run_as_script(__file__)
