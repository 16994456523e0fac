import os
import sys

import pytest

from upright360.engine.nets import feed


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has workers")
@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_workers_give_the_batches_in_order_from_any_start(monkeypatch):
    monkeypatch.setattr(feed.multiprocessing, "cpu_count", lambda: 4)
    batches = feed.Feed(lambda number: (number**2, os.getpid()), 50)
    squares, workers = zip(*map(batches, range(10, 50)), strict=True)
    assert squares == tuple(number**2 for number in range(10, 50))
    assert len(set(workers) - {os.getpid()}) == 3
