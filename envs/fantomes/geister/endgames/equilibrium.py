"""Best play in an endgame, and the proof of how near it is."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from fantomes.errors import FantomesError, brief
from fantomes.game import PLAYING
from fantomes.geister.endgames import cfr
from fantomes.geister.endgames.graph import NOWHERE
from fantomes.geister.endgames.plans import Strategy, guarantee
from fantomes.geister.endgames.tree import Tree

SMALLEST_GAP = 1e-5  # the sums are in float32
_CHECK_EVERY, _MOST_ITERATIONS = 5, 10_000


@dataclass(frozen=True)
class Equilibrium:
    value: float  # the first mover's expected result, from -1 to 1; the true one is within half the gap
    gap: float  # the sum of what both best responses gain
    _tree: Tree = field(repr=False)
    _strategies: tuple[Strategy, Strategy] = field(repr=False)

    def mix(self, deal: str, actions: Sequence[int] = ()) -> dict[int, float]:
        """How often the side to move plays each legal action, once `actions` have been played from the start.

        `deal` is the starting position with the colours that were dealt. The answer depends only on those that the
        side to move knows. Where nobody can win in time, all moves are as likely.
        """
        deals, levels = self._tree.deals, self._tree.levels
        game, colourings, state = deals.game, deals.find(deal), deals.game.parse_position(deal)
        node = np.zeros(1, np.intp)
        for ply, action in enumerate(actions, start=1):
            state = game.play(state, [action], strict=True)
            if state.ending[0] != PLAYING:
                raise FantomesError(f"the game is over after {ply} of these actions: {game.status(state)}")
            if node[0] == NOWHERE or ply == len(levels):
                node[0] = NOWHERE
            else:
                edge = levels[ply - 1].edges(node, np.array([action]))
                node = levels[ply].nodes_after(edge, np.array([colourings[ply % 2]]))
        legal, (turn, side) = np.flatnonzero(game.action_mask(state)[0]), divmod(len(actions), 2)
        shares = np.ones(len(legal))
        if node[0] != NOWHERE:
            edges = levels[len(actions)].edges(node.repeat(len(legal)), legal)
            shares = self._strategies[side][turn][colourings[side], edges] / (edges[:, None] == edges).sum(axis=1)
        return dict(zip(legal.tolist(), (shares / shares.sum()).tolist(), strict=True))


def check_gap(gap: float) -> None:
    if isinstance(gap, bool) or not isinstance(gap, int | float) or not SMALLEST_GAP <= gap <= 1:
        raise FantomesError(f"gap should be a number from {SMALLEST_GAP:.5f} to 1, not {brief(gap)}")


def find_equilibrium(tree: Tree, gap: float, report: Callable[[float], None]) -> Equilibrium:
    for first, second in islice(cfr.iterate(tree, _CHECK_EVERY), _MOST_ITERATIONS // _CHECK_EVERY):
        least, most = guarantee(tree, 0, first.average_plan), -guarantee(tree, 1, second.average_plan)
        report(math.log(max(most - least, gap) / 2) / math.log(gap / 2))  # from a gap of 2, the widest
        if most - least <= gap:
            break
    strategies = (first.average_strategy(), second.average_strategy())
    return Equilibrium((least + most) / 2, max(0.0, most - least), tree, strategies)
