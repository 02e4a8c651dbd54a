"""Views as planes over the map, for a convolutional network."""

from ..compiling.jit import Array, inline, kernel
from ..rules import Rules
from ..sensors import NOTHING, READINGS
from ..view import BOAT, COL, POOL, READING, REPORT_BOAT, REPORT_COL, REPORT_ROW, ROW

LAND_PLANE, ATTACKER_PLANE, FIRST_CONTACT_PLANE = range(3)
POOL_PLANE = FIRST_CONTACT_PLANE + READINGS - 1
REPORT_PLANE, FIRST_BOAT_PLANE = POOL_PLANE + 1, POOL_PLANE + 2


def boat_bits(rules: Rules) -> int:
    """A boat's number is in binary, because a plane for each of 256 boats would be too many."""
    return (rules.boats or 0).bit_length()


def plane_count(rules: Rules) -> int:
    return FIRST_BOAT_PLANE + 2 * boat_bits(rules) if rules.boats else POOL_PLANE + 1


@inline
def _fill(plane: Array, value: float) -> None:
    for square in range(len(plane)):
        plane[square] = value


@kernel
def write_planes(cols: int, fuel: int, bits: int, land: Array, views: Array, out: Array) -> None:
    """Fill zeroed planes, [slot, plane, square]. `land` is the fixed map, or empty where the views hold their own."""
    squares = out.shape[2]
    for slot in range(len(views)):
        view, planes = views[slot], out[slot]
        own_land = land if len(land) else view[len(view) - squares :]
        for square in range(squares):
            planes[LAND_PLANE, square] = own_land[square]
        planes[ATTACKER_PLANE, view[ROW] * cols + view[COL]] = 1
        if view[READING] != NOTHING:
            _fill(planes[FIRST_CONTACT_PLANE + view[READING] - 1], 1.0)
        _fill(planes[POOL_PLANE], view[POOL] / fuel)
        if bits and view[REPORT_BOAT]:
            planes[REPORT_PLANE, view[REPORT_ROW] * cols + view[REPORT_COL]] = 1
        for bit in range(bits):
            if view[BOAT] >> bit & 1:
                _fill(planes[FIRST_BOAT_PLANE + bit], 1.0)
            if view[REPORT_BOAT] >> bit & 1:
                _fill(planes[FIRST_BOAT_PLANE + bits + bit], 1.0)
