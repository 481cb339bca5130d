"""The probabilities that an agent draws its moves from, where one observation fixes them and they can be read."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fantomes.agents import Agent, Policy, RandomAgent
from fantomes.layout import Array

if TYPE_CHECKING:
    from fantomes_training.networks.agent import NetworkAgent


def probabilities_of(agent: Agent) -> Policy | None:
    """None for an agent that only acts, or whose moves also depend on which game it is playing."""
    if type(agent) is RandomAgent:
        return lambda observations, masks: masks / masks.sum(axis=1, keepdims=True)
    if not hasattr(agent, "network"):  # before the imports, which take seconds
        return None
    from fantomes_training.networks.agent import NetworkAgent

    if isinstance(agent, NetworkAgent):
        plain = type(agent).act is NetworkAgent.act and not getattr(agent, "hunch", 0) and not agent.memory.size
        return partial(_of_network, agent) if plain else None
    from fantomes_training.agents.stock import StockAgent

    return agent.probabilities if isinstance(agent, StockAgent) else None


def _of_network(agent: "NetworkAgent", observations: Array, masks: Array) -> Array:
    shares = agent.predict(observations, masks)[0].astype(np.float64)
    shares /= shares.max(axis=1, keepdims=True)
    shares = shares ** (1 / agent.temperature) if agent.temperature else np.eye(masks.shape[1])[shares.argmax(axis=1)]
    tempered: Array = shares / shares.sum(axis=1, keepdims=True)
    return tempered
