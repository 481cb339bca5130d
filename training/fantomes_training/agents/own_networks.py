"""A user's own code, named as `module:attribute`. It is imported only where a command line or a caller names it."""

import pkgutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from fantomes.agents import Agent
from fantomes.errors import FantomesError, brief
from fantomes.user_agents import as_agent, is_agent_like
from fantomes_training.config import IMPORT

if TYPE_CHECKING:
    from fantomes_training.networks.network import NetworkFactory

BUILT_IN = "builtin"

Networks: TypeAlias = "NetworkFactory | str | Sequence[NetworkFactory | str | OwnNetwork | None] | None"


class OwnNetwork(NamedTuple):
    """A user's network, before it is built."""

    factory: "NetworkFactory"
    name: str | None  # module:attribute, unless no command line could name it


def import_named(text: str, kind: str) -> Any:
    """Import `module:attribute`, also from the working folder. `kind` says what it is, for the error."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(text)
    except (ImportError, AttributeError, ValueError) as error:
        raise FantomesError(f"cannot load the {kind} {text}: {error}") from None


def import_agent(text: str) -> Agent:
    """What `module:attribute` names: an agent, or a class or function that makes one with no arguments."""
    found = import_named(text, "agent")
    if callable(found) and not is_agent_like(found):
        try:
            found = found()
        except TypeError as error:
            raise FantomesError(f"cannot make the agent {text} with no arguments: {error}") from None
    if not is_agent_like(found):
        raise FantomesError(f"{text} is not an agent: it has no method act(observations, action_masks, rng, games)")
    return as_agent(found)


def read_networks(networks: Networks) -> list[OwnNetwork | None]:
    """What `--network` or `network=` gave, as a list of one or more. None stands for the built-in network."""
    if isinstance(networks, OwnNetwork) or not isinstance(networks, list | tuple):
        return [_read_network(networks)]
    return [_read_network(network) for network in networks] or [None]


def read_loss(loss: Any) -> Any:
    """What `--loss` or `loss=` gave, as a function, a class or None."""
    found = import_named(loss, "loss") if isinstance(loss, str) and IMPORT.fullmatch(loss) else loss
    if loss is not None and not callable(found):
        raise FantomesError(f"a loss is a function or a class, or its module:attribute; not {brief(loss)}")
    return found


def flag_for(name: str | None) -> str:
    """The argument that names this network, as an error message shows it."""
    return f"`network='{name or 'module:attribute'}'`"


def _read_network(network: Any) -> OwnNetwork | None:
    if isinstance(network, OwnNetwork | None):
        return network
    if not isinstance(network, str):
        is_built = hasattr(network, "state_dict") and not isinstance(network, type)
        if is_built or not callable(network):
            raise FantomesError(
                "network is a class or a function that makes one from (observation_size, num_actions), "
                f"or its module:attribute; not a {type(network).__name__} object"
            )
        return OwnNetwork(network, _name_of(network))
    if network.lower() == BUILT_IN:
        return None
    if not IMPORT.fullmatch(network) or ".py:" in network:
        raise FantomesError(f"a network is named as module:attribute, such as cnn:Net for cnn.py; not {brief(network)}")
    return OwnNetwork(import_named(network, "network"), network)


def _name_of(factory: object) -> str | None:
    """Its `module:attribute`, or None if it has none, as for a lambda."""
    module = getattr(factory, "__module__", None)
    if module == "__main__":
        module = _main_module_name()
    name = f"{module}:{getattr(factory, '__qualname__', '')}"
    return name if IMPORT.fullmatch(name) else None


def _main_module_name() -> str:
    """The name under which the running script could be imported from the working folder."""
    script = Path(getattr(sys.modules["__main__"], "__file__", "-")).resolve().with_suffix("")
    if script.is_relative_to(Path.cwd()):
        return ".".join(script.relative_to(Path.cwd()).parts)
    return script.name
