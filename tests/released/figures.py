import pytest


def assert_same_figures(rows, released):
    """Of a sweep's CSV. The first releases took Student's t from a table of three decimals."""
    for row, before in zip(rows, released, strict=True):
        ends = [name for name in before if name.endswith(("_low", "_high"))]
        assert [float(row[name]) for name in ends] == pytest.approx([float(before[name]) for name in ends], abs=0.02)
        assert row | dict.fromkeys([*ends, "version"]) == before | dict.fromkeys([*ends, "version"])
