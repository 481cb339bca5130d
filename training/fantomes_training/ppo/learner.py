"""The PPO update and its loss."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.game import Game
from fantomes.layout import Array
from fantomes.schema import flatten
from fantomes_training.config import PPOConfig
from fantomes_training.games import profile_of
from fantomes_training.games.profile import Figures, Teacher
from fantomes_training.networks.arrays import as_tensor
from fantomes_training.networks.inference import Prediction, run_network
from fantomes_training.networks.recurrence import RecurrentState
from fantomes_training.ppo.losses import Loss, Magnet, Minibatch, Outputs, checked_term
from fantomes_training.ppo.optimiser import Optimiser, rate_share
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.ppo.recurrence import sequence_minibatches
from fantomes_training.ppo.rollout import Rollout, sample_by_priority, take_largest
from fantomes_training.ppo.state import ArrayState, ModuleState, Stateful

_CHECKED_DECISIONS = 64  # whose outputs must be finite after each update


class Learner:
    """A network with its optimiser, its schedules and its losses."""

    def __init__(
        self,
        network: nn.Module,
        game: Game[Any],
        config: PPOConfig,
        bf16: bool,
        ranks: Ranks,
        teacher: Teacher | None = None,
    ) -> None:
        self.network = network
        self.device = next(network.parameters()).device
        self.game = game
        self.config = config
        self.bf16 = bf16
        self.ranks = ranks
        self.teacher = teacher
        self.optimiser = Optimiser(network, config, bf16)
        self.added_losses: dict[str, Loss] = {}  # by the name that their figures are logged under
        self.progress = 0.0  # the share of the budget spent
        self.ent_coef = config.ent_coef
        self.rate_share = 1.0  # of the peak learning rates
        self._loss_weights = profile_of(game.name).loss_weights(config)

    def add_losses(self, own: Loss | None) -> None:
        """Call this once the network has its first weights, which the magnet copies."""
        if self.config.magnet_coef:
            self.added_losses["magnet"] = Magnet(self.network, self.config.magnet_coef, self.config.magnet_memory)
        if own is not None:
            self.added_losses["own"] = own

    def parts(self) -> dict[str, Stateful]:
        """What a checkpoint saves of it, besides the weights."""
        modules = {name: loss for name, loss in self.added_losses.items() if isinstance(loss, nn.Module)}
        parts: dict[str, Stateful] = {
            "optimiser": self.optimiser,
            "loss": ModuleState(nn.ModuleDict(modules), "the saved state of the loss"),
        }
        if self.teacher:
            parts["teacher"] = ArrayState(self.teacher.state_dict, self.teacher.load_state_dict)
        return parts

    def set_progress(self, progress: float) -> None:
        """Move the schedules to a share of the budget spent."""
        self.progress = progress
        self.ent_coef = self.config.ent_coef + progress * (self.config.final_ent_coef - self.config.ent_coef)
        self.rate_share = rate_share(self.config, progress)

    def predict(
        self, observations: Array, masks: Array, privileged: Array | None, recurrent: RecurrentState | None
    ) -> Prediction:
        return run_network(self.network, observations, masks, self.bf16, privileged, recurrent)

    def update(self, rollout: Rollout, rng: np.random.Generator) -> Figures:
        """Learn from the kept decisions of the rollout, and return the mean of each term of the loss."""
        config = self.config
        advantages = rollout.advantages.ravel()  # a view, so the rollout's own are normalised
        select = sample_by_priority if config.keep_by_lot else take_largest
        rows, weights = select(advantages, config.keep, rng)
        advantages[rows] = _normalised(advantages[rows], weights)

        history = defaultdict(list)
        parameters = list(self.network.parameters())
        for _ in range(config.n_epochs):
            for batch, recurrent in minibatches(rollout, rows, math.ceil(len(rows) / config.batch_size), rng):
                loss, terms = self._loss(rollout.take(rows[batch]), weights[batch], recurrent)
                loss.backward()  # type: ignore[no-untyped-call]
                self.ranks.average_gradients(parameters)
                terms["grad_norm"] = nn.utils.clip_grad_norm_(parameters, config.max_grad_norm)
                _check_finite(terms["grad_norm"].item(), "the loss or its gradient")
                self.optimiser.step(self.rate_share)
                for name, value in terms.items():
                    history[name].append(value.item())

        self._check_network(rollout.take(rows[:_CHECKED_DECISIONS]))
        self.ranks.follow_leader(self.network)
        for added in self.added_losses.values():
            if hasattr(added, "after_update"):
                added.after_update(self.network)
        schedules = {"learning_rate": config.learning_rate * self.rate_share, "ent_coef": self.ent_coef}
        return schedules | {name: float(np.mean(values)) for name, values in history.items()}

    def _loss(
        self, batch: Rollout, weights: Array, recurrent: RecurrentState | None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The loss of one minibatch, and the figures to log."""
        prediction = self.predict(batch.observations, batch.masks, batch.privileged, recurrent)
        policy, values, network_losses = prediction
        old_log_probs = self._tensor(batch.log_probs)
        advantages = self._tensor(batch.advantages)
        returns = self._tensor(batch.returns)
        shares = self._tensor(weights / len(weights))  # a product with these is the weighted mean

        log_probs = policy.log_probs()  # one for each legal action of each decision
        log_ratio = log_probs[policy.entries(batch.actions)] - old_log_probs
        ratio = log_ratio.exp()
        clip = self.config.clip_range
        policy_loss = -torch.min(advantages * ratio, advantages * ratio.clamp(1 - clip, 1 + clip)) @ shares
        value_loss = (values - returns).square() @ shares
        entropies = -log_probs.exp() * log_probs * shares[policy.rows]  # sums to the mean entropy
        is_secret = as_tensor(policy.among(self.game.secret_actions))
        ent_coefs = torch.where(is_secret, self.config.set_up_ent_coef, self.ent_coef)
        loss = policy_loss + self.config.vf_coef * value_loss - entropies @ ent_coefs
        terms = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropies.sum()}

        teacher_losses = self.teacher.losses(batch.observations, policy, values) if self.teacher else {}
        for name, game_loss in {**network_losses, **teacher_losses}.items():
            loss = loss + self._loss_weights[name] * game_loss
            terms[name] = game_loss
        if self.added_losses:
            minibatch = self._minibatch(batch, weights, recurrent)
            outputs = Outputs.of(prediction)
            for name, added in self.added_losses.items():
                term, figures = checked_term(added(minibatch, outputs))
                loss = loss + term
                terms |= flatten({name: figures}, "/")

        terms["approx_kl"] = (ratio - 1 - log_ratio).mean()
        terms["clip_fraction"] = ((ratio - 1).abs() > clip).float().mean()
        return loss, terms

    def _minibatch(self, batch: Rollout, weights: Array, recurrent: RecurrentState | None) -> Minibatch:
        """What an added loss is given."""

        def run(network: nn.Module) -> Outputs:
            return Outputs.of(run_network(network, batch.observations, batch.masks, self.bf16, None, recurrent))

        return Minibatch(
            progress=self.progress,
            run=run,
            observations=self._tensor(batch.observations),
            masks=self._tensor(batch.masks),
            actions=self._tensor(batch.actions),
            old_log_probs=self._tensor(batch.log_probs),
            advantages=self._tensor(batch.advantages),
            returns=self._tensor(batch.returns),
            weights=self._tensor(weights),
        )

    def _tensor(self, array: Array) -> Tensor:
        return as_tensor(array).to(self.device)

    @torch.no_grad()
    def _check_network(self, batch: Rollout) -> None:
        """Finite weights can still overflow, and after a run's last update nothing else would show it."""
        _check_finite(sum(parameter.sum().item() for parameter in self.network.parameters()), "a weight")
        self.network.eval()
        policy, values, _ = self.predict(batch.observations, batch.masks, None, RecurrentState(batch.memories))
        _check_finite(policy.log_probs().exp().sum().item() + values.sum().item(), "the network's output")


def minibatches(
    rollout: Rollout, rows: Array, count: int, rng: np.random.Generator
) -> Iterator[tuple[Array, RecurrentState | None]]:
    """`count` random minibatches, as indices into `rows`. For a recurrent network, each comes with its past."""
    if rollout.memories.size:
        return sequence_minibatches(rollout, rows, count, rng)
    return ((batch, None) for batch in np.array_split(rng.permutation(len(rows)), count))


def _normalised(advantages: Array, weights: Array) -> Array:
    mean = np.average(advantages, weights=weights)
    deviation = np.average((advantages - mean) ** 2, weights=weights) ** 0.5
    return (advantages - mean) / (deviation + 1e-8)


def _check_finite(value: float, what: str) -> None:
    if not np.isfinite(value):
        raise FloatingPointError(f"{what} is not finite")
