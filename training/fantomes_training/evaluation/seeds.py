"""When scores can be compared, and what those of several seeds say of a setting or of the difference between two."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, mean, stdev
from typing import Any

import numpy as np
import scipy

from fantomes.layout import Array
from fantomes_training.config import Config
from fantomes_training.evaluation.scores import interval

SPEC_PART = re.compile(r"(?:[A-Za-z]:(?=[\\/]))?[^:,@\s][^:,@]*")  # each name in team:A,B; a drive stays with its path
SCORE, EXPLOITABILITY = "eval/score", "eval/exploitability"

Evaluation = Mapping[str, float]  # a row of a run's metrics that has a score


def merit(evaluation: Evaluation) -> float:
    """What ranks runs, the highest first: minus the exploitability where there is one, or else the score."""
    return -evaluation[EXPLOITABILITY] if EXPLOITABILITY in evaluation else evaluation[SCORE]


def headline(evaluation: Evaluation) -> str:
    metric = EXPLOITABILITY if EXPLOITABILITY in evaluation else SCORE
    return f"{metric.removeprefix('eval/')} {evaluation[metric]:.3f}"


def over_seeds(evaluations: Sequence[Evaluation], games: int) -> dict[str, Any]:
    """The figures of one setting in a sweep or a report, from the last evaluation of each seed."""
    scores, exact = ([each[metric] for each in evaluations if metric in each] for metric in (SCORE, EXPLOITABILITY))
    return {
        "scores": scores,
        "score": fmean(scores) if scores else None,
        "interval": seeds_interval(scores, games) if scores else None,
        "exploitabilities": exact,
        "exploitability": fmean(exact) if exact else None,
        "exploitability_interval": seeds_interval(exact, None) if len(exact) > 1 else None,
    }


def weights_in(specs: Iterable[str], weights: Mapping[str, str]) -> dict[str, str]:
    """The part of `weights`, which has the hash behind each network's name, that these specs name."""
    names = {name for spec in specs for part in (spec, *SPEC_PART.findall(spec)) for name in (part, part.lower())}
    return {name: digest for name, digest in weights.items() if name in names}


def conditions(config: Config, weights: Mapping[str, str]) -> list[Any]:
    """Two runs take the same test only if all of this is equal."""
    opponent = config.evaluation.opponent
    return [config.game, config.rules, config.role, opponent, weights_in([opponent], weights)]


def mean_and_margin(values: Array) -> tuple[Any, Any]:
    """The mean over the first axis, of two or more seeds, and half of its 95% interval by Student's t."""
    return values.mean(axis=0), scipy.stats.t.ppf(0.975, len(values) - 1) * scipy.stats.sem(values)


def seeds_interval(scores: Sequence[float], games: int | None) -> list[float]:
    """Student's 95% interval. Seeds may agree by chance, so it is widened to Wilson's over all their games."""
    low, high = _over_games(scores, games)
    if len(scores) > 1:
        centre, margin = map(float, mean_and_margin(np.array(scores)))
        low, high = max(0.0, min(low, centre - margin)), min(1.0, max(high, centre + margin))
    return [low, high]


def difference_interval(scores: Sequence[float], baseline: Sequence[float], games: int | None) -> list[float] | None:
    """Welch's 95% interval for the difference of the means, widened likewise. None if either has only one seed."""
    if min(len(scores), len(baseline)) < 2:
        return None
    margin = math.hypot(*((high - low) / 2 for low, high in (_over_games(each, games) for each in (scores, baseline))))
    if stdev(scores) or stdev(baseline):
        # Centred, because SciPy warns of lost precision where a setting's seeds all have one score other than 0.
        centred = (np.subtract(each, mean(each)) for each in (scores, baseline))
        margin = max(margin, float(scipy.stats.ttest_ind(*centred, equal_var=False).confidence_interval().high))
    difference = fmean(scores) - fmean(baseline)
    return [max(-1.0, difference - margin), min(1.0, difference + margin)]


def _over_games(scores: Sequence[float], games: int | None) -> list[float]:
    """`games` is None for exact figures."""
    if games is None:
        return [fmean(scores)] * 2
    return interval(min(max(fmean(scores), 0), 1), max(1, games) * len(scores))
