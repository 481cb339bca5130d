"""A config from a name, a file or a mapping.

A file, its parent, a stage and the overrides each become a layer: a dict of nested keys. `merge` puts one layer on
another. A layer has only the keys that were set, and so a `Config` knows which those are.
"""

import os
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from fantomes.documents import read_yaml, user_path
from fantomes.errors import FantomesError, brief, errors_of, unknown
from fantomes.registry import GAMES
from fantomes.schema import flatten, lower_keys
from fantomes_training import migrations, shipped
from fantomes_training.config.schema import CODE_KEYS, Config
from fantomes_training.config.stored import without_unset_keys

ConfigSource: TypeAlias = str | PathLike[str] | Mapping[str, Any] | Config
Layer: TypeAlias = dict[str, Any]

MAX_PARENTS = 20
_LONGEST_FILE_NAME = 200
_SECTIONS = ("rules", "network", "ppo", "pool", "evaluation", "loss_options")
_OF_THE_WHOLE_RUN = ("game", "stages", "extends", "init_from", *CODE_KEYS.values())


def load_config(source: ConfigSource, overrides: Mapping[str, Any] | None = None) -> Config:
    """A config from a shipped name, a file or a mapping. `overrides` hold in every stage."""
    name, keys = read_keys(source, overrides)
    config = Config.parse(keys, name)
    if config.init_from_stages and not config.init_from:
        raise FantomesError(f"{name}: init_from_stages is for a stage after the first; move it into one")
    stages = map(_with_values_of, config.stages, stage_configs(config, name))
    return config.model_copy(update={"stages": tuple(stages)})


def read_keys(source: ConfigSource, overrides: Mapping[str, Any] | None) -> tuple[str, Layer]:
    """What errors should call a config, and the keys that it sets, its parents' and the overrides included."""
    if isinstance(source, Config | Mapping):
        name = "the config"
        given = source.model_dump(exclude_unset=True) if isinstance(source, Config) else source
        keys = _extended(_layer(given, name), name)
    else:
        name, keys = _read(source, Path(), ())
    if overrides is not None:
        changes: Layer = {}
        for key, value in lower_keys(overrides, "overrides").items():  # one by one, so that a later key wins
            changes = _combined(changes, _layer({key: value}, "overrides"))
        keys = _extended(merge(keys, changes), name)
    for layer in (keys, *keys.get("stages", ())):  # whoever describes a pool means to play against it
        if layer.get("pool") and "opponent" not in keys:
            layer.setdefault("opponent", "pool")
    return f"{name} with its overrides" if overrides else name, keys


def stage_configs(config: Config, name: str = "the config") -> list[Config]:
    """Each stage as a config of its own. Only the first has the config's `init_from`."""
    stages = []
    for number, stage in enumerate(config.stages, 1):
        where = f"{name}: stage {number}"
        for key in _OF_THE_WHOLE_RUN:
            if key in stage:
                raise FantomesError(f"{where}: {key} holds for the whole run; move it out of the stage")
        keys = merge(config.model_dump(exclude={"stages"}, exclude_unset=True), stage)
        if number > 1:
            keys.pop("init_from", None)
        stages.append(Config.parse(keys, where))
        if max(stages[-1].init_from_stages, default=0) >= number:
            raise FantomesError(f"{where}: init_from_stages may name only earlier stages")
    return stages


def stages_of(config: Config) -> list[Config]:
    """Its stages, or else the config itself as the only one."""
    return stage_configs(config) or [config]


def merge(base: Layer, layer: Layer) -> Layer:
    """`layer` wins key by key, also over what the stages of `base` say."""
    if "stages" in base:
        base = base | {"stages": [_without(stage, layer) for stage in base["stages"]]}
    game = GAMES.get(str(base.get("game")).lower())
    if game and "rules" in layer and isinstance(base.get("rules"), dict):
        base = base | {"rules": game.chosen(base["rules"])}  # a new rule may imply other defaults
    return _combined(base, layer)


def config_path(name: str | PathLike[str], beside: Path = Path()) -> Path:
    """A shipped name, a file or a run's folder. A file is looked for in `beside`, then in the working folder."""
    configs = shipped.configs()
    if isinstance(name, str) and name in configs:
        return configs[name]
    path = user_path(name)
    if os.path.lexists(beside / path):
        path = beside / path
    if os.path.isdir(path):  # noqa: PTH112 (Path raises on a long name)
        return path / "config.yaml"
    if not path.suffix and len(path.parts) == 1 and not os.path.lexists(path):
        if path.name.lower() in configs:
            return configs[path.name.lower()]
        files = (file.name for file in Path().glob("*.y*ml"))
        raise FantomesError(f"no such file, and {unknown('shipped config', str(name), [*configs, *files])}")
    return path


