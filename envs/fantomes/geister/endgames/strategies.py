"""What an agent plays in an endgame's tree: read from its probabilities, or counted from its moves."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fantomes.agents import Agent, Policy, first_game_number, legal_pairs
from fantomes.errors import FantomesError
from fantomes.geister.endgames.equilibrium import REAL, Strategy, in_proportion
from fantomes.geister.endgames.tree import NOWHERE, Tree
from fantomes.layout import Array

_AT_ONCE = 4096


class Questions(NamedTuple):
    """Some information sets of one turn, with the observations that a real game would give there."""

    turn: int
    observations: Array
    moves: tuple[Array, Array]  # the row and the action of each legal move
    places: Array  # of each move in the turn's strategy, flattened


def questions(tree: Tree, side: int) -> Iterator[Questions]:
    game = tree.deals.game
    for turn, level in enumerate(tree.turns(side)):
        information_sets = np.argwhere(level.layer.own[level.position])
        for start in range(0, len(information_sets), _AT_ONCE):
            nodes, own = information_sets[start : start + _AT_ONCE].T
            enemy = level.layer.enemy[level.position[nodes]].argmax(axis=1)
            states = tree.deals.states(enemy, own) if side else tree.deals.states(own, enemy)
            for actions in tree.lines(2 * turn + side, nodes):
                states = game.step(states, actions)
            rows, actions = legal_pairs(game.action_mask(states))
            places = own[rows] * len(level.node) + level.edges(nodes[rows], actions)
            moves = rows.astype(np.int16), actions.astype(np.int16)
            yield Questions(turn, game.observe(states), moves, places.astype(np.int32))


def read_strategy(
    tree: Tree, side: int, asked: Iterable[Questions], policy: Policy, report: Callable[[float], None]
) -> Strategy:
    """Ask `policy` once for each information set."""
    weights = [np.zeros(level.legal.shape, REAL) for level in tree.turns(side)]
    done, total = 0, tree.information_sets(side)
    for turn, observations, moves, places in asked:
        masks = np.zeros((len(observations), tree.deals.game.num_actions), np.int8)
        masks[moves] = 1
        shares = _checked(policy(observations.copy(), masks), masks.shape, moves)
        np.add.at(weights[turn].reshape(-1), places, shares)
        done += len(observations)
        report(done / total)
    return list(map(in_proportion, tree.turns(side), weights))


def _checked(probabilities: Array, shape: tuple[int, ...], moves: tuple[Array, Array]) -> Array:
    """Those of the legal moves."""
    shares = np.asarray(probabilities, REAL)
    if shares.shape != shape:
        raise FantomesError(f"a policy returns probabilities of the masks' shape, {shape}; got {shares.shape}")
    if not ((shares >= 0).all() and np.allclose(np.bincount(moves[0], shares[moves]), 1, atol=0.01)):
        raise FantomesError("a policy's probabilities must be 0 or more, and sum to 1 over the legal actions")
    return shares[moves]


def sample_strategy(
    tree: Tree, side: int, agent: Agent, games: int, rng: np.random.Generator, report: Callable[[float], None]
) -> Strategy:
    """Count the agent's moves in whole games against random moves, so that memory and noise work as they do in play.

    An information set that no game reaches gets even probabilities.
    """
    counts = [np.zeros(level.legal.shape, REAL) for level in tree.turns(side)]
    at_once, first_number = getattr(agent, "games_at_once", _AT_ONCE), first_game_number()
    for start in range(0, games, at_once):
        stop = min(start + at_once, games)
        _count_moves(tree, side, agent, first_number + np.arange(start, stop), rng, counts)
        report(stop / games)
    return list(map(in_proportion, tree.turns(side), counts))


def _count_moves(
    tree: Tree, side: int, agent: Agent, numbers: Array, rng: np.random.Generator, counts: list[Array]
) -> None:
    game, ids = tree.deals.game, 2 * numbers + (tree.deals.seat ^ side)
    colourings = tree.deals.draw(len(ids), rng)
    states, nodes = tree.deals.states(*colourings), np.zeros(len(ids), np.intp)
    for ply, level in enumerate(tree.levels):
        if ply % 2 != side:
            edges = level.first[nodes] + rng.integers(np.diff(level.layer.bounds)[level.position[nodes]])
            actions = level.actions(edges)
        else:
            chosen = agent.act(game.observe(states), game.action_mask(states), rng, games=ids)
            game.play(states, chosen, strict=True)
            actions = game.check_actions(chosen, len(ids))
            edges = level.edges(nodes, actions)
            np.add.at(counts[ply // 2], (colourings[side], edges), 1)
        if ply + 1 == len(tree.levels):
            return
        nodes = tree.levels[ply + 1].nodes_after(edges, colourings[1 - ply % 2])
        going = np.flatnonzero(nodes != NOWHERE)
        if not len(going):
            return
        states = game.step(states.select(going), actions[going])
        nodes, ids, colourings = nodes[going], ids[going], colourings[:, going]
