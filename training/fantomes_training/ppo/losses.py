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
    probs: Tensor  # (batch, actions), 0 for an illegal action
    log_probs: Tensor  # (batch, actions), also 0 for an illegal action, so that sums over the actions are finite
    values: Tensor  # (batch,)

    @classmethod
    def of(cls, prediction: Prediction) -> Self:
        policy, log_probs = prediction.policy, prediction.policy.log_probs()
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
    weights: Tensor  # 1, unless `ppo.keep_by_lot` is set

    def mean(self, per_decision: Tensor) -> Tensor:
        return (per_decision * self.weights).mean()


Term: TypeAlias = tuple[Tensor, Mapping[str, Tensor | float]]  # a scalar to add to the loss, and figures to log
Loss: TypeAlias = Callable[[Minibatch, Outputs], Term]


def started(loss: Any, network: nn.Module) -> Loss:
    """A class, or a `partial` of one, is made from the network. Anything else is the loss itself."""
    made: Loss = loss(network) if isinstance(getattr(loss, "func", loss), type) else loss
    return made.to(next(network.parameters()).device) if isinstance(made, nn.Module) else made


def checked(result: Any) -> tuple[Tensor, dict[str, Tensor]]:
    match result:
        case (Tensor(ndim=0) as term, Mapping() as figures):
            tensors = {str(name): torch.as_tensor(figure) for name, figure in figures.items()}
            if wrong := [name for name, figure in tensors.items() if figure.numel() != 1]:
                raise FantomesError(f"the loss's figure {wrong[0]!r} must be one number; take its batch.mean(...)")
            return term, tensors
    raise FantomesError(f"a loss returns a scalar tensor and a dict of figures, not {brief(result)}")


class Magnet(nn.Module):
    """KL(policy ‖ magnet), where the magnet's weights are a running average of the learner's.

    It damps the circles in which self-play goes round an equilibrium, as in magnetic mirror descent (Sokota et al.).
    """

    def __init__(self, network: nn.Module, coef: float, memory: float) -> None:
        super().__init__()
        self.average, self.coef, self.memory = copy.deepcopy(network).requires_grad_(False).eval(), coef, memory

    def forward(self, batch: Minibatch, outputs: Outputs) -> Term:
        with torch.no_grad():
            magnet = batch.run(self.average)
        divergence = batch.mean((outputs.probs * (outputs.log_probs - magnet.log_probs)).sum(dim=1))
        return self.coef * divergence, {"kl": divergence}

    def after_update(self, network: nn.Module) -> None:
        for average, latest in zip(self.average.state_dict().values(), network.state_dict().values(), strict=True):
            average.copy_(average.lerp(latest, 1 / self.memory) if average.is_floating_point() else latest)
