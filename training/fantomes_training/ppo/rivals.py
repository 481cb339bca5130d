"""A rival: an opponent that goes on learning, from the very games that it plays against the learner."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn

from fantomes.layout import Array
from fantomes.versus import Versus
from fantomes_training.errors import Abandoned
from fantomes_training.games.profile import Figures, Opponent, Results, Saved, from_under, under
from fantomes_training.networks.agent import NetworkAgent
from fantomes_training.networks.memory import Memory
from fantomes_training.networks.recurrence import Recall, memory_size
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.loop import PPO, Hooks
from fantomes_training.ppo.rewards import TrainingRewards
from fantomes_training.ppo.rollout import Rollout, advantages_per_game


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


# Practice: a rival starts again from nothing, against a learner that stands still. Old rivals get stuck in a trick.


class Practice(Opponent):
    """It plays no game of the pool's. Each time that it is due, it is one rival's turn to train for `steps`."""

    def __init__(
        self,
        rivals: Sequence[Rival],
        learner: NetworkAgent,
        steps: int,
        is_due: Callable[[int], bool],
        must_stop: Callable[[], bool],
    ) -> None:
        self._rivals, self._learner, self._steps, self._is_due = rivals, learner, steps, is_due
        self._must_stop, self._turns = must_stop, 0

    def before_rollout(self, steps: int, rng: np.random.Generator) -> Figures:
        if not self._is_due(steps):
            return {}
        random_states = rng.bit_generator.state, torch.get_rng_state()
        rival = self._rivals[self._turns % len(self._rivals)]
        old, game = rival.learner, self._learner.game
        network = rival.fresh_network().to(next(old.network.parameters()).device)
        self._learner.network.eval()
        versus = Versus(game, old.config.num_envs, self._learner, None)
        versus.rng = rng
        versus.reset()
        ppo = PPO(Learner(network, game, old.config, old.bf16, old.ranks), versus, TrainingRewards(game, 0.0, None))
        while ppo.steps < self._steps:
            if self._must_stop():  # a resumed run takes this turn again, from the same random states
                rng.bit_generator.state = random_states[0]
                torch.set_rng_state(random_states[1])
                raise Abandoned
            paid = ppo.play_and_learn(ppo.steps / self._steps, Hooks()).rewards
        rival.learner = Learner(network.eval(), game, old.config, old.bf16, old.ranks)  # back at the first rates
        self._turns += 1
        return {"rivals/practice_score": float(1 - paid.mean()) / 2} if len(paid) else {}

    def save(self, saved: Saved) -> None:
        saved.shared["turns"] = torch.tensor(self._turns)

    def restore(self, saved: Saved) -> None:
        self._turns = int(saved.shared.get("turns", 0))
