"""The config keys that every built-in network reads. This module does not load torch."""

from pydantic import Field

from fantomes.schema import Real, Schema, Whole


class NetworkShape(Schema):
    width: Whole = Field(default=256, ge=8, le=8192)
    """Units in each layer."""
    blocks: Whole = Field(default=2, ge=1, le=64)
    """Residual blocks, of two layers each."""
    memory: Whole = Field(default=0, ge=0, le=1024)
    """The size of a recurrent state, kept for each game and seat; 0 is none. Try 64."""
    symmetry: bool = True
    """Turn each position to one standard orientation, so that mirror images are learned once."""
    value_bound: Real = Field(default=1.0, gt=0, le=1e6)
    """Values lie within plus and minus this. Raise it if a shaped reward can add up to more."""
