"""`fantomes connect`."""

import sys
from typing import Annotated

import typer

from fantomes_training.cli import options


def connect(
    agent: options.Agent,
    port: Annotated[int, typer.Option(help="Usually 10000 for the first player and 10001 for the second.")],
    host: Annotated[str, typer.Option(help="The server.")] = "127.0.0.1",
    games: Annotated[int, typer.Option(min=1, help="Games to play, one per connection.")] = 1,
    seat: Annotated[int | None, typer.Option(min=0, max=1, help="By default 0 on an even port, else 1.")] = None,
    timeout: Annotated[
        float | None,
        typer.Option(help="Seconds to wait for each line. By default 660, and no limit until the game starts."),
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Seeds the agent. By default it differs each time.")] = None,
    networks: options.Networks = None,
) -> None:
    """Play Geister on a tournament server."""
    from fantomes import make_game
    from fantomes_training.agents.specs import load_for
    from fantomes_training.games.geister.client import connect

    player, results = load_for(agent, make_game("geister")), list[str]()
    if sys.stderr.isatty():
        print(f"joining {host}:{port} and waiting for the other player; Ctrl-C gives up", file=sys.stderr)
    try:
        for result in connect(player, port, host, games=games, seat=seat, timeout=timeout, seed=seed):
            results.append(result)
            print(f"game {len(results)}: {result}", file=sys.stderr)
    finally:
        if results:
            print(f"won {results.count('win')}, drew {results.count('draw')}, lost {results.count('loss')}")
