import shutil

from github_shop import SHOP, TAX, played, workspace
from github_standin import StandIn

from suitegate.core.cache import Cache
from suitegate.service.github import runs


def test_a_log_is_read_once_until_the_reader_changes(tmp_path, monkeypatch):
    with StandIn(tmp_path / "github") as github:
        github.push(SHOP)
        run = github.start_run(event="schedule")
        played(github, run, passed=[TAX])
        job = workspace(github, cache=Cache(tmp_path / "cache"))

        def downloads():
            assert runs.read_run(job, job.client.run(run["id"])).passed(TAX)
            return sum(request.endswith("/logs") for request in github.requests)

        assert [downloads(), downloads()] == [1, 1]
        upgraded = shutil.copytree(runs._LOG_READER, tmp_path / "logs")
        (upgraded / "patterns.toml").write_text("# other patterns\n")
        monkeypatch.setattr(runs, "_LOG_READER", upgraded)
        assert downloads() == 2
