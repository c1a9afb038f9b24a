import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def _isolated_from_the_machine(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SUITEGATE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        for who in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{who}_NAME", "Test")
            patch.setenv(f"GIT_{who}_EMAIL", "test@example.com")
        yield


@pytest.fixture
def repo(tmp_path):
    from gitrepo import GitRepo  # here, so that the kernel suites do not depend on the command line

    return GitRepo(tmp_path / "repo")
