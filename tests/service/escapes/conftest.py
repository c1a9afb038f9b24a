import pytest
from escape_story import Story


@pytest.fixture
def story(tmp_path):
    return Story(tmp_path / "repo")
