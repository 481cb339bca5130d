"""Which plots a report has. One that no run has the metrics for is not drawn."""

import re
from collections.abc import Sequence

from fantomes.game import COMMON_ENDINGS
from fantomes.registry import GAMES
from fantomes_training.config import PPOConfig
from fantomes_training.evaluation.seeds import EXPLOITABILITY, SCORE
from fantomes_training.games import PROFILES
from fantomes_training.games.charts import Chart, Curves
from fantomes_training.output import COUNTS
from fantomes_training.reports.groups import Group

_LOSSES = ("policy_loss", "value_loss", "entropy", "approx_kl", "explained_variance", "magnet/kl")
_OWN_LOSS = "train/own/"


def all_charts(groups: Sequence[Group] = ()) -> list[Chart]:
    """Those of any game, then each game's own, then one for the figures that none of those shows."""
    charts = [
        Curves(
            "exploitability",
            "Exploitability",
            "What the agent loses to a best response, an opponent made to beat it. Lower is better, and 0 is perfect.",
            {EXPLOITABILITY: "exploitability (lower is better)"},
            maxima={EXPLOITABILITY: 1},
        ),
        _scores(groups),
        _losses(),
        _own_loss(groups),
        _endings(),
        Chart(
            "results",
            "How the last evaluation ended",
            "The share of its games, by the agent's result and by the kind of ending.",
            covers=[f"eval/{name}" for name in COUNTS],
        ),
        _draws(),
        *(chart for profile in PROFILES.values() for chart in profile.charts),
    ]
    return [*charts, _other_figures(groups, charts)]


def _scores(groups: Sequence[Group]) -> Curves:
    sides = [side for game in GAMES.values() for side in game.roles or game.agents]
    panels = {SCORE: "score"} | {f"eval/score_as/{side}": f"score as {side}" for side in sides}
    opponents = dict.fromkeys(group.first.opponent for group in groups if group.first.opponent and group.curves(SCORE))
    against = f" against {' or '.join(opponents)}" if opponents else ""
    caption = f"The share of evaluation games won{against}, with a draw as half a win. Higher is better."
    return Curves("scores", "Scores", caption, panels, maxima=dict.fromkeys(panels, 1))


def _losses() -> Curves:
    of_games = [name for profile in PROFILES.values() for name in profile.loss_weights(PPOConfig())]
    panels = {f"train/{name}": re.sub("[_/]", " ", name) for name in (*_LOSSES, *of_games)}
    caption = (
        "The terms that each PPO update minimises. Approx kl is how far an update moves the policy, and explained "
        "variance is the share of the returns' variance that the value head predicts."
    )
    return Curves("losses", "Losses", caption, panels, maxima={"train/explained_variance": 1})


def _own_loss(groups: Sequence[Group]) -> Curves:
    metrics = [metric for group in groups for run in group.runs for metric in run.curves]
    panels = {metric: metric.removeprefix(_OWN_LOSS) for metric in metrics if metric.startswith(_OWN_LOSS)}
    return Curves("own", "Your loss", "The figures that your own loss returned.", panels)


def _endings() -> Curves:
    wins = [ending for game in GAMES.values() for ending in game.endings if ending not in COMMON_ENDINGS]
    panels = {f"games/{ending}": ending.replace("_", " ") for ending in wins}
    caption = "The share of the training games that each kind of win decided, whichever side won."
    return Curves("endings", "How training games end", caption, panels, shares=panels)


def _draws() -> Curves:
    draws = {"eval/draws": "draws in evaluation", "games/move_limit": "draws in training"}
    panels = draws | {"games/finished": "training games finished in each rollout"}
    return Curves("draws", "Draws", "A game is drawn when it reaches the move limit.", panels, shares=draws)


def _other_figures(groups: Sequence[Group], charts: Sequence[Chart]) -> Curves:
    """An evaluation's own numbers, and whatever a recorded run logged, that no other chart has."""
    shown = {metric for chart in charts for metric in chart.covers}
    shown |= {metric for chart in charts if isinstance(chart, Curves) for metric in chart.panels}
    panels = {}
    for run in (run for group in groups for run in group.runs):
        for metric in run.curves:
            if metric not in shown and (run.is_recorded or re.fullmatch("eval/[^/]+", metric)):
                panels[metric] = metric.removeprefix("eval/")
    return Curves("other", "Other figures", "The rest of what was logged, under its own names.", panels)
