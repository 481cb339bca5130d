"""`module:attribute`: a user's own code, imported because a command line or a caller named it."""

import importlib
import re
import sys
from pathlib import Path
from typing import Any

from fantomes.agents import Agent
from fantomes.errors import FantomesError

IMPORT = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


def import_named(text: str, kind: str) -> Any:
    """Modules are also looked for in the working folder."""
    module, _, attribute = text.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found: Any = importlib.import_module(module)
        for name in attribute.split("."):
            found = getattr(found, name)
    except (ImportError, AttributeError) as error:
        raise FantomesError(f"cannot load the {kind} {text}: {error}") from None
    return found


def import_agent(text: str) -> Agent:
    """An agent, or a class or function that makes one with no arguments."""
    found = import_named(text, "agent")
    if callable(found) and (isinstance(found, type) or not isinstance(found, Agent)):
        try:
            found = found()
        except TypeError as error:
            raise FantomesError(f"cannot make the agent {text} with no arguments: {error}") from None
    if not isinstance(found, Agent):
        raise FantomesError(f"{text} is not an agent: it has no method act(observations, action_masks, rng, games)")
    return found
