"""A config as a run stores it.

It lists every key, so that a later change of a default cannot change the run. `set_keys` says which of them were set.
Reading it back leaves the others out again, so a stored config behaves as the config that it came from.
"""

from typing import Any

import yaml

from fantomes.errors import FantomesError
from fantomes_training.config.schema import CONFIG_FORMAT, Config, default_values

SET_KEYS = "set_keys"


def as_stored(config: Config) -> dict[str, Any]:
    return config.model_dump(mode="json") | {"format_version": CONFIG_FORMAT, SET_KEYS: config.set_keys()}


def as_yaml(config: Config) -> bytes:
    return yaml.safe_dump(as_stored(config), sort_keys=False, allow_unicode=True).encode()


def without_unset_keys(layer: dict[str, Any]) -> dict[str, Any]:
    """The keys of a stored config that were set, or that do not have today's default. Any other layer is unchanged."""
    if SET_KEYS not in layer:
        return layer
    layer = dict(layer)
    set_keys = layer.pop(SET_KEYS) or []
    if not isinstance(set_keys, list | tuple):
        raise FantomesError(f"{SET_KEYS} should be a list of keys; remove it, and all the keys count as set")
    if "extends" in layer:  # a user has added it, and the file's values must still replace the parent's
        return layer
    kept = _without_defaults(layer, "", list(set_keys), default_values())
    has_pool_keys = any(each.get("pool") for each in (kept, *layer.get("stages", ())))
    if has_pool_keys and "opponent" in layer:  # or those keys would imply another opponent than the file has
        kept["opponent"] = layer["opponent"]
    return kept


def _without_defaults(
    section: dict[str, Any], prefix: str, set_keys: list[str], defaults: dict[str, Any]
) -> dict[str, Any]:
    kept = {}
    for name, value in section.items():
        key = prefix + name
        if isinstance(value, dict) and any(default.startswith(f"{key}.") for default in defaults):
            kept[name] = _without_defaults(value, f"{key}.", set_keys, defaults)
        elif key in set_keys or key not in defaults or value != defaults[key]:
            kept[name] = value
    return kept
