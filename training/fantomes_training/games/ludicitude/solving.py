"""Who wins a deal under best play, and how much of that value an agent keeps."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from fantomes.batch import check_count, make_rng
from fantomes.errors import FantomesError
from fantomes.layout import Array
from fantomes.ludicitude.board import CARDS
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.solver import WIN, Verdict, solver_for
from fantomes.ludicitude.state import PACMAN_SIDE, PLACE_GHOST_0, LudicitudeStates
from fantomes.match import MAX_GAMES, Match, Watcher

# Who wins under best play: one deal, a sample of deals, or every set of objectives.


def solve(
    *,
    objectives: Sequence[int] | None = None,
    position: str | None = None,
    deals: int | None = None,
    every_deal: bool = False,
    rules: Mapping[str, Any] | None = None,
    seed: int = 0,
    report: Callable[[float], None] = lambda share: None,
) -> dict[str, Any]:
    """What `fantomes solve --json` prints. With none of the first four arguments, the deal that `seed` gives."""
    if sum(choice is not None for choice in (objectives, position, deals)) + every_deal > 1:
        raise FantomesError("choose one of --objectives, --position, --deals and --all")
    game, rng = Ludicitude(**(rules or {})), make_rng(seed)
    solver = solver_for(game.options)
    if deals is None and not every_deal:
        state = game.start(1, rng, {"objectives": objectives, "position": position})
        verdict = vars(Verdict.of(solver.values(state)[0]))
        return (
            verdict if objectives is not None or position is not None else {**verdict, "position": game.position(state)}
        )
    if deals is None:
        states, weights = _distinct_deals(game, rng)
    elif check_count("deals", deals) > MAX_GAMES:
        raise FantomesError(f"a sample has at most {MAX_GAMES:,} deals")
    else:
        states, weights = game.deal(deals, rng), np.ones(deals, np.int64)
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
        raise FantomesError("with teleport the result depends on the faces too, so --all cannot list it; use --deals N")
    cards = np.array(list(combinations(range(CARDS), 4)))
    families = (1 << game.board.symmetries[:, cards]).sum(axis=2).min(axis=0)
    objectives, sizes = np.unique(families[game.rules.starts(families) != 0], return_counts=True)
    states = game.deal(len(objectives), rng)
    states.open = objectives
    return states, sizes


# How much of each deal's value under best play an agent keeps.


class ValueKept(Watcher):
    def __init__(self, game: Ludicitude) -> None:
        self._options = game.options
        self._values: list[Array] = []

    def watch(self, numbers: Array, states: LudicitudeStates, actions: Array, by_first: Array) -> None:
        if states.phase[0] == PLACE_GHOST_0:  # a batch of deals begins; solving it now serves `perfect` too
            self._values.append(solver_for(self._options).values(states))

    def figures(self, match: Match) -> dict[str, Any]:
        values = np.concatenate(self._values)
        in_time = WIN - abs(values).astype(np.int64) <= self._options.max_rounds
        due = np.sign(values) * in_time * np.where(match.sides == PACMAN_SIDE, 1, -1)
        kept = match.results >= due

        def share(deals: Array) -> float | None:
            return float(kept[deals].mean()) if deals.any() else None

        return {
            "value_kept": share(due >= 0),
            "won_deals": int((due > 0).sum()),
            "won_converted": share(due > 0),
            "drawn_deals": int((due == 0).sum()),
            "drawn_held": share(due == 0),
        }
