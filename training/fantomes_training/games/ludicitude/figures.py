"""How much of a deal's exact value an agent keeps: the figures of an evaluation, and their plot in a report."""

from typing import Any

import numpy as np

from fantomes.layout import Array
from fantomes.ludicitude.game import Ludicitude
from fantomes.match import Watcher
from fantomes.records import Records
from fantomes_training.games.charts import Curves
from fantomes_training.games.ludicitude.lines import exact_results
from fantomes_training.intervals import effective_sample_size, wilson_interval


class ValueKept(Watcher):
    """Compares the result of each game with the one that best play by both sides gives in its deal."""

    def __init__(self, game: Ludicitude) -> None:
        self._game = game
        self._best: dict[int, int] = {}  # the result of best play in each deal, by its index in the records

    def begin(self, records: Records, indices: Array) -> None:
        # A deal that is solved now is still in the solver's cache when `perfect` plays it.
        best = exact_results(self._game, records.deals.select(indices), records.sides[indices])
        self._best.update(zip(indices.tolist(), best.tolist(), strict=True))

    def figures(self, records: Records) -> dict[str, Any]:
        best = np.array([self._best[index] for index in range(len(records))])
        kept = records.results >= best
        figures = value_kept(best, kept)
        not_lost = best >= 0
        if not_lost.any():
            deals = effective_sample_size(kept[not_lost], records.clusters[not_lost])
            figures["value_kept_interval"] = wilson_interval(figures["value_kept"], deals)
        return figures


def value_kept(due: Array, kept: Array) -> dict[str, Any]:
    """From each deal's result under best play, and whether the agent got at least that. Lost deals do not count."""

    def share_kept(deals: Array) -> float | None:
        return float(kept[deals].mean()) if deals.any() else None

    return {
        "value_kept": share_kept(due >= 0),
        "won_deals": int((due > 0).sum()),
        "won_converted": share_kept(due > 0),
        "drawn_deals": int((due == 0).sum()),
        "drawn_held": share_kept(due == 0),
    }


_SHARES = {
    "eval/value_kept": "value kept",
    "eval/won_converted": "won deals that it wins",
    "eval/drawn_held": "drawn deals that it does not lose",
    "eval/best_response/value_kept": "value kept against a best response",
}
CHARTS = (
    Curves(
        "value-kept",
        "Value kept",
        "In the deals that best play does not lose: how often the agent does as well as best play would. Higher is "
        "better. The opponent is the perfect player, or where a panel says so, the exact best response to the agent.",
        _SHARES,
        shares=_SHARES,
        covers=["eval/won_deals", "eval/drawn_deals"],
    ),
)
