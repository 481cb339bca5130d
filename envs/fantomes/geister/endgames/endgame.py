"""An endgame, and what can be asked of it."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from fantomes.agents import Agent, Policy
from fantomes.batch import check_count, make_rng
from fantomes.errors import FantomesError
from fantomes.geister.endgames.deals import Deals
from fantomes.geister.endgames.equilibrium import Equilibrium, check_gap, find_equilibrium
from fantomes.geister.endgames.plans import guarantee, plan_of
from fantomes.geister.endgames.size import check_size
from fantomes.geister.endgames.strategies import read_strategy, sample_strategy
from fantomes.geister.endgames.tree import Tree
from fantomes.geister.game import MOST_PLIES, Geister

DEFAULT_GAP = 0.001
DEFAULT_GAMES, MOST_GAMES = 100_000, 10_000_000


def _silent(share: float) -> None:
    pass


class Endgame:
    """A position's squares and each side's numbers of blues and reds, drawn after `plies` plies.

    Chance deals each side's colours evenly over its ghosts, and each player knows only its own. An endgame that is too
    large to solve is refused here. Each `report` is told the share of the work that is done.
    """

    def __init__(self, position: str, plies: int) -> None:
        if check_count("plies", plies) > MOST_PLIES:
            raise FantomesError(f"a game has at most {MOST_PLIES:,} plies, and few endgames of more than 8 fit")
        self.position, self.plies, self.game = position, int(plies), Geister(max_plies=int(plies))
        self._deals = Deals(self.game, position)
        check_size(self._deals)

    def __repr__(self) -> str:
        return f"Endgame({self.position!r}, {self.plies})"

    @cached_property
    def _tree(self) -> Tree:
        return Tree(self._deals)

    def deal(self, rng: np.random.Generator) -> str:
        """The position with colours dealt by chance."""
        first, second = rng.integers(self._deals.counts)
        return self._deals.position(first, second)

    def solve(self, gap: float = DEFAULT_GAP, report: Callable[[float], None] = _silent) -> Equilibrium:
        """Best play for both sides, to within `gap`."""
        check_gap(gap)
        return find_equilibrium(self._tree, gap, report)

    def guarantee(self, policy: Policy, report: Callable[[float], None] = _silent) -> float:
        """The first mover's exact expected result when it follows `policy` and meets a best response.

        `policy(observations, action_masks)` gives probabilities of the masks' shape.
        """
        return guarantee(self._tree, 0, plan_of(self._tree, 0, read_strategy(self._tree, policy, report)))

    def sampled_guarantee(
        self, agent: Agent, games: int = DEFAULT_GAMES, seed: int = 0, report: Callable[[float], None] = _silent
    ) -> float:
        """The same for an agent that only acts, from its moves in `games` games. It errs low when they are few."""
        check_games(games)
        strategy = sample_strategy(self._tree, agent, games, make_rng(seed), report)
        return guarantee(self._tree, 0, plan_of(self._tree, 0, strategy))


def check_games(games: int) -> None:
    if check_count("games", games) > MOST_GAMES:
        raise FantomesError(f"a sample has at most {MOST_GAMES:,} games")
