"""The config keys that only Ludicitude reads."""

from pydantic import Field

from fantomes.schema import Real, Schema
from fantomes_training.networks.shape import NetworkShape


class NetworkKeys(NetworkShape):
    tactics: bool = False
    """Ludicitude: also read each card's threats, escapes and jumps, and rate each key by the position that it gives."""


class PPOKeys(Schema):
    solver_coef: Real = Field(default=0.0, ge=0, le=1000)
    """Ludicitude with nothing hidden: the weight of the loss for straying from the solver's moves and values. Try 5."""
