"""Any game as a Gymnasium environment: one learner against an opponent."""

from typing import Any

import gymnasium
import numpy as np

from fantomes.adapters import spaces
from fantomes.adapters.screen import METADATA, Screen
from fantomes.agents import Agent
from fantomes.errors import FantomesError, brief
from fantomes.game import ILLEGAL_MOVE
from fantomes.layout import Array
from fantomes.registry import make_game
from fantomes.versus import Versus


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
        self.observation_space = spaces.learner_space(self._versus)
        self.action_space = spaces.action_space(self.game)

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
        mask: Array = self._versus.action_masks()[0].view(bool)
        return mask

    def render(self) -> Any:
        """The game as the learner sees it."""
        return self._screen.show(self._versus.states, int(self._versus.seats[0]))

    def close(self) -> None:
        self._screen.close()
