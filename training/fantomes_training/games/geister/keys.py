"""The config keys that only Geister reads."""

from pydantic import Field

from fantomes.schema import Real, Schema
from fantomes_training.networks.shape import NetworkShape


class PlayKeys(Schema):
    hunch: Real = Field(default=0.0, ge=0, le=100)
    """Geister: how much the checkpoint varies its guesses and its manner, in secret, from game to game. Try 1.4."""


class NetworkKeys(NetworkShape):
    history: bool = True
    """Geister: read how each ghost has behaved."""
    critic_sees_all: bool = False
    """Geister: in training, the value head also sees the enemy's colours."""
    move_kinds: bool = False
    """Geister: score each move also by its kind, such as a capture or a free run to an exit, wherever it is made."""


class PPOKeys(Schema):
    belief_coef: Real = Field(default=0.1, ge=0, le=1000)
    """Geister: the weight of the loss for guessing the enemy's colours."""


class PoolKeys(Schema):
    whims: Real = Field(default=0.0, ge=0, le=100)
    """Geister: the size, in logits, of random leanings that give the pool's networks a new style in each game."""
    styles: Real = Field(default=0.0, ge=0, le=1)
    """Geister: the share of the pool's games against scripted styles, which evolve to beat the learner."""
