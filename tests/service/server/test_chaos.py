"""A small storm. benchmarks/service_chaos.py plays the same one with a thousand deliveries."""

from github_standin import StandIn
from service_chaos import play_storm


def test_nothing_is_lost_or_doubled(tmp_path, database_url):
    with StandIn(tmp_path / "github") as github:
        chaos = play_storm(tmp_path, github, database_url, pulls=2, seed=1, kill_every=(0.5, 3))
    assert chaos.sent >= 30 and len(chaos.kills) == 3 and github.injected
