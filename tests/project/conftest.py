import pytest

from tests.project.material import painted_project


@pytest.fixture
def project(tmp_path):
    with painted_project(tmp_path / "work") as opened:
        yield opened
