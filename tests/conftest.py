import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # as the app does, before torch loads
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    """The real files, which are not part of the project."""
    if not SHARED.is_dir():
        pytest.skip("the folder ../shared is not here")
    return SHARED


@pytest.fixture(scope="session")
def leveller():
    """The shipped network, loaded once."""
    from upright360.engine.upright.leveller import Leveller

    return Leveller("cpu")


@pytest.fixture
def store_path(tmp_path, monkeypatch):
    """The store of adjustments and presets is this test's own."""
    from upright360.engine.jobs import store

    monkeypatch.setattr(store, "user_data_path", lambda *_, **__: tmp_path / "data")
    return store.default_path()
