"""How an agent plays the side that moves first, as a strategy on the tree: read from a policy, or counted in games."""

from collections.abc import Callable

import numpy as np

from fantomes.agents import Agent, Policy, first_game_number, legal_pairs
from fantomes.errors import FantomesError
from fantomes.geister.endgames.graph import NOWHERE
from fantomes.geister.endgames.plans import REAL, Strategy, in_proportion
from fantomes.geister.endgames.tree import Tree
from fantomes.layout import Array
from fantomes.traits import LimitsBatch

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
    """Count the agent's moves in whole games against random moves, so that memory and hunches work as they do in play.

    An information set that no game reaches gets even probabilities.
    """
    counts = [np.zeros(level.legal.shape, REAL) for level in tree.turns(0)]
    at_once, first_number = agent.games_at_once if isinstance(agent, LimitsBatch) else _AT_ONCE, first_game_number()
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
