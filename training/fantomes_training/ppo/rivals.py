"""A rival: an opponent that goes on learning, from the very games that it plays against the learner."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from fantomes.layout import Array
from fantomes.versus import Versus
from fantomes_training.games.profile import Figures
from fantomes_training.networks.agent import NetworkAgent
from fantomes_training.networks.memory import Memory
from fantomes_training.networks.recurrence import Recall, memory_size
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.loop import PPO
from fantomes_training.ppo.rollout import Results, Rollout, advantages_per_game


class Abandoned(Exception):
    """A practice that was given up for a signal, with the run's state as it was."""


class Rival:
    """It keeps its decisions for one rollout only, so a checkpoint needs none of them."""

    def __init__(self, learner: Learner, fresh_network: Callable[[], nn.Module]) -> None:
        self.learner, self._fresh_network = learner, fresh_network
        self.memory = Memory(memory_size(learner.network))
        self._decisions: list[tuple[Array, ...]] = []

    @torch.no_grad()
    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        assert games is not None
        recall = Recall(before := self.memory.read(games))
        policy, values, _ = self.learner.predict(observations, action_masks, None, recall)
        self.memory.write(games, recall.after)
        chosen = policy.sample(rng)
        actions, log_probs = policy.actions[chosen], policy.log_probs().cpu().numpy()[chosen]
        self._decisions.append((games, before, observations, action_masks, actions, log_probs, values.cpu().numpy()))
        return actions

    def forget(self) -> None:
        """Drop the decisions that it has not learned from."""
        self._decisions.clear()

    def learn(self, results: Results, rng: np.random.Generator) -> float | None:
        """Its score in the games that ended in the rollout, if it had any."""
        if not self._decisions:
            return None
        ids, *others, values = map(np.concatenate, zip(*self._decisions, strict=True))
        config, numbers = self.learner.config, ids // len(self.learner.game.agents)
        rows, advantages = advantages_per_game(numbers, values, *results, config.gamma, config.gae_lambda)
        if len(rows) > 1:
            fields = *(field[rows] for field in (ids, *others, values)), advantages, advantages + values[rows]
            self.learner.update(Rollout(*(field[None] for field in fields)), rng)  # as one step of many games
        own = results.rewards[np.isin(results.numbers, numbers)]
        return float(own.mean() + 1) / 2 if len(own) else None

    def practise(
        self, opponent: NetworkAgent, steps: int, rng: np.random.Generator, must_stop: Callable[[], bool]
    ) -> Figures:
        """Start again from nothing, against an opponent that stands still. An old rival gets stuck in one trick."""
        random_states, old = (rng.bit_generator.state, torch.get_rng_state()), self.learner
        network = self._fresh_network().to(next(old.network.parameters()).device)
        opponent.network.eval()
        versus = Versus(opponent.game, old.config.num_envs, opponent, None)
        versus.rng = rng
        versus.reset()
        ppo = PPO(Learner(network, old.game, old.config, old.bf16, old.ranks), versus)
        while ppo.steps < steps:
            if must_stop():  # a resumed run takes this turn again, from the same random states
                rng.bit_generator.state = random_states[0]
                torch.set_rng_state(random_states[1])
                raise Abandoned
            paid = ppo.play_and_learn(ppo.steps / steps)[1].rewards
        self.learner = Learner(network.eval(), old.game, old.config, old.bf16, old.ranks)  # back at the first rates
        return {"rivals/practice_score": float(1 - paid.mean()) / 2} if len(paid) else {}
