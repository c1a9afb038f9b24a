import pytest
from github_shop import SHOP
from github_standin import StandIn
from postgresql import Cluster


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as started:
        yield started


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("cluster").new_database() if request.param == "postgresql" else ""


@pytest.fixture
def github(tmp_path):
    with StandIn(tmp_path / "github") as standin:
        standin.advance(hours=-1)
        standin.push(SHOP, "Start")
        standin.events.clear()
        yield standin
