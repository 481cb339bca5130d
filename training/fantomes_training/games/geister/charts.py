"""Geister's plots in a report, from the figures of `bluff.py`."""

from fantomes.geister.state import HOME
from fantomes_training.games.charts import Curves, Grid

_REDS = {
    "eval/bluff/red_when_sent_forward": "red, of the ghosts sent forward",
    "eval/bluff/red_when_offered": "red, of the ghosts offered for capture",
}
_WHOSE = ("enemy", "own")
CHARTS = (
    Grid(
        "set-ups",
        "Set-ups",
        "How often each home square held a blue ghost in the last evaluation, front row on top. "
        "At 50% a square gives nothing away.",
        {f"eval/bluff/blue_on_square/{square}": str(square) for square in HOME},
        columns=4,
    ),
    Curves(
        "bluff",
        "Bluff",
        "Near 50% red, a ghost's boldness says nothing of its colour.",
        _REDS | {"eval/bluff/set_up_bits": "variety of set-ups (bits, up to 6.13)"},
        shares=_REDS,
    ),
    Curves(
        "reading",
        "Reading colours",
        "The log-loss per hidden ghost, in nats, of the agent's beliefs and of counting captures alone. "
        "Below counting on enemy colours, it reads its opponent; below counting on its own, it can be read.",
        {f"eval/bluff/{whose}_colours_by_belief": f"{whose} colours, by belief" for whose in _WHOSE},
        same_scale=True,
        baselines={f"eval/bluff/{w}_colours_by_belief": f"eval/bluff/{w}_colours_by_counting" for w in _WHOSE},
        baseline_name="by counting alone",
    ),
)
