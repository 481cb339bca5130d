"""What identifies a user's function, class or object, so that two different ones never pass for one."""

import dis
import hashlib
import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from types import FunctionType
from typing import Any, Self

import numpy as np
from pydantic import Field

from fantomes.schema import Schema
from fantomes_training.migrations import UNKNOWN

_PLAIN = str | int | float


class Fingerprint(Schema):
    """One piece of a user's code. A field that is None was not recorded, and is not compared."""

    name: str | None
    fingerprint: str  # a hash of its source text, and of the numbers and strings that it holds
    arguments: dict[str, str] | None = None  # the constants that it was made with
    context: str | None = None  # a hash of its other inputs, such as arrays, and of the helpers that it calls
    policy: str | None = None  # of an agent: a hash of its weights, options and members
    edited_from: tuple[str, ...] = ()  # the other versions of it that have trained this run
    # What `fingerprint` is in a process that has received the code by pickle and cannot find its source.
    without_source: str | None = Field(default=None, exclude=True)

    @property
    def label(self) -> str:
        """Its name and a short hash, which differs between any two versions."""
        return (
            f"{self.name or 'unnamed'} ({digest([self.fingerprint, self.context, self.policy, self.edited_from])[:8]})"
        )

    def has_name_of(self, other: Self) -> bool:
        return self.name is None or other.name is None or self.name == other.name

    def changed_argument(self, other: Self) -> str | None:
        """In words, the first argument that has another value in `other`."""
        if self.policy and other.policy and self.policy != other.policy:
            return f"its fingerprint was {self.policy} and is {other.policy}"
        if self.arguments is None or other.arguments is None:
            return None
        for key in self.arguments | other.arguments:
            if self.arguments.get(key) != other.arguments.get(key):
                return f"{key} was {self.arguments.get(key, 'absent')} and is {other.arguments.get(key, 'absent')}"
        return None

    def has_code_of(self, other: Self) -> bool:
        """Whether nothing shows a change from this stored code to `other`, which is today's."""
        is_unknown = self.fingerprint.startswith(UNKNOWN)
        same_source = is_unknown or self.fingerprint in (other.fingerprint, other.without_source)
        return same_source and self.context in (None, other.context)

    def is_same(self, other: Self) -> bool:
        """Whether two runs were trained with the same code throughout."""
        same_context = self.context is None or other.context is None or self.context == other.context
        same_source = self.fingerprint == other.fingerprint and self.edited_from == other.edited_from
        return same_source and same_context and self.has_name_of(other) and not self.changed_argument(other)


def fingerprint_of(code: Any) -> Fingerprint:
    target = unwrapped(code)
    values = sorted(_plain_values(code), key=str)
    source = _source(_definition(target))
    arguments = _constant_arguments(code)
    return Fingerprint(
        name=getattr(target, "__name__", type(target).__name__),
        fingerprint=digest([source, *values] if source else values),
        without_source=digest(values),
        arguments={name: repr(value) for name, value in arguments.items()},
        context=digest(_Describer(_definition(target).__module__).describe(code)),
    )


def unwrapped(code: Any) -> Any:
    """The function or class in a `functools.partial`, and anything else as it is."""
    return unwrapped(code.func) if isinstance(code, partial) else code


def is_ours(code: Any) -> bool:
    """Whether it is of this package, whose source and attributes change with each release."""
    return str(_definition(code).__module__).startswith(("fantomes.", "fantomes_training."))


def digest(parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:16]


def _definition(code: Any) -> Any:
    """A function or a class itself, or the class of an object."""
    return code if isinstance(code, type | FunctionType) else type(code)


def _source(definition: Any) -> str | None:
    if is_ours(definition):
        return None
    try:
        return inspect.getsource(definition)
    except (OSError, TypeError):  # it was typed at a prompt, or is built in
        return None


def _plain_values(code: Any) -> list[tuple[Any, Any]]:
    """The numbers and strings in `Fingerprint.fingerprint`. Stored runs are compared with this, so it cannot change."""
    values: dict[Any, Any] = {}
    if isinstance(code, partial):
        values = dict(enumerate(code.args)) | code.keywords
    elif isinstance(code, FunctionType):
        variables = inspect.getclosurevars(code)
        values = {**variables.globals, **variables.nonlocals}
    elif not isinstance(code, type):
        values = getattr(code, "__dict__", {})
    return [(name, value) for name, value in values.items() if isinstance(value, _PLAIN) and name != "bf16"]


