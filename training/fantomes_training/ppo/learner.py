"""The PPO update, with Muon for the matrices of the residual blocks and Adam for the rest."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.game import Game
from fantomes.layout import Array
from fantomes.schema import flatten
from fantomes_training.config import PPOConfig
from fantomes_training.games import profile_of
from fantomes_training.games.profile import Teacher
from fantomes_training.networks.arrays import as_tensor
from fantomes_training.networks.inference import Prediction, run_network
from fantomes_training.networks.network import Network, Recall
from fantomes_training.ppo.losses import Loss, Magnet, Minibatch, Outputs, checked, started
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.ppo.rollout import Rollout, minibatches, sample_by_priority, take_largest

WARM_UP = 0.02
_MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.7750, 2.0315)  # five rounds of this odd polynomial take every singular value close to 1


class Muon(torch.optim.Optimizer):
    """Jordan et al. (2024), for square matrices.

    `torch.optim.Muon` always computes in bf16, which makes an update twenty times slower on a processor that has no
    instructions for it. This one takes the precision as an argument.
    """

    def __init__(self, matrices: list[nn.Parameter], lr: float, weight_decay: float, bf16: bool) -> None:
        super().__init__(matrices, {"lr": lr})
        self._weight_decay, self._bf16 = weight_decay, bf16

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in (each for each in group["params"] if each.grad is not None):
            momentum = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
            ahead = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM)  # Nesterov's look-ahead
            change = _orthogonalise(ahead.bfloat16() if self._bf16 else ahead)
            matrix.mul_(1 - group["lr"] * self._weight_decay).add_(change, alpha=-group["lr"])


def _orthogonalise(matrix: Tensor) -> Tensor:
    a, b, c = _QUINTIC
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


def rate_share(config: PPOConfig, progress: float) -> float:
    """The share of their peaks that the rates have, once this share of the budget is spent."""
    decaying = min(1.0, (1 - progress) / config.decay_share) if config.decay_share else 1.0
    return min(1.0, 0.1 + progress / WARM_UP) * decaying


class Optimiser:
    def __init__(self, network: nn.Module, config: PPOConfig, bf16: bool) -> None:
        uses_muon, named = isinstance(network, Network) and config.muon_learning_rate, dict(network.named_parameters())
        matrices = [named.pop(n) for n in list(named) if uses_muon and n.startswith("blocks.") and named[n].ndim == 2]
        adam = torch.optim.Adam(named.values(), config.learning_rate, eps=1e-6, fused=True)
        muon = [Muon(matrices, config.muon_learning_rate, config.weight_decay, bf16)] if matrices else []
        self._parts: list[torch.optim.Optimizer] = [adam, *muon]

    def step(self, rate_share: float) -> None:
        """Use the gradients, and clear them."""
        for part in self._parts:
            part.param_groups[0]["lr"] = part.defaults["lr"] * rate_share
            part.step()
            part.zero_grad()

    def tensors(self) -> dict[str, Tensor]:
        """By stored key: the part, the parameter's place in it, and a name."""
        return {
            f"{number}.{place}.{name}": tensor
            for number, part in enumerate(self._parts)
            for place, state in part.state_dict()["state"].items()
            for name, tensor in state.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        """Fused Adam needs each state laid out in memory as its parameter is, which `load_state_dict` ignores."""
        for key, tensor in tensors.items():
            number, place, name = key.split(".")
            part = self._parts[int(number)]
            parameter = part.param_groups[0]["params"][int(place)]
            state = tensor.to(parameter.device, copy=True) if name == "step" else torch.empty_like(parameter)
            part.state[parameter][name] = state.copy_(tensor)


_CHECKED = 64  # decisions


class Learner:
    def __init__(
        self,
        network: nn.Module,
        game: Game[Any],
        config: PPOConfig,
        bf16: bool,
        ranks: Ranks,
        teacher: Teacher | None = None,
    ) -> None:
        self.network, self.game, self.config, self.bf16, self.ranks = network, game, config, bf16, ranks
        self.optimiser, self.ent_coef, self.rate_share = Optimiser(network, config, bf16), config.ent_coef, 1.0
        self.teacher, self._loss_weights = teacher, profile_of(game.name).loss_weights(config)
        self.progress, self.added = 0.0, dict[str, Loss]()

    def add_losses(self, own: Any) -> None:
        """Call this once the network has its first weights, which a loss may copy."""
        if self.config.magnet_coef:
            self.added["magnet"] = Magnet(self.network, self.config.magnet_coef, self.config.magnet_memory)
        if own is not None:
            self.added["own"] = started(own, self.network)

    def set_progress(self, progress: float) -> None:
        """Move the schedules to a share of the budget spent."""
        self.ent_coef = self.config.ent_coef + progress * (self.config.final_ent_coef - self.config.ent_coef)
        self.progress, self.rate_share = progress, rate_share(self.config, progress)

    def predict(self, observations: Array, masks: Array, privileged: Array | None, recall: Recall | None) -> Prediction:
        return run_network(self.network, observations, masks, self.bf16, privileged, recall)

    def update(self, rollout: Rollout, rng: np.random.Generator) -> dict[str, float]:
        """Learn from the kept decisions of the rollout, and return the mean of each term of the loss."""
        config, advantages, figures = self.config, rollout.advantages.ravel(), defaultdict(list)
        rows, weights = (sample_by_priority if config.keep_by_lot else take_largest)(advantages, config.keep, rng)
        mean = np.average(advantages[rows], weights=weights)
        spread = np.average((advantages[rows] - mean) ** 2, weights=weights) ** 0.5
        advantages[rows] = (advantages[rows] - mean) / (spread + 1e-8)
        batches = -(-len(rows) // config.batch_size)
        parameters = list(self.network.parameters())
        for _ in range(config.n_epochs):
            for batch, recall in minibatches(rollout, rows, batches, rng):
                loss, terms = self._loss(rollout.take(rows[batch]), weights[batch], recall)
                loss.backward()  # type: ignore[no-untyped-call]
                self.ranks.average_gradients(parameters)
                terms["grad_norm"] = nn.utils.clip_grad_norm_(parameters, config.max_grad_norm)
                _check_finite(terms["grad_norm"].item(), "the loss or its gradient")
                self.optimiser.step(self.rate_share)
                for name, value in terms.items():
                    figures[name].append(value.item())
        self.ranks.follow_leader(parameters)
        _check_finite(sum(parameter.detach().sum().item() for parameter in parameters), "a weight")
        self._check_outputs(rollout.take(rows[:_CHECKED]))
        for added in self.added.values():
            if hasattr(added, "after_update"):
                added.after_update(self.network)
        scheduled = {"learning_rate": config.learning_rate * self.rate_share, "ent_coef": self.ent_coef}
        return scheduled | {name: float(np.mean(values)) for name, values in figures.items()}

    @torch.no_grad()
    def _check_outputs(self, batch: Rollout) -> None:
        """Finite weights can still overflow, and after a run's last update nothing else would show it."""
        self.network.eval()
        policy, values, _ = self.predict(batch.observations, batch.masks, None, Recall(batch.memories))
        _check_finite(policy.log_probs().exp().sum().item() + values.sum().item(), "the network's output")

    def _loss(self, batch: Rollout, weights: Array, recall: Recall | None) -> tuple[Tensor, dict[str, Tensor]]:
        policy, values, own_losses = prediction = self.predict(
            batch.observations, batch.masks, batch.privileged, recall
        )
        old_log_probs, advantages, returns, shares = (
            as_tensor(array).to(values.device)
            for array in (batch.log_probs, batch.advantages, batch.returns, weights / len(weights))
        )
        log_probs = policy.log_probs()
        log_ratio = log_probs[policy.entries(batch.actions)] - old_log_probs
        ratio, clip = log_ratio.exp(), self.config.clip_range

        policy_loss = -torch.min(advantages * ratio, advantages * ratio.clamp(1 - clip, 1 + clip)) @ shares
        value_loss = (values - returns).square() @ shares
        entropies = -log_probs.exp() * log_probs * shares[policy.rows]  # sums to the mean entropy
        secret = as_tensor(policy.among(self.game.secret_actions))
        bonus = torch.where(secret, self.config.set_up_ent_coef, self.ent_coef)
        loss = policy_loss + self.config.vf_coef * value_loss - entropies @ bonus

        terms = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropies.sum()}
        distilled = self.teacher.losses(batch.observations, policy, values) if self.teacher else {}
        for name, own_loss in {**own_losses, **distilled}.items():
            loss, terms[name] = loss + self._loss_weights[name] * own_loss, own_loss
        if self.added:
            minibatch, outputs = self._minibatch(batch, weights, recall, values.device), Outputs.of(prediction)
            for name, added in self.added.items():
                term, figures = checked(added(minibatch, outputs))
                loss, terms = loss + term, terms | flatten({name: figures}, "/")
        terms["approx_kl"] = (ratio - 1 - log_ratio).mean()
        terms["clip_fraction"] = ((ratio - 1).abs() > clip).float().mean()
        return loss, terms

    def _minibatch(self, batch: Rollout, weights: Array, recall: Recall | None, device: torch.device) -> Minibatch:
        def run(network: nn.Module) -> Outputs:
            return Outputs.of(run_network(network, batch.observations, batch.masks, self.bf16, None, recall))

        arrays = (
            batch.observations,
            batch.masks,
            batch.actions,
            batch.log_probs,
            batch.advantages,
            batch.returns,
            weights,
        )
        return Minibatch(self.progress, run, *(as_tensor(array).to(device) for array in arrays))


def _check_finite(value: float, what: str) -> None:
    if not np.isfinite(value):
        raise FloatingPointError(f"{what} is not finite")
