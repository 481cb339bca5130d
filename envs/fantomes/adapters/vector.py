"""Any game as a native Gymnasium vector environment: one numpy batch."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from fantomes.adapters import spaces
from fantomes.adapters.members import Members
from fantomes.adapters.screen import METADATA, Screen
from fantomes.adapters.single import learner_infos, make_versus
from fantomes.batch import check_count
from fantomes.errors import FantomesError, brief, known_name
from fantomes.layout import Array


class VersusVectorEnv(VectorEnv[dict[str, Array], Array, Array]):
    """By default a game that ended restarts on the next step, whose action for it is ignored."""

    metadata = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        **arguments: Any,
    ) -> None:
        self.closed = True  # some Gymnasiums close an environment as it is deleted, even one whose options were refused
        self._versus = make_versus(num_envs, **arguments)
        self.game = self._versus.game
        self._screen = Screen(self.game, render_mode)
        self._members = Members(self, self._versus, self._screen)
        self.num_envs, self.layout, self.render_mode = num_envs, self.game.layout, self._screen.mode
        mode = autoreset_mode.value if isinstance(autoreset_mode, AutoresetMode) else autoreset_mode
        self.autoreset_mode = AutoresetMode(known_name("autoreset_mode", mode, (each.value for each in AutoresetMode)))
        self.metadata = {**METADATA, "autoreset_mode": self.autoreset_mode}
        self.single_observation_space = spaces.learner_space(self._versus)
        self.single_action_space = spaces.action_space(self.game)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.closed = False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        chosen = _reset_mask(options, self.num_envs)
        if not self._versus.started and not chosen.all():
            raise FantomesError("the first reset() starts every game, so its reset_mask can leave none out")
        seed = _one_seed(seed, self.num_envs)
        super().reset(seed=seed)
        self._versus.use(self.np_random, seeded=seed is not None)
        if chosen.any():
            self._versus.reset(options, np.flatnonzero(chosen))
        return self._show(), self._infos(chosen)

    def step(self, actions: Array) -> tuple[dict[str, Array], Array, Array, Array, dict[str, Any]]:
        versus, mode = self._versus, self.autoreset_mode
        if not versus.started:
            raise FantomesError("no game is being played; call reset()")
        finished = np.flatnonzero(versus.states.ending)
        if len(finished) and mode is AutoresetMode.DISABLED:
            raise FantomesError(f"game {finished[0]} is over; call reset(options={{'reset_mask': terminated}})")
        versus.play(actions)
        versus.restart(finished)
        rewards, terminated, final = versus.rewards(), versus.states.ending != 0, {}
        if mode is AutoresetMode.SAME_STEP and terminated.any():
            final = self._final_infos(terminated)
            versus.restart(np.flatnonzero(terminated))
        return self._show(), rewards, terminated, np.zeros(self.num_envs, bool), self._infos() | final

    def _show(self) -> dict[str, Array]:
        if self.render_mode == "human":
            self.render()
        return self._versus.observe()

    def _infos(self, shown: Array | None = None) -> dict[str, Any]:
        """Under each key the games' values, and under `_key` which of them have one: all, or those `shown`."""
        infos = learner_infos(self._versus)
        if shown is None:
            return infos | {f"_{key}": np.ones(self.num_envs, bool) for key in infos}
        return {key: values * shown for key, values in infos.items()} | {f"_{key}": shown.copy() for key in infos}

    def _final_infos(self, terminated: Array) -> dict[str, Any]:
        observations, last = self._versus.observe(), np.full(self.num_envs, None)
        for row in np.flatnonzero(terminated):
            last[row] = {key: rows[row].copy() for key, rows in observations.items()}
        final = {"final_obs": last, "final_info": self._infos(terminated)}
        return final | {f"_{key}": terminated.copy() for key in final}

    def action_masks(self) -> Array:
        return self._versus.action_masks().view(bool)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        if name == "action_masks":  # asked for at every step, so all at once
            return tuple(self.action_masks())
        return tuple(self._members.call(range(self.num_envs), name, *args, **kwargs))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise FantomesError(f"set_attr takes one value, or one for each of the {self.num_envs} games")
        for row, value in enumerate(values):
            self._members.set_wrapper_attr(row, name, value)

    def render(self) -> Any:
        """Each game as the learner sees it. The `human` window shows the first."""
        frames = tuple(map(self._members.render, range(1 if self.render_mode == "human" else self.num_envs)))
        return None if frames[0] is None else frames

    def close_extras(self, **kwargs: Any) -> None:
        self._screen.close()


def _reset_mask(options: dict[str, Any] | None, count: int) -> Array:
    if not options or "reset_mask" not in options:
        return np.ones(count, bool)
    mask = np.asarray(options["reset_mask"])
    if mask.shape != (count,) or not np.isin(mask, (0, 1)).all():
        raise FantomesError(f"reset_mask has one bool for each of the {count} games, not {brief(mask.tolist())}")
    return mask.astype(bool)


def _one_seed(seed: int | Sequence[int | None] | None, count: int) -> int | None:
    """The seed of the one generator. As in Gymnasium, `s` and `[s, s + 1, ...]` mean the same."""
    if not isinstance(seed, Sequence | np.ndarray):
        return None if seed is None else check_count("seed", seed, least=0)
    if len(seed) != count:
        raise FantomesError(f"a list of seeds has one for each of the {count} games, not {len(seed)}")
    given = [check_count("seed", each, least=0) for each in seed if each is not None]
    if not given:
        return None
    if given == list(range(given[0], given[0] + count)):
        return given[0]
    warnings.warn("the games share one random generator: these seeds repeat the batch, not each game", stacklevel=3)
    return int(np.random.SeedSequence(given).generate_state(1, np.uint64)[0])
