"""Geister as a picture, from the viewer's seat."""

import numpy as np

from fantomes.drawing import BLUE, GOLD, GREY, INK, RED, SAND, SLATE, STONE, WHITE, Pen, mix
from fantomes.game import Game
from fantomes.geister import position
from fantomes.geister.bitboards import Side, from_lanes
from fantomes.geister.rules import DIRECTIONS, ESCAPE, LEFT_EXIT, RIGHT_EXIT, GeisterStates, ghost_squares
from fantomes.layout import Array

WIDTH, HEIGHT = 560, 672
_SQUARE = 72
_CENTRE = 280 + 340j
_BODIES = (WHITE, SLATE)  # by seat
_CORNERS = (0, 5, 30, 35)
_JUST_MOVED = 4  # the bit of a ghost's `recent` lane


def draw(game: Game[GeisterStates], state: GeisterStates, near: int, hidden: int | None, clock: str) -> Array:
    """The `near` seat is at the bottom, and the colours of the `hidden` one read `?`."""
    pen = Pen(WIDTH, HEIGHT)
    pen.heading(WIDTH, game.status(state), clock)
    path = _last_move(state, near)
    _board(pen, near, path, state.ending[0] == ESCAPE)
    for square, letter in enumerate(position.letters(state, hidden)[:: -1 if near else 1]):
        if letter != ".":
            owner = 1 - near if letter == "?" else int(letter.islower())
            _marked_ghost(pen, _centre(square) + 1 + 3j, 54, owner, letter)
    for seat in range(2):
        if position.has_escaped(state, seat):
            _marked_ghost(pen, path[0] + (path[1] - path[0]) * 0.96, 50, seat, "b")
        _tray(pen, _CENTRE + (254j if seat == near else -254j), game.agents[seat], seat, position.lost(state, seat))
    _legend(pen)
    return pen.pixels()


def _centre(square: int) -> complex:
    return _CENTRE + _SQUARE * complex(square % 6 - 2.5, 2.5 - square // 6)


def _last_move(state: GeisterStates, near: int) -> list[complex]:
    """Where the last move began and ended, if there was one."""
    side = Side(*state.waiter)
    for moved in np.flatnonzero(from_lanes(side.recent)[0] & _JUST_MOVED):
        rows, columns = list(DIRECTIONS.values())[from_lanes(side.heading)[0, moved] - 1]
        step = _SQUARE * complex(columns, -rows)
        square = int(ghost_squares(state.waiter)[0, moved])
        exit_square = RIGHT_EXIT if columns > 0 else LEFT_EXIT
        end = _centre(square) if square >= 0 else _centre(exit_square) + step
        path = [end - step, end]
        return path if state.player[0] != near else [2 * _CENTRE - point for point in path]
    return []


def _board(pen: Pen, near: int, path: list[complex], escaped: bool) -> None:
    pen.box(_CENTRE, (6 * _SQUARE + 12) * (1 + 1j), mix(STONE, INK, 0.25), 12)
    for square in range(36):
        centre = _centre(square)
        shade = STONE if (square + square // 6) % 2 else SAND
        pen.box(centre, (_SQUARE - 2) * (1 + 1j), mix(SAND, GOLD, 0.55) if centre in path else shade, 6)
        pen.text(position.name_square(square, near), centre - 31 - 26j, 10, mix(STONE, INK, 0.5), "midleft")
    for square in _CORNERS:  # each exit's arrow has the colour of the side that leaves by it
        if escaped and _centre(square) == path[0]:
            continue  # the ghost stands there
        outwards = 1 if square % 6 else -1
        arrow = np.array([0 - 7j, 14 - 7j, 14 - 16j, 33, 14 + 16j, 14 + 7j, 7j]) * outwards
        pen.shape(_centre(square) + 36 * outwards + arrow, _BODIES[near if square >= 30 else 1 - near], INK, 1.6)
    if path:
        way = (path[1] - path[0]) / _SQUARE
        pen.line(path[0] + way * np.array([-4 - 9j, 5, -4 + 9j]), mix(GOLD, INK, 0.5), 4)


def _marked_ghost(pen: Pen, centre: complex, height: float, seat: int, letter: str) -> None:
    pen.ghost(centre, height, _BODIES[seat])
    belly = centre + 0.15j * height
    if letter == "?":
        pen.text("?", belly, 0.42 * height, (GREY, SAND)[seat])
    else:
        _mark(pen, belly, 0.19 * height, letter in "Bb", 0.25 * seat)


def _mark(pen: Pen, centre: complex, radius: float, blue: bool, lighter: float = 0) -> None:
    if blue:
        pen.disc(centre, radius, mix(BLUE, WHITE, lighter))
    else:
        pen.triangle(centre, radius, mix(RED, WHITE, lighter))


def _tray(pen: Pen, centre: complex, name: str, seat: int, lost: str) -> None:
    """A side's name, and the ghosts that it has lost."""
    pen.ghost(centre - 208, 24, _BODIES[seat])
    pen.text(name, centre - 188, 16, anchor="midleft")
    pen.text("lost", centre - 62, 13, GREY, "midright")
    pen.box(centre + 85, 274 + 44j, SAND, 10)
    for number, letter in enumerate(lost):
        _marked_ghost(pen, centre - 29 + 38 * number, 34, seat, letter)


def _legend(pen: Pen) -> None:
    at = 70 + 646j
    for blue, offset, words in ((True, 0, "blue: may leave by an arrow"), (False, 250, "red: lose all four to win")):
        _mark(pen, at + offset, 7, blue)
        pen.text(words, at + offset + 15, 13, GREY, "midleft")
