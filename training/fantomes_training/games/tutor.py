"""What lets a game teach the learner directly, beside the rewards."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fantomes.game import Game
from fantomes.layout import Array

if TYPE_CHECKING:
    from torch import Tensor

    from fantomes_training.networks.legal_policy import LegalPolicy


class Tutor:
    """As it stands, it teaches nothing. It has no saved state: all that it does follows from the steps."""

    def __init__(self, game: Game[Any]) -> None:
        self.game = game  # training deals its games from this one

    def before_rollout(self, steps: int) -> None:
        """`steps` are this rank's."""

    def losses(self, observations: Array, policy: LegalPolicy, values: Tensor) -> dict[str, Tensor]:
        """By name, as `Profile.loss_weights` has them."""
        return {}
