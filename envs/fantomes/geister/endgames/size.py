"""Refusing an endgame whose tree would not fit, before any of it is built."""

import numpy as np

from fantomes.errors import FantomesError
from fantomes.geister.endgames.deals import Deals
from fantomes.geister.endgames.positions import Positions

MAX_SIZE = 40_000_000  # the tree's moves, times the colourings of the side that has more
_WALKS, _COUNTLESS = 500, 1e15


def check_size(deals: Deals) -> None:
    sizes, most, plies = estimate_moves(deals), MAX_SIZE // max(deals.counts), deals.game.options.max_plies
    if sizes[-1] > most:
        fitting = sum(size <= most for size in sizes)
        raise FantomesError(
            f"this endgame is too large: {plies} plies make {'about' if len(sizes) == plies else 'more than'} "
            f"{_rounded(sizes[-1])} moves, and the limit with these ghosts is {most:,}; "
            f"{fitting} plies would fit, with about {_rounded(sizes[fitting - 1])}"
        )


def estimate_moves(deals: Deals) -> list[float]:
    """The moves in the tree of 1 ply, of 2 and so on, by Knuth's method: a random walk stands for all its siblings."""
    rng, positions = np.random.default_rng(0), Positions.start(deals, _WALKS)
    lines, sizes = np.full(_WALKS, 1 / _WALKS), [0.0]  # how many lines of play each walk stands for
    while len(positions) and sizes[-1] < _COUNTLESS:
        rows, actions, _ = positions.moves()
        choices = np.bincount(rows)
        lines = lines * choices
        sizes.append(sizes[-1] + lines.sum())
        outcomes = positions.play(actions[choices.cumsum() - choices + rng.integers(choices)])
        walks, branches = np.nonzero(outcomes.branches.any(axis=2))
        positions, lines = outcomes.positions(walks, branches), lines[walks]
    return sizes[1:]


def _rounded(size: float) -> str:
    return f"{float(f'{size:.2g}'):,.0f}"
