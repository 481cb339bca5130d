"""Solving short Geister endgames exactly. `docs/endgames.md` works through one."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

from fantomes.agents import Agent, Policy, first_game_number, legal_pairs
from fantomes.batch import make_rng
from fantomes.documents import read_yaml
from fantomes.errors import FantomesError, check_count
from fantomes.geister.endgames.equilibrium import (
    REAL,
    Equilibrium,
    Strategy,
    check_gap,
    find_equilibrium,
    in_proportion,
    strategy_guarantee,
)
from fantomes.geister.endgames.positions import Deals, check_size
from fantomes.geister.endgames.tree import NOWHERE, Tree
from fantomes.geister.game import MOST_PLIES, Geister
from fantomes.layout import Array

__all__ = ["Endgame", "Equilibrium", "shipped_endgames"]

DEFAULT_GAP = 0.001
DEFAULT_GAMES, MOST_GAMES = 100_000, 10_000_000
_AT_ONCE = 4096


def read_strategy(tree: Tree, policy: Policy, report: Callable[[float], None]) -> Strategy:
    """Ask `policy` once for each information set, with the observation that a real game would give there."""
    game, strategy = tree.deals.game, []
    done, total = 0, sum(np.count_nonzero(level.layer.own[level.position]) for level in tree.turns(0))
    for turn, level in enumerate(tree.turns(0)):
        weights, information_sets = np.zeros(level.legal.shape, REAL), np.argwhere(level.layer.own[level.position])
        for start in range(0, len(information_sets), _AT_ONCE):
            nodes, colourings = information_sets[start : start + _AT_ONCE].T
            states = tree.deals.states(colourings, level.layer.enemy[level.position[nodes]].argmax(axis=1))
            for actions in tree.lines(2 * turn, nodes):
                states = game.step(states, actions)
            masks = game.action_mask(states)
            rows, actions = legal_pairs(masks)
            shares = _checked(policy(game.observe(states), masks), masks)[rows, actions]
            np.add.at(weights, (colourings[rows], level.edges(nodes[rows], actions)), shares)
            done += len(nodes)
            report(done / total)
        strategy.append(in_proportion(level, weights))
    return strategy


def _checked(probabilities: Array, masks: Array) -> Array:
    shares = np.asarray(probabilities, REAL)
    if shares.shape != masks.shape:
        raise FantomesError(f"a policy returns probabilities of the masks' shape, {masks.shape}; got {shares.shape}")
    if not ((shares >= 0).all() and np.allclose((shares * masks).sum(axis=1), 1, atol=0.01)):
        raise FantomesError("a policy's probabilities must be 0 or more, and sum to 1 over the legal actions")
    return shares


def sample_strategy(
    tree: Tree, agent: Agent, games: int, rng: np.random.Generator, report: Callable[[float], None]
) -> Strategy:
    """Count the agent's moves in whole games against random moves, so that memory and noise work as they do in play.

    An information set that no game reaches gets even probabilities.
    """
    counts = [np.zeros(level.legal.shape, REAL) for level in tree.turns(0)]
    at_once, first_number = getattr(agent, "games_at_once", _AT_ONCE), first_game_number()
    for start in range(0, games, at_once):
        stop = min(start + at_once, games)
        _count_moves(tree, agent, first_number + np.arange(start, stop), rng, counts)
        report(stop / games)
    return [in_proportion(level, weights) for level, weights in zip(tree.turns(0), counts, strict=True)]


def _count_moves(tree: Tree, agent: Agent, numbers: Array, rng: np.random.Generator, counts: list[Array]) -> None:
    game, ids = tree.deals.game, 2 * numbers + tree.deals.seat
    colourings = np.array([rng.integers(count, size=len(ids)) for count in tree.deals.counts])
    states, nodes = tree.deals.states(*colourings), np.zeros(len(ids), np.intp)
    for ply, level in enumerate(tree.levels):
        if ply % 2:
            edges = level.first[nodes] + rng.integers(np.diff(level.layer.bounds)[level.position[nodes]])
            actions = level.actions(edges)
        else:
            chosen = agent.act(game.observe(states), game.action_mask(states), rng, games=ids)
            game.play(states, chosen, strict=True)
            actions = game.check_actions(chosen, len(ids))
            edges = level.edges(nodes, actions)
            np.add.at(counts[ply // 2], (colourings[0], edges), 1)
        if ply + 1 == len(tree.levels):
            return
        nodes = tree.levels[ply + 1].nodes_after(edges, colourings[1 - ply % 2])
        going = np.flatnonzero(nodes != NOWHERE)
        if not len(going):
            return
        states = game.step(states.select(going), actions[going])
        nodes, ids, colourings = nodes[going], ids[going], colourings[:, going]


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
        return strategy_guarantee(self._tree, read_strategy(self._tree, policy, report))

    def sampled_guarantee(
        self, agent: Agent, games: int = DEFAULT_GAMES, seed: int = 0, report: Callable[[float], None] = _silent
    ) -> float:
        """The same for an agent that only acts, from its moves in `games` games. It errs low when they are few."""
        check_games(games)
        return strategy_guarantee(self._tree, sample_strategy(self._tree, agent, games, make_rng(seed), report))


def check_games(games: int) -> None:
    if check_count("games", games) > MOST_GAMES:
        raise FantomesError(f"a sample has at most {MOST_GAMES:,} games")


def shipped_endgames() -> list[Endgame]:
    """Endgames in which best play needs a bluff, the shortest first. They are for measuring, never for training."""
    return [Endgame(**entry) for entry in read_yaml(Path(__file__).with_name("shipped.yaml"))]
