"""Any game in Gymnasium, as one learner against an opponent: a single environment, a vector of them, and the ids."""

import sys
import warnings
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
from gymnasium.spaces import Discrete, Space
from gymnasium.utils.seeding import np_random
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from fantomes.adapters import METADATA, Adapter, observation_space
from fantomes.errors import FantomesError, brief, check_count, known_name
from fantomes.game import ILLEGAL_MOVE, PLAYING, Game
from fantomes.layout import Array
from fantomes.registry import GAMES, make_game
from fantomes.single_versus import SingleVersus
from fantomes.versus import AgentSpec, Opposition, Versus

ENVIRONMENTS: dict[str, dict[str, Any]] = {
    f"fantomes/{(role or name).title()}-v0": {"game": name, "role": role}
    for name, game in GAMES.items()
    for role in game.roles or [None]
}
_METHODS = ("action_masks", "render", "get_wrapper_attr", "set_wrapper_attr")  # of each game in a vector


def register_environments() -> None:
    single = f"{__name__}:VersusEnv"
    vector = f"{__name__}:VersusVectorEnv"
    for env_id, arguments in ENVIRONMENTS.items():
        gymnasium.register(env_id, entry_point=single, vector_entry_point=vector, kwargs=arguments)
    for name in GAMES:
        pettingzoo.register("aec", f"fantomes/{name}-v0", entry_point=f"fantomes.{name}_v0:env")
    # `gymnasium.make` wraps our environment, so a notebook must be told to draw the board within a wrapper.
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell:
        shell.display_formatter.formatters["image/png"].for_type(gymnasium.Wrapper, _board_within)


def _board_within(wrapper: gymnasium.Wrapper[Any, Any, Any, Any]) -> bytes | None:
    return wrapper.unwrapped._repr_png_() if isinstance(wrapper.unwrapped, VersusEnv) else None


def _game_and_side(
    game: str, role: str | None = None, seat: int | None = None, **options: Any
) -> tuple[Game[Any], int | None]:
    """The game behind a registered id and the learner's side in it, from the arguments of `gymnasium.make`."""
    if "max_episode_steps" in options:  # `gymnasium.make` keeps this one for its wrapper
        raise FantomesError("a batch never truncates, so it has no max_episode_steps; lower the game's own move limit")
    rules = make_game(game, **options)
    if role is not None and seat is not None:
        raise FantomesError(f"seat is not an option here: the learner always plays {role}")
    if seat not in (None, 0, 1):
        raise FantomesError(f"seat should be 0, 1, or None to draw it at each reset; not {brief(seat)}")
    return rules, seat if role is None else rules.roles.index(role)


def make_versus(num_envs: int, opponent: AgentSpec = "heuristic", **arguments: Any) -> Versus:
    """The games of a vector environment."""
    game, side = _game_and_side(**arguments)
    return Versus(game, num_envs, opponent, side)


class LearnerAdapter(Adapter):
    """What the single environment and the vector ones share."""

    def _spaces(self, versus: Opposition) -> tuple[Space[Any], Space[Any]]:
        """One game's. The observation space says what it is `made_for`, which SB3 then saves with a model."""
        game = self.game
        role = None
        if game.roles and versus.side is not None and not versus.self_play:
            role = game.roles[versus.side]
        space = observation_space(game)
        vars(space)["made_for"] = {"game": game.name, "options": game.settings(), "role": role}
        return space, Discrete(game.num_actions)


def _seed(env: "VersusEnv | VersusVectorEnv", seed: int | None) -> None:
    """Play with Gymnasium's own generator. One that the user assigned, whose seed reads -1, counts as seeded."""
    if env.versus.seeding.renews(seed) and (seed is not None or env.np_random_seed != -1):
        env._np_random, env._np_random_seed = np_random(seed)
    env.versus.use(env.np_random, seeded=seed is not None)


class VersusEnv(LearnerAdapter, gymnasium.Env[dict[str, Array], Any]):
    """One game of the learner against an opponent."""

    metadata = METADATA

    def __init__(self, render_mode: str | None = None, opponent: AgentSpec = "heuristic", **arguments: Any) -> None:
        game, side = _game_and_side(**arguments)
        self.versus = SingleVersus(game, opponent, side)
        super().__init__(game, render_mode)
        self.observation_space, self.action_space = self._spaces(self.versus)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        _seed(self, seed)
        self.versus.reset(options)
        return self._observe(), {"illegal_move": False, "ending": PLAYING}

    def step(self, action: Any) -> tuple[dict[str, Array], float, bool, bool, dict[str, Any]]:
        versus = self.versus
        if versus.terminated or not versus.started:
            raise FantomesError("no game is being played; call reset()")
        versus.play(versus.single.check_action(action))
        state = versus.state
        info = {"illegal_move": state.ending == ILLEGAL_MOVE and state.player == versus.seat, "ending": state.ending}
        return self._observe(), versus.reward(), versus.terminated, False, info

    def _observe(self) -> dict[str, Array]:
        if self.render_mode == "human":
            self.render()
        return self.versus.observe()

    def action_masks(self) -> Array:
        return self.versus.action_mask().view(bool)

    def render(self) -> Any:
        return self._render(self.versus.single.as_batch(self.versus.state), self.versus.seat)

    def _repr_png_(self) -> bytes:
        return self.game.show(self.versus.single.as_batch(self.versus.state), self.versus.seat)._repr_png_()


