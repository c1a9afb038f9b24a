"""The scratch repository's pull requests, oldest first. After the last, its code is the shipped workload's."""

from typing import NamedTuple

POOL = "serving/sparse/pool.py"
BACKEND = "serving/sparse/backend.py"
WRITE_KERNEL = "serving/ops/masked_write.py"
FAKE = "tests/fake_pool.py"
POOL_TEST = "tests/test_sparse_pool.py"
PREFILL_TEST = "tests/test_prefill_backend.py"
WRITE_TEST = "tests/test_jit_masked_write.py"
UNDISPATCHED_SUITE = "kernel-unit-1-gpu-small"


class Edit(NamedTuple):
    """Every `before` in the file becomes `after`."""

    path: str
    before: str
    after: str

    def reverse(self) -> "Edit":
        return Edit(self.path, self.after, self.before)


class PullRequest(NamedTuple):
    number: int
    hours: float  # from the repository's first commit to the merge
    title: str
    edits: tuple[Edit, ...]


class Incident(NamedTuple):
    culprit: PullRequest
    fix: PullRequest
    test: str
    suite: str  # the test's, at the culprit
    error: str
    bystander: PullRequest | None = None  # the unrelated change that first met the failure


def _insert(path: str, text: str, *, above: str) -> Edit:
    return Edit(path, above, text + above)


def _rename(*paths: str) -> tuple[Edit, ...]:
    return tuple(Edit(path, "swa_window_size", "swa_page_size") for path in paths)


RENAME = Incident(
    culprit=PullRequest(101, 24, "Rename swa_window_size to swa_page_size", _rename(POOL, BACKEND, POOL_TEST)),
    bystander=PullRequest(
        102,
        25,
        "Move pages in larger blocks",
        (Edit("serving/ops/page_move.py", "BLOCK_BYTES = 4096", "BLOCK_BYTES = 8192"),),
    ),
    fix=PullRequest(103, 29, "Fix the fake pool after the rename", _rename(FAKE)),
    test=PREFILL_TEST,
    suite="sparse-prefill",
    error="'FakePool' object has no attribute 'swa_page_size'",
)

_ACCESSOR = "    def get_swa_key_page_size(self) -> int:\n        return self._swa_cache().page_size\n\n"
_FAKE_ACCESSOR = "    def get_swa_key_page_size(self):\n        return self.swa_kv_pool.page_size\n\n"
_ACCESSOR_TEST = """\
def test_the_window_s_page_size_is_known_with_and_without_a_request_window():
    assert make_pool().get_swa_key_page_size() == 64
    assert make_pool(swa_page_size=32, swa_size=None, replay_requests=2).get_swa_key_page_size() == 32


"""

ACCESSOR = Incident(
    culprit=PullRequest(
        105,
        459,
        "Ask the pool for the window's page size",
        (
            _insert(POOL, _ACCESSOR, above="    def get_swa_key_buffer_radix"),
            Edit(BACKEND, "self.pool.swa_kv_pool.page_size", "self.pool.get_swa_key_page_size()"),
            _insert(POOL_TEST, _ACCESSOR_TEST, above='@pytest.mark.parametrize(("layer", "page_size")'),
        ),
    ),
    bystander=PullRequest(
        106,
        459.5,
        "Write wide rows in fewer steps",
        (Edit(WRITE_KERNEL, "MAX_BLOCK = 2048", "MAX_BLOCK = 4096"),),
    ),
    fix=PullRequest(
        107,
        462,
        "Fix the fake pool: add get_swa_key_page_size",
        (_insert(FAKE, _FAKE_ACCESSOR, above="    def get_swa_key_buffer_radix"),),
    ),
    test=PREFILL_TEST,
    suite="sparse-prefill",
    error="'FakePool' object has no attribute 'get_swa_key_page_size'",
)

_CONSTANT_N = (
    _insert(WRITE_KERNEL, "    N: tl.constexpr,\n", above="    K_ROW: tl.constexpr,\n"),
    Edit(WRITE_KERNEL, "    if wanted & ", "    if (row < N) & wanted & "),
    _insert(WRITE_KERNEL, "        N=len(loc),\n", above="        K_ROW=k.shape[1],\n"),
    Edit(WRITE_TEST, 'suite="jit-kernel"', f'suite="{UNDISPATCHED_SUITE}"'),
)

RECOMPILE = Incident(
    culprit=PullRequest(108, 480, "Bound the masked write by its batch size", _CONSTANT_N),
    fix=PullRequest(
        109,
        484,
        "Compile the masked write once, and test it in a dispatched suite",
        tuple(edit.reverse() for edit in _CONSTANT_N),
    ),
    test=WRITE_TEST,
    suite=UNDISPATCHED_SUITE,
    error="2 compilations instead of one",
)

_QUIET = PullRequest(
    104,
    200,
    "Say why prefill graphs are refused",
    (Edit("serving/launch.py", 'use prefill_graphs")', 'use prefill_graphs: a graph fixes the row counts")'),),
)

# Only the dashboard shows this one, and its fix has not merged.
_RENAMED = [Edit(path, "get_swa_key_page_size", "get_window_page_size") for path in (POOL, BACKEND, POOL_TEST, FAKE)]
ONGOING = Incident(
    culprit=PullRequest(114, 484.3, "Shorten the name of the window's page size", tuple(_RENAMED[:-1])),
    fix=PullRequest(115, 490, "Rename it in the fake pool too", tuple(_RENAMED[-1:])),
    test=PREFILL_TEST,
    suite="sparse-prefill",
    error="'FakePool' object has no attribute 'get_window_page_size'",
)

INCIDENTS = (RENAME, ACCESSOR, RECOMPILE)
PULL_REQUESTS = sorted(
    [_QUIET, *(pull for each in INCIDENTS for pull in (each.culprit, each.bystander, each.fix) if pull)]
)
