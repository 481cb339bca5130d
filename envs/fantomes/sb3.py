"""Any game as a native Stable-Baselines3 `VecEnv`: one numpy batch. Importing this module imports torch."""

import time
from collections import defaultdict
from typing import Any

import numpy as np

from fantomes.adapters import METADATA
from fantomes.adapters.gymnasium import ENVIRONMENTS, Members, VersusAdapter, make_versus
from fantomes.errors import FULL_INSTALL, FantomesError, known_name
from fantomes.layout import Array
from fantomes.versus import Versus

try:
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvObs, VecEnvStepReturn
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"fantomes.sb3 needs `pip install stable-baselines3`, or {FULL_INSTALL}") from error

__all__ = ["make_vec_env"]

_GOING_ON = {"illegal_move": False, "ending": 0, "TimeLimit.truncated": False}
_ONLY_IN_SB3 = {"start_index", "monitor_dir", "monitor_kwargs", "wrapper_class", "wrapper_kwargs", "vec_env_cls"}


class VersusVecEnv(VersusAdapter, VecEnv):
    """A game that ends restarts in the same step. Its `info` keeps `terminal_observation` and `episode`."""

    def __init__(self, versus: Versus, render_mode: str | None = None) -> None:
        VersusAdapter.__init__(self, versus, render_mode)
        self._members = Members(self)
        self._lengths = np.zeros(versus.num_envs, np.int64)
        self._made_at = time.time()
        VecEnv.__init__(self, versus.num_envs, *self._spaces(versus))
        self.metadata = dict(METADATA)  # `VecEnv` has put its own there

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        if isinstance(options, list | tuple) and len(options) < self.num_envs:
            raise FantomesError(
                f"set_options takes one dict, or one for each of the {self.num_envs} games, not {len(options)}"
            )
        super().set_options(options)

    def reset(self) -> VecEnvObs:
        self.versus.seed(self._seeds[0])
        alike = defaultdict(list)  # the games with the same options start together
        for row, options in enumerate(self._options[: self.num_envs]):
            alike[repr(options) if options else ""].append(row)
        for rows in alike.values():
            self.versus.reset(self._options[rows[0]], np.array(rows))
            self._lengths[rows] = 0
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = [{"illegal_move": False, "ending": 0} for _ in range(self.num_envs)]
        return self._observe()

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        self._play(self._actions)
        rewards = self.versus.rewards()
        dones = self.versus.terminated.copy()
        finished = np.flatnonzero(dones)
        infos = self.infos_of_step(rewards, finished)
        self.versus.restart(finished)
        return self._observe(), rewards, dones, infos

    def infos_of_step(self, returns: Array, finished: Array) -> list[dict[str, Any]]:
        """Call it once for each step, before the games at `finished` restart."""
        self._lengths += 1
        infos: list[dict[str, Any]] = list(map(dict.copy, [_GOING_ON] * self.num_envs))
        if not len(finished):
            return infos
        final = self.versus.states.select(finished)
        observations = self.game.observe(final, self.versus.seats[finished])
        masks = self.game.action_mask(final)
        columns = self._info_columns()
        forfeits = columns["illegal_move"][finished].tolist()
        endings = columns["ending"][finished].tolist()
        results = returns[finished].tolist()
        lengths = self._lengths[finished].tolist()
        seconds = round(time.time() - self._made_at, 6)
        for index, row in enumerate(finished.tolist()):
            infos[row] = {
                "illegal_move": forfeits[index],
                "ending": endings[index],
                "terminal_observation": {"observation": observations[index], "action_mask": masks[index]},
                "TimeLimit.truncated": False,
                "episode": {"r": results[index], "l": lengths[index], "t": seconds},
            }
        self._lengths[finished] = 0
        return infos

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        if method_name != "action_masks":
            return self._members.call(self._rows(indices), method_name, *args, **kwargs)
        masks = self.action_masks()  # asked for at every step, so all at once
        return list(masks if indices is None else masks[self._rows(indices)])

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [self._members.get_wrapper_attr(row, attr_name) for row in self._rows(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._members.call(self._rows(indices), "set_wrapper_attr", attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """It does a `Monitor`'s job, and SB3 trusts `info["episode"]` over normalised rewards only if it says so."""
        return [wrapper_class is Monitor] * len(self._rows(indices))

    def _rows(self, indices: VecEnvIndices) -> list[int]:
        rows = range(self.num_envs)
        return [rows[index] for index in self._get_indices(indices)]

    def get_images(self) -> list[Array | None]:
        states = self.versus.states
        return [self.game.draw_image(states.select(row), int(seat)) for row, seat in enumerate(self.versus.seats)]

    def render(self, mode: str | None = None) -> Any:
        """All games tiled for `rgb_array`; the first game in the other modes."""
        return super().render(mode) if self.render_mode in (None, "rgb_array") else self.render_game(0)


def make_vec_env(
    env_id: str, n_envs: int = 1, seed: int | None = None, render_mode: str | None = None, **options: Any
) -> VersusVecEnv:
    """`n_envs` games of a Gymnasium id such as `fantomes/Geister-v0`, with the options of `gymnasium.make`."""
    env_id = known_name("environment", str(env_id).removeprefix("fantomes:"), ENVIRONMENTS)
    options = (options.pop("env_kwargs", None) or {}) | options
    refused = sorted(_ONLY_IN_SB3 & options.keys())
    if refused:
        raise FantomesError(
            f"{refused[0]} needs separate environments, and these games are one batch; "
            "wrap it in VecMonitor or another VecEnvWrapper, or use Stable-Baselines3's own make_vec_env"
        )
    env = VersusVecEnv(make_versus(n_envs, **ENVIRONMENTS[env_id], **options), render_mode)
    if seed is not None:  # SB3 would draw one now, which every copy of the environment would then use
        env.seed(seed)
    return env
