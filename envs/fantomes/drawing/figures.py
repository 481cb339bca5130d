"""The figures that both games use."""

import numpy as np

from fantomes.drawing.palette import GREY, INK, WHITE, Colour
from fantomes.drawing.pen import Pen, arc


def ghost(pen: Pen, centre: complex, height: float, body: Colour, edge: Colour = INK) -> None:
    """A sheet that flares to a wavy hem, with two eyes. Its belly is left free for a mark."""
    across = np.linspace(1, -1, 37)
    hem = 0.43 * across + 1j * (0.45 + 0.045 * np.cos(3 * np.pi * across))
    outline = np.concatenate([arc(-0.15j, 0.35, -86, 86, 24), [0.37 + 0.15j], hem, [-0.37 + 0.15j]])
    pen.shape(centre + height * outline, body, edge, max(1.3, height / 32))
    for side in (-1, 1):
        eye = centre + height * (0.125 * side - 0.22j)
        pen.box(eye, height * (0.1 + 0.16j), edge if sum(body) > 380 else WHITE, height * 0.05)


def triangle(pen: Pen, centre: complex, radius: float, colour: Colour) -> None:
    pen.shape(arc(centre + 0.22j * radius, radius, 0, 240, 3), colour, colour, radius / 4)


def heading(pen: Pen, width: int, status: str, clock: str) -> None:
    """The line at the top of a drawing: whose turn it is, and how far the game has come."""
    pen.text(status, 24 + 28j, 19, anchor="midleft")
    pen.text(clock, width - 24 + 28j, 15, GREY, "midright")
