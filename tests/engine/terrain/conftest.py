import pytest

from tests.terrains import HOME, write_mountains
from upright360.engine.terrain.dem import Dem


@pytest.fixture(scope="session")
def mountains(tmp_path_factory):
    return write_mountains(tmp_path_factory.mktemp("dem"))


@pytest.fixture(scope="session")
def ground(mountains):
    return Dem(mountains).around(HOME)
