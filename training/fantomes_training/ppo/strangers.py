"""Strangers: small networks that learn by self-play, apart from the learner. Only `pool.strangers` uses this.

Each finds its own openings and its own way to bluff. The learner's past copies and rivals all share the learner's.
"""

import math
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from fantomes.agents import AgentGroup, RandomAgent
from fantomes.game_ids import game_numbers
from fantomes.layout import Array
from fantomes_training.config import Config, NetworkConfig, PPOConfig
from fantomes_training.games import profile_of
from fantomes_training.networks.inference import NetworkAgent
from fantomes_training.networks.network import load_weights
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.practice import practise
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.ppo.state import Tensors, under_prefix, with_prefix

_DRAW_REWARD = -0.5  # so that a stranger attacks


class Recipe(NamedTuple):
    """How one stranger is trained, and how it then plays."""

    network: NetworkConfig
    ppo: PPOConfig
    steps: int
    temperature: float


def draw_recipe(most_steps: int, rng: np.random.Generator) -> Recipe:
    history, symmetry, move_kinds = (rng.random(3) < 0.5).tolist()
    network = NetworkConfig(width=64, blocks=1, history=history, symmetry=symmetry, move_kinds=move_kinds)
    ent_coef = rng.uniform(0.01, 0.07)
    ppo = PPOConfig(
        keep=0.25,
        gae_lambda=0.75,
        vf_coef=4,
        belief_coef=0.2,
        ent_coef=ent_coef,
        final_ent_coef=ent_coef / 2,
        set_up_ent_coef=rng.uniform(0.05, 0.7),
    )
    steps = math.ceil(most_steps * rng.uniform(0.25, 1))
    return Recipe(network, ppo, steps, temperature=rng.uniform(0.1, 1))


class Strangers(AgentGroup):
    """The latest strangers, which take the games in turn. When one joins, games in progress may change opponent."""

    def __init__(self, config: Config, learner: Learner) -> None:
        super().__init__([RandomAgent()])  # it opens the first games, which begin before any stranger is trained
        self._config = config
        self._learner = learner
        self._strangers: deque[NetworkAgent] = deque(maxlen=config.pool.size)
        self._trained = 0  # how many so far
        self._next_addition = 0  # the step at which the next one joins

    def member_of(self, observations: Array, games: Array | None) -> Array:
        numbers = game_numbers(np.asarray(games), len(self._learner.game.agents))
        return numbers % len(self.members)

    def before_rollout(self, steps: int, rng: np.random.Generator, must_stop: Callable[[], bool]) -> None:
        """Train a new stranger if one is due. It replaces the oldest."""
        if steps < self._next_addition:
            return
        recipe = self._recipe(self._trained)
        new_learner = partial(self._new_learner, recipe)
        learner, _ = practise(new_learner, self._learner.device, None, recipe.steps, rng, must_stop, _DRAW_REWARD)
        self._add(learner, recipe)
        self._trained += 1
        self._next_addition = steps + self._config.pool.every

    def _recipe(self, number: int) -> Recipe:
        """It is the same on every rank, so that no rank waits for another. Their weights and games differ."""
        return draw_recipe(self._config.pool.stranger_steps, np.random.default_rng([self._config.seed, number]))

    def _new_learner(self, recipe: Recipe) -> Learner:
        game = self._learner.game
        network = profile_of(game.name).network(game, recipe.network).to(self._learner.device)
        return Learner(network, game, recipe.ppo, self._learner.bf16, Ranks.alone())

    def _add(self, learner: Learner, recipe: Recipe) -> None:
        stranger = NetworkAgent(learner.network.eval(), learner.game, temperature=recipe.temperature)
        stranger.bf16 = learner.bf16
        self._strangers.append(stranger)
        self.members = list(self._strangers)

    def _numbers_kept(self) -> range:
        return range(self._trained)[-self._config.pool.size :]

    def state_dict(self) -> Tensors:
        state = {"trained": torch.tensor(self._trained), "next_addition": torch.tensor(self._next_addition)}
        for number, stranger in zip(self._numbers_kept(), self._strangers, strict=True):
            state |= with_prefix(f"stranger{number}", stranger.network.state_dict())
        return state

    def load_state_dict(self, state: Tensors) -> None:
        self._trained = int(state["trained"])
        self._next_addition = int(state["next_addition"])
        for number in self._numbers_kept():
            recipe = self._recipe(number)
            with torch.random.fork_rng(devices=[]):  # the run's generator is already restored
                learner = self._new_learner(recipe)
            load_weights(learner.network, under_prefix(f"stranger{number}", state), "the saved state of a stranger")
            self._add(learner, recipe)
