"""A Ludicitude agent with memory. From the repository's root:

fantomes evaluate examples.memory_agent:Explorer --game ludicitude --role pacman --against random
"""

from collections import defaultdict

import numpy as np

from fantomes.layout import Array


class Explorer:
    """Goes to the card that it has visited least in this game, which no observation tells."""

    def __init__(self) -> None:
        self.visits: defaultdict[int, list[int]] = defaultdict(list)

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        if games is None:
            raise ValueError("Explorer needs `games`, one id per row, to tell its games apart")
        # Rows come and go between calls, so memory is kept by id. An id that is new is a game that is new.
        memories = [self.visits[game] for game in games.tolist()]
        counts = np.array([np.bincount(cards, minlength=action_masks.shape[1]) for cards in memories])
        actions = np.where(action_masks, counts + rng.random(counts.shape), np.inf).argmin(axis=1)
        for cards, action in zip(memories, actions.tolist(), strict=True):
            cards.append(action)
        return actions

    def finish(self, observations: Array, rewards: Array, games: Array) -> None:
        for game in games.tolist():
            self.visits.pop(game, None)
