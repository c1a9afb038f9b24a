import pytest
from busy_month import PLAIN, SICK, Month, share


@pytest.mark.parametrize("seed", range(3))
def test_a_month_with_flakes_a_sick_runner_and_two_breaks(seed):
    month = Month(seed)
    assert {truth for truth, _ in month.final} == {"author", "main", "flake", "runner"}
    # Only the very first sighting of a flake that looks like an ordinary fault cannot be told from one.
    assert list(month.wronged.values()) in ([], [PLAIN])
    assert month.excused["flake"] and not month.excused["main"] and not month.excused["author"]
    assert month.named == {SICK}
    assert month.final["author", "this-change"] > month.final["author", "unknown"]
    assert share(month.final, "unknown") < 0.2
