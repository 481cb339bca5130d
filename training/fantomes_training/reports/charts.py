"""The plots that a report may have: those of any game, then each game's own."""

from fantomes.game import COMMON_ENDINGS
from fantomes.registry import GAMES
from fantomes_training.config import PPOConfig
from fantomes_training.games import PROFILES
from fantomes_training.games.charts import Chart, Curves

_LOSSES = ("policy_loss", "value_loss", "entropy", "approx_kl", "explained_variance")
_RESULTS = Chart("results", "How the last evaluation ended", "The share of its games, by result and by ending.")


def all_charts() -> list[Chart]:
    sides = [side for game in GAMES.values() for side in game.roles or game.agents]
    scores = {"eval/score": "score"} | {f"eval/score_as/{side}": f"score as {side}" for side in sides}
    wins = [ending for game in GAMES.values() for ending in game.endings if ending not in COMMON_ENDINGS]
    endings = {f"games/{ending}": ending.replace("_", " ") for ending in wins}
    losses = [*_LOSSES, *(name for profile in PROFILES.values() for name in profile.loss_weights(PPOConfig()))]
    draws = {"eval/draws": "draws in evaluation", "games/move_limit": "draws in training"}
    return [
        Curves(
            "scores",
            "Scores",
            "Each checkpoint against the evaluation opponent. A win is 1 point and a draw is half.",
            scores,
        ),
        Curves(
            "losses",
            "Losses",
            "What each update minimises, and how far it moves the policy.",
            {f"train/{name}": name.replace("_", " ") for name in losses},
        ),
        Curves(
            "endings",
            "How training games end",
            "The share of the finished games that each kind of win decided.",
            endings,
            shares=endings,
        ),
        _RESULTS,
        Curves(
            "draws",
            "Draws",
            "A game is drawn when it reaches the move limit.",
            draws | {"games/finished": "training games finished in each rollout"},
            shares=draws,
        ),
        *(chart for profile in PROFILES.values() for chart in profile.charts),
    ]
