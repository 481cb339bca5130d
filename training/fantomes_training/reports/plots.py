"""The report's plots. One that no run has the metrics for is left out."""

import io
import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from fantomes.game import COMMON_ENDINGS
from fantomes.geister.state import HOME
from fantomes.registry import GAMES
from fantomes_training.reports.runs import Group

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")  # after Okabe and Ito
_DASHES, _MARKERS = ("-", "--", "-.", ":"), "os^Dv"
_WIDTH, _COLUMNS = 11, 3
_STYLE: Any = {
    "text.parse_math": False,  # a run's name may hold `$`
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "figure.constrained_layout.wspace": 0.06,
    "figure.constrained_layout.hspace": 0.06,
    "font.size": 9.5,
}


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    caption: str
    png: bytes


_SIDES = [side for game in GAMES.values() for side in game.roles or game.agents]
_WINS = [ending for game in GAMES.values() for ending in game.endings if ending not in COMMON_ENDINGS]
_SCORES = {"eval/score": "score", **{f"eval/score_as/{side}": f"score as {side}" for side in _SIDES}}
_LOSSES = {
    f"train/{name}": name.replace("_", " ")
    for name in ("policy_loss", "value_loss", "belief_loss", "entropy", "approx_kl", "explained_variance")
}
_ENDINGS = {f"games/{ending}": ending.replace("_", " ") for ending in _WINS}
_DRAWS = {
    "eval/draws": "draws in evaluation",
    "games/move_limit": "draws in training",
    "games/finished": "training games finished in each rollout",
}
_BLUFF = {
    "eval/bluff/red_when_sent_forward": "red, of the ghosts sent forward",
    "eval/bluff/red_when_offered": "red, of the ghosts offered for capture",
    "eval/bluff/set_up_bits": "variety of set-ups (bits, up to 6.13)",
}
_READING = {
    f"eval/bluff/{whose}_colours_by_{method}": f"{whose} colours, by {method}"
    for whose in ("enemy", "own")
    for method in ("belief", "counting")
}
_SHARES = {*_ENDINGS, "eval/draws", "games/move_limit", *list(_BLUFF)[:2]}
_TEXTS = {
    "scores": ("Scores", "Each checkpoint against the evaluation opponent. A win is 1 point and a draw is half."),
    "losses": ("Losses", "What each update minimises, and how far it moves the policy."),
    "endings": ("How training games end", "The share of the finished games that each kind of win decided."),
    "results": ("How the last evaluation ended", "The share of its games, by result and by ending."),
    "draws": ("Draws", "A game is drawn when it reaches the move limit."),
    "set-ups": (
        "Set-ups",
        "How often each home square held a blue ghost in the last evaluation, front row on top. "
        "At 50% a square gives nothing away.",
    ),
    "bluff": ("Bluff", "Near 50% red, a ghost's boldness says nothing of its colour."),
    "reading": (
        "Reading colours",
        "The log-loss per hidden ghost, in nats, of the agent's beliefs and of counting captures alone. "
        "Below counting on enemy colours, it reads its opponent; below counting on its own, it can be read.",
    ),
}
PLOT_NAMES = tuple(_TEXTS)


def draw_plots(groups: Sequence[Group]) -> list[Plot]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the page's table has the name in full
        figures = {
            "scores": _over_time(groups, _SCORES),
            "losses": _over_time(groups, _LOSSES),
            "endings": _over_time(groups, _ENDINGS),
            "results": _results(groups),
            "draws": _over_time(groups, _DRAWS),
            "set-ups": _set_ups(groups),
            "bluff": _over_time(groups, _BLUFF),
            "reading": _over_time(groups, _READING, share_y=True),
        }
        return [Plot(name, *_TEXTS[name], _png(figure)) for name, figure in figures.items() if figure is not None]


def _png(figure: Figure) -> bytes:
    data = io.BytesIO()
    figure.savefig(data, format="png", dpi=120, metadata={"Software": None})
    return data.getvalue()


def _label(number: int, group: Group) -> str:
    """The number matches the page's table, and stops Matplotlib from hiding a name that starts with `_`."""
    name = "".join(letter if letter.isprintable() else "?" for letter in group.name)
    return f"{number + 1}. {name if len(name) <= 40 else f'{name[:18]}…{name[-21:]}'}"


