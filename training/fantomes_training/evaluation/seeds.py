"""The evaluations that runs log: when they can be compared, and what those of several seeds say of a setting."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fantomes_training.agents.spec_tree import parse_spec
from fantomes_training.config import Config
from fantomes_training.games import profile_of
from fantomes_training.intervals import Sample, seeds_interval

SCORE = "eval/score"
EXPLOITABILITY = "eval/exploitability"

Evaluation = Mapping[str, float]  # a row of a run's metrics that has a score or an exploitability


def main_metric(evaluation: Evaluation) -> str:
    """The column that ranks runs: the exploitability where there is one, or else the score."""
    return EXPLOITABILITY if EXPLOITABILITY in evaluation else SCORE


def merit(evaluation: Evaluation) -> float:
    """The main metric, with the sign that makes higher better."""
    return -evaluation[EXPLOITABILITY] if EXPLOITABILITY in evaluation else evaluation[SCORE]


def headline(evaluation: Evaluation) -> str:
    metric = main_metric(evaluation)
    return f"{metric.removeprefix('eval/')} {evaluation[metric]:.3f}"


def method_of(evaluation: Evaluation) -> str:
    """How the main metric was measured. A sampled exploitability may be biased, so only equal methods compare."""
    if EXPLOITABILITY not in evaluation:
        return "score"
    if "eval/sampled_games" in evaluation:
        return f"exploitability sampled in {evaluation['eval/sampled_games']:,.0f} games"
    return "exact exploitability"


def sample_of(evaluations: Sequence[Evaluation], metric: str, games: int | None) -> Sample:
    """The score or the exploitability of each seed. `games` is the size of an evaluation that does not give its own."""
    measured = [evaluation for evaluation in evaluations if metric in evaluation]
    values = [evaluation[metric] for evaluation in measured]
    if metric == SCORE:
        sizes = [_effective_games(evaluation, games) for evaluation in measured]
    else:  # only an exploitability that is a share of sampled deals has a size
        sizes = [evaluation.get("eval/exploitability_deals", 0) for evaluation in measured]
    return Sample(values, sum(sizes) if all(sizes) else None)


def _effective_games(evaluation: Evaluation, games: int | None) -> float:
    """As `figures_of` logged it, or else one for each match, which is never too many. 0 if nothing says."""
    if "eval/effective_games" in evaluation:
        return evaluation["eval/effective_games"]
    return math.ceil(evaluation.get("eval/games", games or 0) / evaluation.get("eval/match_length", 1))


def over_seeds(evaluations: Sequence[Evaluation], games: int | None) -> dict[str, Any]:
    """The figures of one setting in a sweep or a report, from the last evaluation of each seed."""
    scores = sample_of(evaluations, SCORE, games)
    exploitabilities = sample_of(evaluations, EXPLOITABILITY, games)
    sampled = [int(each["eval/sampled_games"]) for each in evaluations if "eval/sampled_games" in each]
    return {
        "scores": scores.values,
        "score": scores.mean if scores.values else None,
        "interval": seeds_interval(scores),
        "exploitabilities": exploitabilities.values,
        "exploitability": exploitabilities.mean if exploitabilities.values else None,
        "exploitability_interval": seeds_interval(exploitabilities),
        "sampled_games": min(sampled, default=None),
    }


def weights_in(specs: Iterable[str], weights: Mapping[str, str]) -> dict[str, str]:
    """The part of `weights`, which has the hash behind each network's name, that these specs name."""
    names = {name for spec in specs for name in (spec, *parse_spec(spec).names())}
    return {name: digest for name, digest in weights.items() if name in names}


def conditions(config: Config, weights: Mapping[str, str]) -> list[Any]:
    """Two runs take the same test only if all of this is equal."""
    return [
        config.game,
        config.rules,
        config.role,
        config.evaluation.model_dump(exclude={"games"}),
        weights_in([config.evaluation.opponent], weights),
        profile_of(config.game).samples_exploitability(config),
    ]
