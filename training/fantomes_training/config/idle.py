"""Warnings about keys that were set and have no effect."""

import warnings
from collections.abc import Collection

from fantomes_training.config.schema import Config, game_keys


class IdleKeyWarning(UserWarning):
    pass


def warn_of_idle_keys(stages: list[Config], given: Collection[str], keys: Collection[str] | None = None) -> None:
    """Warn of each key that no stage reads, among `keys` or by default among those that were set.

    `given` names the arguments that `train` got in code.
    """
    if keys is None:
        keys = dict.fromkeys(key for stage in stages for key in stage.set_keys())
    reasons = [_idle_keys(stage, given) for stage in stages]
    by_reason: dict[str, list[str]] = {}
    for key in keys:
        if all(key in each for each in reasons):
            by_reason.setdefault(reasons[0][key], []).append(key)
    for reason, idle in by_reason.items():
        message = f"{', '.join(idle)} {'has' if len(idle) == 1 else 'have'} no effect {reason}"
        warnings.warn(message, IdleKeyWarning, stacklevel=3)


def _idle_keys(config: Config, given: Collection[str]) -> dict[str, str]:
    """Each key that this config does not read, with the reason. Where there are two, the later one is given."""
    idle: dict[str, str] = {}

    def mark(reason: str, *keys: str) -> None:
        idle.update(dict.fromkeys(keys, reason))

    def section(name: str) -> list[str]:
        return [key for key in config.dotted() if key.startswith(f"{name}.")]

    if config.ppo.keep == 1:
        mark("unless ppo.keep is below 1", "ppo.keep_by_lot")
    if not config.ppo.muon_learning_rate:
        mark("while ppo.muon_learning_rate is 0", "ppo.weight_decay")
    if not config.ppo.magnet_coef:
        mark("while ppo.magnet_coef is 0", "ppo.magnet_memory")
    if not config.ppo.refutation_coef:
        refutation_keys = ("ppo.refutation_positions", "ppo.refutation_batch_size", "ppo.refutation_keep")
        mark("while ppo.refutation_coef is 0", *refutation_keys)
    if not config.pool.strangers:
        mark("while pool.strangers is 0", "pool.stranger_steps")
    if not config.evaluation.games:
        mark("while evaluation.games is 0", "evaluation.opponent", "evaluation.solver_deals")
    if config.opponent != "pool" or "opponent" in given:
        mark("unless opponent is pool", *section("pool"))
    if config.role:
        mark("with a role, whose games are all against the pool's agents", "pool.share", "pool.size")
    if "opponent" in given:
        mark("when the opponent is given apart from the config", "opponent", "evaluation.opponent")
    if "network" in given:
        built_in_only = ("ppo.belief_coef", "ppo.muon_learning_rate", "ppo.weight_decay")
        mark("on a network of your own", *section("network"), *built_in_only)
    if not config.make_game().secret_actions:
        mark(f"in {config.game}", "ppo.set_up_ent_coef")
    mark(f"in {config.game}", *(key for key, only_in in game_keys().items() if only_in.game != config.game))
    return idle
