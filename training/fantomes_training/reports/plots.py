"""The report's plots. One that no run has the metrics for is left out."""

import io
import math
import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, fontManager, get_font
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from fantomes.game import COMMON_ENDINGS
from fantomes.registry import GAMES
from fantomes_training.config import PPOConfig
from fantomes_training.games import PROFILES
from fantomes_training.games.profile import Chart, Curves, Grid
from fantomes_training.reports.runs import Group

_LOSSES = ("policy_loss", "value_loss", "entropy", "approx_kl", "explained_variance")
_OWN = "train/own/"
FORMATS = {"png": {"Software": None}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}  # with the metadata to drop
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")  # after Okabe and Ito
_DASHES, _MARKERS = ("-", "--", "-.", ":"), "os^Dv"
_PANEL_WIDTH = 3.7
_BASELINE: Any = {"linestyle": (0, (1, 1)), "linewidth": 1, "alpha": 0.7}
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
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "",  # the same runs give the same file
}


class Plot(NamedTuple):
    chart: Chart
    wide: bytes  # a PNG
    narrow: bytes  # a PNG in one column, for phones
    file: bytes  # the wide one, in the format asked for


def all_charts(groups: Sequence[Group] = ()) -> list[Chart]:
    """Those of any game, then each game's own."""
    sides = [side for game in GAMES.values() for side in game.roles or game.agents]
    scores = {"eval/score": "score"} | {f"eval/score_as/{side}": f"score as {side}" for side in sides}
    wins = [ending for game in GAMES.values() for ending in game.endings if ending not in COMMON_ENDINGS]
    endings = {f"games/{ending}": ending.replace("_", " ") for ending in wins}
    terms = [
        *_LOSSES,
        "magnet/kl",
        *(name for profile in PROFILES.values() for name in profile.loss_weights(PPOConfig())),
    ]
    losses = {f"train/{name}": re.sub("[_/]", " ", name) for name in terms}
    logged = (metric for group in groups for run in group.runs for metric in run.metrics)
    own = {metric: metric.removeprefix(_OWN) for metric in logged if metric.startswith(_OWN)}
    exact = {"eval/exploitability": "exploitability"}
    draws = {"eval/draws": "draws in evaluation", "games/move_limit": "draws in training"}
    finished = {"games/finished": "training games finished in each rollout"}
    return [
        Curves("exploitability", "Exploitability", "The loss to a best response, over both seats.", exact),
        Curves("scores", "Scores", "Against the evaluation opponent. A win is 1 point and a draw is half.", scores),
        Curves("losses", "Losses", "What each update minimises, and how far it moves the policy.", losses),
        Curves("own", "Your loss", "The figures that your own loss returned.", own),
        Curves(
            "endings", "How training games end", "The share that each kind of win decided.", endings, shares=endings
        ),
        Chart("results", "How the last evaluation ended", "The share of its games, by result and by ending."),
        Curves("draws", "Draws", "A game is drawn when it reaches the move limit.", draws | finished, shares=draws),
        *(chart for profile in PROFILES.values() for chart in profile.charts),
    ]


