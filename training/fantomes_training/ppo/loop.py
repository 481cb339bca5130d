"""One round of PPO: play, work out the advantages, learn."""

import numpy as np
import torch

from fantomes.game import States
from fantomes.layout import Array
from fantomes.versus import Versus
from fantomes_training.errors import TrainingError
from fantomes_training.games.profile import Figures, Opponent, Results
from fantomes_training.networks.frozen import frozen_copies
from fantomes_training.networks.memory import Memory
from fantomes_training.networks.network import Network, run_network
from fantomes_training.networks.recurrence import Recall, memory_size
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.rewards import TrainingRewards
from fantomes_training.ppo.rollout import Rollout, advantages_per_side


class Hooks:
    """What watches the loop. These do nothing."""

    def record(self, figures: Figures) -> None:
        pass

    def before_rollout(self) -> None:
        pass

    def after_step(self, steps: int, played: dict[str, Array]) -> None:
        pass

    def after_rollout(self) -> None:
        pass


class PPO:
    def __init__(self, learner: Learner, versus: Versus, rewards: TrainingRewards) -> None:
        self.learner, self.versus, self.rewards = learner, versus, rewards
        self.opponent = versus.opponent if isinstance(versus.opponent, Opponent) else Opponent(versus.opponent)
        self.steps = self.epochs = 0  # so far; steps are the learner's decisions over all ranks
        game, network, shape = versus.game, learner.network, (learner.config.n_steps, len(versus.states))
        observations, masks = (np.zeros((*shape, size), np.int8) for size in (game.layout.size, game.num_actions))
        secrets = _secrets(network, versus.states)
        secrets = None if secrets is None else np.zeros((shape[0], *secrets.shape), np.int8)
        self.memory, (ids, actions) = Memory(memory_size(network)), np.zeros((2, *shape), np.int64)
        memories = np.zeros((*shape, self.memory.size), np.float32)
        numbers = np.zeros((3, *shape), np.float32)
        self._rollout = Rollout(ids, memories, observations, secrets, masks, actions, *numbers)

    def play_and_learn(self, progress: float, hooks: Hooks) -> Results:
        """`progress` is the share of the budget spent, which the schedules follow."""
        learner, opponent, rng = self.learner, self.opponent, self.versus.rng
        hooks.record({"train/learning_rate": learner.set_progress(progress), "train/ent_coef": learner.ent_coef})
        learner.tutor.before_rollout(self.steps // learner.ranks.count)
        try:
            hooks.record(opponent.before_rollout(self.steps, rng))
            learner.network.eval()
            results = self._play(hooks)
            learner.network.train()
            hooks.record({f"train/{name}": value for name, value in learner.update(self._rollout, rng).items()})
            hooks.record(opponent.after_update(results, rng))
        except FloatingPointError as error:
            raise TrainingError(
                f"{error} at step {self.steps:,}; the last checkpoint is intact. "
                "Check any custom reward or network, or start from it with init_from and lower learning rates"
            ) from None
        self.epochs += learner.config.n_epochs
        return results

    @torch.no_grad()
    def _play(self, hooks: Hooks) -> Results:
        """Fill the rollout."""
        versus, game, rollout, config = self.versus, self.versus.game, self._rollout, self.learner.config
        length, count = rollout.actions.shape
        values, sides = (np.zeros((length + 1, count), kind) for kind in (np.float32, np.int64))
        rewards, endings, results = np.zeros((length, count, 2), np.float32), np.zeros((length, count), np.int8), []
        hooks.before_rollout()
        networks = frozen_copies(self.learner.network, self.learner.bf16)
        for step in range(length + 1):
            states = versus.states
            observations, masks = game.observe(states), versus.action_masks()
            secrets = _secrets(self.learner.network, states)
            ids = versus.numbers * len(game.agents) + states.player  # a new game has new ids, so a blank memory
            recall = Recall(self.memory.read(ids))
            policy, estimates, _ = run_network(next(networks), observations, masks, self.learner.bf16, secrets, recall)
            sides[step], values[step] = game.sides[states.player], estimates.cpu().numpy()
            if step == length:  # only to bootstrap from
                break
            self.memory.write(ids, recall.after)
            rollout.ids[step], rollout.memories[step] = ids, recall.before
            chosen = policy.sample(versus.rng)
            actions = rollout.actions[step] = policy.actions[chosen]
            rollout.log_probs[step] = policy.log_probs().cpu().numpy()[chosen]
            rollout.observations[step], rollout.masks[step] = observations, masks
            if rollout.secrets is not None:
                rollout.secrets[step] = secrets

            versus.play(actions)
            paid = rewards[step] = self.rewards.by_side(states.player, observations, actions, versus.states)
            endings[step] = versus.states.ending
            dones = endings[step] != 0
            results.append((versus.numbers[dones], -versus.rewards()[dones]))
            versus.restart(np.flatnonzero(dones))
            self.steps += count * self.learner.ranks.count
            hooks.after_step(
                self.steps, {"observations": observations, "actions": actions, "rewards": paid, "dones": dones}
            )

        rollout.advantages = advantages_per_side(values, sides, rewards, endings != 0, config.gamma, config.gae_lambda)
        rollout.returns = rollout.advantages + values[:-1]
        hooks.record({"train/explained_variance": _explained_variance(rollout)} | _ending_shares(game.endings, endings))
        hooks.after_rollout()
        return Results(*map(np.concatenate, zip(*results, strict=True)))


def _secrets(network: torch.nn.Module, states: States) -> Array | None:
    return network.secrets_in(states) if isinstance(network, Network) else None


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
