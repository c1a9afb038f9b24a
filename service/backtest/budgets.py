"""What a plan would run under a budget, found without ranking its tests again."""

from msgspec.structs import replace

from ...suites.planning.budget import Budget
from ...suites.planning.plan import Placement, Plan, PlannedTest
from ...suites.registry.model import Registry


def within(plan: Plan, budget: Budget, registry: Registry) -> Plan:
    """The statuses of the tests are those of `select --budget`; the shards and the totals are left as they were."""
    ranked, direct = {test.path: test.suites for test in plan.tests}, {test.path for test in plan.tests if test.direct}
    limited = budget.apply(ranked, direct, registry, plan.full_seconds, plan.full_gpu_seconds)
    return replace(plan, tests=tuple(_placed(test, limited[test.path]) for test in plan.tests))


def _placed(test: PlannedTest, places: list[Placement]) -> PlannedTest:
    waits = test.status == "run" and all(place.status != "run" for place in places)
    return replace(test, suites=tuple(places), status="deferred" if waits else test.status)
