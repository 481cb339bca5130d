"""The flags that several commands share, and their names in Python."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from fantomes_training.config import parse_assignments

_FLAGS = {"overrides": "--set", "rules": "--rule", "every_deal": "--all", "method": "--with"}  # if not --NAME
SPECS = (
    "a name from `fantomes agents`, a run or checkpoint folder, a .onnx or .zip file, "
    "search:SPEC, adaptive:SPEC, team:A,B or module:attribute"
)

Agent = Annotated[str, typer.Argument(help=f"The agent: {SPECS}.")]
Game = Annotated[str | None, typer.Option(help="geister or ludicitude, if no agent implies it.")]
Role = Annotated[str | None, typer.Option(help="The agent's side: pacman or ghosts. By default both, if it can.")]
Rules = Annotated[list[str] | None, typer.Option("--rule", metavar="KEY=VALUE", help="A game option. May be repeated.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A config key, such as ppo.gamma=0.99. May be repeated."),
]
Seed = Annotated[int, typer.Option(min=0, help="Seeds the deals and the agents.")]
MatchLength = Annotated[
    int | None, typer.Option(min=1, help="Games in each match, over which an agent may learn. 50 if one does.")
]
Replays = Annotated[Path | None, typer.Option(metavar="FILE", help="Save the games here, for `fantomes replay`.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _networks(text: str) -> Any:
    return typer.Option("--network", metavar="MODULE:ATTRIBUTE", help=f"{text} May be repeated.")


Networks = Annotated[list[str] | None, _networks("A network of your own, needed to load its checkpoints.")]
TrainedNetworks = Annotated[
    list[str] | None,
    _networks("A network of your own. The first is trained, and may be `builtin`. The others load opponents."),
]
Loss = Annotated[str | None, typer.Option(metavar="MODULE:ATTRIBUTE", help="A term of your own to add to the loss.")]


def arguments(context: typer.Context) -> dict[str, Any]:
    """A command's flags as the arguments of its library function, which have the same names."""
    given = {}
    for name, value in context.params.items():
        is_for_printing = name.startswith("as_")
        if value not in (None, ()) and not is_for_printing:
            given[name] = parse_assignments(value) if name in ("rules", "overrides") else value
    return given


def with_flags(message: object) -> str:
    """A message of the library, with each of its `argument=value` as the flag that a command has for it."""

    def flag(found: re.Match[str]) -> str:
        name, value = found.groups()
        option = _FLAGS.get(name, "--" + name.replace("_", "-"))
        if value in ("", "True"):
            return option
        return option + " " + value.strip("'")

    return re.sub(r"`([a-z_]+)=([^`]*)`", flag, str(message))
