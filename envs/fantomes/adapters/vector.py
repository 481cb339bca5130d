"""Any game as a native Gymnasium vector environment: one numpy batch."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from fantomes.adapters import spaces
from fantomes.adapters.screen import METADATA, Screen
from fantomes.adapters.single import learner_infos, make_versus
from fantomes.errors import FantomesError
from fantomes.layout import Array


class VersusVectorEnv(VectorEnv[dict[str, Array], Array, Array]):
    """A game that ended restarts on the next step, whose action for it is ignored."""

    metadata = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(self, num_envs: int = 1, render_mode: str | None = None, **arguments: Any) -> None:
        self._versus = make_versus(num_envs, **arguments)
        self.game = self._versus.game
        self.num_envs, self.layout, self.render_mode = num_envs, self.game.layout, render_mode
        self.single_observation_space = spaces.learner_space(self._versus)
        self.single_action_space = spaces.action_space(self.game)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._screen = Screen(self.game, render_mode)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        if isinstance(seed, list):
            raise FantomesError("the games share one random generator, so seed is one whole number, not a list")
        super().reset(seed=seed)
        self._versus.rng = self.np_random
        if options and "reset_mask" in options:
            self._versus.restart(np.flatnonzero(options["reset_mask"]))
        else:
            self._versus.reset(options)
        return self._show()

    def step(self, actions: Array) -> tuple[dict[str, Array], Array, Array, Array, dict[str, Any]]:
        versus = self._versus
        if not versus.started:
            raise FantomesError("no game is being played; call reset()")
        finished = np.flatnonzero(versus.states.ending)
        versus.play(actions)
        versus.restart(finished)
        observations, infos = self._show()
        return observations, versus.rewards(), versus.states.ending != 0, np.zeros(self.num_envs, bool), infos

    def _show(self) -> tuple[dict[str, Array], dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        infos = learner_infos(self._versus)
        return self._versus.observe(), infos | {f"_{key}": np.ones(self.num_envs, bool) for key in infos}

    def action_masks(self) -> Array:
        return self._versus.action_masks().view(bool)

    def render(self) -> Any:
        """Each game as the learner sees it. The `human` window shows the first."""
        seats = self._versus.seats[: 1 if self.render_mode == "human" else None]
        frames = tuple(self._screen.show(self._versus.states.select(row), int(seat)) for row, seat in enumerate(seats))
        return None if frames[0] is None else frames

    def close_extras(self, **kwargs: Any) -> None:
        self._screen.close()
