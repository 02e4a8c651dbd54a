"""What one cycle's readings say about the target's cell."""

from pursuit_env.game.compiling.jit import Array, kernel
from pursuit_env.game.sea import Atlas, sea_of
from pursuit_env.game.sensors import likelihood


@kernel
def weigh(records: Array, atlas: Atlas, cells: Array, readings: Array, weights: Array) -> None:
    """Multiply each cell's weight by the probability of the readings taken at `cells`, were the target there."""
    sea = sea_of(atlas, 0)
    for target in range(len(weights)):
        for index, cell in enumerate(cells):
            weights[target] *= (cell != target) * likelihood(records[0], sea, cell, target, readings[index])
            if weights[target] == 0:
                break
