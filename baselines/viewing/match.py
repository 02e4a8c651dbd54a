"""What goes on in the window, without pygame: who plays, what is shown, and the tally."""

import dataclasses
from typing import Any

from pursuit_env.drawing.scene import Scene, Square
from pursuit_env.game import checks
from pursuit_env.game.rules import from_options
from pursuit_env.game.sensors import READING_COST

from ..agents.base import UnfitError
from ..agents.registry import build
from .watched_game import BELIEF_VIEWS, Leg, WatchedGame

_SECONDS_A_MOVE, _LONGEST_RUN, _SECONDS_BETWEEN_LEGS = 0.07, 1.5, 0.8


class Match:
    """A series of hunts, on seeds that count up. The agent plays them if `watching`, and is otherwise the rival."""

    def __init__(
        self,
        options: dict[str, Any],
        seed: int,
        agent: str,
        agent_options: dict[str, Any],
        *,
        watching: bool = False,
        belief: str = "off",
    ) -> None:
        self._options, self._agent_options = options, agent_options
        self.agent = build(agent, from_options(**options), **agent_options)
        self._moving_target = "roaming" if self.agent.rules.target == "stationary" else self.agent.rules.target
        self.watching, self.paused = watching, False
        self.belief = checks.one_of("belief", belief, BELIEF_VIEWS)
        self.cursor: Square | None = None
        self.scores: dict[int, tuple[int, int]] = {}  # the person's and the agent's, by seed
        self._score_to_beat: int | None = None
        self._begin(WatchedGame(options, seed, self.agent if watching else None))

    def _begin(self, hunt: WatchedGame) -> None:
        self.hunt, self._notice, self._waited = hunt, "", 0.0
        self._run: Leg | None = None

    def _settle(self) -> None:
        """Count a replay. One that is left early is played out, so that leaving dodges no defeat."""
        if self._score_to_beat is not None:
            self.hunt.play_out()
            self.scores[self.hunt.seed] = self._score_to_beat, self.hunt.pool

    def new_hunt(self) -> None:
        self._settle()
        self._score_to_beat = None
        self._begin(WatchedGame(self._options, self.hunt.seed + 1, self.agent if self.watching else None))

    @property
    def can_replay(self) -> bool:
        return self.hunt.outcome is not None and self._run is None

    def replay(self) -> None:
        """The agent takes the hunt that has just ended."""
        if self.can_replay:
            if self.hunt.agent is None:
                self._score_to_beat = self.hunt.pool
            self._begin(WatchedGame(self._options, self.hunt.seed, self.agent))

    def switch_player(self) -> None:
        self.watching = not self.watching
        self.new_hunt()

    def switch_target(self) -> None:
        target = self._moving_target if self.agent.rules.target == "stationary" else "stationary"
        options = self._options | {"target": target}
        try:
            self.agent = build(self.agent.name, from_options(**options), **self._agent_options)
        except UnfitError:
            self._notice = f"{self.agent.name} cannot hunt a {target} target"
        else:
            self._options = options
            self.new_hunt()

    def switch_belief(self) -> None:
        self.belief = BELIEF_VIEWS[(BELIEF_VIEWS.index(self.belief) + 1) % len(BELIEF_VIEWS)]

    def switch_pause(self) -> None:
        self.paused = not self.paused

    def single_step(self) -> None:
        """Pause, after one more leg of the agent's."""
        self.paused = True
        self._finish_run()
        if self.hunt.choice:
            self._go(self.hunt.choice)

    def move_cursor(self, down: int, right: int) -> None:
        (row, col), rules = self.cursor or self.hunt.mark.square, self.hunt.rules
        self.cursor = min(max(row + down, 0), rules.rows - 1), min(max(col + right, 0), rules.cols - 1)

    def confirm(self) -> None:
        """Send the person's attacker to the cursor. During a run, only skip to its end."""
        if self._run:
            self._finish_run()
        elif self.cursor and self._is_persons_turn:
            self._go(self.cursor)

    @property
    def _is_persons_turn(self) -> bool:
        return self.hunt.agent is None and not self.hunt.outcome

    def _go(self, destination: Square) -> None:
        self._run = self.hunt.go(destination, self.hunt.scene(self.belief))
        self._notice, self._waited = "", 0.0

    def _finish_run(self) -> None:
        self._run, self._waited = None, 0.0
        if self.hunt.outcome:
            self._settle()

    def _progress(self, run: Leg) -> float:
        return self._waited / min(_LONGEST_RUN, _SECONDS_A_MOVE * len(run.course))

    def advance(self, seconds: float) -> bool:
        """Let time pass, and say whether the picture has changed."""
        self._waited += seconds
        if self._run:
            if self._progress(self._run) >= 1:
                self._finish_run()
            return True
        if self.hunt.choice and not self.paused and self._waited >= _SECONDS_BETWEEN_LEGS:
            self._go(self.hunt.choice)
            return True
        return False

    def scene(self) -> Scene:
        if self._run:
            return self._run.scene(self._progress(self._run))
        scene = self.hunt.scene(self.belief)
        if self.cursor and self._is_persons_turn:
            return dataclasses.replace(scene, plans=[self.hunt.route(self.cursor)])
        return scene

    def hint(self) -> str:
        """What the leg under the cursor would cost, or what to do next."""
        if self._notice or self._run:
            return self._notice
        if self.hunt.outcome:
            if self._score_to_beat is not None:
                return f"You scored {self._score_to_beat:,} on this hunt"
            return f"Replay gives this hunt to {self.agent.name}" * (self.hunt.agent is None)
        if self.hunt.agent:
            return "Paused" * self.paused
        if self.cursor is None:
            return "Click a destination"
        ticks = max(1, len(self.hunt.route(self.cursor)) - 1)
        if ticks > self.hunt.pool:
            return f"Cost: {ticks:,} to get there, which is more than your fuel"
        return f"Cost: {ticks:,} to get there, and up to {READING_COST} for the reading"

    def tally(self) -> str:
        if not self.scores:
            return ""
        pairs = self.scores.values()
        won, lost = sum(mine > theirs for mine, theirs in pairs), sum(mine < theirs for mine, theirs in pairs)
        mine, theirs = map(sum, zip(*pairs, strict=True))
        return f"You {mine:,}, {self.agent.name} {theirs:,} (won {won}, lost {lost}, drawn {len(pairs) - won - lost})"
