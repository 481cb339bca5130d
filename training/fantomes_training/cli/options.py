"""Arguments and behaviour that several commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from fantomes_training.errors import Interrupted

SPECS = "a shipped name, a folder, a scripted player, search:SPEC, team:SPEC,SPEC, a .zip or module:attribute"

Agent = Annotated[str, typer.Argument(help=f"The agent: {SPECS}.")]
Game = Annotated[str | None, typer.Option(help="geister or ludicitude, if no agent implies it.")]
Role = Annotated[str | None, typer.Option(help="pacman or ghosts. By default an agent that can play both alternates.")]
Rules = Annotated[list[str] | None, typer.Option("--rule", metavar="KEY=VALUE", help="A game option. May be repeated.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A config key, such as ppo.gamma=0.99. May be repeated."),
]
Seed = Annotated[int, typer.Option(min=0, help="Seeds the deals and the agents.")]
Replays = Annotated[Path | None, typer.Option(metavar="FILE", help="Save the games here, for `fantomes replay`.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _offer(context: typer.Context, names: list[str] | None) -> list[str] | None:
    """Until the command ends, so a command that only loads agents need do nothing but take the option."""
    if names:
        from fantomes_training.agents.own_networks import offering

        context.with_resource(offering(names))
    return names


def _networks(text: str) -> Any:
    return typer.Option("--network", metavar="MODULE:ATTRIBUTE", callback=_offer, help=f"{text} May be repeated.")


Networks = Annotated[list[str] | None, _networks("A network of your own, for its checkpoints.")]
TrainedNetworks = Annotated[
    list[str] | None,
    _networks("A network of your own. The first is trained, and may be `builtin`; all serve to load checkpoints."),
]


@contextmanager
def exit_when_interrupted() -> Iterator[None]:
    try:
        yield
    except Interrupted as stop:
        print(stop, file=sys.stderr)
        raise typer.Exit(128 + stop.signal_number) from None