class VersusAdapter(LearnerAdapter):
    """What Gymnasium's and SB3's vector environments share: a batch of games, as the learner sees them."""

    def __init__(self, versus: Versus, render_mode: str | None) -> None:
        Adapter.__init__(self, versus.game, render_mode)
        self.versus = versus

    def action_masks(self) -> Array:
        return self.versus.action_masks().view(bool)

    def _play(self, actions: Any) -> None:
        if not self.versus.started:
            raise FantomesError("no game is being played; call reset()")
        self.versus.play(actions)

    def _observe(self) -> dict[str, Array]:
        if self.render_mode == "human":
            self.render_game(0)
        return self.versus.observe()

    def _info_columns(self) -> dict[str, Array]:
        """The `info` of every game, key by key."""
        versus = self.versus
        endings = versus.states.ending * versus.terminated
        forfeited = (endings == ILLEGAL_MOVE) & (versus.states.player == versus.seats)
        return {"illegal_move": forfeited, "ending": endings.astype(np.int64)}

    def _repr_png_(self) -> bytes:
        """The first game, as the learner sees it."""
        return self.game.show(self.versus.states.select(0), int(self.versus.seats[0]))._repr_png_()

    def render_game(self, row: int) -> Any:
        return self._render(self.versus.states.select(row), int(self.versus.seats[row]))


class Members:
    """What a vector environment answers for each of its games, as if each were an environment of its own."""

    def __init__(self, vector: VersusAdapter) -> None:
        self._vector = vector
        self.render = vector.render_game
        self._attributes: dict[tuple[int, str], Any] = {}  # what users have set, by row and name

    def action_masks(self, row: int) -> Array:
        return self._vector.game.action_mask(self._vector.versus.states.select(row))[0].view(bool)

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


class VersusVectorEnv(VectorEnv[dict[str, Array], Array, Array], VersusAdapter):
    """One numpy batch. By default a game that ended restarts on the next step, whose action for it is ignored."""

    metadata = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        **arguments: Any,
    ) -> None:
        VersusAdapter.__init__(self, make_versus(num_envs, **arguments), render_mode)
        self.num_envs = num_envs
        self._members = Members(self)
        self._all_games = np.ones(num_envs, bool)
        mode = autoreset_mode.value if isinstance(autoreset_mode, AutoresetMode) else autoreset_mode
        self.autoreset_mode = AutoresetMode(known_name("autoreset_mode", mode, (each.value for each in AutoresetMode)))
        self.metadata["autoreset_mode"] = self.autoreset_mode
        self.single_observation_space, self.single_action_space = self._spaces(self.versus)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        chosen = _reset_mask(options, self.num_envs)
        if not self.versus.started and not chosen.all():
            raise FantomesError("the first reset() starts every game, so its reset_mask can leave none out")
        _seed(self, _one_seed(seed, self.num_envs))
        if chosen.any():
            self.versus.reset(options, np.flatnonzero(chosen))
        return self._observe(), self._infos(chosen)

    def step(self, actions: Array) -> tuple[dict[str, Array], Array, Array, Array, dict[str, Any]]:
        versus = self.versus
        finished = versus.terminated.nonzero()[0]
        if len(finished) and self.autoreset_mode is AutoresetMode.DISABLED:
            raise FantomesError(f"game {finished[0]} is over; call reset(options={{'reset_mask': terminated}})")
        self._play(actions)
        versus.restart(finished)
        rewards = versus.rewards()
        terminated = versus.terminated.copy()
        final_infos = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and terminated.any():
            final_infos = self._final_infos(terminated)
            versus.restart(np.flatnonzero(terminated))
        return self._observe(), rewards, terminated, np.zeros(self.num_envs, bool), self._infos() | final_infos

    def _infos(self, shown: Array | None = None) -> dict[str, Any]:
        """Under each key the games' values, and under `_key` which of them have one: all, or those `shown`."""
        infos = self._info_columns()
        if shown is None:
            shown = self._all_games
        else:
            infos = {key: values * shown for key, values in infos.items()}
        return infos | {f"_{key}": shown.copy() for key in infos}

    def _final_infos(self, terminated: Array) -> dict[str, Any]:
        observations = self.versus.observe()
        last = np.full(self.num_envs, None)
        for row in np.flatnonzero(terminated):
            last[row] = {key: rows[row].copy() for key, rows in observations.items()}
        final = {"final_obs": last, "final_info": self._infos(terminated)}
        return final | {f"_{key}": terminated.copy() for key in final}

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
        frames = tuple(map(self.render_game, range(1 if self.render_mode == "human" else self.num_envs)))
        return None if frames[0] is None else frames

    def close_extras(self, **kwargs: Any) -> None:
        Adapter.close(self)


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
