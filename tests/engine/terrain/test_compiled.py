import sys

import pytest

from upright360.engine.terrain.compiled import compiled


@pytest.mark.parametrize("is_frozen", [True, False])
def test_code_without_a_source_file_compiles(monkeypatch, tmp_path, is_frozen):
    """A bundle has no source files; and where no cache can be kept, none is needed."""
    monkeypatch.setattr(sys, "frozen", is_frozen, raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    names = {"__name__": __name__}
    exec(compile("def twice(x): return 2 * x", "bundled/twice.py", "exec"), names)
    assert compiled(names["twice"])(21) == 42
    if sys.platform == "linux":
        assert bool(list(tmp_path.rglob("*.nbi"))) == is_frozen
