"""Ludicitude's cards, dice and pawns, as they are drawn."""

import numpy as np

from fantomes.drawing import figures
from fantomes.drawing.palette import (
    AMBER,
    BLUE,
    GOLD,
    GREEN,
    GREY,
    INK,
    MAGENTA,
    PAPER,
    SLATE,
    STONE,
    WHITE,
    YELLOW,
    Colour,
    mix,
)
from fantomes.drawing.pen import Pen, arc
from fantomes.ludicitude.position import COLOUR_LETTERS, SYMBOL_LETTERS
from fantomes.ludicitude.state import COLOURS, PACMAN, SYMBOLS

CARD_SIZE = 68
FOG = (176, 178, 192)
_INKS = {"green": GREEN, "blue": BLUE, "yellow": YELLOW, "magenta": MAGENTA, "black": WHITE}


def symbol(pen: Pen, centre: complex, radius: float, name: str, colour: Colour, ground: Colour) -> None:
    if name == "triangle":
        figures.triangle(pen, centre, radius, colour)
    elif name == "square":
        pen.box(centre, 1.7 * radius * (1 + 1j), colour, radius / 6)
    elif name == "cross":
        for arm in (1 + 1j, 1 - 1j):
            pen.line([centre - 0.66 * radius * arm, centre + 0.66 * radius * arm], colour, radius * 0.52)
    else:
        for ring, share in enumerate((1,) if name == "circle" else (1.08, 0.8, 0.55, 0.27)):
            pen.disc(centre, radius * share, ground if ring % 2 else colour)


def card(pen: Pen, centre: complex, number: int, face: str, *, objective: bool, in_sight: bool, taken: bool) -> None:
    """`face` is two letters, as in position text. Under a pawn, the symbol moves to a corner."""
    name, colour = SYMBOLS[SYMBOL_LETTERS.index(face[0])], COLOURS[COLOUR_LETTERS.index(face[1])]
    ground, small_print = (INK, STONE) if colour == "black" else (WHITE, GREY)
    if not in_sight:
        ground, small_print = (mix(INK, FOG, 0.25), WHITE) if colour == "black" else (mix(FOG, WHITE, 0.4), SLATE)
    rim = 9 if objective else 3
    pen.box(centre, (CARD_SIZE + rim) * (1 + 1j), AMBER if objective else mix(STONE, INK, 0.2), 8 + rim / 2)
    pen.box(centre, CARD_SIZE * (1 + 1j), ground, 8)
    if not in_sight:
        hatch(pen, centre, CARD_SIZE - 8, mix(ground, FOG, 0.2 if colour == "black" else 0.9))
    symbol(pen, centre + (24 - 24j if taken else 1j), 6.5 if taken else 15, name, _INKS[colour], ground)
    pen.text(str(number), centre - 30 - 25j, 12, small_print, "midleft")
    pen.text(face[1].upper(), centre - 30 + 26j, 11, small_print, "midleft")


def hatch(pen: Pen, centre: complex, size: float, colour: Colour) -> None:
    for offset in np.arange(-size + 10, size, 10):
        low, high = max(offset, 0) - size / 2, min(offset, 0) + size / 2
        pen.line([centre + complex(low, high), centre + complex(high, low)], colour, 1.6)


def die(pen: Pen, centre: complex, placed: bool) -> None:
    """A die once it is placed, and a star while the objective is open."""
    if placed:
        pen.box(centre, 26 + 26j, INK, 7)
        pen.box(centre, 22 + 22j, GOLD, 5)
        for pip in (0, 1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j):
            pen.disc(centre + 5.5 * pip, 2.2, INK)
    else:
        pen.shape(centre + arc(0, 1, 0, 324, 10) * np.tile([15, 7], 5), GOLD, INK, 1.6)


def key(pen: Pen, centre: complex) -> None:
    pen.disc(centre, 11.5, PAPER)
    pen.disc(centre, 10, SLATE)
    pen.line(centre + np.array([-3, 6, 6 + 3.5j]), WHITE, 2)
    pen.disc(centre - 3.5, 3.8, WHITE)
    pen.disc(centre - 3.5, 1.5, SLATE)


def pawn(pen: Pen, centre: complex, height: float, agent: int, *, remembered: bool = False) -> None:
    """A pawn that is only `remembered` is pale, and wears a question mark."""
    body = (GOLD if agent == PACMAN else SLATE, WHITE)[remembered]
    edge = GREY if remembered else INK
    if agent == PACMAN:
        pen.shape([centre - 0.06 * height, *arc(centre, 0.47 * height, 122, 418)], body, edge, max(1.3, height / 26))
        pen.disc(centre + height * (0.02 - 0.26j), 0.06 * height, edge)
    else:
        figures.ghost(pen, centre, height, body, edge if remembered else FOG)
        pen.text(f"{agent}{'?' * remembered}", centre + 0.16j * height, 0.38 * height, edge if remembered else WHITE)
    if remembered and agent == PACMAN:
        pen.text("?", centre + height * (-0.22 + 0.06j), 0.42 * height, edge)