def _with_values_of(stage: Layer, config: Config) -> Layer:
    """The stage's keys with their values as its config has read them, such as a board's content for its file's name."""
    values = config.model_dump(mode="json")
    layer = {}
    for key, written in stage.items():
        layer[key] = {name: values[key][name] for name in written} if key in _SECTIONS else values[key]
    return layer


def _combined(base: Layer, layer: Layer) -> Layer:
    combined = base | layer
    for key, value in layer.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            combined[key] = _combined(base[key], value)
    return combined


def _without(stage: Layer, layer: Layer) -> Layer:
    """The keys of `stage` that `layer` does not set."""
    kept = {}
    for key, value in stage.items():
        if key not in layer:
            kept[key] = value
        elif isinstance(value, dict) and isinstance(layer[key], dict) and (rest := _without(value, layer[key])):
            kept[key] = rest
    return kept


def _read(source: str | PathLike[str], beside: Path, children: tuple[Path, ...]) -> tuple[str, Layer]:
    """The name and the keys of a file or a shipped config. `children` are the files that extend it."""
    if isinstance(source, str) and source not in shipped.configs() and not os.path.lexists(beside / source):
        retired = migrations.retired_config(source)
        if retired:
            return source, _extended(_layer(retired, source), source)
    path = config_path(source, beside)
    if path.resolve() in children:
        circle = " extends ".join(each.name for each in (*children, path))
        raise FantomesError(f"the configs extend each other in a circle: {circle}")
    if len(children) > MAX_PARENTS:
        raise FantomesError(f"more than the limit of {MAX_PARENTS} parents")
    keys = read_yaml(path)
    if not isinstance(keys, dict):
        raise FantomesError(f"{path}: a config is `key: value` lines, with at least `game` and a budget")
    layer = _layer(keys, str(path), path.parent)
    return str(path), _extended(layer, str(path), path.parent, (*children, path.resolve()))


def _extended(layer: Layer, name: str, folder: Path = Path(), children: tuple[Path, ...] = ()) -> Layer:
    """The layer on top of the parent that it `extends`, if it has one."""
    parent = layer.pop("extends", None)
    if parent is None:
        return layer
    with errors_of(f"{name}: extends"):
        _, inherited = _read(parent, folder, children)
        return merge(inherited, layer)


def _layer(keys: Any, name: str, folder: Path = Path()) -> Layer:
    """A copy with its keys in lower case, dotted ones in their sections, and the files of rules found in `folder`."""
    with errors_of(name):
        nested = _nested(keys, "it")
    # A section whose keys are all commented out reads as null.
    layer = {key: value for key, value in nested.items() if value is not None or key not in _SECTIONS}
    if isinstance(layer.get("rules"), dict):
        layer["rules"] = {key: _file_in(folder, value) for key, value in layer["rules"].items()}
    if "stages" in layer:
        stages = layer["stages"] or []
        if not isinstance(stages, list | tuple):
            raise FantomesError(f"{name}: stages: should be a list, with a dash before each stage")
        layer["stages"] = [_layer(stage, f"{name}: stage {number}", folder) for number, stage in enumerate(stages, 1)]
    with errors_of(name):
        return without_unset_keys(migrations.upgrade_config(layer))


def _nested(keys: Any, name: str) -> Layer:
    layer: Layer = {}
    dotted_last = sorted(lower_keys(keys, name).items(), key=lambda item: "." in item[0])
    for key, value in dotted_last:
        if "." in key and key in flatten(layer):
            raise FantomesError(f"duplicate key {brief(key)}; keep one")
        if isinstance(value, Mapping):
            value = _nested(value, key)
        for part in reversed(key.split(".")):
            value = {part: value}
        layer = _combined(layer, value)
    return layer


def _file_in(folder: Path, value: Any) -> Any:
    """The path of the file that `value` names in `folder`, or else `value` itself."""
    may_be_a_file = isinstance(value, str) and "." in value and len(value) < _LONGEST_FILE_NAME
    return str(folder / value) if may_be_a_file and (folder / value).is_file() else value
