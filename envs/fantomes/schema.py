"""Typed settings (game options, boards, configs) and one readable error when they are wrong."""

import re
from collections.abc import Iterator, Mapping
from os import PathLike, fspath
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args, get_origin

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from fantomes.documents import Written
from fantomes.errors import FantomesError, brief, unknown

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool | np.bool_):
        raise ValueError(f"should be a number, not {value}")
    return value


def _no_thousands_point(value: object) -> object:
    if isinstance(value, str) and re.fullmatch(r"[\d.]+\.\d{3}", value):
        raise ValueError(f"{brief(value)} is ambiguous; write a whole number as 10000 or 10_000")
    return value


def _as_written(value: object) -> object:
    if isinstance(value, Written):
        return value.text
    return fspath(value) if isinstance(value, PathLike) else value


Name = Annotated[str, BeforeValidator(_as_written)]  # of an agent, a run or a file
Whole = Annotated[int, BeforeValidator(_not_a_flag), BeforeValidator(_no_thousands_point)]
Real = Annotated[float, BeforeValidator(_not_a_flag)]


def readable_up_to(supported: int) -> AfterValidator:
    """The check on a stored format's `format_version` key."""

    def check(version: int) -> int:
        if version > supported:
            raise ValueError(f"format {version} is newer than this fantomes reads ({supported}); upgrade fantomes")
        if version < 1:
            raise ValueError("format versions start at 1")
        return version

    return AfterValidator(check)


def lower_keys(data: Any, name: str) -> dict[str, Any]:
    """A mapping from a user, with its keys in lower case, as all of ours are."""
    if not isinstance(data, Mapping):
        raise FantomesError(f"{name} should be a mapping, such as {{'key': value}}; not {brief(data)}")
    lowered: dict[str, Any] = {}
    for key, value in data.items():
        lower = str(key).lower()
        if lower in lowered:
            raise FantomesError(f"duplicate key {brief(lower)}; keep one")
        lowered[lower] = value
    return lowered


def flatten(data: Mapping[str, Any], separator: str = ".") -> dict[str, Any]:
    """Nested mappings as one, in which a key is the path to its value."""
    flat: dict[str, Any] = {}
    for key, value in data.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}{separator}{path}": leaf for path, leaf in flatten(value, separator).items()}
        else:
            flat[key] = value
    return flat


def _priority(error: "ErrorDetails") -> int:
    """The lowest is the likeliest cause. A newer format also has unknown keys, and a misspelt key is also missing."""
    if error["loc"] == ("format_version",):
        return 0
    return 1 if error["type"] == "extra_forbidden" else 2


class Schema(BaseModel):
    """Immutable settings that refuse unknown keys. A field's docstring is its entry in the manual."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _in_any_letter_case(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        data = lower_keys(data, "settings")
        for name, field in cls.model_fields.items():
            choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
            value = data.get(name)
            if isinstance(value, str) and value.lower() in choices:
                data[name] = value.lower()
        return data

    @classmethod
    def parse(cls, data: Any, source: str) -> Self:
        """Validate `data`; an error starts with `source`, then names the key and the cause."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            first = min(error.errors(), key=_priority)
            raise FantomesError(f"{source}: {cls._explain(first)}") from None

    @classmethod
    def dotted_keys(cls) -> Iterator[str]:
        for name, field in cls.model_fields.items():
            yield name
            if isinstance(field.annotation, type) and issubclass(field.annotation, Schema):
                yield from (f"{name}.{key}" for key in field.annotation.dotted_keys())

    @classmethod
    def _explain(cls, error: "ErrorDetails") -> str:
        key = ".".join(map(str, error["loc"]))
        value = error["input"]
        if error["type"] == "extra_forbidden":
            if value is None and key.rpartition(".")[2].isdigit():
                return f"{key}: a decimal comma splits this value in two; write 0.5, not 0,5"
            return unknown("key", key, cls.dotted_keys())
        if error["type"] == "missing":
            return f"the key {key!r} is required"
        if error["type"] == "value_error":
            cause = str(error["ctx"]["error"])
        elif error["type"] in ("tuple_type", "list_type"):
            items = [item for item in re.split(r"[\s,;]+", str(value)[:60]) if item]
            cause = f"should be a list in square brackets, such as [{', '.join(items)}]; not {brief(value)}"
        elif isinstance(value, str) and re.fullmatch(r"[-+]?\d+(,\d+)+([eE][-+]?\d+)?", value):
            cause = f"{brief(value)} has a comma; write decimals with a point (0.5) and thousands as 10_000"
        elif error["type"] in ("model_type", "dict_type"):
            cause = f"should be `key: value` lines, with a space after each colon; not {brief(value)}"
        else:
            cause = f"{error['msg'].removeprefix('Input ')}, not {brief(value)}"
        return f"{key}: {cause}" if key else cause
