"""`autospec`, and mocks with a spec, as the code under test uses them. pytest confirms each verdict."""

import pytest
from drift_scenarios import Verdicts
from gitrepo import GitRepo

CODE = """
class Ring:
    def __init__(self, size): self.size = size
class Pool:
    layout = "paged"
    def __init__(self, size, spare: Ring | None): self.size, self.ring, self.spare = size, Ring(size), spare
    def rows(self, layer): return self.ring.size
    def clear(self): self.size = 0
    @property
    def half(self): return self.size // 2
    def __len__(self): return self.size
def use(pool): return USE
---
from suitegate.fakes import autospec
def test(): pool = FAKE; real.use(pool)
"""
# By name: the fake, what the code does with it, and the rule and member that are reported.
CASES = {
    "unset_field": ("autospec(real.Pool)", "pool.size", "unset-value", "`size`"),
    "unset_behind_getattr": ("autospec('REAL.Pool')", "getattr(pool, 'size', 0)", "unset-value", "`size`"),
    "unset_result": ("autospec(real.Pool)", "pool.rows(0)", "unset-value", "`rows`"),
    "unset_in_an_accessor": ("autospec(real.Pool, real=True)", "pool.rows(0)", "unset-value", "`ring__size`"),
    "unset_in_a_property": ("autospec('REAL.Pool', real=['half'])", "pool.half", "unset-value", "`size`"),
    "unset_optional": ("autospec(real.Pool)", "pool.spare", "unset-value", "`spare`"),
    "unset_special": ("autospec(real.Pool)", "len(pool)", "unset-value", "`__len__`"),
    "absent": ("autospec(real.Pool)", "pool.width", "missing-member", "`width`"),
    "assigned_absent": ("autospec(real.Pool); pool.width = 1", "0", "missing-member", "`width`"),
    "wrong_call": ("autospec(real.Pool, rows=1); pool.rows(row=0)", "0", "signature-mismatch", "`row`"),
    "spec_set": ("mock.Mock(spec_set=real.Pool); pool.width = 1", "0", "missing-member", "`width`"),
    "mocked_constructor": ("mock.create_autospec(real.Ring); pool(1, 2)", "0", "signature-mismatch", "takes 2"),
    "given": ("autospec(real.Pool, size=1, rows=lambda layer: 1)", "pool.size, pool.rows(0)", None, None),
    "given_later": (
        "autospec(real.Pool); pool.ring.size = 1; pool.rows.return_value = 2",
        "pool.ring.size, pool.rows(0)",
        None,
        None,
    ),
    "given_by_path": (
        "autospec(real.Pool, real=True, ring__size=1, spare__size=1)",
        "pool.rows(0), pool.spare.size",
        None,
        None,
    ),
    "given_through_vars": ("autospec(real.Pool); vars(pool)['width'] = 1", "pool.width", None, None),
    "given_by_a_patch": (
        "autospec(real.Pool, size=1); mock.patch.object(pool, 'rows').start()",
        "pool.rows(0)",
        None,
        None,
    ),
    "needs_nothing": (
        "autospec(real.Pool)",
        "pool.layout, pool.clear(), pool.mock_calls, hasattr(pool, 'x')",
        None,
        None,
    ),
    "copied": ("copy.copy(autospec(real.Pool, size=1))", "isinstance(pool, Pool) or pool.width, pool.size", None, None),
    "mocked_instance": ("mock.create_autospec(real.Pool, instance=True)", "pool.rows(0)", None, None),
}


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    scenarios = {name: CODE.replace("FAKE", fake).replace("USE", use) for name, (fake, use, _, _) in CASES.items()}
    return Verdicts(GitRepo(tmp_path_factory.mktemp("strict") / "repo"), scenarios)


@pytest.mark.parametrize("name", CASES)
def test_the_check_agrees_with_the_run(verdicts, name):
    _, _, rule, member = CASES[name]
    found = verdicts.findings(name)
    assert [finding["rule"] for finding in found] == [rule] * bool(rule)
    assert all(member in finding["message"] for finding in found)
    assert bool(verdicts.failures(name)) == bool(rule)
