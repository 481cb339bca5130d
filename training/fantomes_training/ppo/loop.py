"""One iteration of PPO: collect a rollout, work out its advantages, and update the network."""

from contextlib import nullcontext
from typing import Any

import numpy as np
import torch

from fantomes.game_ids import ids_of
from fantomes.layout import Array
from fantomes.memory import Memory
from fantomes.versus import Versus
from fantomes_training.games.profile import Figures
from fantomes_training.networks.arrays import placed, to_numpy
from fantomes_training.networks.network import Network
from fantomes_training.networks.recurrence import RecurrentState, memory_size
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.rewards import Reward, rewards_by_side
from fantomes_training.ppo.rollout import Results, Rollout, advantages_per_side
from fantomes_training.ppo.state import GAMES, RANDOM, GamesInProgress, RandomState, Stateful, Tensors


class Hooks:
    """The points at which other code can follow a rollout. These defaults do nothing."""

    def before_rollout(self) -> None:
        pass

    def before_restart(self, finished: Array) -> None:
        """The games at these rows are over, and new ones are about to replace them."""

    def after_step(self, step: int, rewards: Array, dones: Array) -> None:
        pass

    def after_rollout(self) -> None:
        pass


class PPO:
    """A learner and the games that it plays."""

    def __init__(
        self, learner: Learner, versus: Versus, draw_reward: float = 0.0, reward: Reward | None = None
    ) -> None:
        self.learner = learner
        self.versus = versus
        self.hooks = Hooks()
        # Whether one bf16 copy of each weight serves a whole rollout. That is safe only if no user code runs in the
        # rollout, since such code might change a weight and then compute with the stale copy.
        self.keeps_bf16_weights = False
        self.steps = 0  # the learner's decisions so far, over all ranks
        self.epochs = 0
        self.memory = Memory(memory_size(learner.network))
        self.rollout = Rollout.empty(versus.game, learner.config, self.memory.size, self._privileged(), learner.device)
        self._draw_reward = draw_reward
        self._reward = reward

    def parts(self) -> dict[str, Stateful]:
        """What a checkpoint saves of it, besides the weights."""
        return {
            "counters": self,
            GAMES: GamesInProgress(self.versus, self.memory),
            RANDOM: RandomState(self.versus.rng, self.learner.device),
            **self.learner.parts(),
        }

    def state_dict(self) -> Tensors:
        return {"epochs": torch.tensor(self.epochs)}

    def load_state_dict(self, state: Tensors) -> None:
        self.epochs = int(state["epochs"])

    def play_and_learn(self, progress: float) -> tuple[Figures, Results]:
        """One iteration. `progress` is the share of the budget spent, which the schedules follow."""
        learner = self.learner
        learner.set_progress(progress)
        learner.network.eval()
        teacher_figures: Figures = {}
        if learner.teacher:
            teacher_figures = learner.teacher.before_rollout(self.steps // learner.ranks.count, self.versus.rng)
        # Autocast clears its cache when the outermost block ends. This block casts nothing, and only delays that.
        with torch.autocast("cpu", enabled=False) if self.keeps_bf16_weights else nullcontext():
            figures, results = self.play()
        learner.network.train()
        for name, value in learner.update(self.rollout, self.versus.rng).items():
            figures[f"train/{name}"] = value
        self.epochs += learner.config.n_epochs
        return figures | teacher_figures, results

    @torch.no_grad()
    def play(self) -> tuple[Figures, Results]:
        """Fill the rollout."""
        versus, game, rollout = self.versus, self.versus.game, self.rollout
        length, count = rollout.actions.shape
        sides = np.zeros((length + 1, count), np.int64)
        rewards = np.zeros((length, count, 2), np.float32)
        endings = np.zeros((length, count), np.int8)
        finished_numbers, opponent_rewards = [], []

        self.hooks.before_rollout()
        for step in range(length):
            player = versus.states.player
            sides[step] = game.sides[player]
            observations = game.observe(versus.states)
            actions = self._decide(step, observations)
            versus.play(actions)
            decision = (player, observations, actions)
            rewards[step] = rewards_by_side(game, decision, versus.states, self._draw_reward, self._reward)
            endings[step] = versus.states.ending

            finished = np.flatnonzero(endings[step])
            finished_numbers.append(versus.numbers[finished])
            opponent_rewards.append(-versus.rewards()[finished])
            self.hooks.before_restart(finished)
            if self.memory.size:
                self.memory.forget(versus.ids(finished))
            versus.restart(finished)
            self.steps += count * self.learner.ranks.count
            self.hooks.after_step(step, rewards[step], endings[step] != 0)

        sides[length] = game.sides[versus.states.player]
        last_values = self._bootstrap_values()
        values = np.vstack([to_numpy(rollout.values), last_values])
        config = self.learner.config
        dones = endings != 0
        rollout.advantages[:] = advantages_per_side(values, sides, rewards, dones, config.gamma, config.gae_lambda)
        rollout.returns[:] = rollout.advantages + values[:-1]
        figures = {"train/explained_variance": _explained_variance(rollout)} | _ending_shares(game.endings, endings)
        self.hooks.after_rollout()
        return figures, Results(np.concatenate(finished_numbers), np.concatenate(opponent_rewards))

    def _decide(self, step: int, seen: Array) -> Array:
        """Sample the learner's action in each game, and record that decision as this step of the rollout."""
        rollout, device = self.rollout, self.learner.device
        observations = placed(seen, device)
        masks = placed(self.versus.action_masks(), device)
        privileged = placed(self._privileged(), device)
        ids = self._mover_ids()
        recurrent = RecurrentState(self.memory.read(ids))
        policy, values, _ = self.learner.predict(observations, masks, privileged, recurrent)
        self.memory.write(ids, recurrent.after)
        chosen = policy.sample(self.versus.rng)

        rollout.ids[step] = ids
        rollout.memories[step] = recurrent.before
        rollout.observations[step] = observations
        rollout.masks[step] = masks
        rollout.actions[step] = policy.actions[chosen]
        rollout.log_probs[step] = placed(policy.log_probs(), device)[chosen]
        rollout.values[step] = placed(values, device)
        if rollout.privileged is not None:
            rollout.privileged[step] = privileged
        return to_numpy(rollout.actions[step])

    def _bootstrap_values(self) -> Array:
        """The values of the positions at which the rollout stops. The recurrent state does not advance."""
        observations = self.versus.game.observe(self.versus.states)
        recurrent = RecurrentState(self.memory.read(self._mover_ids()))
        return to_numpy(
            self.learner.predict(observations, self.versus.action_masks(), self._privileged(), recurrent).values
        )

    def _mover_ids(self) -> Array:
        """A new game has new ids, so its recurrent state starts at zero."""
        return ids_of(self.versus.numbers, self.versus.states.player, len(self.versus.game.agents))

    def _privileged(self) -> Any:
        network = self.learner.network
        return network.privileged_in(self.versus.states) if isinstance(network, Network) else None


def _explained_variance(rollout: Rollout) -> float:
    variance = rollout.returns.var()
    return float(1 - rollout.advantages.var() / variance) if variance else np.nan


def _ending_shares(names: tuple[str, ...], endings: Array) -> Figures:
    """How many games finished, and the share that ended in each way. Ending 0 is a game that goes on."""
    counts = np.bincount(endings.ravel(), minlength=len(names)).tolist()
    finished = sum(counts[1:])
    if not finished:
        return {}
    shares = {f"games/{name}": count / finished for name, count in zip(names[1:], counts[1:], strict=True)}
    return {"games/finished": finished} | shares
