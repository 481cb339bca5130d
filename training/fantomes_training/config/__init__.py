"""The schema of a training config, and reading one."""

from fantomes_training.config.idle import IdleKeyWarning, chosen_keys, warn_of_idle_keys
from fantomes_training.config.reading import (
    ConfigSource,
    as_assignments,
    as_word,
    config_path,
    load_config,
    parse_assignments,
    read_keys,
    stage_configs,
)
from fantomes_training.config.schema import IMPORT, Config, NetworkConfig, Play, PoolConfig, PPOConfig

__all__ = [
    "IMPORT",
    "Config",
    "ConfigSource",
    "IdleKeyWarning",
    "NetworkConfig",
    "PPOConfig",
    "Play",
    "PoolConfig",
    "as_assignments",
    "as_word",
    "chosen_keys",
    "config_path",
    "load_config",
    "parse_assignments",
    "read_keys",
    "stage_configs",
    "warn_of_idle_keys",
]