def _arguments(code: Any) -> dict[str, Any]:
    """What it was made with: a partial's arguments, a function's defaults and closure, or an object's constructor's."""
    if isinstance(code, partial):
        positional = {f"argument {number}": value for number, value in enumerate(code.args, 1)}
        return _arguments(code.func) | positional | code.keywords
    if inspect.ismethod(code):
        return _arguments(code.__self__)
    if isinstance(code, FunctionType):
        parameters = inspect.signature(code).parameters.values()
        defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
        return defaults | _without_logs(inspect.getclosurevars(code).nonlocals)
    constructor = type(code).__init__
    if isinstance(code, type) or not isinstance(constructor, FunctionType):
        return {}
    attributes = getattr(code, "__dict__", {})
    held = {name.lstrip("_"): value for name, value in (attributes | attributes.get("_modules", {})).items()}
    return {name: held[name] for name in inspect.signature(constructor).parameters if name in held}


def _constant_arguments(code: Any) -> dict[str, Any]:
    """Without those that can change as it runs, such as a counter or an array."""
    target = unwrapped(code)
    owner = target.__self__ if inspect.ismethod(target) else target
    functions = [owner] if isinstance(owner, FunctionType) else _methods(_definition(owner))
    assigned = {
        instruction.argval.lstrip("_")
        for function in functions
        if function.__name__ != "__init__"
        for instruction in dis.get_instructions(function)
        if instruction.opname in ("STORE_ATTR", "STORE_DEREF")
    }
    constants = {name: value for name, value in _arguments(code).items() if _is_constant(value)}
    return {name: _as_plain(value) for name, value in constants.items() if name.lstrip("_") not in assigned}


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return value is None or isinstance(value, _PLAIN | np.generic)


def _as_plain(value: Any) -> Any:
    """So that `2`, `2.0` and numpy's 2 are one value."""
    if isinstance(value, np.generic):
        value = value.item()
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _without_logs(variables: Mapping[str, Any]) -> dict[str, Any]:
    """A list or a set that a function reaches from outside usually collects what it sees, so it is left out."""
    return {name: value for name, value in variables.items() if not isinstance(value, list | set)}


def _methods(kind: type) -> Iterator[FunctionType]:
    """Those that it defines or inherits within its own module."""
    for base in kind.__mro__:
        if base.__module__ == kind.__module__:
            yield from (member for member in vars(base).values() if isinstance(member, FunctionType))


class _Describer:
    """Turns code and all that it reaches into plain data. Code from other modules than `module` counts by name."""

    def __init__(self, module: str) -> None:
        self._module = module
        self._seen: dict[int, Any] = {}  # by id. Holding the objects keeps their ids from being used again

    def describe(self, value: Any) -> Any:
        if _is_constant(value):
            return _as_plain(value)
        if id(value) in self._seen:
            return "again"
        self._seen[id(value)] = value
        if isinstance(value, Mapping):
            return sorted(([self.describe(key), self.describe(each)] for key, each in value.items()), key=repr)
        if isinstance(value, list | tuple):
            return [self.describe(each) for each in value]
        if isinstance(value, set | frozenset):
            return sorted(map(self.describe, value), key=repr)
        if isinstance(value, np.ndarray):
            return value.shape, digest(value.tolist() if value.dtype.hasobject else value.tobytes())
        if _is_from_torch(value, "Tensor"):
            return self.describe(value.detach().cpu().double().numpy())
        if isinstance(value, partial):
            return [self.describe(value.func), self.describe(value.args), self.describe(value.keywords)]
        if inspect.ismethod(value):
            return [value.__name__, self.describe(value.__self__)]
        if isinstance(value, type | FunctionType):
            return self._code(value)
        weights = value.state_dict() if _is_from_torch(value, "Module") else {}
        is_users = type(value).__module__ == self._module
        return [
            self.describe(type(value)),
            self.describe(_arguments(value) if is_users else {}),
            self.describe(weights),
        ]

    def _code(self, code: type | Callable[..., Any]) -> Any:
        if code.__module__ != self._module or is_ours(code):
            return code.__name__
        if isinstance(code, type):
            constants = {name: value for name, value in vars(code).items() if name[0] != "_" and _is_constant(value)}
            return [code.__name__, self.describe(constants), *map(self.describe, _methods(code))]
        used = _arguments(code) | _without_logs(inspect.getclosurevars(code).globals)
        return [_source(code) or _bytecode(code.__code__), self.describe(used)]


def _is_from_torch(value: Any, class_name: str) -> bool:
    """`isinstance`, without importing torch."""
    return any(base.__name__ == class_name and base.__module__.startswith("torch") for base in type(value).__mro__)


def _bytecode(code: Any) -> Any:
    """For a function that has no source text. Its constants include the code of any function within it."""
    constants = [_bytecode(each) if inspect.iscode(each) else each for each in code.co_consts]
    return [code.co_code, code.co_names, [each for each in constants if not isinstance(each, frozenset)]]
