"""Which network plays which game."""

from typing import Any

import torch
from torch import nn

from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes_training.config import NetworkConfig
from fantomes_training.geister.network import GeisterNetwork
from fantomes_training.ludicitude.network import LudicitudeNetwork
from fantomes_training.network import Network, NetworkFactory

_OWN_NETWORKS: dict[str, type[Network]] = {"geister": GeisterNetwork, "ludicitude": LudicitudeNetwork}


def build_network(game: Game[Any], config: NetworkConfig, factory: NetworkFactory | None = None) -> nn.Module:
    if factory is None:
        return _OWN_NETWORKS.get(game.name, Network)(game, config)
    network = factory(game.layout.size, game.num_actions)
    with torch.no_grad():
        output = network.eval()(torch.zeros(2, game.layout.size))
    shapes = [tuple(part.shape) for part in output] if isinstance(output, tuple) else []
    if shapes not in ([(2, game.num_actions), (2,)], [(2, game.num_actions), (2, 1)]):
        raise FantomesError(f"a network returns (logits, values) of shapes (batch, {game.num_actions}) and (batch,)")
    return network


def fitted(network: nn.Module, weights: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """`weights` with the parts that they lack, set to change nothing until trained, and without an unwanted history."""
    if not isinstance(network, Network):
        return weights
    if isinstance(network, GeisterNetwork):
        weights = network.fit_history(weights)
    own = network.state_dict()
    added = {name: own[name] for name in own if name.startswith(("blocks.", "move_kinds."))}
    return {name: tensor * (".second." not in name) for name, tensor in added.items()} | weights


def load_weights(network: nn.Module, weights: dict[str, torch.Tensor], source: object) -> None:
    wanted = {name: list(tensor.shape) for name, tensor in network.state_dict().items()}
    given = {name: list(tensor.shape) for name, tensor in weights.items()}
    for name in sorted(wanted | given):
        if wanted.get(name) != given.get(name):
            raise FantomesError(
                f"{source}: its weights are for another network: "
                f"{name} is {given.get(name, 'absent')} there and {wanted.get(name, 'absent')} here"
            )
    network.load_state_dict(weights)
