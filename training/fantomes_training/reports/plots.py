"""The report's plots. One that no run has the metrics for is left out."""

import io
import math
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from fantomes.registry import GAMES
from fantomes_training.games.charts import Chart, Curves, Grid
from fantomes_training.reports.charts import all_charts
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


def draw_plots(groups: Sequence[Group]) -> list[tuple[Chart, bytes]]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the page's table has the name in full
        return [(chart, _png(figure)) for chart in all_charts() if (figure := _draw(chart, groups)) is not None]


def _draw(chart: Chart, groups: Sequence[Group]) -> Figure | None:
    if isinstance(chart, Curves):
        return _over_time(groups, chart)
    return _grid(groups, chart) if isinstance(chart, Grid) else _results(groups)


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


def _over_time(groups: Sequence[Group], chart: Curves) -> Figure | None:
    metrics = [metric for metric in chart.panels if any(group.finals(metric) for group in groups)]
    if not metrics:
        return None
    shown = {number: group for number, group in enumerate(groups) if any(map(group.finals, metrics))}
    figure, panels = _panels(len(metrics), 2.7, len(shown))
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
        axes.set(title=chart.panels[metric], xlabel="steps", xlim=(0, None))
        axes.xaxis.set(major_formatter=EngFormatter(sep=""), major_locator=MaxNLocator(5))
        axes.grid(alpha=0.25)
        if bounded:
            top = min(1.0, max(0.1, axes.get_ylim()[1])) if chart.name == "draws" else 1.0
            axes.set_ylim(-0.02 * top, 1.02 * top)
        if metric in chart.shares:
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


def _grid(groups: Sequence[Group], chart: Grid) -> Figure | None:
    metrics, columns = list(chart.cells), chart.columns
    shown = {number: group for number, group in enumerate(groups) if all(map(group.finals, metrics))}
    if not shown:
        return None
    figure, panels = _panels(len(shown), 2.0)
    for axes, (number, group) in zip(panels, shown.items(), strict=True):
        shares = np.array([np.mean(group.finals(metric)) for metric in metrics])
        axes.pcolormesh(
            shares.reshape(-1, columns), cmap="RdBu", vmin=-0.25, vmax=1.25, edgecolors="white", linewidth=2
        )
        for place, (label, share) in enumerate(zip(chart.cells.values(), shares, strict=True)):
            x, y, ink = place % columns, place // columns, "white" if abs(share - 0.5) > 0.42 else "black"
            axes.text(x + 0.5, y + 0.45, f"{share:.0%}", ha="center", va="center", size=12, color=ink)
            axes.text(x + 0.07, y + 0.8, label, size=7.5, color=ink)
        axes.set(title=_label(number, group), aspect="equal")
        axes.set_axis_off()
    return figure
