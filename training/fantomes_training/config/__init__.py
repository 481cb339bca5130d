"""A config from a name, a file or a mapping.

A file, its parent, a stage and the overrides each become a layer of nested keys, and `merge` puts one on another.
"""

import json
import os
import re
from collections.abc import Mapping, Sequence
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from fantomes.documents import parse_yaml, read_yaml, user_path
from fantomes.errors import FantomesError, brief, errors_of, unknown
from fantomes.registry import GAMES
from fantomes.schema import flatten, lower_keys
from fantomes_training import migrations, shipped
from fantomes_training.config.schema import IMPORT, Config, NetworkConfig, Play, PoolConfig, PPOConfig

__all__ = ["IMPORT", "Config", "NetworkConfig", "PPOConfig", "Play", "PoolConfig"]  # besides what is defined here

ConfigSource: TypeAlias = str | PathLike[str] | Mapping[str, Any] | Config
Layer: TypeAlias = dict[str, Any]
MAX_PARENTS = 20
_SECTIONS = ("rules", "network", "ppo", "pool", "evaluation")
_OF_THE_WHOLE_RUN = ("game", "stages", "extends", "init_from", "network_name")


def load_config(source: ConfigSource, overrides: Mapping[str, Any] | None = None) -> Config:
    """A config from a shipped name, a file or a mapping. `overrides` hold in every stage."""
    name, keys = read_keys(source, overrides)
    config = Config.parse(keys, name)
    # A stage keeps its own keys, but with the values as they were read: a board's content, not its file's name.
    read = [stage.model_dump(mode="json") for stage in stage_configs(config, name)]
    stages = (
        {key: {k: values[key][k] for k in own} if key in _SECTIONS else values[key] for key, own in stage.items()}
        for stage, values in zip(config.stages, read, strict=True)
    )
    return config.model_copy(update={"stages": tuple(stages)})


def read_keys(source: ConfigSource, overrides: Mapping[str, Any] | None) -> tuple[str, Layer]:
    """What errors should call a config, and the keys that it sets, its parents' and the overrides included."""
    if isinstance(source, Config | Mapping):
        name = "the config"
        keys = _extended(_layer(source.model_dump() if isinstance(source, Config) else source, name), name)
    else:
        name, keys = _read(source, Path(), ())
    if overrides is not None:
        changes = (_layer({key: value}, "overrides") for key, value in lower_keys(overrides, "overrides").items())
        keys = _extended(merge(keys, reduce(_combined, changes, {})), name)
    for layer in (keys, *keys.get("stages", ())):  # whoever describes a pool means to play against it
        if layer.get("pool") and "opponent" not in keys:
            layer.setdefault("opponent", "pool")
    return f"{name} with its overrides" if overrides else name, keys


def stage_configs(config: Config, name: str = "the config") -> list[Config]:
    """Each stage as a config of its own. Only the first has the config's `init_from`."""
    stages = []
    for number, stage in enumerate(config.stages, 1):
        where, base = f"{name}: stage {number}", config.model_dump(exclude={"stages"})
        if misplaced := [key for key in _OF_THE_WHOLE_RUN if key in stage]:
            raise FantomesError(f"{where}: {misplaced[0]} holds for the whole run; move it out of the stage")
        stages.append(Config.parse(merge(base, stage) | ({"init_from": None} if number > 1 else {}), where))
    return stages


def merge(base: Layer, layer: Layer) -> Layer:
    """`layer` wins key by key, also over what the stages of `base` say."""
    if "stages" in base:
        base = base | {"stages": [_without(stage, layer) for stage in base["stages"]]}
    if "rules" in layer and isinstance(base.get("rules"), dict) and (game := GAMES.get(str(base.get("game")).lower())):
        base = base | {"rules": game.chosen(base["rules"])}
    return _combined(base, layer)


def _combined(base: Layer, layer: Layer) -> Layer:
    both = [key for key in layer if isinstance(layer[key], dict) and isinstance(base.get(key), dict)]
    return base | layer | {key: _combined(base[key], layer[key]) for key in both}


def _without(stage: Layer, layer: Layer) -> Layer:
    both = [key for key in stage if isinstance(stage[key], dict) and isinstance(layer.get(key), dict)]
    kept = {key: value for key, value in stage.items() if key not in layer}
    return kept | {key: rest for key in both if (rest := _without(stage[key], layer[key]))}


