"""The native Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from .env import NotStartedError, PursuitEnv
from .game import checks, stepping
from .game.actions import ACTIONS
from .game.arrays import Flags, Floats, Seeds
from .game.batch import Batch, Step
from .game.random_streams import seed_word
from .game.rules import from_options
from .game.stepping import RESTARTED, TERMINATED, TRUNCATED
from .infos import Infos, campaign_infos, hunt_infos, same_step_infos
from .observations import Observer
from .rendering import Renderer, slot_scene

_WHEN_OVER = {
    AutoresetMode.NEXT_STEP: stepping.RESTART_NEXT_STEP,
    AutoresetMode.SAME_STEP: stepping.RESTART_SAME_STEP,
    AutoresetMode.DISABLED: stepping.REFUSE,
}


class PursuitVectorEnv(gym.vector.VectorEnv):
    """Many games of `PursuitEnv`, stepped by one compiled call. It equals `SyncVectorEnv` step for step.

    `threads` splits each step between threads, which pays from a few thousand envs on.
    """

    def __init__(
        self,
        num_envs: int = 1,
        *,
        observation: str = "sensors",
        actions: str = "cell",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        threads: int = 1,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.num_envs = checks.whole_number("num_envs", num_envs, 1)
        self.rules = from_options(**options)
        self.observation_kind, self.action_kind = observation, checks.one_of("actions", actions, ACTIONS)
        if not isinstance(autoreset_mode, AutoresetMode):
            checks.one_of("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self._renderer = Renderer(render_mode, PursuitEnv.metadata | {"autoreset_mode": self.autoreset_mode})
        self.render_mode, self.metadata = render_mode, self._renderer.metadata
        unlimited = max_episode_steps in (None, -1)
        self._observer = Observer(self.rules, observation, self.num_envs)
        self._is_plain = self._observer.is_plain and render_mode != "human"  # one test a step serves both
        self._batch = Batch(
            self.rules,
            self.num_envs,
            offsets=actions == "offset",
            full_view=observation == "state",
            when_over=_WHEN_OVER[self.autoreset_mode],
            max_legs=None if unlimited else checks.whole_number("max_episode_steps", max_episode_steps, 1, 2**31),
            threads=threads,
        )
        self.single_observation_space = self._observer.space()
        self.single_action_space = gym.spaces.Discrete(self._batch.action_count)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._same_step = self.autoreset_mode is AutoresetMode.SAME_STEP
        self._infos = campaign_infos if self.rules.boats else hunt_infos
        self._started = False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Env `i` takes `seed + i`, or `seed[i]`. `options["reset_mask"]` restarts only some envs."""
        mask = self._checked_mask((options or {}).get("reset_mask"))
        slots = np.flatnonzero(mask)
        self._batch.start(slots, self._seeds(seed)[slots], options)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        self._started = True
        views = self._batch.views()
        self._observer.follow(views, mask, mask)
        self._show()
        return self._observer.encode(views), {}

    def _checked_mask(self, mask: Any) -> Flags:
        if mask is None:
            return np.ones(self.num_envs, np.bool_)
        if not isinstance(mask, np.ndarray) or mask.dtype != np.bool_:
            raise TypeError(f"reset_mask must be a numpy array of booleans, not {mask!r}")
        if mask.shape != (self.num_envs,):
            raise ValueError(f"reset_mask must have shape ({self.num_envs},), not {mask.shape}")
        if not self._started and not mask.all():
            raise NotStartedError("the first reset must start every env: leave out reset_mask")
        return mask.copy()

    def _seeds(self, seed: Any) -> Seeds:
        if self._started:
            seeds = stepping.next_seeds(self._batch.episodes)
        else:
            seeds = self.np_random.integers(2**64, size=self.num_envs, dtype=np.uint64)
        if seed is None:
            return seeds
        if not isinstance(seed, list | tuple | range | np.ndarray):
            first = checks.whole_number("seed", seed, 0)
            seed = range(first, first + self.num_envs)
        if len(seed) != self.num_envs:
            raise ValueError(f"a list of seeds needs one for each of the {self.num_envs} envs, not {len(seed)}")
        for slot, given in enumerate(seed):
            if given is not None:
                seeds[slot] = seed_word(given)
        return seeds

    def step(self, actions: Any) -> tuple[Any, Floats, Flags, Flags, Infos]:
        if self._same_step:
            observations, finals, step = self._step_with_finals(actions)
            rewards, flags = step[3:5]
            infos = same_step_infos(self._infos(step) if step[0] else {}, finals, flags[RESTARTED], self.rules)
            return observations, rewards, flags[TERMINATED], flags[TRUNCATED], infos
        if not self._started:
            raise NotStartedError
        step = self._batch.step(actions)
        observations, flags = step[1], step[4]
        if not self._is_plain:
            self._observer.follow(observations, flags[RESTARTED])
            observations = self._observer.encode(observations)
            self._show()
        return observations, step[3], flags[TERMINATED], flags[TRUNCATED], self._infos(step) if step[0] else {}

    def _step_with_finals(self, actions: Any) -> tuple[Any, Any, Step]:
        """A same-step step: the observations, the last one of each episode that ended, and all that the batch gave."""
        if not self._started:
            raise NotStartedError
        step = self._batch.step(actions)
        views, final_views, restarted, observer = step[1], step[2], step[4][RESTARTED], self._observer
        if observer.beliefs is None:
            finals = observer.encode(final_views[restarted])
        else:
            np.copyto(final_views, views, where=~restarted[:, None])
            observer.follow(final_views, np.zeros_like(restarted))
            finals = observer.encode(final_views)[restarted]
            observer.follow(views, restarted, restarted)
        if not self._is_plain:
            self._show()
        return observer.encode(views), finals, step

    def action_masks(self) -> Flags:
        """[env, action]: True for each action that names a water cell."""
        if not self._started and (self.action_kind == "offset" or self.rules.generated):
            raise NotStartedError
        return self._batch.masks()

    def _show(self) -> None:
        if self.render_mode == "human":
            self.render()

    def render(self) -> Any:
        """A frame for each env. The window of "human" shows the first."""
        if self.render_mode is None:
            return None
        if not self._started:
            raise NotStartedError
        scenes = (slot_scene(self._batch, slot, self._observer.beliefs) for slot in range(self.num_envs))
        frames = map(self._renderer.render, scenes)
        return next(frames) if self.render_mode == "human" else tuple(frames)

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_batch"):  # the constructor may have refused an option
            self._batch.close()
            self._renderer.close()
