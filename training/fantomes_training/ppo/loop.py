"""One round of PPO: play, work out the advantages, learn."""

from contextlib import nullcontext
from functools import partial
from typing import Any, Protocol

import numpy as np
import torch

from fantomes.layout import Array
from fantomes.memory import Memory
from fantomes.versus import Versus
from fantomes_training.games.profile import Figures
from fantomes_training.networks.arrays import placed, to_numpy
from fantomes_training.networks.network import Network, Recall, memory_size
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.rewards import Reward, rewards_by_side
from fantomes_training.ppo.rollout import Results, Rollout, advantages_per_side


class Hooks(Protocol):
    def before_rollout(self) -> None: ...

    def before_restart(self, finished: Array) -> None:
        """The games at these rows are over, and are about to make room for new ones."""

    def after_step(self, step: int, rewards: Array, dones: Array) -> None: ...

    def after_rollout(self) -> None: ...


class PPO:
    weights_stand_still = False  # during a rollout; a user's reward or opponent may train a network of its own

    def __init__(
        self, learner: Learner, versus: Versus, draw_reward: float = 0.0, reward: Reward | None = None
    ) -> None:
        self.learner, self.versus, self._draw_reward, self._reward = learner, versus, draw_reward, reward
        self.steps = self.epochs = 0  # so far; steps are the learner's decisions over all ranks
        self.memory, self._device = Memory(memory_size(learner.network)), next(learner.network.parameters()).device
        self.rollout = Rollout.empty(versus.game, learner.config, self.memory.size, self._privileged(), self._device)

    def play_and_learn(self, progress: float, hooks: Hooks | None = None) -> tuple[Figures, Results]:
        """`progress` is the share of the budget spent, which the schedules follow."""
        learner = self.learner
        learner.set_progress(progress)
        learner.network.eval()
        taught: Figures = {}
        if learner.teacher:
            taught = learner.teacher.before_rollout(self.steps // learner.ranks.count, self.versus.rng)
        # Autocast keeps its bf16 copies of all weights until its outermost block ends, so they are made only once.
        with torch.autocast("cpu", enabled=False) if self.weights_stand_still and not hooks else nullcontext():
            figures, results = self.play(hooks)
        learner.network.train()
        figures |= {f"train/{name}": value for name, value in learner.update(self.rollout, self.versus.rng).items()}
        self.epochs += learner.config.n_epochs
        return figures | taught, results

    @torch.no_grad()
    def play(self, hooks: Hooks | None = None) -> tuple[Figures, Results]:
        """Fill the rollout."""
        versus, game, rollout = self.versus, self.versus.game, self.rollout
        length, count = rollout.actions.shape
        sides, place = np.zeros((length + 1, count), np.int64), partial(placed, device=self._device)
        rewards, endings, results = np.zeros((length, count, 2), np.float32), np.zeros((length, count), np.int8), []
        if hooks:
            hooks.before_rollout()
        for step in range(length + 1):
            states = versus.states
            seen = game.observe(states)
            observations, masks, privileged = place(seen), place(versus.action_masks()), place(self._privileged())
            ids = versus.numbers * len(game.agents) + states.player  # a new game has new ids, so a blank memory
            recall = Recall(self.memory.read(ids))
            policy, estimates, _ = self.learner.predict(observations, masks, privileged, recall)
            sides[step] = game.sides[states.player]
            if step == length:  # only to bootstrap from
                break
            self.memory.write(ids, recall.after)
            chosen = policy.sample(versus.rng)
            rollout.actions[step], rollout.log_probs[step] = policy.actions[chosen], place(policy.log_probs())[chosen]
            rollout.ids[step], rollout.memories[step], rollout.values[step] = ids, recall.before, place(estimates)
            rollout.observations[step], rollout.masks[step] = observations, masks
            if rollout.privileged is not None:
                rollout.privileged[step] = privileged

            versus.play(actions := to_numpy(rollout.actions[step]))
            decision = states.player, seen, actions
            rewards[step] = rewards_by_side(game, decision, versus.states, self._draw_reward, self._reward)
            endings[step] = versus.states.ending
            finished = np.flatnonzero(endings[step])
            results.append((versus.numbers[finished], -versus.rewards()[finished]))
            if hooks:
                hooks.before_restart(finished)
            if self.memory.size:
                self.memory.forget(versus.ids(finished))
            versus.restart(finished)
            self.steps += count * self.learner.ranks.count
            if hooks:
                hooks.after_step(step, rewards[step], endings[step] != 0)

        values = np.vstack([to_numpy(rollout.values), to_numpy(estimates)])
        gamma, gae_lambda = self.learner.config.gamma, self.learner.config.gae_lambda
        rollout.advantages[:] = advantages_per_side(values, sides, rewards, endings != 0, gamma, gae_lambda)
        rollout.returns[:] = rollout.advantages + values[:-1]
        figures = {"train/explained_variance": _explained_variance(rollout)} | _ending_shares(game.endings, endings)
        if hooks:
            hooks.after_rollout()
        return figures, Results(*map(np.concatenate, zip(*results, strict=True)))

    def _privileged(self) -> Any:
        network = self.learner.network
        return network.privileged_in(self.versus.states) if isinstance(network, Network) else None


def _explained_variance(rollout: Rollout) -> float:
    variance = rollout.returns.var()
    return float(1 - rollout.advantages.var() / variance) if variance else np.nan


def _ending_shares(names: tuple[str, ...], endings: Array) -> Figures:
    counts = np.bincount(endings.ravel(), minlength=len(names))[1:]
    if not (finished := int(counts.sum())):
        return {}
    return {"games/finished": finished} | {
        f"games/{name}": n / finished for name, n in zip(names[1:], counts.tolist(), strict=True)
    }
