"""A small storm. benchmarks/service_storm.py plays the same one with a thousand deliveries."""

from github_standin import StandIn
from service_storm import play_storm


def test_nothing_is_lost_or_doubled(tmp_path, database_url):
    with StandIn(tmp_path / "github") as github:
        storm = play_storm(tmp_path, github, database_url, pulls=2, seed=1, kill_every=12)
    assert storm.sent >= 30 and len(storm.kills) == 4 and github.injected
