"""Best play in an endgame or in all the shipped ones, and what an agent loses there to a best response."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from statistics import fmean
from typing import Any

from fantomes.agents import Agent, Policy
from fantomes.errors import FantomesError
from fantomes.geister.endgames import DEFAULT_GAMES, DEFAULT_GAP, Endgame, Equilibrium, check_games, shipped_endgames
from fantomes.geister.endgames.equilibrium import check_gap
from fantomes.geister.endgames.positions import Deals
from fantomes.geister.position import name_move, name_square

Report = Callable[[float], None]


def solve(
    *,
    position: str | None = None,
    plies: int | None = None,
    shipped: bool = False,
    gap: float = DEFAULT_GAP,
    agent: Callable[[], tuple[Agent, Policy | None]] | None = None,
    games: int | None = None,
    rules: Mapping[str, Any] | None = None,
    seed: int = 0,
    report: Report = lambda share: None,
) -> dict[str, Any]:
    """`agent` loads one, with its probabilities if they can be read. It is called once all else has been checked."""
    if rules:
        raise FantomesError("an endgame takes no --rule: its colours are hidden, and --plies sets its length")
    if games is not None and agent is None:
        raise FantomesError("--games is the size of an agent's sample; name one with --agent")
    check_gap(gap)
    check_games(games := DEFAULT_GAMES if games is None else games)
    endgames = _chosen(position, plies, shipped)
    player, policy = agent() if agent else (None, None)
    results, stages = [], _stages(report, len(endgames) * (1 if player is None else 2))
    for endgame in endgames:
        equilibrium = endgame.solve(gap, next(stages))
        results.append(_described(endgame, equilibrium))
        if player is not None:
            stage = next(stages)
            worth = (
                endgame.guarantee(policy, stage) if policy else endgame.sampled_guarantee(player, games, seed, stage)
            )
            results[-1] |= {"agent_value": round(worth, 6), "agent_loss": round(max(0.0, equilibrium.value - worth), 6)}
    whole = _summed_up(results) if shipped else results[0]
    sample = {} if player is None else {"sampled_games": None if policy else int(games)}
    return whole | sample


def _chosen(position: str | None, plies: int | None, shipped: bool) -> list[Endgame]:
    if shipped and position is None and plies is None:
        return shipped_endgames()
    if shipped or position is None or plies is None:
        raise FantomesError("Geister is solved in endgames: give both --position and --plies, or --shipped alone")
    return [Endgame(position, plies)]


def _stages(report: Report, count: int) -> Iterator[Report]:
    """For each stage in turn, what reports its own progress as that of the whole."""
    return (partial(lambda done, share: report((done + share) / count), done) for done in range(count))


def _summed_up(results: list[dict[str, Any]]) -> dict[str, Any]:
    means = [key for key in ("value", "gap", "agent_value", "agent_loss") if key in results[0]]
    return {key: round(fmean(result[key] for result in results), 6) for key in means} | {"endgames": results}


def _described(endgame: Endgame, equilibrium: Equilibrium) -> dict[str, Any]:
    deals, strategy = Deals(endgame.game, endgame.position), []
    for colouring in range(deals.counts[0]):
        mix = equilibrium.mix(deals.position(colouring, 0))
        strategy.append(
            {
                "blues": sorted(name_square(square, deals.seat) for square in deals.blue_squares(0, colouring)),
                "moves": [
                    {"move": name_move(action, deals.seat), "action": action, "probability": round(mix[action], 6)}
                    for action in sorted(mix, key=lambda action: -mix[action])
                ],
            }
        )
    figures = {"value": round(equilibrium.value, 6), "gap": round(equilibrium.gap, 6)}
    setting = {"position": endgame.position, "plies": endgame.plies, "rules": endgame.game.settings()}
    return {**setting, **figures, "strategy": sorted(strategy, key=lambda each: each["blues"])}
