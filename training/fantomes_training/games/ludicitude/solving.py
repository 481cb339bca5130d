"""`solve` for Ludicitude: the exact result of one position, or who wins how many deals."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fantomes.errors import FantomesError, check_count
from fantomes.layout import Array
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.rules import LudicitudeStates
from fantomes.ludicitude.solver import WIN, Verdict, solver_for
from fantomes.match import MAX_GAMES
from fantomes_training.games.ludicitude.lines import every_deal, families, results_in_time
from fantomes_training.intervals import wilson_interval

_DEALS_PER_REPORT = 10

Report = Callable[[float], None]  # is told the share of the work that is done


def solve_position(
    game: Ludicitude, position: str | None, objectives: Sequence[int] | None, rng: np.random.Generator
) -> dict[str, Any]:
    """The result of best play, and that of each legal move. With no position and no objectives, it deals one."""
    state = game.start(1, rng, {"objectives": objectives, "position": position})
    solver = solver_for(game.options)
    (value,) = _in_time(game, state, solver.values(state))
    result = vars(Verdict.of(value)).copy()
    if objectives is None and position is None:
        result["position"] = game.position(state)
    _, actions, values = solver.move_values(state)
    values = _in_time(game, state, values)
    moves = zip(actions.tolist(), map(Verdict.of, values), strict=True)
    result["moves"] = [{"action": action} | vars(verdict) for action, verdict in moves]
    return result


def solve_sample(game: Ludicitude, deals: int, rng: np.random.Generator, report: Report) -> dict[str, Any]:
    """Who wins a random sample of deals, with a 95% interval for each winner's share."""
    if check_count("deals", deals) > MAX_GAMES:
        raise FantomesError(f"a sample has at most {MAX_GAMES:,} deals")
    result = _count_winners(game, game.deal(deals, rng), np.ones(deals, np.int64), report)
    intervals = {winner: wilson_interval(result[winner] / deals, deals) for winner in ("pacman", "ghosts", "draw")}
    return result | {"intervals": intervals}


def solve_every_deal(game: Ludicitude, rng: np.random.Generator, report: Report) -> dict[str, Any]:
    """Who wins each set of four objectives that leaves Pacman a start. Symmetric sets are solved once."""
    if game.options.teleport:
        raise FantomesError("with teleport the faces matter too, so `every_deal=` cannot list them; use `deals=`")
    deals = every_deal(game, rng)
    _, first_of_family, counts = np.unique(families(game, deals.open), return_index=True, return_counts=True)
    return _count_winners(game, deals.select(first_of_family), counts, report)


def _in_time(game: Ludicitude, states: LudicitudeStates, values: Array) -> Array:
    """The solver's values, with a draw in place of each win that would come after the round limit."""
    return np.where(results_in_time(game, states, values), values, 0)


def _count_winners(game: Ludicitude, states: LudicitudeStates, counts: Array, report: Report) -> dict[str, Any]:
    """Each of `states` stands for as many deals as `counts` says."""
    solver = solver_for(game.options)
    values = np.zeros(len(states), np.int64)
    for start in range(0, len(states), _DEALS_PER_REPORT):
        stop = min(start + _DEALS_PER_REPORT, len(states))
        values[start:stop] = solver.values(states.select(np.arange(start, stop)))
        report(stop / len(states))
    values = _in_time(game, states, values)
    return {
        "deals": int(counts.sum()),
        "pacman": int(counts[values > 0].sum()),
        "ghosts": int(counts[values < 0].sum()),
        "draw": int(counts[values == 0].sum()),
        "longest": int(WIN - abs(values[values != 0]).min()) if values.any() else None,
    }
