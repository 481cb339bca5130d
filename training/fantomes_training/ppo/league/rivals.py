"""A rival: an opponent that goes on learning, from the very games that it plays against the learner."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from fantomes.layout import Array
from fantomes_training.games.opponent import Figures, Opponent, Results, Saved, from_under, under
from fantomes_training.networks.memory import Memory
from fantomes_training.networks.recurrence import Recall, memory_size
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.returns import advantages_per_game
from fantomes_training.ppo.rollout import Rollout


class Rival(Opponent):
    """It keeps its decisions for one rollout only, so a checkpoint needs none of them."""

    def __init__(self, learner: Learner, number: int, fresh_network: Callable[[], nn.Module]) -> None:
        self.learner, self._number, self.fresh_network = learner, number, fresh_network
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
        actions: Array = policy.actions[chosen]
        log_probs = policy.log_probs().cpu().numpy()[chosen]
        self._decisions.append((games, before, observations, action_masks, actions, log_probs, values.cpu().numpy()))
        return actions

    def before_rollout(self, steps: int, rng: np.random.Generator) -> Figures:
        self._decisions.clear()
        return {}

    def after_update(self, results: Results, rng: np.random.Generator) -> Figures:
        if not self._decisions:
            return {}
        ids, memories, observations, masks, actions, log_probs, values = map(
            np.concatenate, zip(*self._decisions, strict=True)
        )
        config, numbers = self.learner.config, ids // len(self.learner.game.agents)
        rows, advantages = advantages_per_game(numbers, values, *results, config.gamma, config.gae_lambda)
        if len(rows) > 1:
            kept, returns = (None, rows), advantages[None] + values[rows]  # as one step of many games
            seen = ids[kept], memories[kept], observations[kept], None, masks[kept]
            rollout = Rollout(*seen, actions[kept], log_probs[kept], advantages[None], returns)
            self.learner.update(rollout, rng)
        own = results.rewards[np.isin(results.numbers, numbers)]
        return {f"rivals/score_{self._number}": float(own.mean() + 1) / 2} if len(own) else {}

    def save(self, saved: Saved) -> None:
        saved.own.update(under(f"rival{self._number}", self.learner.network.state_dict()))
        saved.own.update(under(f"rival{self._number}_optimiser", self.learner.optimiser.tensors()))

    def restore(self, saved: Saved) -> None:
        if saved.own:
            self.learner.network.load_state_dict(from_under(f"rival{self._number}", saved.own))
            self.learner.optimiser.restore(from_under(f"rival{self._number}_optimiser", saved.own))
