"""The games that tuning plays, which no benchmark does."""

from pursuit_env.game.arrays import Seeds
from pursuit_env.game.random_streams import seed_series

from ...agents.base import Agent
from ...agents.player import Player
from ...evaluation.playing.jobs import Evaluation, game_seeds
from ...evaluation.playing.loop import Watcher
from ...evaluation.protocol import results_of
from ...evaluation.statistics.results import Result


def tuning_result(agent: Agent, purpose: str, seed: int, games: int, watcher: Watcher | None = None) -> Result:
    """Each purpose has a series of hunts of its own. That of "benchmark" is only for reports."""

    def own_series(seed: int, first: int, count: int) -> Seeds:
        return seed_series(seed, purpose, first, count)

    series = game_seeds if purpose == "benchmark" else own_series
    return results_of([Evaluation(Player(agent, agent.rules), "", {}, games, seed, watcher, series=series)])[0]
