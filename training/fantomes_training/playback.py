"""One recorded game as a series of frames: text for a terminal, or a GIF."""

import html
import re
from base64 import b64encode
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from fantomes.documents import user_path
from fantomes.errors import FantomesError, known_name
from fantomes.game import ILLEGAL_MOVE
from fantomes.replay import read_replays
from fantomes_training.output import write_atomically

MAX_GIF_FRAMES = 1000  # Pillow holds them all in memory
_LAST_FRAME_MS = 3000
_SIGNATURE = b"written by fantomes replay"  # a GIF's comment, which comes within its first KiB
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")  # what could drive a terminal, or cannot be printed


class Playback:
    """Game `number` of a replay file, counted from 1, as the agent named `viewer` saw it or with everything shown."""

    def __init__(self, path: str | PathLike[str], number: int = 1, viewer: str | None = None) -> None:
        replays = read_replays(path)
        if not 1 <= number <= len(replays):
            raise FantomesError(f"{path} has no game {number}; choose from 1 to {len(replays)}")
        replay = replays[number - 1]
        game = replay.game
        self._game = game
        self._viewer = None if viewer is None else game.agents.index(known_name("viewer", viewer, game.agents))
        players = zip(replay.players, game.roles or game.agents, strict=False)
        sides = " against ".join(f"{_CONTROL.sub('?', name)} as {role}" for name, role in players)
        self._title = f"game {number} of {len(replays)}: {sides}"

        states = replay.states()
        self._frames: list[tuple[str, Any]] = [("start", states[0])]  # what led to each position, and the position
        for before, action, after in zip(states, replay.actions, states[1:], strict=False):
            mover = before.player[0]
            name = game.agents[mover]
            if after.ending[0] == ILLEGAL_MOVE:
                self._frames.append((f"{name} forfeits with an illegal move", after))
            elif self._viewer is None or game.sides[mover] == game.sides[self._viewer]:
                self._frames.append((f"{name}: {self._name_move(before, action)}", after))
            elif after.player[0] != mover or after is states[-1]:  # how many decisions an enemy had may be secret
                self._frames.append((f"{name} has played", after))

    def _name_move(self, state: Any, action: int) -> str:
        """A game whose moves read better with their position has `name_move`."""
        if hasattr(self._game, "name_move"):
            return self._game.name_move(state, action)
        return self._game.describe(action)

    def texts(self) -> list[str]:
        last = len(self._frames) - 1
        return [
            f"{self._title}\n[{step}/{last}] {move}\n{self._game.draw_text(state, self._viewer)}\n"
            for step, (move, state) in enumerate(self._frames)
        ]

    def write_gif(self, path: str | PathLike[str], fps: float = 2) -> None:
        path = user_path(path)
        if path.suffix.lower() != ".gif":
            raise FantomesError(f"{path}: the name of a GIF must end in .gif")
        if not path.parent.is_dir():
            raise FantomesError(f"cannot write {path}: there is no folder {path.parent}")
        if path.exists() and not (path.is_file() and _is_ours_or_empty(path)):
            raise FantomesError(f"{path} exists and is not a GIF that fantomes wrote; choose another name")
        write_atomically(path, self._gif(fps))

    def _repr_html_(self) -> str:
        gif = b64encode(self._gif(fps=2)).decode()
        return f'<img alt="{html.escape(self._title)}" src="data:image/gif;base64,{gif}">'

    def _gif(self, fps: float) -> bytes:
        states = [state for _, state in self._frames]
        if not 0.1 <= fps <= 50:
            raise FantomesError(f"fps is from 0.1 to 50, not {fps}")
        if len(states) > MAX_GIF_FRAMES:
            raise FantomesError(f"a GIF has at most {MAX_GIF_FRAMES:,} frames, and this game has {len(states):,}")
        # One palette for all the frames keeps still parts still, and the file small.
        samples = [self._game.draw_image(states[index], self._viewer) for index in (0, len(states) // 2, -1)]
        palette = Image.fromarray(np.vstack(samples)).quantize(255, Image.Quantize.MAXCOVERAGE)
        images = (Image.fromarray(self._game.draw_image(state, self._viewer)) for state in states)
        first, *others = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
        durations = [round(1000 / fps)] * len(others) + [_LAST_FRAME_MS]
        gif = BytesIO()
        first.save(gif, "GIF", save_all=True, append_images=others, duration=durations, loop=0, comment=_SIGNATURE)
        return gif.getvalue()


def _is_ours_or_empty(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(1024)
    return not head or (head.startswith(b"GIF") and _SIGNATURE in head)
