"""Many games with every seat open, for self-play and search."""

import os
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from fantomes.errors import FantomesError, check_count
from fantomes.game import Game, States
from fantomes.layout import Array
from fantomes.registry import make_game


@dataclass(frozen=True)
class Step:
    """What a batch shows after a reset or a step."""

    observation: Array  # (games, size) int8, for the player to move
    action_mask: Array  # (games, actions) int8
    player: Array  # (games,) an index into `possible_agents`
    rewards: Array  # (games, agents) float32
    terminated: Array  # (games,) bool; the fields above `rewards` already show the next game
    final_state: States | None  # the finished games as they ended, in row order
    _game: Game[Any] = field(repr=False)

    @cached_property
    def final_observation(self) -> Array:
        """(finished games, agents, size): each agent's last observation. Computed when first read."""
        game = self._game
        agents = len(game.agents)
        if self.final_state is None:
            return np.zeros((0, agents, game.layout.size), np.int8)
        count = len(self.final_state)
        rows, seats = np.divmod(np.arange(count * agents), agents)
        return game.observe(self.final_state.select(rows), seats).reshape(count, agents, -1)


class Seeding:
    """Tells a reset when to take a new generator: for a seed, and in a copy of games that were never given one.

    So a copy goes on as its original does until it is reset, and from then on only if that was seeded.
    """

    def __init__(self, seed: int | None = None) -> None:
        self._seeded = seed is not None
        self._process = os.getpid()  # a fork copies too

    def __getstate__(self) -> dict[str, Any]:
        return {"_seeded": self._seeded, "_process": None}

    def renews(self, seed: int | None) -> bool:
        process = os.getpid()
        is_copy = self._process != process
        self._process = process
        self._seeded |= seed is not None
        return seed is not None or (is_copy and not self._seeded)


class Batch:
    """Games that are stepped together. Each step takes one action per game, for whoever is to move there."""

    def __init__(self, game: Game[Any], num_envs: int, seed: int | None = None) -> None:
        self.game = game
        self.possible_agents = list(game.agents)
        self.layout = game.layout
        self._rng = make_rng(seed)
        self._seeding = Seeding(seed)
        self._states = game.deal(check_count("num_envs", num_envs), self._rng)
        self._legal = game.legal(self._states)

    def __copy__(self) -> Self:
        """A step changes the state in place, so no copy may share it."""
        return deepcopy(self)

    @property
    def num_envs(self) -> int:
        return len(self._states)

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Step:
        """Start every game anew. `options` are those of the AEC environment and hold for these first games."""
        if self._seeding.renews(seed):
            self._rng = make_rng(seed)
        return self.set_state(self.game.start(self.num_envs, self._rng, options))

    def step(self, actions: Any) -> Step:
        """Play one action in each game. A game that ends restarts at once."""
        states = self.game.play(self._states, actions, self._legal, in_place=True)
        terminated = states.ending.astype(bool)
        rewards = self.game.rewards(states)
        finished = terminated.nonzero()[0]
        final = None
        if len(finished):
            final = states.select(finished)
            states.assign(finished, self.game.deal(len(finished), self._rng))
        return self._show(states, rewards, terminated, final)

    def get_state(self) -> Any:
        """A copy of all the games. Its `select(rows)` picks or repeats some."""
        return self._states.copy()

    def set_state(self, states: States) -> Step:
        """Go on from `states`, however many they are."""
        if type(states) is not type(self._states):
            raise FantomesError(f"set_state takes states of {self.game.name}, not {type(states).__name__}")
        if states.ending.any():
            raise FantomesError("set_state takes games that are still being played; some of these are over")
        rewards = np.zeros((len(states), len(self.game.agents)), np.float32)
        return self._show(states.copy(), rewards, np.zeros(len(states), bool), None)

    def _repr_png_(self) -> bytes:
        return self.game.show(self._states.select(0))._repr_png_()

    def _show(self, states: States, rewards: Array, terminated: Array, final: States | None) -> Step:
        game = self.game
        self._states = states
        self._legal = game.legal(states)
        mask = game.action_mask(states, self._legal)
        return Step(game.observe(states), mask, states.player.astype(np.int64), rewards, terminated, final, game)


def make_batch(game: str, num_envs: int = 1, seed: int | None = None, **options: Any) -> Batch:
    """`num_envs` games of `geister` or `ludicitude`, stepped together."""
    return Batch(make_game(game, **options), num_envs, seed)


def make_rng(seed: int | None) -> np.random.Generator:
    return np.random.default_rng(None if seed is None else check_count("seed", seed, least=0))
