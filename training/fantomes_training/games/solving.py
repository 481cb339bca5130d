"""Exact results: who wins Ludicitude's deals, best play in Geister's endgames, and what an agent loses there."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np

from fantomes.agents import Agent, probabilities_of
from fantomes.batch import make_rng
from fantomes.errors import FantomesError, check_count
from fantomes.game import Game
from fantomes.geister.deals import Deals
from fantomes.geister.endgames import DEFAULT_GAMES, DEFAULT_GAP, Endgame, Equilibrium, check_games, shipped_endgames
from fantomes.geister.game import Geister
from fantomes.geister.position import name_move, name_square
from fantomes.layout import Array
from fantomes.ludicitude.board import CARDS
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.rules import LudicitudeStates
from fantomes.ludicitude.solver import WIN, Verdict, solver_for
from fantomes.match import MAX_GAMES
from fantomes.registry import game_class
from fantomes_training.output import provenance

Report = Callable[[float], None]


def solve_game(
    load_agent: Callable[[Game[Any]], Agent] | None,
    *,
    game: str | None = None,
    position: str | None = None,
    objectives: Sequence[int] | None = None,
    deals: int | None = None,
    every_deal: bool = False,
    plies: int | None = None,
    shipped: bool = False,
    gap: float | None = None,
    games: int | None = None,
    rules: Mapping[str, Any] | None = None,
    seed: int = 0,
    report: Report = lambda share: None,
) -> dict[str, Any]:
    """The arguments are the flags of `fantomes solve`, and `report` is told the share that is done."""
    flags: dict[str, dict[str, object]] = {  # by game, what only it takes
        "ludicitude": {"`objectives=`": objectives, "`deals=`": deals, "`every_deal=`": every_deal},
        "geister": {"`plies=`": plies, "`shipped=`": shipped, "`gap=`": gap, "`agent=`": load_agent, "`games=`": games},
    }
    flags["ludicitude"]["a position of fields"] = "=" in str(position)
    flags["geister"]["a position of rows"] = "/" in str(position)
    seed = check_count("seed", seed, least=0)

    if _game_meant(game, flags) == "ludicitude":
        if sum(choice is not None for choice in (objectives, position, deals)) + every_deal > 1:
            raise FantomesError("choose one of `objectives=`, `position=`, `deals=` and `every_deal=True`")
        played, rng = Ludicitude(**(rules or {})), make_rng(seed)
        if every_deal or deals is not None:
            return provenance(played, seed) | _census(played, deals, rng, report)
        state = played.start(1, rng, {"objectives": objectives, "position": position})
        dealt = {"position": played.position(state)} if objectives is None and position is None else {}
        solver = solver_for(played.options)
        _, actions, values = solver.move_values(state)
        moves = [{"action": int(a), **vars(Verdict.of(value))} for a, value in zip(actions, values, strict=True)]
        return provenance(played, seed) | vars(Verdict.of(solver.values(state)[0])) | dealt | {"moves": moves}

    if rules:
        raise FantomesError("an endgame takes no `rules=`: its colours are hidden, and `plies=` sets its length")
    if games is not None and load_agent is None:
        raise FantomesError("`games=` is the size of an agent's sample; name one with `agent=`")
    check_games(games := DEFAULT_GAMES if games is None else games)
    endgames, agent = _endgames(position, plies, shipped), load_agent(Geister()) if load_agent else None
    results = _solve_endgames(endgames, DEFAULT_GAP if gap is None else gap, agent, games, seed, report)
    sample = {} if agent is None else {"sampled_games": None if probabilities_of(agent) else int(games)}
    return provenance(Geister(), seed) | (_summed_up(results) if shipped else results[0]) | sample


def _game_meant(game: str | None, flags: Mapping[str, Mapping[str, object]]) -> str:
    """The game that is named, or else the one whose flags are given. Another game's flag is refused."""
    given = {f: name for name in flags for f, value in flags[name].items() if value is not None and value is not False}
    game = next(iter(given.values()), "ludicitude") if game is None else game_class(game).name
    if game not in flags:
        raise FantomesError(f"{game} has no solver; choose from {', '.join(flags)}")
    for flag, owner in given.items():
        if owner != game:
            raise FantomesError(f"{flag} does not apply to {game}, only to {owner}")
    return game


