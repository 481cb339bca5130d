"""The solver at the page: who is winning, and which moves threw a result away."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fantomes.agents import Agent
from fantomes.layout import Array
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.retrograde import WIN
from fantomes.ludicitude.solver import Perfect, Verdict, solver_for
from fantomes.ludicitude.state import MOVE_PACMAN, PACMAN, LudicitudeStates
from fantomes.ludicitude.team import GhostTeam

SOLVER_LOCK = threading.Lock()  # all games share the solver's cache, which is not thread-safe


@dataclass(frozen=True)
class Mistake:
    move: int  # the position that it was played in
    before: str  # the winner under best play until then
    better: int  # an action that keeps the result


class _TakingTurns:
    def __init__(self, perfect: Perfect) -> None:
        self._perfect = perfect

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        with SOLVER_LOCK:
            return self._perfect.act(observations, action_masks, rng, games)


def sharing_the_solver(agent: Agent) -> Agent:
    """The same agent, with any `perfect` player in it made to wait its turn at the solver."""
    if isinstance(agent, GhostTeam):
        return GhostTeam(*map(sharing_the_solver, agent.members))
    return _TakingTurns(agent) if isinstance(agent, Perfect) else agent


def review_moves(game: Ludicitude, positions: Sequence[LudicitudeStates]) -> tuple[Array, list[Mistake]]:
    """The values of a game's positions with nothing hidden, and the moves that made the mover's result worse."""
    states = positions[0].select([0] * len(positions))
    for row, position in enumerate(positions):
        states.assign(np.array([row]), position)
    with SOLVER_LOCK:
        solver = solver_for(game.options.model_copy(update={"view_radius": None, "hidden_objectives": False}))
        values = _in_time(solver.values(states), states, game.options.max_rounds)
        movers = np.where(states.player == PACMAN, 1, -1)
        mistakes = []
        for row in np.flatnonzero(np.diff(np.sign(values)) * movers[:-1] < 0).tolist():
            _, actions, outcomes = solver.move_values(positions[row])
            better = int(actions[(outcomes * movers[row]).argmax()])
            mistakes.append(Mistake(row, Verdict.of(values[row]).winner, better))
    return values, mistakes


def _in_time(values: Array, states: LudicitudeStates, max_rounds: int) -> Array:
    """The solver knows no round limit: a win that needs more of Pacman's moves than he has left is a draw."""
    moves_left = max_rounds - states.round - (states.phase > MOVE_PACMAN)
    return np.where(WIN - abs(values) <= moves_left, values, 0)
