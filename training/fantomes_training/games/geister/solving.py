"""`solve` for Geister: best play in an endgame, and what an agent loses there to a best response."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any

from fantomes.agents import Agent
from fantomes.errors import FantomesError
from fantomes.geister.deals import NAMED_ENDGAMES, Deals
from fantomes.geister.endgames import Endgame, Equilibrium, is_exact, shipped_endgames
from fantomes.geister.game import Geister
from fantomes.geister.position import name_move, name_square

_DIGITS = 6

Report = Callable[[float], None]  # is told the share of the work that is done


def choose_endgames(position: str | None, plies: int | None, shipped: bool, rules: Mapping[str, Any]) -> list[Endgame]:
    """The rules `endgame` and `max_plies` are other names for `position` and `plies`."""
    options = Geister(**rules).options
    if options.observability != "partial":
        raise FantomesError("an endgame is solved with its colours hidden; leave out the rule observability")
    if options.endgame is not None:
        if position is not None:
            raise FantomesError("`position=` and the rule endgame both name the position; keep one")
        position = options.endgame
    if "max_plies" in options.model_fields_set:
        if plies not in (None, options.max_plies):
            raise FantomesError(f"the rules give this endgame {options.max_plies} plies, but `plies=` gives {plies}")
        plies = options.max_plies

    if shipped and position is None and plies is None:
        return shipped_endgames()
    if shipped or position is None or (plies is None and not is_endgame_name(position)):
        raise FantomesError("Geister is solved in endgames: give `position=` and `plies=`, or `shipped=True` alone")
    return [Endgame(position, plies)]


def is_endgame_name(position: object) -> bool:
    return isinstance(position, str) and position.lower() in NAMED_ENDGAMES


def solve_endgames(
    endgames: Sequence[Endgame], gap: float, agent: Agent | None, games: int, seed: int, report: Report
) -> list[dict[str, Any]]:
    """One result for each endgame. An agent that has no probabilities is sampled in `games` games."""
    steps_each = 1 if agent is None else 2

    def report_step(step: int, share: float) -> None:
        report((step + share) / (steps_each * len(endgames)))

    results = []
    for number, endgame in enumerate(endgames):
        equilibrium = endgame.solve(gap, partial(report_step, steps_each * number))
        result = _describe(endgame, equilibrium)
        if agent is not None:
            value = _agent_value(endgame, agent, games, seed, partial(report_step, steps_each * number + 1))
            result["agent_value"] = round(value, _DIGITS)
            result["agent_loss"] = round(max(0.0, equilibrium.value - value), _DIGITS)
        results.append(result)
    return results


def average(results: list[dict[str, Any]]) -> dict[str, Any]:
    """The mean figures of several endgames, with each one's result under `endgames`."""
    keys = [key for key in ("value", "gap", "agent_value", "agent_loss") if key in results[0]]
    means = {key: round(fmean(result[key] for result in results), _DIGITS) for key in keys}
    return means | {"endgames": results}


def _agent_value(endgame: Endgame, agent: Agent, games: int, seed: int, report: Report) -> float:
    if is_exact(agent):
        return endgame.guarantee(agent, report)
    return endgame.sampled_guarantee(agent, games, seed, report)


def _describe(endgame: Endgame, equilibrium: Equilibrium) -> dict[str, Any]:
    """The value, and the first move of best play for each colouring of the side to move."""
    deals = Deals(endgame.game, endgame.position)
    strategy = []
    for colouring in range(deals.counts[0]):
        mix = equilibrium.mix(deals.position(colouring, 0))
        blues = sorted(name_square(square, deals.seat) for square in deals.blue_squares(0, colouring))
        moves = [
            {"move": name_move(action, deals.seat), "action": action, "probability": round(mix[action], _DIGITS)}
            for action in sorted(mix, key=lambda action: -mix[action])
        ]
        strategy.append({"blues": blues, "moves": moves})
    return {
        "position": endgame.position,
        "plies": endgame.plies,
        "rules": endgame.game.settings(),
        "value": round(equilibrium.value, _DIGITS),
        "gap": round(equilibrium.gap, _DIGITS),
        "strategy": sorted(strategy, key=lambda each: each["blues"]),
    }
