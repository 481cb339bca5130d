"""The probabilities that an agent draws its moves from, where one observation fixes them and they can be read."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from fantomes.agents import Agent, RandomAgent
from fantomes.layout import Array

if TYPE_CHECKING:
    from fantomes_training.networks.agent import NetworkAgent

Policy: TypeAlias = Callable[[Array, Array], Array]  # observations and action masks, to (batch, actions) probabilities


def probabilities_of(agent: Agent) -> Policy | None:
    """None for an agent that only acts, or whose moves also depend on which game it is playing."""
    if type(agent) is RandomAgent:
        return lambda observations, masks: masks / masks.sum(axis=1, keepdims=True)
    if not hasattr(agent, "network"):  # before the imports, which take seconds
        return None
    from fantomes_training.networks.agent import NetworkAgent

    if isinstance(agent, NetworkAgent):
        plain = type(agent).act is NetworkAgent.act and not getattr(agent, "hunch", 0)
        return partial(_of_network, agent) if plain else None
    from fantomes_training.agents.stock import StockAgent

    return partial(_of_stock_policy, agent.network) if isinstance(agent, StockAgent) else None


def _of_network(agent: "NetworkAgent", observations: Array, masks: Array) -> Array:
    shares = agent.predict(observations, masks)[0].astype(np.float64)
    shares /= shares.max(axis=1, keepdims=True)
    shares = shares ** (1 / agent.temperature) if agent.temperature else np.eye(masks.shape[1])[shares.argmax(axis=1)]
    tempered: Array = shares / shares.sum(axis=1, keepdims=True)
    return tempered


def _of_stock_policy(network: Any, observations: Array, masks: Array) -> Array:
    import torch

    inputs = {"observation": torch.tensor(observations), "action_mask": torch.tensor(masks)}
    with torch.no_grad():
        shares: Array = network.get_distribution(inputs, masks != 0).distribution.probs.numpy()
    return shares