def config_path(name: str | PathLike[str], beside: Path = Path()) -> Path:
    """A shipped name, a file or a run's folder. A file is looked for in `beside`, then in the working folder."""
    configs, path = shipped.configs(), user_path(name)
    if isinstance(name, str) and name in configs:
        return configs[name]
    path = beside / path if os.path.lexists(beside / path) else path
    if os.path.isdir(path):  # noqa: PTH112 (Path raises on a long name)
        return path / "config.yaml"
    if not path.suffix and len(path.parts) == 1 and not os.path.lexists(path):
        if path.name.lower() in configs:
            return configs[path.name.lower()]
        files = (file.name for file in Path().glob("*.y*ml"))
        raise FantomesError(f"no such file, and {unknown('shipped config', str(name), [*configs, *files])}")
    return path


def _read(source: str | PathLike[str], beside: Path, children: tuple[Path, ...]) -> tuple[str, Layer]:
    """`children` are the files that extend it."""
    is_name = isinstance(source, str) and source not in shipped.configs() and not os.path.lexists(beside / source)
    if is_name and (keys := migrations.retired_config(str(source))):
        return str(source), _extended(_layer(keys, str(source)), str(source))
    path = config_path(source, beside)
    if path.resolve() in children:
        circle = " extends ".join(each.name for each in (*children, path))
        raise FantomesError(f"the configs extend each other in a circle: {circle}")
    if len(children) > MAX_PARENTS:
        raise FantomesError(f"more than the limit of {MAX_PARENTS} parents")
    if not isinstance(keys := read_yaml(path), dict):
        raise FantomesError(f"{path}: a config is `key: value` lines, with at least `game` and a budget")
    layer = _layer(keys, str(path), path.parent)
    return str(path), _extended(layer, str(path), path.parent, (*children, path.resolve()))


def _extended(layer: Layer, name: str, folder: Path = Path(), children: tuple[Path, ...] = ()) -> Layer:
    if (parent := layer.pop("extends", None)) is None:
        return layer
    with errors_of(f"{name}: extends"):
        return merge(_read(parent, folder, children)[1], layer)


def _layer(keys: Any, name: str, folder: Path = Path()) -> Layer:
    """A copy with its keys in lower case, dotted ones in their sections, and the files of rules found in `folder`."""
    with errors_of(name):
        nested = _nested(keys, "it")
    # A section whose keys are all commented out reads as null.
    layer = {key: value for key, value in nested.items() if value is not None or key not in _SECTIONS}
    if isinstance(rules := layer.get("rules"), dict):
        layer["rules"] = {key: _beside(folder, value) for key, value in rules.items()}
    if "stages" in layer:
        if not isinstance(stages := layer["stages"] or [], list | tuple):
            raise FantomesError(f"{name}: stages: should be a list, with a dash before each stage")
        layer["stages"] = [_layer(stage, f"{name}: stage {number}", folder) for number, stage in enumerate(stages, 1)]
    return layer


def _nested(keys: Any, name: str) -> Layer:
    layer: Layer = {}
    for key, value in sorted(lower_keys(keys, name).items(), key=lambda item: "." in item[0]):
        if "." in key and key in flatten(layer):
            raise FantomesError(f"duplicate key {brief(key)}; keep one")
        value = _nested(value, key) if isinstance(value, Mapping) else value
        for part in reversed(key.split(".")):
            value = {part: value}
        layer = _combined(layer, value)
    return layer


def _beside(folder: Path, value: Any) -> Any:
    """The path of the file that `value` names in `folder`, if it names one."""
    named = isinstance(value, str) and "." in value and len(value) < 200
    return str(folder / value) if named and (folder / value).is_file() else value


def parse_assignments(assignments: Sequence[str] | None) -> dict[str, Any]:
    """`key=value` words from the command line. Values read as in a config, but a path needs no quotes."""
    values = {}
    for assignment in assignments or ():
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise FantomesError(f"expected key=value, not {brief(assignment)}")
        is_path = re.search(r"[^\w.+-]", text) and os.path.lexists(user_path(text))
        values[key.strip()] = text if is_path else parse_yaml(text, key)
    return values


def as_assignments(settings: Mapping[str, Any]) -> list[str]:
    """As `--set` takes them."""
    return [f"{key}={as_word(value)}" for key, value in settings.items()]


def as_word(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
