import pytest

from tests.cameras import CORRECTION
from upright360.engine.jobs.job import ExportOptions, level


@pytest.fixture
def export(tmp_path):
    """Levels a file into a new one, by default removing the tilt of the fixtures' scene."""

    def run(source, suffix=None, correction=CORRECTION, **options):
        destination = tmp_path / "out" / source.with_suffix(suffix or source.suffix).name
        options = ExportOptions(overwrite=True, **options)
        return level(source, destination, correction=correction, options=options)

    return run
