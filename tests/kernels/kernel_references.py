"""References in float64 and raw bytes, written from the formats' definitions. They use nothing that they check."""

import math

import torch


def e4m3_value(code):
    sign, exponent, mantissa = code >> 7, (code >> 3) & 15, code & 7
    if (exponent, mantissa) == (15, 7):
        return math.nan
    return (-1) ** sign * (mantissa / 8 * 2**-6 if exponent == 0 else (1 + mantissa / 8) * 2 ** (exponent - 7))


E4M3 = torch.tensor([e4m3_value(code) for code in range(256)], dtype=torch.float64)


def unpack(pages, page_size, ids):
    """The rows that packed pages hold for `ids`, as float64 `[len(ids), 512]`."""
    pages = pages.cpu()
    rows = torch.empty(len(ids), 512, dtype=torch.float64)
    for row, token in zip(rows, torch.as_tensor(ids).tolist(), strict=True):
        page, slot = pages[token // page_size], token % page_size
        data = page[slot * 576 :][:576]
        exponents = page[page_size * 576 + slot * 8 :][:7].double() - 127
        row[:448] = E4M3[data[:448].long()] * (2**exponents).repeat_interleave(64)
        row[448:] = data[448:].view(torch.bfloat16).double()
    return rows


def as_fp8(values):
    return values.float().clamp(-448, 448).to(torch.float8_e4m3fn)


def attend(q, rows, sink=None):
    """One query `[H,512]` over `rows[n,512]`: the output, the largest logit and the log of the sum."""
    q, rows = q.cpu().double(), rows.cpu().double()
    if not len(rows):
        return torch.zeros_like(q), torch.full((len(q),), -math.inf), torch.full((len(q),), math.inf)
    scores = q @ rows.T / math.sqrt(512)
    lse = scores.logsumexp(1)
    denominator = lse if sink is None else torch.logaddexp(lse, sink.cpu().double())
    return (scores - denominator[:, None]).exp() @ rows, scores.amax(1), lse


def relative_error(actual, expected):
    """Relative L2 error of the worst query. An absolute tolerance would pass an output of all zeros."""
    actual, expected = actual.cpu().double().flatten(1), expected.cpu().double().flatten(1)
    return ((actual - expected).norm(dim=1) / expected.norm(dim=1).clamp(min=1e-30)).max().item()
