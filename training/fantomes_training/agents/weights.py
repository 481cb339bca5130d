"""An agent's network as the content of `weights.safetensors`, whose hash is what the weights are known by."""

import hashlib

import torch
from torch import Tensor

from fantomes.agents import Agent
from fantomes_training.agents.checkpoint import WEIGHTS, encode_tensors
from fantomes_training.networks.inference import NetworkAgent, unwrapped

_COMPILED = "_orig_mod."  # `torch.compile` puts this in the names of a module's weights


def weights_of(agent: Agent) -> dict[str, Tensor]:
    """Its `state_dict`, under the names that it had before the network or any part of it was compiled."""
    network = unwrapped(agent.network)
    state = network.state_dict()
    names_at_load = agent.weight_names if isinstance(agent, NetworkAgent) else []
    if names_at_load and isinstance(network, torch.jit.ScriptModule):  # tracing adds the buffers that are never saved
        state = {name: tensor for name, tensor in state.items() if name in names_at_load}
    stored_names = {name.replace(_COMPILED, ""): name for name in names_at_load}
    plain = {name.replace(_COMPILED, ""): tensor for name, tensor in state.items()}
    return {stored_names.get(name, name): tensor for name, tensor in plain.items()}


def weights_file(agent: Agent) -> bytes:
    """Weights that are as they were loaded give the file that they were loaded from.

    A checkpoint may hold half precision, which is loaded as full. So weights are halved again if that loses nothing.
    """
    weights = weights_of(agent)
    halved = {name: tensor.half() if tensor.is_floating_point() else tensor for name, tensor in weights.items()}
    as_they_are = encode_tensors(weights)
    is_lossless = all(torch.equal(halved[name].to(tensor.dtype), tensor) for name, tensor in weights.items())
    if not is_lossless or _was_loaded_from(agent, as_they_are):
        return as_they_are
    return encode_tensors(halved)


def _was_loaded_from(agent: Agent, file: bytes) -> bool:
    if not isinstance(agent, NetworkAgent) or agent.manifest is None:
        return False
    return bool(agent.manifest.files[WEIGHTS].sha256 == hashlib.sha256(file).hexdigest())
