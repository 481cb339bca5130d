"""Any game in Gymnasium, as one learner against an opponent: a single environment, a vector of them, and the ids."""

import warnings
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from fantomes import adapters
from fantomes.adapters import METADATA, Screen
from fantomes.agents import Agent
from fantomes.batch import check_count
from fantomes.errors import FantomesError, brief, known_name
from fantomes.game import ILLEGAL_MOVE
from fantomes.layout import Array
from fantomes.registry import GAMES, make_game
from fantomes.versus import Versus

# Any game as a Gymnasium environment: one learner against an opponent.


def make_versus(
    num_envs: int,
    game: str,
    role: str | None = None,
    opponent: str | Agent = "heuristic",
    seat: int | None = None,
    **options: Any,
) -> Versus:
    """The games behind a registered id, from the arguments of `gymnasium.make`."""
    if "max_episode_steps" in options:  # `gymnasium.make` keeps this one for its wrapper
        raise FantomesError("a batch never truncates, so it has no max_episode_steps; lower the game's own move limit")
    rules = make_game(game, **options)
    if role is not None and seat is not None:
        raise FantomesError(f"seat is not an option here: the learner always plays {role}")
    if seat not in (None, 0, 1):
        raise FantomesError(f"seat should be 0, 1, or None to draw it at each reset; not {brief(seat)}")
    return Versus(rules, num_envs, opponent, seat if role is None else rules.roles.index(role))


def learner_infos(versus: Versus) -> dict[str, Array]:
    """The `info` of every game, key by key."""
    states = versus.states
    forfeited = (states.ending == ILLEGAL_MOVE) & (states.player == versus.seats)
    return {"illegal_move": forfeited, "ending": states.ending.astype(np.int64)}


class VersusEnv(gymnasium.Env[dict[str, Array], Any]):
    metadata = METADATA

    def __init__(self, render_mode: str | None = None, **arguments: Any) -> None:
        self._versus = make_versus(1, **arguments)
        self.game = self._versus.game
        self._screen = Screen(self.game, render_mode)
        self.layout, self.render_mode = self.game.layout, self._screen.mode
        self.metadata = dict(METADATA)  # older vector environments write in it
        self.observation_space = adapters.learner_space(self._versus)
        self.action_space = adapters.action_space(self.game)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        super().reset(seed=seed)
        self._versus.use(self.np_random, seeded=seed is not None)
        self._versus.reset(options)
        return self._show()

    def step(self, action: Any) -> tuple[dict[str, Array], float, bool, bool, dict[str, Any]]:
        versus = self._versus
        if not versus.started or versus.states.ending[0]:
            raise FantomesError("no game is being played; call reset()")
        versus.play([action])
        observation, info = self._show()
        terminated = bool(info["ending"])
        return observation, float(versus.rewards()[0]) if terminated else 0.0, terminated, False, info

    def _show(self) -> tuple[dict[str, Array], dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observation = {key: rows[0] for key, rows in self._versus.observe().items()}
        return observation, {key: rows.item() for key, rows in learner_infos(self._versus).items()}

    def action_masks(self) -> Array:
        return self._versus.action_masks()[0].view(bool)

    def render(self) -> Any:
        """The game as the learner sees it."""
        return self._screen.show(self._versus.states, int(self._versus.seats[0]))

    def close(self) -> None:
        self._screen.close()


# What a vector environment answers for each of its games, as if each were an environment of its own.

_METHODS = ("action_masks", "render", "get_wrapper_attr", "set_wrapper_attr")


class Members:
    def __init__(self, vector: Any, versus: Versus, screen: Screen) -> None:
        self._vector, self._versus, self._screen = vector, versus, screen
        self._attributes: dict[tuple[int, str], Any] = {}  # what users have set, by row and name

    def action_masks(self, row: int) -> Array:
        return self._versus.game.action_mask(self._versus.states.select(row))[0].view(bool)

    def render(self, row: int) -> Any:
        """The game as the learner sees it."""
        return self._screen.show(self._versus.states.select(row), int(self._versus.seats[row]))

    def get_wrapper_attr(self, row: int, name: str) -> Any:
        if (row, name) in self._attributes:
            return self._attributes[row, name]
        if name in _METHODS:
            return partial(getattr(self, name), row)
        return getattr(self._vector, f"single_{name}" if hasattr(self._vector, f"single_{name}") else name)

    def set_wrapper_attr(self, row: int, name: str, value: Any) -> None:
        self._attributes[row, name] = value

    def call(self, rows: Iterable[int], name: str, /, *args: Any, **kwargs: Any) -> list[Any]:
        """Each game's attribute, or what it returns if it is a method."""
        if name not in _METHODS and callable(getattr(type(self._vector), name, None)):
            raise AttributeError(f"the games are one batch, so {name} is for all; each has {', '.join(_METHODS)}")
        found = (self.get_wrapper_attr(row, name) for row in rows)
        return [each(*args, **kwargs) if callable(each) else each for each in found]


# Any game as a native Gymnasium vector environment: one numpy batch.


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
        self.single_observation_space = adapters.learner_space(self._versus)
        self.single_action_space = adapters.action_space(self.game)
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


# Each game's ids in Gymnasium's and PettingZoo's registries.

ENVIRONMENTS: dict[str, dict[str, Any]] = {
    f"fantomes/{(role or name).title()}-v0": {"game": name, "role": role}
    for name, game in GAMES.items()
    for role in game.roles or [None]
}


def register_environments() -> None:
    for env_id, arguments in ENVIRONMENTS.items():
        gymnasium.register(
            env_id,
            entry_point="fantomes.adapters.gymnasium:VersusEnv",
            vector_entry_point="fantomes.adapters.gymnasium:VersusVectorEnv",
            kwargs=arguments,
        )
    if hasattr(pettingzoo, "register"):  # older versions have no registry
        for name in GAMES:
            pettingzoo.register("aec", f"fantomes/{name}-v0", entry_point=f"fantomes.{name}_v0:env")
