"""Terms that are added to PPO's loss: a user's own, and the magnet."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeAlias

import torch
from torch import Tensor, nn

from fantomes.errors import FantomesError, brief
from fantomes_training.networks.inference import Prediction


class Outputs(NamedTuple):
    """A network's policy and values on a minibatch."""

    probs: Tensor  # (batch, actions), 0 for an illegal action
    log_probs: Tensor  # (batch, actions), also 0 for an illegal action, so that sums over the actions are finite
    values: Tensor  # (batch,)

    @classmethod
    def of(cls, prediction: Prediction) -> Self:
        policy = prediction.policy
        log_probs = policy.log_probs()
        return cls(policy.dense(log_probs.exp(), 0), policy.dense(log_probs, 0), prediction.values)


@dataclass(frozen=True)
class Minibatch:
    """The decisions of one gradient step."""

    progress: float  # the share of the budget spent
    run: Callable[[nn.Module], Outputs]  # another network on these decisions
    observations: Tensor  # (batch, size) int8
    masks: Tensor  # (batch, actions) int8
    actions: Tensor  # (batch,) as are the next four
    old_log_probs: Tensor  # of those actions, when they were played
    advantages: Tensor  # normalised over the rollout
    returns: Tensor
    weights: Tensor  # importance weights, which are 1 unless `ppo.keep_by_lot` is set

    def mean(self, per_decision: Tensor) -> Tensor:
        """The mean under the importance weights."""
        return (per_decision * self.weights).mean()


Term: TypeAlias = tuple[Tensor, Mapping[str, Tensor | float]]  # a scalar to add to the loss, and figures to log
Loss: TypeAlias = Callable[[Minibatch, Outputs], Term]


def with_options(loss: Callable[..., Term], options: Mapping[str, Any]) -> Loss:
    """A loss that passes keyword arguments on to a function or an object, and keeps that object's state."""
    return _WithOptions(loss, options) if options else loss


class _WithOptions(nn.Module):
    def __init__(self, loss: Callable[..., Term], options: Mapping[str, Any]) -> None:
        super().__init__()
        self.loss = loss
        self.options = options

    def forward(self, batch: Minibatch, outputs: Outputs) -> Term:
        return self.loss(batch, outputs, **self.options)

    def after_update(self, network: nn.Module) -> None:
        if hasattr(self.loss, "after_update"):
            self.loss.after_update(network)


def checked_term(result: Any) -> tuple[Tensor, dict[str, Tensor]]:
    """What a loss has returned, with its figures as tensors. Anything else is refused."""
    match result:
        case (Tensor(ndim=0) as term, Mapping() as figures):
            tensors = {str(name): torch.as_tensor(figure) for name, figure in figures.items()}
            for name, tensor in tensors.items():
                if tensor.numel() != 1:
                    raise FantomesError(f"the loss's figure {name!r} must be one number; take its batch.mean(...)")
            return term, tensors
    raise FantomesError(f"a loss returns a scalar tensor and a dict of figures, not {brief(result)}")


class Magnet(nn.Module):
    """KL(policy ‖ magnet), where the magnet's weights are an exponential moving average of the learner's.

    It keeps self-play from cycling around an equilibrium, as in magnetic mirror descent (Sokota et al.).
    """

    def __init__(self, network: nn.Module, coef: float, memory: float) -> None:
        super().__init__()
        self.average = copy.deepcopy(network).requires_grad_(False).eval()
        self.coef = coef
        self.rate = 1 / memory

    def forward(self, batch: Minibatch, outputs: Outputs) -> Term:
        with torch.no_grad():
            magnet = batch.run(self.average)
        divergence = batch.mean((outputs.probs * (outputs.log_probs - magnet.log_probs)).sum(dim=1))
        return self.coef * divergence, {"kl": divergence}

    def after_update(self, network: nn.Module) -> None:
        for average, latest in zip(self.average.state_dict().values(), network.state_dict().values(), strict=True):
            average.copy_(average.lerp(latest, self.rate) if average.is_floating_point() else latest)
