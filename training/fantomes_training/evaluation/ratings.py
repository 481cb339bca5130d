"""Elo ratings from a round robin, by the Bradley-Terry model."""

import numpy as np

from fantomes.layout import Array

_ELO = 400 / np.log(10)
Z_95 = 1.959964  # standard deviations in a 95% margin


def fit_ratings(points: Array, games: Array) -> tuple[Array, Array]:
    """Ratings with a mean of 0, and their 95% margins. `points[i, j]` is what i scored in `games[i, j]` against j.

    Each pair that met is given one more game, a draw, so that a player who won everything has a finite rating.
    """
    met = games > 0
    points, games = points + met / 2, games + met
    strengths = np.zeros(len(games))
    for _ in range(100):  # Newton's method; the likelihood is concave
        expected = 1 / (1 + np.exp(strengths - strengths[:, None]))
        weights = games * expected * (1 - expected)
        covariance = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, rcond=1e-10)
        strengths += (covariance @ (points - games * expected).sum(axis=1)).clip(-1, 1)
    return _ELO * (strengths - strengths.mean()), Z_95 * _ELO * np.sqrt(covariance.diagonal())
