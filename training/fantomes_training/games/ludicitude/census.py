"""Who wins under best play: one deal, a sample of deals, or every set of objectives."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from fantomes.batch import check_count, make_rng
from fantomes.errors import FantomesError
from fantomes.layout import Array
from fantomes.ludicitude.board import CARDS
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.retrograde import WIN
from fantomes.ludicitude.solver import Verdict, solver_for
from fantomes.ludicitude.state import LudicitudeStates
from fantomes.match import MAX_GAMES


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
