"""Any game as a native Stable-Baselines3 `VecEnv`: one numpy batch."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvObs, VecEnvStepReturn

from fantomes.adapters import spaces
from fantomes.adapters.screen import METADATA, Screen
from fantomes.adapters.single import learner_infos
from fantomes.batch import make_rng
from fantomes.layout import Array
from fantomes.versus import Versus


class VersusVecEnv(VecEnv):
    """A game that ends restarts in the same step. Its `info` keeps `terminal_observation` and `episode`."""

    def __init__(self, versus: Versus, render_mode: str | None = None) -> None:
        self.versus, self.game, self.layout = versus, versus.game, versus.game.layout
        self.render_mode, self.metadata = render_mode, METADATA
        self._screen = Screen(versus.game, render_mode)
        self._lengths = np.zeros(len(versus.states), np.int64)
        super().__init__(len(versus.states), spaces.learner_space(versus), spaces.action_space(self.game))

    def reset(self) -> VecEnvObs:
        if self._seeds[0] is not None:
            self.versus.rng = make_rng(self._seeds[0])
        self.versus.reset(self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._lengths[:] = 0
        return self.versus.observe()

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        versus = self.versus
        versus.play(self._actions)
        self._lengths += 1
        rewards, dones = versus.rewards(), versus.states.ending != 0
        infos: list[dict[str, Any]] = [{"illegal_move": False, "ending": 0} for _ in range(self.num_envs)]
        finished = np.flatnonzero(dones)
        if len(finished):
            final = versus.states.select(finished)
            observations, masks = self.game.observe(final, versus.seats[finished]), self.game.action_mask(final)
            columns = (finished, *(c[finished] for c in (rewards, self._lengths, *learner_infos(versus).values())))
            for observation, mask, row, reward, length, illegal, ending in zip(
                observations, masks, *(column.tolist() for column in columns), strict=True
            ):
                infos[row] = {
                    "illegal_move": illegal,
                    "ending": ending,
                    "terminal_observation": {"observation": observation, "action_mask": mask},
                    "TimeLimit.truncated": False,
                    "episode": {"r": reward, "l": length},
                }
            self._lengths[finished] = 0
            versus.restart(finished)
        return versus.observe(), rewards, dones, infos

    def action_masks(self) -> Array:
        return self.versus.action_masks().view(bool)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(f"the games are one batch, whose only per-game method is action_masks: {method_name}")
        masks = self.action_masks()
        return list(masks if indices is None else masks[list(self._get_indices(indices))])

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> list[Array | None]:
        states, seats = self.versus.states, self.versus.seats
        return [self.game.draw_image(states.select(row), int(seat)) for row, seat in enumerate(seats)]

    def render(self, mode: str | None = None) -> Any:
        """All games tiled for `rgb_array`; the first game in the other modes."""
        if self.render_mode == "rgb_array":
            return super().render(mode)
        return self._screen.show(self.versus.states.select(0), int(self.versus.seats[0]))

    def close(self) -> None:
        self._screen.close()
