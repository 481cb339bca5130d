"""Drawing a report's plots with Matplotlib."""

import io
import math
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, fontManager, get_font
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from fantomes.layout import Array
from fantomes.registry import GAMES
from fantomes_training.evaluation.seeds import EXPLOITABILITY, SCORE
from fantomes_training.games.charts import Chart, Curves, HeatMap
from fantomes_training.reports.charts import all_charts
from fantomes_training.reports.groups import Group
from fantomes_training.reports.runs import Curve

FORMATS = {"png": {"Software": None}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}  # with the metadata to drop
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")  # after Okabe and Ito
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "os^Dv"
_RESULTS = (("wins", "won", _COLOURS[0]), ("draws", "drawn", _COLOURS[-1]), ("losses", "lost", _COLOURS[1]))
_PANEL_WIDTH = 3.7  # inches
_LONGEST_LINE = 40  # characters, of a label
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


def draw_plots(groups: Sequence[Group], format: str) -> list[Plot]:
    """A plot for each chart that some run has the metrics for."""
    plots = []
    with matplotlib.rc_context(_STYLE | {"font.family": _fonts(groups)}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # from every installed font
        for chart in all_charts(groups):
            wide = draw(chart, groups, columns=3)
            narrow = draw(chart, groups, columns=1)
            if wide and narrow:
                png = _saved(wide, "png")
                file = png if format == "png" else _saved(wide, format)
                plots.append(Plot(chart, png, _saved(narrow, "png"), file))
    return plots


def _fonts(groups: Sequence[Group]) -> list[str]:
    """Matplotlib's own font, then an installed one for each letter of a name that it lacks."""
    names_by_file: dict[str, str] = {findfont("DejaVu Sans"): "DejaVu Sans"}
    names_by_file |= {font.fname: font.name for font in fontManager.ttflist if "Last Resort" not in font.name}
    fonts = ["sans-serif"]
    for letter in sorted({letter for group in groups for letter in group.name if letter.isprintable()}):
        for file, name in names_by_file.items():
            if get_font(file).get_char_index(ord(letter)):
                fonts.append(name)
                break
    return list(dict.fromkeys(fonts))


def _saved(figure: Figure, format: str) -> bytes:
    data = io.BytesIO()
    figure.savefig(data, format=format, dpi=150, metadata=FORMATS[format])
    return data.getvalue()


def draw(chart: Chart, groups: Sequence[Group], columns: int) -> Figure | None:
    """The chart in this many columns of panels, or None if no group has its metrics."""
    if isinstance(chart, Curves):
        return _draw_curves(chart, groups, columns)
    if isinstance(chart, HeatMap):
        shown = {number: group for number, group in enumerate(groups) if all(map(group.finals, chart.cells))}
    else:
        shown = {number: group for number, group in enumerate(groups) if _result_shares(group)}
    if not shown:
        return None
    figure, panels = _panels(len(shown), columns, height=2.0 if isinstance(chart, HeatMap) else 2.5)
    for axes, (number, group) in zip(panels, shown.items(), strict=True):
        axes.set_title(_label(number, group.name))
        if isinstance(chart, HeatMap):
            _draw_heat_map(axes, group, chart)
        else:
            _draw_results(axes, group)
    return figure


def _label(number: int, name: str) -> str:
    """The number matches the page's table, and stops Matplotlib from hiding a name that starts with `_`."""
    name = "".join(letter if letter.isprintable() else "?" for letter in name)
    if len(name) > _LONGEST_LINE:
        name = ",\n".join(map(_shortened, name.split(", ", 3)))
    return f"{number + 1}. {name}"


def _shortened(line: str) -> str:
    half = _LONGEST_LINE // 2
    return line if len(line) <= _LONGEST_LINE else f"{line[: half - 1]}…{line[-half:]}"


def _panels(count: int, columns: int, height: float, legend: Sequence[Line2D] = ()) -> tuple[Figure, list[Axes]]:
    """`count` panels in rows, each `height` inches high, with a legend below."""
    if columns == 1:
        across = 1
    elif count == 4:  # rather than leave one alone in its row
        across = 4
    else:
        across = min(max(count, 2), columns)
    rows = math.ceil(count / across)
    lines_in_a_label = max((str(line.get_label()).count("\n") + 1 for line in legend), default=0)
    legend_height = 0.25 * lines_in_a_label * math.ceil(len(legend) / columns)
    figure = Figure((_PANEL_WIDTH * columns, height * rows + legend_height), layout="constrained")
    if legend:
        figure.legend(handles=legend, loc="outside lower center", ncols=columns, frameon=False, handlelength=3)
    return figure, [figure.add_subplot(rows, across, place + 1) for place in range(count)]


def _draw_curves(chart: Curves, groups: Sequence[Group], columns: int) -> Figure | None:
    metrics = [metric for metric in chart.panels if any(group.curves(metric) for group in groups)]
    if not metrics:
        return None
    shown = {number: group for number, group in enumerate(groups) if any(map(group.curves, metrics))}
    legend = [
        Line2D([], [], label=_label(number, _legend_name(group, chart, shown.values())), **_line_style(number))
        for number, group in shown.items()
    ]
    if chart.baselines:
        legend.append(Line2D([], [], label=chart.baseline_name, color="black", **_BASELINE))
    figure, panels = _panels(len(metrics), columns, 2.7, legend)
    for axes, metric in zip(panels, metrics, strict=True):
        if chart.same_scale and axes is not panels[0]:
            axes.sharey(panels[0])
        for number, group in shown.items():
            _draw_group(axes, chart, metric, group, _line_style(number))
        axes.set(title=chart.panels[metric], xlabel="steps", xlim=(0, None))
        axes.xaxis.set(major_formatter=EngFormatter(sep=""), major_locator=MaxNLocator(5))
        axes.grid(alpha=0.25)
        if metric in chart.shares:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return figure


def _legend_name(group: Group, chart: Curves, shown: Iterable[Group]) -> str:
    """A group's name, with a note if its line is not measured as the others in this chart may be."""
    opponent = group.first.opponent
    if EXPLOITABILITY in chart.panels and group.curves("eval/sampled_games"):
        return f"{group.name}, sampled"
    opponents_differ = any(other.first.opponent != opponent for other in shown)
    if SCORE in chart.panels and opponents_differ and opponent and opponent not in group.name:
        return f"{group.name}, against {opponent}"
    return group.name


def _line_style(number: int) -> dict[str, Any]:
    return {
        "color": _COLOURS[number % len(_COLOURS)],
        "linestyle": _DASHES[number % len(_DASHES)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "markersize": 4,
        "linewidth": 1.5,
    }


def _draw_group(axes: Axes, chart: Curves, metric: str, group: Group, style: dict[str, Any]) -> None:
    """One group's line in one panel, with its band and its baseline."""
    maximum = 1 if metric in chart.shares else chart.maxima.get(metric, np.inf)
    for curve in group.curves(metric):
        axes.plot(curve.steps, curve.values, markevery=max(1, len(curve.steps) // 8), **style)
        if curve.margin is not None:
            axes.fill_between(curve.steps, *_band(curve, maximum), color=style["color"], alpha=0.18, linewidth=0)
    if metric in chart.baselines:
        for curve in group.curves(chart.baselines[metric]):
            axes.plot(curve.steps, curve.values, marker=".", markersize=2, color=style["color"], **_BASELINE)


def _band(curve: Curve, maximum: float) -> Array:
    """The interval's two edges, cut off at `maximum`, and at 0 if the curve is never negative."""
    lowest = 0 if curve.values.min() >= 0 else -np.inf
    highest = maximum if curve.values.max() <= maximum else np.inf  # a recorded run may use another scale
    return np.clip([curve.values - curve.margin, curve.values + curve.margin], lowest, highest)


def _result_shares(group: Group) -> list[tuple[str, float, str]]:
    """For each way in which games of the last evaluation ended: its words, its share of the games, and its colour."""
    endings = GAMES[group.first.game].endings if group.first.game in GAMES else ()
    shares = []
    for result, verb, colour in _RESULTS:
        for ending in endings:
            total = sum(group.finals(f"eval/endings/{result}/{ending}"))
            if total:
                shares.append((f"{verb}: {ending.replace('_', ' ')}", total / len(group.finals("eval/games")), colour))
    return shares


def _draw_results(axes: Axes, group: Group) -> None:
    for words, share, colour in _result_shares(group):
        bars = axes.barh(words, share, 0.7, color=colour)
        axes.bar_label(bars, [f"{share:.1%}"], padding=3)
    axes.set(xlim=(0, 1.25), xticks=[], ylim=(max(len(axes.patches), 6) - 0.5, -0.5))
    axes.spines["bottom"].set_visible(False)


def _draw_heat_map(axes: Axes, group: Group, chart: HeatMap) -> None:
    shares = np.array([np.mean(group.finals(metric)) for metric in chart.cells])
    rows = shares.reshape(-1, chart.columns)
    axes.pcolormesh(rows, cmap="RdBu", vmin=-0.25, vmax=1.25, edgecolors="white", linewidth=2)
    for place, (label, share) in enumerate(zip(chart.cells.values(), shares, strict=True)):
        y, x = divmod(place, chart.columns)
        is_dark = abs(share - 0.5) > 0.42
        ink = "white" if is_dark else "black"
        axes.text(x + 0.5, y + 0.45, f"{share:.0%}", ha="center", va="center", size=12, color=ink)
        axes.text(x + 0.07, y + 0.8, label, size=7.5, color=ink)
    axes.set_aspect("equal")
    axes.set_axis_off()
