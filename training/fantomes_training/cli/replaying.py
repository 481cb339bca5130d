"""`fantomes replay`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

# Arrow keys as terminals send them, then as Windows does.
_FORWARD = ("\r", "\n", " ", "n", "\x1b[C", "\x1bOC", "\xe0M")
_BACK = ("b", "\x7f", "\x1b[D", "\x1bOD", "\xe0K")


def replay(
    file: Annotated[Path, typer.Argument(help="A replay file, as `fantomes evaluate --replays` writes.")],
    number: Annotated[int, typer.Option("--game", metavar="N", help="Which game of the file, from 1.")] = 1,
    viewer: Annotated[
        str | None, typer.Option(help="Show only what this agent saw, such as player_0 or pacman_0.")
    ] = None,
    gif: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the game as a GIF instead.")] = None,
    fps: Annotated[float, typer.Option(help="The GIF's frames per second.")] = 2,
) -> None:
    """Step through a recorded game, or write it as a GIF. In a pipe, print every position."""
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
    step, key, last = 0, "", len(frames) - 1
    while key != "q":
        step = {"s": 0, "e": last}.get(key, min(max(step + (key in _FORWARD) - (key in _BACK), 0), last))
        Console().clear()
        print(f"{frames[step]}\nEnter or right: next   b or left: back   s: start   e: end   q: quit", flush=True)
        key = typer.getchar()
