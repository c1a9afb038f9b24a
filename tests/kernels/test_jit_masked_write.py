"""The masked write, against torch, byte for byte."""

import inspect
from unittest import mock

import pytest
import torch
from kernel_suite import DEVICE, ON_GPU, random_ids, random_values, register_cuda_ci, run_as_script, same_bytes

from suitegate.kernels.ops.masked_write import masked_write, masked_write_kernel

register_cuda_ci(est_time=10, suite="jit-kernel")


def arguments(count, heads=2, k_dim=64, v_dim=64, dtype=torch.bfloat16):
    """K and V are slices of one projection, so their rows are not adjacent."""
    k, v = random_values(count, heads * (k_dim + v_dim), seed=count, dtype=dtype).split(
        [heads * k_dim, heads * v_dim], dim=1
    )
    return {
        "k": k.unflatten(1, (heads, k_dim)),
        "v": v.unflatten(1, (heads, v_dim)),
        "k_buf": random_values(80, heads, k_dim, seed=1, dtype=dtype),
        "v_buf": random_values(80, heads, v_dim, seed=2, dtype=dtype),
        "loc": random_ids(count, 80, seed=3),
        "mask": torch.arange(count, device=DEVICE) % 3 != 1,
    }


def assert_equals_torch(given):
    written = given["mask"] & (given["loc"] >= 0) & (given["loc"] < 80)
    expected = {name: given[f"{name}_buf"].clone() for name in "kv"}
    for name, buffer in expected.items():
        buffer.view(torch.uint8)[given["loc"][written]] = given[name].contiguous().view(torch.uint8)[written]
    masked_write(**given)
    assert same_bytes(given["k_buf"], expected["k"]) and same_bytes(given["v_buf"], expected["v"])


def specialisation(args, kwargs):
    """The interpreter compiles nothing, so read from the signature what would decide a compilation."""
    parameters = inspect.signature(masked_write_kernel.fn).parameters
    given = dict(zip(parameters, args, strict=False)) | kwargs
    return tuple(
        given[name] if "constexpr" in str(parameter.annotation) else (given[name] == 1, given[name] % 16 == 0)
        for name, parameter in parameters.items()
        if isinstance(given[name], int)
    )


def test_every_batch_size_is_exact_and_shares_one_compilation():
    launches, run = [], masked_write_kernel.run

    def watch(*args, **kwargs):
        compiled = run(*args, **kwargs)
        launches.append(compiled.hash if ON_GPU else specialisation(args, kwargs))

    with mock.patch.object(masked_write_kernel, "run", watch):
        for count in (17, 33):
            assert_equals_torch(arguments(count))
        compilations = len(set(launches))
        assert compilations == 1, f"{compilations} compilations instead of one"
        for count in (1, 16):
            assert_equals_torch(arguments(count))
    assert (len(launches), len(set(launches))) == (4, 1)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float8_e4m3fn])
@pytest.mark.parametrize(("heads", "k_dim", "v_dim"), [(8, 128, 128), (3, 24, 10), (24, 128, 192)])
def test_widths_and_types(heads, k_dim, v_dim, dtype):
    assert_equals_torch(arguments(9, heads, k_dim, v_dim, dtype))


def test_ids_outside_the_buffers_and_empty_batches_write_nothing():
    given, backing = arguments(4), random_values(2, 82, 2, 64, seed=4)
    before = backing.clone()
    given |= {"k_buf": backing[0, 1:81], "v_buf": backing[1, 1:81]}
    masked_write(**given | {"loc": torch.tensor([-1, 5, 80, -1], dtype=torch.int32, device=DEVICE)})
    masked_write(**given | {name: given[name][:0] for name in ("k", "v", "loc", "mask")})
    assert same_bytes(backing, before)


@pytest.mark.skipif(not ON_GPU, reason="needs 8 GiB of GPU memory")
def test_offsets_past_two_to_the_31():
    k_buf, v_buf = torch.zeros(2, 2**21 + 8, 8, 128, dtype=torch.bfloat16, device=DEVICE)
    k, v = random_values(2, 1, 8, 128, seed=5)
    loc = torch.tensor([2**21 + 5], dtype=torch.int32, device=DEVICE)
    masked_write(k, v, k_buf, v_buf, loc, loc > 0)
    assert torch.equal(k_buf[loc], k) and torch.equal(v_buf[loc], v)


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("k_buf", lambda buffer: buffer.unflatten(0, (20, 4)), "dense 3-D view"),
        ("v_buf", lambda buffer: buffer[::2], "dense 3-D view"),
        ("k", lambda rows: rows.float(), "k must be torch.bfloat16"),
        ("v", lambda rows: rows[:, :1], "v must be"),
        ("loc", lambda loc: loc.float(), "int32 or int64"),
        ("mask", lambda mask: mask[1:], "5 booleans"),
        ("loc", lambda loc: loc.to("meta"), "one device"),
    ],
)
def test_refusals(name, spoil, message):
    given = arguments(5)
    with pytest.raises(ValueError, match=message):
        masked_write(**given | {name: spoil(given[name])})


if __name__ == "__main__":
    run_as_script(__file__)
