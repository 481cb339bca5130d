"""The schema of a training config, and reading one."""

from fantomes_training.config.reading import (
    ConfigSource,
    as_assignments,
    as_word,
    config_path,
    load_config,
    parse_assignments,
    stage_configs,
)
from fantomes_training.config.schema import Config, NetworkConfig, Play, PoolConfig, PPOConfig

__all__ = [
    "Config",
    "ConfigSource",
    "NetworkConfig",
    "PPOConfig",
    "Play",
    "PoolConfig",
    "as_assignments",
    "as_word",
    "config_path",
    "load_config",
    "parse_assignments",
    "stage_configs",
]
