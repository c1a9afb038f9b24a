"""The shipped kernels on a GPU, beside torch and torch.compile: `python benchmarks/kernels_speed.py`.

Times are medians of device events, with the L2 cache flushed before each launch. Inputs are random, and each result
is checked against torch before it is timed.
"""

from collections.abc import Callable

import torch
import triton
from triton.testing import do_bench

from suitegate.kernels.ops import packed_format as packed
from suitegate.kernels.ops.gather import gather_rows
from suitegate.kernels.ops.masked_write import masked_write
from suitegate.kernels.ops.page_move import move_pages
from suitegate.kernels.ops.sparse_attention import sparse_attention
from suitegate.kernels.sparse.packing import empty_pages, write_rows

Versions = dict[str, Callable[[], object]]


def report(title: str, work: float, unit: str, versions: Versions) -> dict[str, float]:
    """Time each version, and print `work` over its time."""
    print(title)
    rates = {}
    for name, version in versions.items():
        # The default device is a hook on every tensor call, slow enough to starve a short kernel.
        torch.set_default_device(None)
        milliseconds = do_bench(version, warmup=50, rep=300, return_mode="median")
        torch.set_default_device("cuda")
        rates[name] = work / milliseconds * 1e3
        print(f"  {name:<16}{milliseconds:9.4f} ms {rates[name]:8,.0f} {unit}", flush=True)
    return rates


def report_bandwidth(title: str, moved_bytes: int, versions: Versions) -> None:
    """Bytes read plus bytes written, beside a plain copy that moves as many."""
    source = torch.randint(256, (moved_bytes // 2,), dtype=torch.uint8)
    target = torch.empty_like(source)
    rates = report(title, moved_bytes / 1e9, "GB/s", versions | {"plain copy": lambda: target.copy_(source)})
    print(f"  Triton reaches {rates['Triton'] / rates['plain copy']:.0%} of the plain copy")


def with_compiled(function: Callable[..., object], *arguments: object) -> Versions:
    compiled = torch.compile(function, dynamic=False)
    return {"torch": lambda: function(*arguments), "torch.compile": lambda: compiled(*arguments)}


def torch_attention(q: torch.Tensor, kv: torch.Tensor, indices: torch.Tensor) -> torch.Tensor:
    rows = kv[indices[:, 0], 0]
    weights = ((q @ rows.transpose(1, 2)).float() * 512**-0.5).softmax(dim=-1)
    return weights.to(q.dtype) @ rows


def attention(heads: int, topk: int, queries: int = 4096, rows: int = 32768) -> None:
    q, kv = torch.randn(queries, heads, 512).bfloat16(), torch.randn(rows, 1, 512).bfloat16()
    indices = torch.rand(queries, rows).topk(topk).indices.int()[:, None].contiguous()
    q8, kv8 = packed.to_fp8(q), packed.to_fp8(kv)
    versions = {
        "Triton BF16": lambda: sparse_attention(q, kv, indices).out,
        "Triton Q8KV8": lambda: sparse_attention(q8, kv8, indices).out,
    }
    expected = torch_attention(q, kv, indices).float()
    for version, limit in zip(versions.values(), (0.01, 0.10), strict=True):
        assert (version() - expected).norm() / expected.norm() < limit
    rates = report(
        f"Sparse attention, T={queries} S={rows} H={heads} K={topk}",
        4 * queries * heads * topk * 512 / 1e12,
        "TFLOP/s",
        versions | with_compiled(torch_attention, q, kv, indices),
    )
    print(f"  Q8KV8 is {rates['Triton Q8KV8'] / rates['Triton BF16']:.2f} times as fast as BF16")


def torch_write(
    k: torch.Tensor, v: torch.Tensor, k_buf: torch.Tensor, v_buf: torch.Tensor, loc: torch.Tensor, mask: torch.Tensor
) -> None:
    k_buf[loc[mask]] = k[mask]
    v_buf[loc[mask]] = v[mask]


def write(count: int, slots: int = 262144) -> None:
    k, v = torch.randn(2, count, 8, 128).bfloat16()
    loc, mask = torch.randperm(slots)[:count], torch.randperm(count) % 2 == 0
    ours, theirs = ([torch.zeros(slots, 8, 128, dtype=torch.bfloat16) for _ in "kv"] for _ in range(2))
    masked_write(k, v, *ours, loc, mask)
    torch_write(k, v, *theirs, loc, mask)
    assert all(map(torch.equal, ours, theirs))
    versions = {"Triton": lambda: masked_write(k, v, *ours, loc, mask)}
    versions |= with_compiled(torch_write, k, v, *theirs, loc, mask)
    report_bandwidth(f"Masked write, {count} half-masked rows of 8 x 128 BF16", k.nbytes + v.nbytes, versions)


def torch_move(pages: torch.Tensor, dst: torch.Tensor, src: torch.Tensor) -> None:
    pages[dst] = pages[src]


def move(count: int = 256, page_bytes: int = 2**21) -> None:
    ours = torch.randint(256, (2 * count, page_bytes), dtype=torch.uint8)
    theirs = ours.clone()
    dst, src = torch.randperm(2 * count).view(2, count)
    move_pages(ours, dst, src)
    torch_move(theirs, dst, src)
    assert torch.equal(ours, theirs)
    versions = {"Triton": lambda: move_pages(ours, dst, src, validate=False)}
    versions |= with_compiled(torch_move, theirs.view(torch.int64), dst, src)
    report_bandwidth(f"Page move, {count} pages of 2 MiB", 2 * count * page_bytes, versions)


def torch_gather(pages: torch.Tensor, page_size: int, ids: torch.Tensor) -> torch.Tensor:
    page, slot = ids // page_size, ids % page_size
    data = pages[:, : page_size * 576].unflatten(1, (page_size, 576))[page, slot]
    exponents = pages[:, page_size * 576 : page_size * 584].unflatten(1, (page_size, 8))[page, slot, :7]
    codes = data[:, :448].view(torch.float8_e4m3fn).float().unflatten(1, (7, 64))
    values = (codes * torch.exp2(exponents.float() - 127)[:, :, None]).flatten(1).bfloat16()
    return torch.cat([values, data[:, 448:].view(torch.bfloat16)], dim=1)


def gather(count: int = 131072, rows: int = 524288, page_size: int = 64) -> None:
    pages = empty_pages(rows, page_size, "cuda")
    write_rows(pages, page_size, torch.arange(rows), torch.randn(rows, 512))
    out = torch.empty(count, 1, 512, dtype=torch.bfloat16)
    whole_pages = (torch.randperm(rows // page_size)[:, None] * page_size + torch.arange(page_size)).flatten()
    for order, ids in (("scattered rows", torch.randperm(rows)[:count]), ("whole pages", whole_pages[:count])):
        gather_rows(pages, page_size, ids, out)
        assert torch.equal(out[:, 0], torch_gather(pages, page_size, ids))
        versions = {"Triton": lambda ids=ids: gather_rows(pages, page_size, ids, out)}
        versions |= with_compiled(torch_gather, pages, page_size, ids)
        report_bandwidth(f"Gather to BF16, {count} rows, {order}", count * (584 + 1024), versions)


def main() -> None:
    if not torch.cuda.is_available():
        raise SystemExit("This benchmark needs a CUDA GPU.")
    torch.set_default_device("cuda")
    torch.manual_seed(0)
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, Triton {triton.__version__}")
    attention(heads=64, topk=512)
    attention(heads=128, topk=2048)
    write(65536)
    write(4096)
    move()
    gather()


if __name__ == "__main__":
    main()
