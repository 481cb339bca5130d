"""The 95% intervals of scores: over games, over seeds, and for the difference between two settings."""

import math
from collections.abc import Sequence
from statistics import fmean, mean, stdev
from typing import Any, NamedTuple

import numpy as np
import scipy

from fantomes.layout import Array

Z_95 = 1.959964  # standard deviations in a 95% margin


def wilson_interval(score: float, games: float) -> list[float]:
    """Wilson's interval for a score over independent games. Draws lower the variance, so with them it is too wide."""
    shrinkage = 1 + Z_95**2 / games
    centre = (score + Z_95**2 / (2 * games)) / shrinkage
    margin = Z_95 * math.sqrt(score * (1 - score) / games + Z_95**2 / (4 * games**2)) / shrinkage
    low = min(score, centre - margin)  # rounding must not leave the score outside
    high = max(score, centre + margin)
    return [max(0.0, low), min(1.0, high)]


def effective_sample_size(points: Array, clusters: Array) -> float:
    """How many independent games would be as precise as these, of which those in one cluster are correlated.

    It is Korn and Graubard's estimate, from the spread between the clusters.
    """
    games = len(points)
    labels, members = np.unique(clusters, return_inverse=True)
    if len(labels) == games:
        return games
    score = points.mean()
    deviations = np.bincount(members, points - score)
    degrees_of_freedom = len(deviations) - 1
    if not degrees_of_freedom:
        return 1.0
    variance = (deviations**2).sum() / games**2 * len(deviations) / degrees_of_freedom
    size = min(games, score * (1 - score) / variance) if variance else games
    few_clusters = (Z_95 / scipy.special.stdtrit(degrees_of_freedom, 0.975)) ** 2
    return max(1.0, float(size * few_clusters))


def mean_and_margin(values: Array) -> tuple[Any, Any]:
    """The mean over the first axis, of two or more seeds, and half the width of Student's interval around it."""
    return values.mean(axis=0), scipy.stats.t.ppf(0.975, len(values) - 1) * scipy.stats.sem(values)


class Sample(NamedTuple):
    """A score or an exploitability, as each seed of a setting gave it."""

    values: Sequence[float]
    games: float | None  # the effective number of games behind all the values; None if no games were counted

    @property
    def mean(self) -> float:
        return fmean(self.values)


def seeds_interval(sample: Sample) -> list[float] | None:
    """Student's interval over the seeds. They may agree by chance, so it is widened to Wilson's over their games.

    None if there are neither several seeds nor a count of games.
    """
    if len(sample.values) < 2:
        return _games_interval(sample) if sample.games else None
    low, high = _games_interval(sample)
    centre, margin = mean_and_margin(np.array(sample.values))
    low = min(low, float(centre - margin))
    high = max(high, float(centre + margin))
    if all(0 <= value <= 1 for value in sample.values):  # a recorded run may use another scale
        return [max(0.0, low), min(1.0, high)]
    return [low, high]


def difference_interval(sample: Sample, baseline: Sample) -> list[float] | None:
    """Welch's interval for the difference of the means, widened by the games too. None if either has one seed."""
    if min(len(sample.values), len(baseline.values)) < 2:
        return None
    margin = math.hypot(_games_margin(sample), _games_margin(baseline))
    if stdev(sample.values) or stdev(baseline.values):
        # Centred, because SciPy warns of lost precision where a setting's seeds all have one score other than 0.
        centred = [np.subtract(each.values, mean(each.values)) for each in (sample, baseline)]
        welch = scipy.stats.ttest_ind(*centred, equal_var=False).confidence_interval()
        margin = max(margin, float(welch.high))
    difference = sample.mean - baseline.mean
    most = max(1.0, float(np.ptp([*sample.values, *baseline.values])))  # that two such figures can differ by
    return [max(-most, difference - margin), min(most, difference + margin)]


def _games_interval(sample: Sample) -> list[float]:
    if sample.games is None:
        return [sample.mean, sample.mean]
    return wilson_interval(min(max(sample.mean, 0), 1), sample.games)


def _games_margin(sample: Sample) -> float:
    low, high = _games_interval(sample)
    return (high - low) / 2
