"""What a plan would run under a budget, found without ranking its tests again."""

from msgspec.structs import replace

from ...suites.budget import Budget
from ...suites.plan import Plan, PlannedTest
from ...suites.registry import Registry


def within(plan: Plan, budget: Budget, registry: Registry) -> Plan:
    """The statuses of the tests are those of `select --budget`; the shards and the totals are left as they were."""
    left = budget.seconds(plan.full_gpu_seconds or plan.full_seconds)
    limited: dict[str, PlannedTest] = {}
    for test in sorted(plan.tests, key=lambda test: not test.direct):
        places = list(test.suites)
        for at, place in enumerate(places):
            if place.status == "run" and (registry.suites[place.backend, place.name].gpus or not plan.full_gpu_seconds):
                if test.direct or place.seconds <= left:
                    left -= place.seconds
                else:
                    places[at] = replace(place, status="deferred")
        waits = test.status == "run" and all(place.status != "run" for place in places)
        limited[test.path] = replace(test, suites=tuple(places), status="deferred" if waits else test.status)
    return replace(plan, tests=tuple(limited[test.path] for test in plan.tests))
