"""A training config: its schema, how it is read and merged, and how it is written."""

from fantomes_training.config.assignments import as_assignments, as_word, parse_assignments
from fantomes_training.config.loading import (
    ConfigSource,
    config_path,
    load_config,
    read_keys,
    stage_configs,
    stages_of,
)
from fantomes_training.config.schema import CODE_KEYS, IMPORT, STAGE, Config, NetworkConfig, Play, PoolConfig, PPOConfig
from fantomes_training.config.stored import as_stored, as_yaml

__all__ = [
    "CODE_KEYS",
    "IMPORT",
    "STAGE",
    "Config",
    "ConfigSource",
    "NetworkConfig",
    "PPOConfig",
    "Play",
    "PoolConfig",
    "as_assignments",
    "as_stored",
    "as_word",
    "as_yaml",
    "config_path",
    "load_config",
    "parse_assignments",
    "read_keys",
    "stage_configs",
    "stages_of",
]