def _look(number: int) -> dict[str, Any]:
    return {
        "color": _COLOURS[number % len(_COLOURS)],
        "linestyle": _DASHES[number % len(_DASHES)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "markersize": 4,
        "linewidth": 1.5,
    }


def _panels(count: int, height: float, legend: int = 0) -> tuple[Figure, list[Axes]]:
    """`count` panels in rows, with room below for a legend of `legend` entries."""
    columns = 4 if count == 4 else _COLUMNS
    rows = math.ceil(count / columns)
    figure = Figure((_WIDTH, height * rows + 0.25 * math.ceil(legend / _COLUMNS)), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def _over_time(groups: Sequence[Group], titles: Mapping[str, str], share_y: bool = False) -> Figure | None:
    metrics = [metric for metric in titles if any(group.finals(metric) for group in groups)]
    if not metrics:
        return None
    shown = {number: group for number, group in enumerate(groups) if any(map(group.finals, metrics))}
    figure, panels = _panels(len(metrics), 2.7, len(shown))
    for axes, metric in zip(panels, metrics, strict=True):
        if share_y and axes is not panels[0]:
            axes.sharey(panels[0])
        bounded = metric in _SHARES or metric in _SCORES
        for number, group in shown.items():
            look = _look(number)
            for curve in group.curves(metric):
                axes.plot(curve.steps, curve.values, markevery=max(1, len(curve.steps) // 8), **look)
                if curve.margin is not None:
                    band = np.array([curve.values - curve.margin, curve.values + curve.margin])
                    band = band.clip(0 if curve.values.min() >= 0 else -np.inf, 1 if bounded else np.inf)
                    axes.fill_between(curve.steps, *band, color=look["color"], alpha=0.18, linewidth=0)
        axes.set(title=titles[metric], xlabel="steps", xlim=(0, None))
        axes.xaxis.set(major_formatter=EngFormatter(sep=""), major_locator=MaxNLocator(5))
        axes.grid(alpha=0.25)
        if bounded:
            top = min(1.0, max(0.1, axes.get_ylim()[1])) if metric in _DRAWS else 1.0
            axes.set_ylim(-0.02 * top, 1.02 * top)
        if metric in _SHARES:
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    handles = [Line2D([], [], label=_label(number, group), **_look(number)) for number, group in shown.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=_COLUMNS, frameon=False, handlelength=3)
    return figure


def _results(groups: Sequence[Group]) -> Figure | None:
    shown = {number: group for number, group in enumerate(groups) if group.finals("eval/score")}
    if not shown:
        return None
    figure, panels = _panels(len(shown), 2.5)
    for axes, (number, group) in zip(panels, shown.items(), strict=True):
        for result, verb, colour in (("wins", "won", 0), ("draws", "drawn", 6), ("losses", "lost", 1)):
            for ending in GAMES[group.runs[0].config.game].endings:
                if share := sum(group.finals(f"eval/endings/{result}/{ending}")) / len(group.finals("eval/score")):
                    bars = axes.barh(f"{verb}: {ending.replace('_', ' ')}", share, 0.7, color=_COLOURS[colour])
                    axes.bar_label(bars, [f"{share:.1%}"], padding=3)
        axes.set(title=_label(number, group), xlim=(0, 1.25), xticks=[], ylim=(max(len(axes.patches), 6) - 0.5, -0.5))
        axes.spines["bottom"].set_visible(False)
    return figure


def _set_ups(groups: Sequence[Group]) -> Figure | None:
    metrics = [f"eval/bluff/blue_on_square/{square}" for square in HOME]
    shown = {number: group for number, group in enumerate(groups) if all(map(group.finals, metrics))}
    if not shown:
        return None
    figure, panels = _panels(len(shown), 2.0)
    for axes, (number, group) in zip(panels, shown.items(), strict=True):
        shares = np.array([np.mean(group.finals(metric)) for metric in metrics])
        axes.pcolormesh(shares.reshape(2, 4), cmap="RdBu", vmin=-0.25, vmax=1.25, edgecolors="white", linewidth=2)
        for place, (square, share) in enumerate(zip(HOME, shares, strict=True)):
            x, y, ink = place % 4, place // 4, "white" if abs(share - 0.5) > 0.42 else "black"
            axes.text(x + 0.5, y + 0.45, f"{share:.0%}", ha="center", va="center", size=12, color=ink)
            axes.text(x + 0.07, y + 0.8, str(square), size=7.5, color=ink)
        axes.set(title=_label(number, group), aspect="equal")
        axes.set_axis_off()
    return figure