def draw_plots(groups: Sequence[Group], format: str) -> list[Plot]:
    plots = []
    with matplotlib.rc_context(_STYLE | {"font.family": _fonts(groups)}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # from every installed font
        for chart in all_charts(groups):
            if (wide := _draw(chart, groups, 3)) and (narrow := _draw(chart, groups, 1)):
                png = _saved(wide, "png")
                plots.append(Plot(chart, png, _saved(narrow, "png"), png if format == "png" else _saved(wide, format)))
    return plots


def _fonts(groups: Sequence[Group]) -> list[str]:
    """Matplotlib's own, then an installed one for each letter of a name that it lacks."""
    fonts = {font.fname: font.name for font in fontManager.ttflist if "Last Resort" not in font.name}
    fonts = {findfont("DejaVu Sans"): "DejaVu Sans"} | fonts
    letters = sorted({ord(letter) for group in groups for letter in group.name if letter.isprintable()})
    found = (next((fonts[file] for file in fonts if get_font(file).get_char_index(code)), None) for code in letters)
    return list(dict.fromkeys(["sans-serif", *filter(None, found)]))


def _draw(chart: Chart, groups: Sequence[Group], columns: int) -> Figure | None:
    if isinstance(chart, Curves):
        return _over_time(groups, chart, columns)
    metrics, height = (list(chart.cells), 2.0) if isinstance(chart, Grid) else (["eval/score"], 2.5)
    if not (shown := {number: group for number, group in enumerate(groups) if all(map(group.finals, metrics))}):
        return None
    figure, panels = _panels(len(shown), columns, height)
    for axes, (number, group) in zip(panels, shown.items(), strict=True):
        axes.set_title(_label(number, group))
        if isinstance(chart, Grid):
            _grid(axes, group, chart)
        else:
            _results(axes, group)
    return figure


def _saved(figure: Figure, format: str) -> bytes:
    data = io.BytesIO()
    figure.savefig(data, format=format, dpi=150, metadata=FORMATS[format])
    return data.getvalue()


def _label(number: int, group: Group) -> str:
    """The number matches the page's table, and stops Matplotlib from hiding a name that starts with `_`."""
    name = "".join(letter if letter.isprintable() else "?" for letter in group.name)
    lines = [part if len(part) <= 40 else f"{part[:18]}…{part[-21:]}" for part in name.split(", ", 2)]
    return f"{number + 1}. " + (", " if len(name) <= 40 else ",\n").join(lines)


def _look(number: int) -> dict[str, Any]:
    return {
        "color": _COLOURS[number % len(_COLOURS)],
        "linestyle": _DASHES[number % len(_DASHES)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "markersize": 4,
        "linewidth": 1.5,
    }


def _panels(count: int, columns: int, height: float, legend: Sequence[Line2D] = ()) -> tuple[Figure, list[Axes]]:
    """`count` panels in rows, with a legend below."""
    tallest = max((str(line.get_label()).count("\n") + 1 for line in legend), default=0)
    lines = tallest * math.ceil(len(legend) / columns)
    across = min(max(count, 2), columns) if count != 4 or columns == 1 else 4
    rows = math.ceil(count / across)
    figure = Figure((_PANEL_WIDTH * columns, height * rows + 0.25 * lines), layout="constrained")
    if legend:
        figure.legend(handles=legend, loc="outside lower center", ncols=columns, frameon=False, handlelength=3)
    return figure, [figure.add_subplot(rows, across, place + 1) for place in range(count)]


def _over_time(groups: Sequence[Group], chart: Curves, columns: int) -> Figure | None:
    metrics = [metric for metric in chart.panels if any(group.curves(metric) for group in groups)]
    if not metrics:
        return None
    shown = {number: group for number, group in enumerate(groups) if any(map(group.curves, metrics))}
    legend = [Line2D([], [], label=_label(number, group), **_look(number)) for number, group in shown.items()]
    legend += [Line2D([], [], label=chart.baseline_name, color="black", **_BASELINE)] if chart.baselines else []
    figure, panels = _panels(len(metrics), columns, 2.7, legend)
    for axes, metric in zip(panels, metrics, strict=True):
        if chart.same_scale and axes is not panels[0]:
            axes.sharey(panels[0])
        bounded = metric in chart.shares or chart.name == "scores"
        for number, group in shown.items():
            look = _look(number)
            for curve in group.curves(metric):
                axes.plot(curve.steps, curve.values, markevery=max(1, len(curve.steps) // 8), **look)
                if curve.margin is not None:
                    band = np.array([curve.values - curve.margin, curve.values + curve.margin])
                    band = band.clip(0 if curve.values.min() >= 0 else -np.inf, 1 if bounded else np.inf)
                    axes.fill_between(curve.steps, *band, color=look["color"], alpha=0.18, linewidth=0)
            for curve in group.curves(chart.baselines[metric]) if metric in chart.baselines else ():
                axes.plot(curve.steps, curve.values, marker=".", markersize=2, color=look["color"], **_BASELINE)
        axes.set(title=chart.panels[metric], xlabel="steps", xlim=(0, None))
        axes.xaxis.set(major_formatter=EngFormatter(sep=""), major_locator=MaxNLocator(5))
        axes.grid(alpha=0.25)
        if metric in chart.shares:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return figure


def _results(axes: Axes, group: Group) -> None:
    for result, verb, colour in (("wins", "won", 0), ("draws", "drawn", 6), ("losses", "lost", 1)):
        for ending in GAMES[group.runs[0].config.game].endings:
            if share := sum(group.finals(f"eval/endings/{result}/{ending}")) / len(group.finals("eval/score")):
                bars = axes.barh(f"{verb}: {ending.replace('_', ' ')}", share, 0.7, color=_COLOURS[colour])
                axes.bar_label(bars, [f"{share:.1%}"], padding=3)
    axes.set(xlim=(0, 1.25), xticks=[], ylim=(max(len(axes.patches), 6) - 0.5, -0.5))
    axes.spines["bottom"].set_visible(False)


def _grid(axes: Axes, group: Group, chart: Grid) -> None:
    shares, width = np.array([np.mean(group.finals(metric)) for metric in chart.cells]), chart.columns
    axes.pcolormesh(shares.reshape(-1, width), cmap="RdBu", vmin=-0.25, vmax=1.25, edgecolors="white", linewidth=2)
    for place, (label, share) in enumerate(zip(chart.cells.values(), shares, strict=True)):
        x, y, ink = place % width, place // width, "white" if abs(share - 0.5) > 0.42 else "black"
        axes.text(x + 0.5, y + 0.45, f"{share:.0%}", ha="center", va="center", size=12, color=ink)
        axes.text(x + 0.07, y + 0.8, label, size=7.5, color=ink)
    axes.set_aspect("equal")
    axes.set_axis_off()
