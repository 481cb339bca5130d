"""`fantomes play`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fantomes_training.cli import options


def play(
    game: Annotated[str | None, typer.Argument(help="The game that the menu opens on: geister or ludicitude.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port, on 127.0.0.1. 0 takes any free one.")] = 8228,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    agents: Annotated[
        list[str] | None,
        typer.Option("--agent", metavar="SPEC", help=f"One more agent to offer: {options.SPECS}. May be repeated."),
    ] = None,
    rules: options.Rules = None,
    position: Annotated[str | None, typer.Option(metavar="TEXT", help="The position that games start from.")] = None,
    replay: Annotated[Path | None, typer.Option(metavar="FILE", help="A replay file to open.")] = None,
    networks: options.Networks = None,
) -> None:
    """Play, watch or study either game in the browser."""
    from fantomes_training.config import parse_assignments
    from fantomes_training.web.server import Server

    server = Server(game, port, agents or (), rules=parse_assignments(rules), position=position, replay=replay)
    print(server.url, flush=True)
    print("Press Ctrl+C to stop.", file=sys.stderr)
    if not no_browser:
        server.open_browser()
    server.run()
