"""The plots of a report, described without drawing them, so that a game's profile can add its own."""

from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field


@dataclass(frozen=True)
class Chart:
    name: str  # of its file
    title: str
    caption: str
    _: KW_ONLY
    covers: Collection[str] = ()  # metrics that it does not draw as curves, and that need no plot of their own


@dataclass(frozen=True)
class Curves(Chart):
    """One panel for each metric, over the steps."""

    panels: Mapping[str, str]  # each metric's title
    shares: Collection[str] = ()  # the metrics that lie between 0 and 1, and are shown as percentages
    maxima: Mapping[str, float] = field(default_factory=dict)  # the highest value that other metrics can have
    same_scale: bool = False
    baselines: Mapping[str, str] = field(default_factory=dict)  # by metric, another to draw faintly in its panel
    baseline_name: str = ""


@dataclass(frozen=True)
class HeatMap(Chart):
    """The last value of some shares, as coloured squares. The first row is at the bottom."""

    cells: Mapping[str, str]  # each metric's label
    columns: int
