"""What tells one agent from another. It is the same whether the agent was named or given as an object."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import NamedTuple

from fantomes.agents import Agent
from fantomes.exported import HASH_DIGITS


class Identity(NamedTuple):
    """All that decides how an agent plays, apart from the code of a user's own."""

    kind: str | None = None  # its prefix, or a scripted player's name
    weights: str | None = None  # the hash of its own network
    role: str | None = None  # of that network
    options: Mapping[str, float] = {}
    members: tuple[Identity, ...] = ()

    def fingerprint(self) -> str:
        """A short hash of all of it. Runs store this, so it must not change between releases."""
        # An agent lists all its options, defaults included, so dropping the zeros confuses no two agents. It lets a
        # checkpoint, whose manifest has the options of every game, match an object, which has only those of its own.
        options = {key: float(value) for key, value in self.options.items() if value}
        parts = [self.kind, self.weights, self.role, options, [member.fingerprint() for member in self.members]]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:HASH_DIGITS]

    def all_weights(self) -> list[str]:
        """The distinct hashes of its networks and its members'."""
        own = [self.weights] if self.weights else []
        return list(dict.fromkeys(own + [weights for member in self.members for weights in member.all_weights()]))


def identity_of(agent: Agent) -> Identity:
    """That of an agent object, with the weights and options that it has now."""
    weights = agent.weights_hash
    if agent.network is not None:
        from fantomes_training.agents.weights import weights_file  # imports torch

        weights = hash_of(weights_file(agent))
    role = agent.role if weights else None
    return Identity(agent.spec_name, weights, role, agent.spec_options(), tuple(map(identity_of, agent.members)))


def hash_of(file: bytes) -> str:
    return hashlib.sha256(file).hexdigest()[:HASH_DIGITS]
