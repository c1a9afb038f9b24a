"""Row counts under bounded replay. The ranks are threads of one real Gloo group."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest import mock

import pytest
import torch
import torch.distributed as dist
from kernel_suite import register_cpu_ci, run_as_script

from suitegate.kernels.data_parallel import Batch, Counts, FoldedBatch, Mode, Replay, Request, gather_counts

register_cpu_ci(est_time=5, suite="unit")

BOTH = Replay(encoder=True, decoder=True)
REQUESTS = [Request(prefix=0, new=200), Request(prefix=50, new=10), Request(prefix=1000, new=3)]


@pytest.mark.parametrize(
    ("mode", "replay", "expected"),
    [
        (Mode.EXTEND, Replay(), (213, 0)),
        (Mode.EXTEND, Replay(encoder=True), (391, 0)),
        (Mode.EXTEND, Replay(decoder=True), (213, 72)),
        (Mode.EXTEND, BOTH, (391, 75)),
        (Mode.DECODE, BOTH, (3, 0)),
        (Mode.VERIFY, BOTH, (213, 0)),
        (Mode.IDLE, BOTH, (0, 0)),
    ],
)
def test_counts(mode, replay, expected):
    assert Batch(mode, REQUESTS, replay).counts() == expected


def test_folding_replays_one_window_but_not_for_a_decoding_request():
    batch = Batch(Mode.EXTEND, [*REQUESTS, Request(prefix=900, new=1, decoding=True)], BOTH)
    assert batch.spans() == [range(200), range(60), range(872, 1003), range(900, 901)]
    late = FoldedBatch(batch, [batch.counts()], 0).late_rows()
    assert late == [*range(72, 200), *range(200, 260), *range(263, 391), 391]


def test_the_folded_batch_checks_its_slot_and_leaves_it_alone():
    gathered = [Counts(1, 0), Counts(213, 72)]
    with pytest.raises(ValueError, match=r"rank 1 announced .*213.* has .*391"):
        FoldedBatch(Batch(Mode.EXTEND, REQUESTS, BOTH), gathered, 1)
    assert gathered == [(1, 0), (213, 72)]


def test_one_trimming_peer_resizes_the_gather_on_every_rank():
    batches = [
        Batch(Mode.DECODE, REQUESTS, BOTH),
        Batch(Mode.EXTEND, [Request(prefix=500, new=2)], BOTH),
        Batch(Mode.IDLE, [], BOTH),
    ]
    store = dist.HashStore()

    def step(rank):
        options = dist.ProcessGroupGloo._Options()
        options._devices, options._timeout = [dist.ProcessGroupGloo.create_device("127.0.0.1")], timedelta(seconds=60)
        group = dist.ProcessGroupGloo(store, rank, len(batches), options)
        folded, seen = FoldedBatch(batches[rank], gather_counts(batches[rank], group), rank), []

        def layer(hidden):
            seen.append(folded.moe_gather(hidden, group).tolist())
            return hidden

        folded.run_layers(1000.0 * rank + torch.arange(folded.moe_rows[rank]), [layer] * 3, first_late_layer=1)
        return seen, folded.moe_rows

    with (
        mock.patch.object(dist, "all_gather", wraps=dist.all_gather) as all_gather,
        mock.patch.object(dist, "all_reduce", wraps=dist.all_reduce) as all_reduce,
        ThreadPoolExecutor(len(batches)) as threads,
    ):
        results = list(threads.map(step, range(len(batches))))
    early, late = [0, 1, 2, *range(1000, 1130)], [0, 1, 2, *range(1002, 1130)]
    assert results == [([early, late, late], [3, 130, 0])] * 3
    assert (len(all_gather.call_args_list), len(all_reduce.call_args_list)) == (3, 9)


def test_full_counts_return_even_when_a_late_layer_fails():
    batch = Batch(Mode.EXTEND, REQUESTS, BOTH)
    folded = FoldedBatch(batch, [batch.counts()], 0)
    with pytest.raises(ValueError, match="expects 316 rows of this rank, got 315"):
        folded.run_layers(torch.zeros(391), [lambda hidden: folded.moe_gather(hidden[1:], None)], first_late_layer=0)
    assert folded.moe_rows == [391]


def test_refusals():
    with pytest.raises(ValueError, match="at least one new token"):
        Batch(Mode.EXTEND, [Request(prefix=4, new=0)], BOTH)
    with pytest.raises(ValueError, match="rank -1 is not among"):
        FoldedBatch(Batch(Mode.IDLE, [], BOTH), [Counts(0, 0)], -1)


if __name__ == "__main__":
    run_as_script(__file__)
