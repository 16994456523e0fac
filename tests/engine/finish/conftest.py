import itertools

import pytest

from tests.floors import LEVELLING
from upright360.engine import ExportOptions, Finishing, level, read_picture


@pytest.fixture
def export(tmp_path):
    """Levels a file with some finishing, and reads the result."""
    numbers = itertools.count()

    def run(source, correction=LEVELLING, options=None, suffix=None, **finishing):
        destination = tmp_path / f"export{next(numbers)}{suffix or source.suffix}"
        options = ExportOptions(**options or {})
        finishing = Finishing(**finishing)
        level(source, destination, correction=correction, options=options, finishing=finishing)
        return read_picture(destination)

    return run
