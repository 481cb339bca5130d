"""The decisions made between two updates."""

from dataclasses import dataclass
from typing import Any

from fantomes.layout import Array


@dataclass
class Rollout:
    """Each field is (steps, games, ...)."""

    observations: Array
    full_observations: Array | None
    masks: Array
    actions: Array
    log_probs: Array
    advantages: Array
    returns: Array

    def take(self, rows: Array) -> "Rollout":
        """The decisions at `rows`, counted over steps and games."""
        fields: Any = (f if f is None else f.reshape(-1, *f.shape[2:]).take(rows, axis=0) for f in vars(self).values())
        return Rollout(*fields)
