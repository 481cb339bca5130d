"""A plot of a report, described without drawing it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Chart:
    name: str  # of its file
    title: str
    caption: str


@dataclass(frozen=True)
class Curves(Chart):
    """One panel per metric, over the steps."""

    panels: Mapping[str, str]  # each metric's title
    shares: Collection[str] = ()  # the metrics to show as percentages
    same_scale: bool = False
    baselines: Mapping[str, str] = field(default_factory=dict)  # by metric, another to draw faintly in its panel
    baseline_name: str = ""


@dataclass(frozen=True)
class Grid(Chart):
    """The last value of some shares, laid out as squares, the first row at the foot."""

    cells: Mapping[str, str]  # each metric's label
    columns: int
