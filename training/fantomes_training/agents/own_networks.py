"""Users' own networks. A checkpoint records the name of its own, but only a command line or a caller imports one."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from fantomes.errors import FantomesError, brief
from fantomes_training.agents.imports import IMPORT, import_named

if TYPE_CHECKING:
    from fantomes_training.networks.network import NetworkFactory

BUILT_IN = "builtin"

Networks: TypeAlias = "NetworkFactory | str | Sequence[NetworkFactory | str | OwnNetwork | None] | None"


class OwnNetwork(NamedTuple):
    factory: "NetworkFactory"
    name: str | None  # module:attribute, unless no command line could name it


class NetworkNotNamed(FantomesError):
    """A checkpoint's own network is not among those offered."""


# Not a context variable, because the page loads its agents on other threads.
_offered: list[OwnNetwork] = []


def offered() -> list[OwnNetwork]:
    """The latest first."""
    return _offered[::-1]


@contextmanager
def offering(networks: Networks) -> Iterator[OwnNetwork | None]:
    """Within the block, checkpoints of these networks load as ours do. Gives the first, or None for the built-in."""
    found = read_networks(networks)
    _offered.extend(own := [each for each in reversed(found) if each is not None])
    try:
        yield found[0] if found else None
    finally:
        for each in own:
            _offered.remove(each)


def read_networks(networks: Networks) -> list[OwnNetwork | None]:
    several = networks if isinstance(networks, Sequence) and not isinstance(networks, str) else [networks]
    return [each if isinstance(each, OwnNetwork | None) else read_network(each) for each in several]


def read_network(network: "NetworkFactory | str") -> OwnNetwork | None:
    if not isinstance(network, str):
        return OwnNetwork(network, _name_of(network))
    if network.lower() == BUILT_IN:
        return None
    if not IMPORT.fullmatch(network) or ".py:" in network:
        raise FantomesError(f"a network is named as module:attribute, such as cnn:Net for cnn.py; not {brief(network)}")
    return OwnNetwork(import_named(network, "network"), network)


def flag_for(name: str | None) -> str:
    return f"--network {name or 'module:attribute'} (in Python, network=...)"


def _name_of(factory: object) -> str | None:
    module = getattr(factory, "__module__", None)
    if module == "__main__":
        script = Path(getattr(sys.modules[module], "__file__", "-")).resolve().with_suffix("")
        module = ".".join(script.relative_to(Path.cwd()).parts) if script.is_relative_to(Path.cwd()) else script.name
    name = f"{module}:{getattr(factory, '__qualname__', '')}"
    return name if IMPORT.fullmatch(name) else None
