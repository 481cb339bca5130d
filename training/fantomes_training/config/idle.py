"""The keys that a user chose, and those of them that have no effect."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from fantomes.schema import flatten
from fantomes_training.config.schema import Config, game_keys


class IdleKeyWarning(UserWarning):
    pass


def chosen_keys(stages: list[Config], written: Mapping[str, Any]) -> list[str]:
    """The dotted keys of `written` and of its stages. A stored config lists every key, so there the changed ones."""
    keys, defaults = flatten(written), Config(game=stages[0].game, minutes=1).dotted()
    keys |= {key: value for stage in written.get("stages", ()) for key, value in flatten(stage).items()}
    if len(keys.keys() & defaults.keys()) < 0.75 * len(defaults):
        return list(keys)
    values = [stage.dotted() for stage in stages]
    return [key for key in keys if any(each.get(key) != defaults.get(key) for each in values)]


def warn_of_idle_keys(stages: list[Config], written: Mapping[str, Any], given: Collection[str]) -> None:
    """Warn of each key of `written` that no stage reads. `given` names the arguments that `train` got in code."""
    reasons = [dict(_reasons(stage, given)) for stage in stages]
    idle: dict[str, list[str]] = {}
    for key in chosen_keys(stages, written):
        if all(key in each for each in reasons):
            idle.setdefault(reasons[0][key], []).append(key)
    for reason, keys in idle.items():
        message = f"{', '.join(keys)} {'has' if len(keys) == 1 else 'have'} no effect {reason}"
        warnings.warn(message, IdleKeyWarning, stacklevel=3)


def _reasons(config: Config, given: Collection[str]) -> Iterator[tuple[str, str]]:
    pool, network = ([key for key in config.dotted() if key.startswith(section)] for section in ("pool.", "network."))
    of_the_built_in_network = [*network, "ppo.belief_coef", "ppo.muon_learning_rate", "ppo.weight_decay"]
    of_refutations = ["ppo.refutation_deals", "ppo.refutation_batch_size"]
    cases = (
        (config.ppo.keep == 1, ["ppo.keep_by_lot"], "unless ppo.keep is below 1"),
        (not config.ppo.muon_learning_rate, ["ppo.weight_decay"], "while ppo.muon_learning_rate is 0"),
        (not config.ppo.magnet_coef, ["ppo.magnet_memory"], "while ppo.magnet_coef is 0"),
        (not config.ppo.refutation_coef, of_refutations, "while ppo.refutation_coef is 0"),
        (
            not config.evaluation.games,
            ["evaluation.opponent", "evaluation.solver_deals"],
            "while evaluation.games is 0",
        ),
        (config.opponent != "pool" or "opponent" in given, pool, "unless opponent is pool"),
        (bool(config.role), ["pool.share", "pool.size"], "with a role, whose games are all against the pool's agents"),
        ("opponent" in given, ["opponent", "evaluation.opponent"], "when the opponent is given apart from the config"),
        ("network" in given, of_the_built_in_network, "on a network of your own"),
        (not config.make_game().secret_actions, ["ppo.set_up_ent_coef"], f"in {config.game}"),
        (True, [key for key, mark in game_keys().items() if mark.game != config.game], f"in {config.game}"),
    )
    return ((key, reason) for holds, keys, reason in cases if holds for key in keys)
