"""One game in which an opponent answers the learner. With the same seed, it plays as a `Versus` of one game does."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fantomes.actions import random_action
from fantomes.agents import RandomAgent
from fantomes.game import PLAYING, Game, States
from fantomes.layout import Array
from fantomes.match import tell_results
from fantomes.single import SingleGame
from fantomes.versus import AgentSpec, Opposition


class SingleVersus(Opposition):
    """The core of the single Gymnasium environment and of the Parallel one."""

    def __init__(self, game: Game[Any], opponent: AgentSpec, side: int | None) -> None:
        """`side` is the learner's, or None to draw it for each game."""
        super().__init__(game, 1, opponent, side)
        self.single = SingleGame(game)
        self._sides: list[int] = game.sides.tolist()
        self.state: States = self.single.start(self.rng)
        self.legal: int = self.single.legal(self.state)
        self.seat = 0  # the agent that the learner last moved, or moves now
        self.terminated = False  # whether a step of the learner has found the game over
        self._learner_side = 0
        self._number = 0  # the game's serial number

    def reset(self, options: Mapping[str, Any] | None = None) -> None:
        """If the opponent ends the game at once, the learner's first step finds it over."""
        state = self.single.start(self.rng, options)
        if options and options.get("position") is not None:
            side = self._side_in_position(state.player)
        else:
            side = int(self.rng.integers(2)) if self.side is None else self.side
        number = self.next_number
        self.next_number += 1
        self.state, self.legal = self._reply(state, side, number, strict=True)
        self._learner_side = side
        self._number = number
        self.seat = self._sides.index(side) if self.state.ending else self.state.player
        self.terminated = False
        self.started = True
        if self.state.ending:
            self._tell_result()

    def play(self, action: int) -> None:
        """The learner's move, from `check_action`, then the opponent's replies. A finished game ignores it."""
        if self.state.ending == PLAYING:
            state = self.single.play(self.state, action, self.legal)
            self.state, self.legal = self._reply(state, self._learner_side, self._number, strict=False)
            if self.state.ending == PLAYING:
                self.seat = self.state.player
                return
            self._tell_result()
        self.terminated = True

    def observe(self) -> dict[str, Array]:
        seat = self.seat if self.state.ending else None
        return {"observation": self.single.observe(self.state, seat, False), "action_mask": self.action_mask()}

    def action_mask(self) -> Array:
        return self.single.action_mask(self.state, self.legal)

    def reward(self) -> float:
        return self.single.rewards(self.state)[self.seat] if self.terminated else 0.0

    def _reply(self, state: States, learner_side: int, number: int, strict: bool) -> tuple[States, int]:
        """The state and its legal actions once it is the learner's turn, or the game is over."""
        single = self.single
        legal = single.legal(state)
        while state.ending == PLAYING and self._sides[state.player] != learner_side:
            state = single.play(state, self._ask(state, legal, number), legal, strict)
            legal = single.legal(state)
        return state, legal

    def _ask(self, state: States, legal: int, number: int) -> int:
        if type(self.opponent) is RandomAgent:  # it would read neither the observation nor the mask
            return random_action(legal, self.rng)
        observations = self.single.observe(state, None, False)[None]
        masks = self.single.action_mask(state, legal)[None]
        ids = np.array([number * len(self._sides) + state.player])  # as `ids_of` gives it, in a fifth of the time
        return self.single.check_reply(self.opponent.act(observations, masks, self.rng, games=ids))

    def _tell_result(self) -> None:
        if self._tells:
            sides = np.array([1 - self._learner_side])
            tell_results(self.opponent, self.game, self.single.as_batch(self.state), sides, np.array([self._number]))