def _census(game: Ludicitude, deals: int | None, rng: np.random.Generator, report: Report) -> dict[str, Any]:
    """Who wins a sample of so many deals, or with None every set of objectives."""
    solver = solver_for(game.options)
    if deals is not None and check_count("deals", deals) > MAX_GAMES:
        raise FantomesError(f"a sample has at most {MAX_GAMES:,} deals")
    states, weights = _distinct_deals(game, rng) if deals is None else (game.deal(deals, rng), np.ones(deals, np.int64))
    values = np.zeros(len(states), np.int64)
    for rows in np.array_split(np.arange(len(states)), -(-len(states) // 10)):
        values[rows] = solver.values(states.select(rows))
        report((rows[-1] + 1) / len(states))
    counts = {"pacman": values > 0, "ghosts": values < 0, "draw": values == 0}
    return {
        "deals": int(weights.sum()),
        **{winner: int(weights[rows].sum()) for winner, rows in counts.items()},
        "longest": int(WIN - abs(values[values != 0]).min()) if values.any() else None,
    }


def _distinct_deals(game: Ludicitude, rng: np.random.Generator) -> tuple[LudicitudeStates, Array]:
    """One deal for each family of symmetric sets of objectives that leave a start, and the size of each family."""
    if game.options.teleport:
        raise FantomesError("with teleport the faces matter too, so `every_deal=` cannot list them; use `deals=`")
    cards = np.array(list(combinations(range(CARDS), 4)))
    families = (1 << game.board.symmetries[:, cards]).sum(axis=2).min(axis=0)
    objectives, sizes = np.unique(families[game.rules.starts(families) != 0], return_counts=True)
    states = game.deal(len(objectives), rng)
    states.open = objectives
    return states, sizes


def _endgames(position: str | None, plies: int | None, shipped: bool) -> list[Endgame]:
    if shipped and position is None and plies is None:
        return shipped_endgames()
    if shipped or position is None or plies is None:
        raise FantomesError("Geister is solved in endgames: give `position=` and `plies=`, or `shipped=True` alone")
    return [Endgame(position, plies)]


def _solve_endgames(
    endgames: list[Endgame], gap: float, agent: Agent | None, games: int, seed: int, report: Report
) -> list[dict[str, Any]]:
    count, results = len(endgames) * (1 if agent is None else 2), []
    # For each stage in turn, what reports its own progress as that of the whole.
    stages = (partial(lambda done, share: report((done + share) / count), done) for done in range(count))
    for endgame in endgames:
        equilibrium = endgame.solve(gap, next(stages))
        results.append(_described(endgame, equilibrium))
        if agent is not None:
            policy, stage = probabilities_of(agent), next(stages)
            worth = endgame.guarantee(policy, stage) if policy else endgame.sampled_guarantee(agent, games, seed, stage)
            results[-1] |= {"agent_value": round(worth, 6), "agent_loss": round(max(0.0, equilibrium.value - worth), 6)}
    return results


def _summed_up(results: list[dict[str, Any]]) -> dict[str, Any]:
    means = [key for key in ("value", "gap", "agent_value", "agent_loss") if key in results[0]]
    return {key: round(fmean(result[key] for result in results), 6) for key in means} | {"endgames": results}


def _described(endgame: Endgame, equilibrium: Equilibrium) -> dict[str, Any]:
    deals, strategy = Deals(endgame.game, endgame.position), []
    for colouring in range(deals.counts[0]):
        mix = equilibrium.mix(deals.position(colouring, 0))
        blues = sorted(name_square(square, deals.seat) for square in deals.blue_squares(0, colouring))
        moves = [
            {"move": name_move(action, deals.seat), "action": action, "probability": round(mix[action], 6)}
            for action in sorted(mix, key=lambda action: -mix[action])
        ]
        strategy.append({"blues": blues, "moves": moves})
    figures = {"value": round(equilibrium.value, 6), "gap": round(equilibrium.gap, 6)}
    setting = {"position": endgame.position, "plies": endgame.plies, "rules": endgame.game.settings()}
    return {**setting, **figures, "strategy": sorted(strategy, key=lambda each: each["blues"])}
