"""A checkpoint's network, and the checkpoint as an agent."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import nn

from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes_training.agents.checkpoint import Manifest, read_tensors
from fantomes_training.config import NetworkConfig, Play
from fantomes_training.games import profile_of
from fantomes_training.networks.agent import NetworkAgent
from fantomes_training.networks.building import load_weights, own_network
from fantomes_training.networks.network import NetworkFactory


def build_network(game: Game[Any], config: NetworkConfig | None, factory: NetworkFactory | None) -> nn.Module:
    """The built-in network of `config`, or without one the user's own."""
    if config is not None:
        return profile_of(game.name).network(game, config)
    if factory is None:
        raise FantomesError("it was trained with a network of its own; pass it as load_agent(..., network=...)")
    return own_network(factory, game)


def checkpoint_agent(
    folder: Path, manifest: Manifest, game: Game[Any], factory: NetworkFactory | None, changes: Mapping[str, Any]
) -> NetworkAgent:
    """`changes` replace keys of the checkpoint's own `Play`."""
    profile = profile_of(game.name)
    try:
        play = Play.parse(manifest.model_dump(include=set(Play.model_fields)) | dict(changes), "load_agent")
        play.check(game.name, manifest.network)
        network = build_network(game, manifest.network, factory)
    except FantomesError as error:
        raise FantomesError(f"{folder}: {error}") from None
    load_weights(network, read_tensors(folder, manifest), folder)
    return profile.agent(network.eval(), game, manifest.role, play)


def check_change(old: NetworkConfig, new: NetworkConfig, name: str) -> None:
    """Of a network whose weights go into another. A change of shape is refused when they are loaded."""
    if old.symmetry and not new.symmetry:
        raise FantomesError(
            f"{name} has only seen positions in their standard orientation, so it needs network.symmetry: true"
        )
    before, after = old.model_dump(), new.model_dump()
    dropped = [key for key in after if before[key] is True and not after[key]]
    for key in dict.fromkeys([*dropped, *(key for key in ("symmetry", "value_bound") if before[key] != after[key])]):
        warnings.warn(f"{name} was trained with network.{key}={before[key]}; it will not start as it was", stacklevel=2)
