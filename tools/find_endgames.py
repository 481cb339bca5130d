"""Finds Geister endgames in which best play needs a bluff: no pure strategy comes near the value.

    python tools/find_endgames.py > envs/fantomes/geister/endgames/shipped.yaml

Figures on the agents' cards depend on the shipped set, so changing it means measuring them again.
"""

import argparse
import sys
from collections.abc import Iterator
from itertools import islice

import numpy as np
from pure_strategies import pure_value

from fantomes.geister.endgames import Endgame

KINDS = [("BRbr", 4), ("BRbrr", 4), ("BRbr", 5), ("BRRbr", 5), ("BRbrr", 5), ("BRbbr", 5)]  # the ghosts, the plies
WORTH = 0.07  # the least that mixing must gain
_NEAR_AN_EXIT = np.exp(-0.6 * np.add.outer(range(6), range(6))).ravel()


def random_position(ghosts: str, rng: np.random.Generator) -> str:
    """The ghosts gather round one of the first player's exits."""
    board = np.full(36, ".")
    board[rng.choice(36, len(ghosts), replace=False, p=_NEAR_AN_EXIT / _NEAR_AN_EXIT.sum())] = list(ghosts)
    left_or_right = rng.choice([1, -1])
    rows = board.reshape(6, 6)[:, ::left_or_right]
    return "/".join("".join(row) for row in rows) + " 0"


def worth_of_mixing(endgame: Endgame) -> float:
    """A lower bound on what the first mover's best mixed strategy wins beyond its best pure one."""
    equilibrium = endgame.solve(gap=0.004)
    tree = endgame.information_sets.tree
    # A pure strategy's value is a multiple of one deal's chance. If the equilibrium's is too, mixing seldom gains, so
    # the slow search over pure strategies is skipped.
    nearest_multiple = tree.deal_chance * round(equilibrium.value / tree.deal_chance)
    if abs(equilibrium.value - nearest_multiple) <= equilibrium.gap:
        return 0.0
    return equilibrium.value - equilibrium.gap / 2 - pure_value(tree)


def bluffs(ghosts: str, plies: int, rng: np.random.Generator) -> Iterator[Endgame]:
    while True:
        endgame = Endgame(random_position(ghosts, rng), plies)
        worth = worth_of_mixing(endgame)
        if worth >= WORTH:
            print(f"{endgame}: mixing gains {worth:.3f}", file=sys.stderr)
            yield endgame


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--each", type=int, default=2, help="endgames of each kind")
    parser.add_argument("--kinds", type=int, default=len(KINDS), help="search only so many kinds, the smallest first")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    kinds = KINDS[: arguments.kinds]
    print("# Written by tools/find_endgames.py. For measuring only: never train on these.")
    for (ghosts, plies), rng in zip(kinds, np.random.default_rng(arguments.seed).spawn(len(kinds)), strict=True):
        for endgame in islice(bluffs(ghosts, plies, rng), arguments.each):
            print(f'- {{position: "{endgame.position}", plies: {endgame.plies}}}', flush=True)


if __name__ == "__main__":
    main()
