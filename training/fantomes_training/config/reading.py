"""A config from a name, a file or a mapping, with overrides."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from fantomes.documents import parse_yaml, read_yaml, user_path
from fantomes.errors import FantomesError, brief, unknown
from fantomes.schema import flatten, lower_keys
from fantomes_training import shipped
from fantomes_training.config.schema import Config

ConfigSource: TypeAlias = str | PathLike[str] | Mapping[str, Any] | Config
MAX_PARENTS = 20
_SECTIONS = ("rules", "network", "ppo", "pool", "evaluation", "stages")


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


def load_config(source: ConfigSource, overrides: Mapping[str, Any] | None = None) -> Config:
    """A config from a shipped name, a file or a mapping. `overrides` has dotted keys, and holds in every stage."""
    name, data = read_keys(source, overrides)
    config = Config.parse(data, name)
    stage_configs(config, name)
    return config


def read_keys(source: ConfigSource, overrides: Mapping[str, Any] | None) -> tuple[str, dict[str, Any]]:
    """What errors should call a config, and the keys that it sets, its parents' and the overrides included."""
    if isinstance(source, Config | Mapping):
        name = "the config"
        data = _with_parents(source.model_dump() if isinstance(source, Config) else source, name, Path(), ())
    else:
        path = config_path(source)
        name, data = str(path), _read_file(path, ())
    changes = {} if overrides is None else lower_keys(overrides, "overrides")
    if isinstance(stages := data.get("stages"), list | tuple):
        stages = (flatten(_in_sections(stage, f"{name}: stages")) for stage in stages)
        data["stages"] = [{k: v for k, v in stage.items() if not _is_among(k, changes)} for stage in stages]
    for key, value in changes.items():
        _set(data, key, value)
    name = f"{name} with its overrides" if overrides else name
    return name, _with_parents(data, name, Path(), ())


def stage_configs(config: Config, name: str = "the config") -> list[Config]:
    """Each stage as a config of its own. Only the first has the config's `init_from`."""
    stages = []
    for number, stage in enumerate(config.stages, 1):
        where, data = f"{name}: stage {number}", config.model_dump() | {"stages": ()}
        for key, value in flatten(_in_sections(stage, where)).items():
            if key in ("game", "stages", "extends", "init_from"):
                raise FantomesError(f"{where}: {key} holds for the whole run; move it out of the stage")
            _set(data, key, value)
        stages.append(Config.parse(data | ({"init_from": None} if number > 1 else {}), where))
    return stages


def _read_file(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in children:
        circle = " extends ".join(each.name for each in (*children, path))
        raise FantomesError(f"the configs extend each other in a circle: {circle}")
    if len(children) > MAX_PARENTS:
        raise FantomesError(f"more than the limit of {MAX_PARENTS} parents")
    data = read_yaml(path)
    if not isinstance(data, dict):
        raise FantomesError(f"{path}: a config is `key: value` lines, with at least `game` and a budget")
    return _with_parents(data, str(path), path.parent, (*children, path.resolve()))


def _with_parents(keys: Mapping[str, Any], name: str, folder: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    data = _in_sections(keys, name)
    if isinstance(rules := data.get("rules"), dict):
        data["rules"] = {key: _beside(folder, value) for key, value in rules.items()}
    if (parent := data.pop("extends", None)) is None:
        return data
    try:
        inherited = _read_file(config_path(parent, folder), children)
    except FantomesError as error:
        raise FantomesError(f"{name}: extends: {error}") from None
    sections = [key for key in data if isinstance(data[key], dict) and isinstance(inherited.get(key), dict)]
    return inherited | data | {key: inherited[key] | data[key] for key in sections}


def _in_sections(keys: Any, name: str) -> dict[str, Any]:
    """A copy with the keys in lower case, dotted ones moved into their sections, and no empty section."""
    data: dict[str, Any] = {}
    try:
        for key, value in sorted(lower_keys(keys, "it").items(), key=lambda item: "." in item[0]):
            if "." in key and key in flatten(data):
                raise FantomesError(f"duplicate key {brief(key)}; keep one")
            if value is not None or key not in _SECTIONS:  # a section whose keys are all commented out reads as null
                _set(data, key, lower_keys(value, key) if isinstance(value, Mapping) else value)
    except FantomesError as error:
        raise FantomesError(f"{name}: {error}") from None
    return data


def _set(data: dict[str, Any], key: str, value: Any) -> None:
    *sections, last = key.split(".")
    for part in sections:
        section = data.get(part) or {}
        if not isinstance(section, dict):
            raise FantomesError(f"cannot set {brief(key)}: {part} has no keys of its own")
        data[part] = lower_keys(section, part)  # a copy, so that a caller's mapping is never changed
        data = data[part]
    data[last] = value


def _is_among(key: str, keys: Iterable[str]) -> bool:
    return any(f"{key}.".startswith(f"{other}.") for other in keys)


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
