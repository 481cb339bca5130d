"""Rivals: opponents in the pool that go on learning to beat the learner. Only `pool.rivals` uses this."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from fantomes.agents import Agent
from fantomes.game_ids import numbers_of
from fantomes.layout import Array
from fantomes.memory import Memory
from fantomes_training.games.profile import Figures
from fantomes_training.networks.arrays import to_numpy
from fantomes_training.networks.inference import NetworkAgent
from fantomes_training.networks.network import load_weights
from fantomes_training.networks.recurrence import RecurrentState, memory_size
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.practice import practise
from fantomes_training.ppo.rollout import Results, Rollout, advantages_per_side
from fantomes_training.ppo.state import Tensors, under_prefix, with_prefix


class _Decisions(NamedTuple):
    """The first fields of a `Rollout`, with one row per decision."""

    ids: Array
    memories: Array
    observations: Array
    masks: Array
    actions: Array
    log_probs: Array
    values: Array


class Rival(Agent):
    """An opponent that learns by PPO from its games against the learner. Each rank has its own copy."""

    memory: Memory

    def __init__(self, learner: Learner, fresh_network: Callable[[], nn.Module]) -> None:
        self.learner = learner
        self.memory = Memory(memory_size(learner.network))
        self._fresh_network = fresh_network
        self._decisions: list[_Decisions] = []  # of this rollout only, so a checkpoint needs none of them

    @torch.no_grad()
    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        assert games is not None
        memories = self.memory.read(games)
        recurrent = RecurrentState(memories)
        policy, values, _ = self.learner.predict(observations, action_masks, None, recurrent)
        self.memory.write(games, recurrent.after)
        chosen = policy.sample(rng)
        actions = to_numpy(policy.actions[chosen])
        log_probs = to_numpy(policy.log_probs()[chosen])
        decisions = _Decisions(games, memories, observations, action_masks, actions, log_probs, to_numpy(values))
        self._decisions.append(decisions)
        return actions

    def before_rollout(self) -> None:
        self._decisions.clear()

    def learn(self, results: Results, rng: np.random.Generator) -> float | None:
        """Update on this rollout's decisions. Returns its score in the games that ended, if any did."""
        if not self._decisions:
            return None
        decisions = _Decisions(*map(np.concatenate, zip(*self._decisions, strict=True)))
        numbers = numbers_of(decisions.ids, len(self.learner.game.agents))
        config = self.learner.config
        rows, advantages = advantages_per_game(
            numbers, decisions.values, results.numbers, results.rewards, config.gamma, config.gae_lambda
        )
        if len(rows) > 1:
            fields = [field[rows] for field in decisions]
            fields += [advantages, advantages + decisions.values[rows]]
            self.learner.update(Rollout(*(field[None] for field in fields)), rng)  # as one step of many games
        rewards = results.rewards[np.isin(results.numbers, numbers)]
        return float(rewards.mean() + 1) / 2 if len(rewards) else None

    def restart(self, weights: Tensors) -> None:
        """Go on from these weights, with a new optimiser."""
        load_weights(self.learner.network, weights, "a past self")
        self.learner = self._learner_of(self.learner.network)

    def practise(
        self, opponent: NetworkAgent, steps: int, rng: np.random.Generator, must_stop: Callable[[], bool]
    ) -> Figures:
        """Train again from random weights against a frozen opponent, since an old rival seldom changes strategy."""
        opponent.network.eval()
        learner, results = practise(self._new_learner, self.learner.device, opponent, steps, rng, must_stop)
        self.learner = self._learner_of(learner.network.eval())  # with a new optimiser, at the peak learning rates
        if not len(results.rewards):
            return {}
        return {"rivals/practice_score": float(1 - results.rewards.mean()) / 2}

    def _new_learner(self) -> Learner:
        return self._learner_of(self._fresh_network().to(self.learner.device))

    def _learner_of(self, network: nn.Module) -> Learner:
        old = self.learner
        return Learner(network, old.game, old.config, old.bf16, old.ranks)

    def state_dict(self) -> Tensors:
        weights = with_prefix("network", self.learner.network.state_dict())
        return weights | with_prefix("optimiser", self.learner.optimiser.state_dict())

    def load_state_dict(self, state: Tensors) -> None:
        load_weights(self.learner.network, under_prefix("network", state), "the saved state of a rival")
        self.learner.optimiser.load_state_dict(under_prefix("optimiser", state))


def advantages_per_game(
    games: Array, values: Array, finished: Array, rewards: Array, gamma: float, gae_lambda: float
) -> tuple[Array, Array]:
    """Generalised advantage estimates for a list of one side's decisions, oldest first.

    Each decision has its game's number in `games`, and a value. The games in `finished` paid `rewards`. The last
    decision of any other game serves only to bootstrap from. So this returns the indices of the decisions that have
    an advantage, and those advantages.
    """
    by_game = games.argsort(kind="stable")
    numbers, lengths = np.unique(games, return_counts=True)
    _, ended, paid = np.intersect1d(numbers, finished, assume_unique=True, return_indices=True)

    # Build a rollout with a column for each game, in which all the games stop at the last step.
    steps, count = int(lengths.max()), len(numbers)
    dones = np.zeros((steps, count), bool)
    dones[-1, ended] = True
    payments = np.zeros((steps, count, 2), np.float32)
    payments[-1, ended, 0] = rewards[paid]
    column = np.arange(count).repeat(lengths)
    step = steps + 1 + np.arange(len(games)) - (lengths.cumsum() + dones[-1])[column]
    table = np.zeros((steps + 1, count), np.float32)
    table[step, column] = values[by_game]

    advantages = advantages_per_side(table, np.zeros(table.shape, np.int64), payments, dones, gamma, gae_lambda)
    known = step < steps
    return by_game[known], advantages[step[known], column[known]]
