"""A program written against a release keeps working: the surface may grow, and never shrinks."""

import io

from tests.formats import surface


def test_all_that_was_released_is_still_there(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"0\n" * 9)))
    present = {*surface.flags(), *surface.config(), *surface.outputs(cli, tmp_path)}
    present |= {*surface.python("main.safetensors")}
    on_a_cluster = "tag ray/"  # The tests on real Ray look for these.
    assert [
        line for line in surface.RELEASED if line not in present and on_a_cluster not in line
    ] == []
