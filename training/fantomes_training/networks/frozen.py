"""A built-in network made ready for many calls between which its weights do not change."""

import copy
from collections.abc import Iterator
from typing import Any, cast

import torch
from torch import Tensor, nn

from fantomes.game import Game
from fantomes.layout import Array
from fantomes_training.networks.agent import NetworkAgent
from fantomes_training.networks.network import Network, Prediction, fast_bf16

_FEW = 4  # rows


def frozen(network: nn.Module, bf16: bool) -> nn.Module:
    """It answers as `network` does now, without gradients. Only bf16 on a CPU gains; otherwise it is `network`."""
    device = next(network.parameters()).device
    if not (bf16 and isinstance(network, Network) and device.type == "cpu" and fast_bf16(device)):
        return network
    twin = cast(Network, _packed(network))
    twin.is_frozen = True
    return twin


def frozen_copies(network: nn.Module, bf16: bool) -> Iterator[nn.Module]:
    """The same copy again and again, until something such as a callback changes a weight."""
    parameters = list(network.parameters())
    while True:
        versions, twin = [each._version for each in parameters], frozen(network, bf16)
        while versions == [each._version for each in parameters]:
            yield twin


def _packed(module: nn.Module) -> nn.Module:
    """A shallow copy with other linear layers."""
    if isinstance(module, nn.Linear):
        return _PackedLinear(module)
    twin = copy.copy(module)
    twin._modules = {name: _packed(child) for name, child in module.named_children()}
    return twin


class _PackedLinear(nn.Module):
    """Rounds the weights and lays them out for oneDNN once, with the operators that `torch.compile` would use."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach().bfloat16(), 1024)
        self.bias = None if layer.bias is None else layer.bias.detach().bfloat16()

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise.default(x.bfloat16(), self.weight, self.bias, "none", [], "")


class FrozenAgent(NetworkAgent):
    """Its weights change only through `load`. So it keeps its answers to tiny batches, which are mostly openings."""

    def __init__(self, network: nn.Module, game: Game[Any], bf16: bool) -> None:
        super().__init__(copy.deepcopy(network).eval(), game)
        self.bf16, self._loaded = bf16, self.network
        self._answers: dict[bytes, Prediction] = {}

    def load(self, weights: dict[str, Tensor]) -> None:
        self._loaded.load_state_dict(weights)
        self.network, self._answers = frozen(self._loaded, self.bf16), {}

    def _run(self, observations: Array, action_masks: Array, games: Array | None, **per_row: Array) -> Prediction:
        if len(observations) > _FEW or self.memory.size or per_row or not isinstance(self.network, Network):
            return super()._run(observations, action_masks, games, **per_row)
        if (question := observations.tobytes() + action_masks.tobytes()) not in self._answers:
            self._answers[question] = super()._run(observations, action_masks, games)
        return self._answers[question]
