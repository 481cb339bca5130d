"""Keys that a user set and that have no effect."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from fantomes.schema import flatten
from fantomes_training.config.schema import Config
from fantomes_training.games import PROFILES, profile_of


def warn_of_idle_keys(stages: list[Config], written: Mapping[str, Any], given: Collection[str]) -> None:
    """Warn of each key of `written` that no stage reads. `given` names the arguments that `train` got in code."""
    keys, defaults = flatten(written), Config(game=stages[0].game, minutes=1).dotted()
    keys |= {key: value for stage in written.get("stages", ()) for key, value in flatten(stage).items()}
    if len(keys.keys() & defaults.keys()) > 0.75 * len(defaults):  # a stored config, which lists the defaults too
        keys = {key: None for key in keys if any(stage.dotted().get(key) != defaults.get(key) for stage in stages)}
    reasons = [dict(_reasons(stage, given)) for stage in stages]
    idle: dict[str, list[str]] = {}
    for key in keys:
        if all(key in each for each in reasons):
            idle.setdefault(reasons[0][key], []).append(key)
    for reason, names in idle.items():
        warnings.warn(f"{', '.join(names)} {'has' if len(names) == 1 else 'have'} no effect {reason}", stacklevel=3)


def _reasons(config: Config, given: Collection[str]) -> Iterator[tuple[str, str]]:
    keys, own_keys = config.dotted(), profile_of(config.game).keys
    others = [key for profile in PROFILES.values() for key in profile.keys if key not in own_keys]
    of_the_network = [key for key in keys if key.startswith("network.")] + [*profile_of(config.game).network_keys]
    cases = (
        (config.ppo.keep == 1, ["ppo.keep_by_lot"], "unless ppo.keep is below 1"),
        (not config.ppo.muon_learning_rate, ["ppo.weight_decay"], "while ppo.muon_learning_rate is 0"),
        (not config.evaluation.games, ["evaluation.opponent"], "while evaluation.games is 0"),
        (
            config.opponent != "pool" or "opponent" in given,
            [key for key in keys if key.startswith("pool.")],
            "unless opponent is pool",
        ),
        ("opponent" in given, ["opponent", "evaluation.opponent"], "when the opponent is given apart from the config"),
        (
            "network" in given,
            [*of_the_network, "ppo.muon_learning_rate", "ppo.weight_decay"],
            "on a network of your own",
        ),
        (not config.make_game().secret_actions, ["ppo.set_up_ent_coef"], f"in {config.game}"),
        (True, others, f"in {config.game}"),
    )
    return ((key, reason) for holds, names, reason in cases if holds for key in names)
