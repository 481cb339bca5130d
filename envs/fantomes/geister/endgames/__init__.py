"""Solving short Geister endgames exactly. `docs/endgames.md` works through one."""

import warnings
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

from fantomes.agents import Agent, Policy, is_agent, probabilities_of
from fantomes.batch import make_rng
from fantomes.documents import read_yaml
from fantomes.errors import FantomesError, brief, check_count
from fantomes.geister.endgames.equilibrium import Equilibrium, check_gap, find_equilibrium, strategy_guarantee
from fantomes.geister.endgames.positions import check_size
from fantomes.geister.endgames.strategies import Questions, questions, read_strategy, sample_strategy
from fantomes.geister.endgames.tree import Tree
from fantomes.geister.game import MOST_PLIES, Geister

__all__ = ["Endgame", "Equilibrium", "shipped_endgames"]

DEFAULT_GAP = 0.001
DEFAULT_GAMES, MOST_GAMES = 100_000, 10_000_000


def _silent(share: float) -> None:
    pass


class Endgame:
    """A position's squares and each side's numbers of blues and reds, drawn after `plies` plies.

    Chance deals each side's colours evenly over its ghosts, and each player knows only its own. An endgame that is too
    large to solve is refused here. Each `report` is told the share of the work that is done.
    """

    def __init__(self, position: str, plies: int | None = None) -> None:
        """`position` may be `small`, `medium` or `large`, which have their own `plies`."""
        if plies is not None and check_count("plies", plies) > MOST_PLIES:
            raise FantomesError(f"a game has at most {MOST_PLIES:,} plies, and few endgames of more than 8 fit")
        dealt = Geister(endgame=position, **{} if plies is None else {"max_plies": int(plies)})
        if dealt.deals is None:
            raise FantomesError(f"a position is text, not {brief(position)}")
        self._deals, self.position, self.plies = dealt.deals, dealt.deals.text, dealt.options.max_plies
        self.game = Geister(max_plies=self.plies)
        check_size(self._deals, self.plies)

    def __repr__(self) -> str:
        return f"Endgame({self.position!r}, {self.plies})"

    def _repr_png_(self) -> bytes:
        return self.game.show(self.game.parse_position(self.position))._repr_png_()

    @cached_property
    def _tree(self) -> Tree:
        return Tree(self._deals)

    @cached_property
    def _questions(self) -> list[list[Questions]]:
        return [list(questions(self._tree, side)) for side in range(2)]

    @property
    def information_sets(self) -> int:
        """Those of both sides in which somebody can still win in time."""
        return self._tree.information_sets(0) + self._tree.information_sets(1)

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
        tree = self._tree
        return strategy_guarantee(tree, 0, read_strategy(tree, 0, questions(tree, 0), policy, report))

    def sampled_guarantee(
        self, agent: Agent, games: int = DEFAULT_GAMES, seed: int = 0, report: Callable[[float], None] = _silent
    ) -> float:
        """The same for an agent that only acts, from its moves in `games` games. It errs low when they are few."""
        check_games(games)
        return strategy_guarantee(self._tree, 0, sample_strategy(self._tree, 0, agent, games, make_rng(seed), report))

    def exploitability(self, player: Policy | Agent, games: int | None = None, seed: int = 0) -> float:
        """The mean over both seats of what a policy or an agent loses to a best response: NashConv / 2.

        It is exact, unless an agent has no `probabilities`. Such a one is sampled in `games` games a seat, which errs
        high. The tree and its observations are kept for the next call.
        """
        tree, policy = self._tree, probabilities_of(player) if is_agent(player) else player
        if callable(policy):
            strategies = [read_strategy(tree, side, self._questions[side], policy, _silent) for side in range(2)]
        elif is_agent(player):
            if games is None:
                warnings.warn(
                    f"this agent has no probabilities, so it is sampled in {DEFAULT_GAMES:,} games", stacklevel=2
                )
            check_games(games := DEFAULT_GAMES if games is None else games)
            strategies = [sample_strategy(tree, side, player, games, make_rng(seed), _silent) for side in range(2)]
        else:
            raise FantomesError(f"expected an agent, or a function of observations and masks; not {brief(player)}")
        return max(0.0, -sum(strategy_guarantee(tree, side, strategies[side]) for side in range(2)) / 2)


def check_games(games: int) -> None:
    if check_count("games", games) > MOST_GAMES:
        raise FantomesError(f"a sample has at most {MOST_GAMES:,} games")


def shipped_endgames() -> list[Endgame]:
    """Endgames in which best play needs a bluff, the shortest first. They are for measuring, never for training."""
    return [Endgame(**entry) for entry in read_yaml(Path(__file__).with_name("shipped.yaml"))]
