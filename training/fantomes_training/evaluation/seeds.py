"""What the scores of several seeds say of a setting, and of the difference between two."""

import math
from collections.abc import Sequence
from statistics import fmean, variance

import numpy as np
from scipy.special import stdtrit

from fantomes.layout import Array
from fantomes_training.evaluation.scores import interval


def mean_and_margin(values: Array) -> tuple[Array, Array]:
    """The mean over the first axis, of two or more seeds, and half of its 95% interval by Student's t."""
    margin = stdtrit(len(values) - 1, 0.975) * values.std(axis=0, ddof=1) / math.sqrt(len(values))
    return values.mean(axis=0), np.asarray(margin)


def seeds_interval(scores: Sequence[float], games: int) -> list[float]:
    """Student's 95% interval. Seeds may agree by chance, so it is widened to Wilson's over all their games."""
    low, high = _over_games(scores, games)
    if len(scores) > 1:
        mean, margin = mean_and_margin(np.array(scores))
        low, high = max(0.0, min(low, float(mean - margin))), min(1.0, max(high, float(mean + margin)))
    return [low, high]


def difference_interval(scores: Sequence[float], baseline: Sequence[float], games: int) -> list[float] | None:
    """Welch's 95% interval for the difference of the means, widened likewise. None if either has only one seed."""
    if min(len(scores), len(baseline)) < 2:
        return None
    margin = math.hypot(*((high - low) / 2 for low, high in (_over_games(each, games) for each in (scores, baseline))))
    a, b = (variance(each) / len(each) for each in (scores, baseline))
    if a + b:
        freedom = (a + b) ** 2 / (a**2 / (len(scores) - 1) + b**2 / (len(baseline) - 1))
        margin = max(margin, float(stdtrit(freedom, 0.975)) * math.sqrt(a + b))
    difference = fmean(scores) - fmean(baseline)
    return [max(-1.0, difference - margin), min(1.0, difference + margin)]


def _over_games(scores: Sequence[float], games: int) -> list[float]:
    return interval(min(max(fmean(scores), 0), 1), max(1, games) * len(scores))
