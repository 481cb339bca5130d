"""A config from a name, a file or a mapping, with overrides."""

import copy
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from fantomes.documents import parse_yaml, read_yaml
from fantomes.errors import FantomesError, brief, unknown
from fantomes_training import shipped
from fantomes_training.config.schema import Config

ConfigSource: TypeAlias = str | PathLike[str] | Mapping[str, Any] | Config


def config_path(name: str | PathLike[str]) -> Path:
    """A shipped name, or a file."""
    configs = shipped.configs()
    if isinstance(name, str) and name in configs:
        return configs[name]
    path = Path(name)
    if path.is_dir() and (path / "config.yaml").exists():  # a run folder
        return path / "config.yaml"
    if not path.suffix and len(path.parts) == 1 and not path.exists():
        raise FantomesError(f"no such file, and {unknown('shipped config', str(name), configs)}")
    return path


def load_config(source: ConfigSource, overrides: Mapping[str, Any] | None = None) -> Config:
    """A config from a shipped name, a file or a mapping. `overrides` has dotted keys, such as `ppo.gamma`."""
    if isinstance(source, Config | Mapping):
        name, folder = "the config", Path()
        data = source.model_dump() if isinstance(source, Config) else copy.deepcopy(dict(source))
    else:
        path = config_path(source)
        name, folder, data = str(path), path.parent, read_yaml(path)
        if not isinstance(data, dict):
            raise FantomesError(f"{name}: a config is `key: value` lines, with at least `game` and a budget")
    if isinstance(rules := data.get("rules"), dict):
        data["rules"] = {key: _beside(folder, value) for key, value in rules.items()}
    for key, value in (overrides or {}).items():
        *sections, last = key.split(".")
        section = data
        for part in sections:
            if section.get(part) is None:
                section[part] = {}
            if not isinstance(section := section[part], dict):
                raise FantomesError(f"cannot set {brief(key)}: {part} has no keys of its own")
        section[last] = value
    return Config.parse(data, f"{name} with its overrides" if overrides else name)


def _beside(folder: Path, value: Any) -> Any:
    """The path of the file that `value` names in `folder`, if it names one."""
    named = isinstance(value, str) and "." in value and len(value) < 200
    return str(folder / value) if named and (folder / value).is_file() else value


def parse_assignments(assignments: Sequence[str] | None) -> dict[str, Any]:
    """`key=value` words from the command line. Values read as they do in a config."""
    values = {}
    for assignment in assignments or ():
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise FantomesError(f"expected key=value, not {brief(assignment)}")
        values[key.strip()] = parse_yaml(text, key)
    return values
