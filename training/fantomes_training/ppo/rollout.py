"""The decisions made between two updates."""

from dataclasses import dataclass
from typing import Any

from fantomes.layout import Array


@dataclass
class Rollout:
    """Each field is (steps, games, ...)."""

    ids: Array  # of the game and the seat
    memories: Array  # the recurrent state before the decision, of size 0 without one
    observations: Array
    secrets: Array | None  # from the network's `secrets_in`
    masks: Array
    actions: Array
    log_probs: Array
    advantages: Array
    returns: Array

    def take(self, rows: Array) -> "Rollout":
        """The decisions at `rows`, counted over steps and games."""
        count = self.actions.size
        fields: Any = (
            f if f is None else f.reshape(count, *f.shape[2:]).take(rows, axis=0) for f in vars(self).values()
        )
        return Rollout(*fields)
