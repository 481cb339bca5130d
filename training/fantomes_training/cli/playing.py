"""`fantomes play`, `replay` and `connect`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from fantomes import make_game
from fantomes_training.cli import options
from fantomes_training.config import parse_assignments

# Each ends with its arrow key: the two codes that terminals send, then that of Windows.
_FORWARD = ("\r", "\n", " ", "n", "\x1b[C", "\x1bOC", "\xe0M")
_BACK = ("b", "\x7f", "\x1b[D", "\x1bOD", "\xe0K")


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
    from fantomes_training.web import Server
    from fantomes_training.web.menu import Menu

    server = Server(Menu(game, agents or (), parse_assignments(rules), position, networks), port, replay)
    print(server.url, flush=True)
    print("Press Ctrl+C to stop.", file=sys.stderr)
    server.run(open_browser=not no_browser)


def replay(
    file: Annotated[Path, typer.Argument(help="A replay file, as `fantomes evaluate --replays` writes.")],
    number: Annotated[int, typer.Option(metavar="N", help="Which game of the file, from 1.")] = 1,
    viewer: Annotated[
        str | None, typer.Option(help="Show only what this seat saw, such as player_0 or pacman_0.")
    ] = None,
    gif: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the game as a GIF instead.")] = None,
    fps: Annotated[float, typer.Option(help="The GIF's frames per second.")] = 2,
) -> None:
    """Step through a recorded game, or write it as a GIF. If the output is piped, print every position."""
    from fantomes_training.playback import Playback

    playback = Playback(file, number, viewer)
    if gif is not None:
        playback.write_gif(gif, fps)
        print(gif)
    elif sys.stdin.isatty() and sys.stdout.isatty():
        _step_through(playback.texts())
    else:
        print("\n".join(playback.texts()), end="")


def _step_through(frames: list[str]) -> None:
    step = 0
    last = len(frames) - 1
    while True:
        Console().clear()
        print(f"{frames[step]}\nEnter or right: next   b or left: back   s: start   e: end   q: quit", flush=True)
        key = typer.getchar()
        if key == "q":
            return
        if key in _FORWARD:
            step = min(step + 1, last)
        elif key in _BACK:
            step = max(step - 1, 0)
        elif key == "s":
            step = 0
        elif key == "e":
            step = last


def connect(
    agent: options.Agent,
    port: Annotated[int, typer.Option(help="Usually 10000 for the first player and 10001 for the second.")],
    host: Annotated[str, typer.Option(help="The server's name or address.")] = "127.0.0.1",
    games: Annotated[int, typer.Option(min=1, help="Games to play, one per connection.")] = 1,
    seat: Annotated[int | None, typer.Option(min=0, max=1, help="0 moves first. By default 0 on an even port.")] = None,
    timeout: Annotated[
        float | None, typer.Option(help="Seconds to wait for the server. By default 660 during a game.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Seeds the agent. By default it differs each time.")] = None,
    replays: options.Replays = None,
    networks: options.Networks = None,
) -> None:
    """Play Geister on a tournament server."""
    from fantomes_training.agents.specs import read_spec
    from fantomes_training.games.geister import client

    source = read_spec(agent, networks)
    player = source.load(make_game("geister"))
    results: list[str] = []
    if sys.stderr.isatty():
        print(f"joining {host}:{port} and waiting for the other player; Ctrl-C gives up", file=sys.stderr)
    try:
        for result in client.connect(
            player,
            port,
            host,
            games=games,
            seat=seat,
            timeout=timeout,
            seed=seed,
            replays=replays,
            name=agent,
            weights=list(source.weights.values()),
        ):
            results.append(result)
            print(f"game {len(results)}: {result}", file=sys.stderr)
    finally:
        if results:
            print(f"won {results.count('win')}, drew {results.count('draw')}, lost {results.count('loss')}")
            if words := player.learned():
                print(f"learned of its opponent: {words}")
