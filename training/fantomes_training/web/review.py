"""A finished game looked at again, with nothing hidden: what agents and solvers make of each move."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fantomes.agents import Agent, first_game_number
from fantomes.game import Game, States
from fantomes.layout import Array
from fantomes_training.networks.memory import memories_in
from fantomes_training.web.presenter import Json, Story
from fantomes_training.web.puzzles import PuzzleTable
from fantomes_training.web.table import OutOfTurnError, Table


def reviewers(table: Table) -> dict[int, Agent]:
    """By seat. What they say depends on their own secrets, so the game must be over."""
    _check_over(table)
    return {seat: agent for seat, (_, agent) in table.judges.items()}


def review(table: Table) -> Json:
    """Every curve gives the result for `side`, from -1 to 1, as pairs of a position and a value."""
    _check_over(table)
    if isinstance(table, PuzzleTable):
        return {"mixes": table.mixes()}
    agents, presenter, now = reviewers(table), table.presenter, table.now
    side = int(table.game.sides[min(agents, default=0)])
    curves, mistakes = list(_agents_curves(table, side)), None
    if solved := presenter.solve(Story(now.states, now.actions, agents, now.holder, revealed=True)):
        results, mistakes = solved
        name = "the solver, seeing everything" if presenter.hides else "the solver"
        points = [[at, -result if side else result] for at, result in enumerate(results)]
        curves.append({"name": name, "exact": True, "points": points})
    has_beliefs = presenter.insight_kind(agents) == "beliefs"
    return {"side": side, "curves": curves, "mistakes": mistakes, "beliefs": has_beliefs}


def _check_over(table: Table) -> None:
    if table.now.mover is not None:
        raise OutOfTurnError("a game can be reviewed only once it is over")


def _agents_curves(table: Table, side: int) -> Iterator[Json]:
    """An agent values the positions in which it is to move. One that has both seats of a side has one curve."""
    game, states = table.game, table.now.states[:-1]
    turns: dict[tuple[int, str], list[int]] = {}
    for at, state in enumerate(states):
        if (seat := int(state.player[0])) in table.judges:
            turns.setdefault((int(game.sides[seat]), table.judges[seat][0]), []).append(at)
    for (own_side, name), positions in sorted(turns.items()):
        judge = table.judges[int(states[positions[0]].player[0])][1]
        values = _values(judge, game, [states[at] for at in positions]) * (1 if own_side == side else -1)
        points = [[at, round(float(value), 2)] for at, value in zip(positions, values, strict=True)]
        yield {"name": f"{name} as {table.presenter.sides[own_side]}", "exact": False, "points": points}


def _values(judge: Any, game: Game[Any], states: list[States]) -> Array:
    """A judge with memory goes through the turns in order, under ids of their own."""
    seen = [(game.observe(state), game.action_mask(state)) for state in states]
    if not memories_in(judge):
        return np.asarray(judge.predict(*map(np.concatenate, zip(*seen, strict=True)))[1])
    ids = first_game_number() * len(game.agents) + np.array([state.player for state in states], np.int64)
    return np.concatenate([judge.predict(*turn, each)[1] for turn, each in zip(seen, ids, strict=True)])
