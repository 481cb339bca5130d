"""Ludicitude as a picture: three rings of cards. It is drawn from the viewer's position text, which hides the rest."""

from collections import defaultdict

import numpy as np

from fantomes.drawing import BLUE, GOLD, GREY, INK, PAPER, SAND, SLATE, STONE, WHITE, Colour, Pen, arc, mix
from fantomes.layout import Array
from fantomes.ludicitude import position
from fantomes.ludicitude.board import ALL_CARDS, TRACK_OF, TRACKS, LudicitudeOptions, cards_in
from fantomes.ludicitude.observation import PAWNS, Observer
from fantomes.ludicitude.position import COLOUR_LETTERS, SYMBOL_LETTERS
from fantomes.ludicitude.rules import AGENTS, COLOURS, MOVE_PACMAN, PACMAN, SYMBOLS, LudicitudeStates

WIDTH, HEIGHT = 736, 816
_CENTRE = 368 + 404j
_RADII = (306, 195, 84)
_RADIUS = np.array(_RADII)[TRACK_OF]
_ANGLE = np.concatenate([np.linspace(0, 360, len(track), endpoint=False) for track in TRACKS])
_CLEARANCE = 47  # from the middle of a track to where a link passes its cards
CARD_SIZE = 68
FOG = (176, 178, 192)
AMBER = (214, 130, 10)
_INKS = {"green": (22, 146, 96), "blue": BLUE, "yellow": (226, 168, 0), "magenta": (200, 52, 158), "black": WHITE}


def draw(observer: Observer, state: LudicitudeStates, viewer: int | None, status: str) -> Array:
    pen = Pen(WIDTH, HEIGHT)
    text = position.fields(observer, state, viewer)
    options = observer.rules.options
    playing = f"round {min(state.round[0] + 1, options.max_rounds)} of {options.max_rounds}"
    pen.heading(WIDTH, status, playing if state.phase[0] >= MOVE_PACMAN else "set-up")
    for radius in _RADII:
        pen.line(arc(_CENTRE, radius, points=120), STONE, 9)
    for outer, inner in observer.rules.board.links:
        pen.line(_route(outer, inner), WHITE, 9)
        pen.line(_route(outer, inner), SLATE, 5)

    open_cards = _cards(text["open"])
    placed = _cards(text["placed"])
    pawns = _pawns(text)
    in_sight = _in_sight(observer, state, viewer)
    for card, face in enumerate(text["faces"].split(",")):
        at = _polar(_RADIUS[card], _ANGLE[card])
        objective = card in open_cards
        _card(pen, at, card, face, objective=objective, in_sight=card in in_sight, taken=card in pawns)
        here = pawns.get(card, [])
        for place, (agent, remembered) in enumerate(here):
            offset = (place - (len(here) - 1) / 2) * (29 if len(here) == 2 else 22)
            _pawn(pen, at + offset + 2j, 42 if len(here) == 1 else 33, agent, remembered=remembered)
        if objective or card in placed:
            _die(pen, at + 30 + 30j, card in placed)
        if card in cards_in(state.key_cards[0]):
            _key(pen, at - 35j)
    _notes(pen, options, text)
    _legend(pen, options.teleport, viewer is not None and options.view_radius is not None)
    return pen.pixels()


def _polar(radius: float, angle: float) -> complex:
    return complex(arc(_CENTRE, radius, angle, angle, 1)[0])


def _route(outer: int, inner: int) -> list[complex]:
    """A link as a line that stays in the gaps between the tracks, so that it touches no other card."""
    start = _ANGLE[outer]
    end = start + (_ANGLE[inner] - start + 180) % 360 - 180
    angles = [start, end]
    if TRACK_OF[inner] - TRACK_OF[outer] == 2:  # it crosses the middle track, halfway between two cards
        angles.insert(1, (start + end) / 2 // 45 * 45 + 22.5)
    points = [_polar(_RADIUS[outer], start)]
    for gap, track in enumerate(range(TRACK_OF[outer], TRACK_OF[inner])):
        radii = np.linspace(_RADII[track] - _CLEARANCE, _RADII[track + 1] + _CLEARANCE, 30)
        points += map(_polar, radii, np.linspace(angles[gap], angles[gap + 1], 30))
    return [*points, _polar(_RADIUS[inner], end)]


def _cards(field: str) -> list[int]:
    return [int(word) for word in field.split(",") if word.isdigit()]


def _pawns(text: dict[str, str]) -> dict[int, list[tuple[int, bool]]]:
    """By card, each pawn that is drawn there, and whether it is only where it was last seen."""
    pawns = defaultdict(list)
    for agent, place in enumerate(text["pawns"].split(",")):
        for card in _cards(text["seen"].split(",")[agent] if place == "?" else place):
            pawns[card].append((agent, place == "?"))
    return pawns


def _in_sight(observer: Observer, state: LudicitudeStates, viewer: int | None) -> list[int]:
    """The cards on which the viewer would see an enemy."""
    if viewer is None or observer.rules.options.view_radius is None:
        return cards_in(ALL_CARDS)
    enemy = PAWNS[0 if viewer == PACMAN else PACMAN]
    return cards_in(observer.visible(state, np.array([viewer]))[enemy][0])


def _notes(pen: Pen, options: LudicitudeOptions, text: dict[str, str]) -> None:
    """The corners: the dice and the key at the top, and what the viewer cannot see at the bottom."""
    for number in range(options.target):
        pen.box(37 + 74j + 32 * number, 26 + 26j, SAND, 7)
        if number < len(_cards(text["placed"])):
            _die(pen, 37 + 74j + 32 * number, True)
    pen.text(f"{len(_cards(text['placed']))} of {options.target} dice", 24 + 102j, 14, GREY, "midleft")
    if options.teleport:
        words = "no key yet" if text["key"] == "-" else f"key: {text['key']}"
        pen.text(words, WIDTH - 24 + 74j, 16, INK, "midright")
        pen.text(f"jumps left: {text['jumps']}", WIDTH - 24 + 98j, 14, GREY, "midright")
    unknown = ["objectives hidden"] if text["open"] == "?" else []
    for agent, place in enumerate(text["pawns"].split(",")):
        if place == "?":
            unknown.append(f"{AGENTS[agent]} seen in round {int(text['seen_round'].split(',')[agent]) + 1}")
    for line, words in enumerate(reversed(unknown)):
        pen.text(words, 24 + 732j - 20j * line, 13, GREY, "midleft")


def _legend(pen: Pen, teleport: bool, fog: bool) -> None:
    names = ["objective", "die placed"]
    if teleport:
        names.append("key card")
    if fog:
        names += ["out of sight", "last seen"]
    for number, name in enumerate(names):
        at = WIDTH / 2 + 134 * (number - len(names) / 2) + 22 + 774j
        if name == "key card":
            _key(pen, at)
        elif name == "out of sight":
            pen.box(at, 26 + 26j, mix(FOG, WHITE, 0.4), 5)
            _hatch(pen, at, 22, FOG)
        elif name == "last seen":
            _pawn(pen, at, 27, PACMAN, remembered=True)
        else:
            _die(pen, at, name == "die placed")
        pen.text(name, at + 21, 13, GREY, "midleft")
    pen.text("G green    B blue    Y yellow    M magenta    K black", WIDTH / 2 + 801j, 11, GREY)


def _symbol(pen: Pen, centre: complex, radius: float, name: str, colour: Colour, ground: Colour) -> None:
    if name == "triangle":
        pen.triangle(centre, radius, colour)
    elif name == "square":
        pen.box(centre, 1.7 * radius * (1 + 1j), colour, radius / 6)
    elif name == "cross":
        for arm in (1 + 1j, 1 - 1j):
            pen.line([centre - 0.66 * radius * arm, centre + 0.66 * radius * arm], colour, radius * 0.52)
    else:
        for ring, share in enumerate((1,) if name == "circle" else (1.08, 0.8, 0.55, 0.27)):
            pen.disc(centre, radius * share, ground if ring % 2 else colour)


def _card(pen: Pen, centre: complex, number: int, face: str, *, objective: bool, in_sight: bool, taken: bool) -> None:
    """`face` is two letters, as in position text. Under a pawn, the symbol moves to a corner."""
    name = SYMBOLS[SYMBOL_LETTERS.index(face[0])]
    colour = COLOURS[COLOUR_LETTERS.index(face[1])]
    if colour == "black":
        ground = INK if in_sight else mix(INK, FOG, 0.25)
        small_print = STONE if in_sight else WHITE
    else:
        ground = WHITE if in_sight else mix(FOG, WHITE, 0.4)
        small_print = GREY if in_sight else SLATE
    rim = 9 if objective else 3
    pen.box(centre, (CARD_SIZE + rim) * (1 + 1j), AMBER if objective else mix(STONE, INK, 0.2), 8 + rim / 2)
    pen.box(centre, CARD_SIZE * (1 + 1j), ground, 8)
    if not in_sight:
        _hatch(pen, centre, CARD_SIZE - 8, mix(ground, FOG, 0.2 if colour == "black" else 0.9))
    _symbol(pen, centre + (24 - 24j if taken else 1j), 6.5 if taken else 15, name, _INKS[colour], ground)
    pen.text(str(number), centre - 30 - 25j, 12, small_print, "midleft")
    pen.text(face[1].upper(), centre - 30 + 26j, 11, small_print, "midleft")


def _hatch(pen: Pen, centre: complex, size: float, colour: Colour) -> None:
    for offset in np.arange(-size + 10, size, 10):
        low = max(offset, 0) - size / 2
        high = min(offset, 0) + size / 2
        pen.line([centre + complex(low, high), centre + complex(high, low)], colour, 1.6)


def _die(pen: Pen, centre: complex, placed: bool) -> None:
    """A die once it is placed, and a star while the objective is open."""
    if placed:
        pen.box(centre, 26 + 26j, INK, 7)
        pen.box(centre, 22 + 22j, GOLD, 5)
        for pip in (0, 1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j):
            pen.disc(centre + 5.5 * pip, 2.2, INK)
    else:
        pen.shape(centre + arc(0, 1, 0, 324, 10) * np.tile([15, 7], 5), GOLD, INK, 1.6)


def _key(pen: Pen, centre: complex) -> None:
    pen.disc(centre, 11.5, PAPER)
    pen.disc(centre, 10, SLATE)
    pen.line(centre + np.array([-3, 6, 6 + 3.5j]), WHITE, 2)
    pen.disc(centre - 3.5, 3.8, WHITE)
    pen.disc(centre - 3.5, 1.5, SLATE)


def _pawn(pen: Pen, centre: complex, height: float, agent: int, *, remembered: bool = False) -> None:
    """A pawn that is only `remembered` is pale, and wears a question mark."""
    own_colour = GOLD if agent == PACMAN else SLATE
    body = WHITE if remembered else own_colour
    edge = GREY if remembered else INK
    if agent == PACMAN:
        pen.shape([centre - 0.06 * height, *arc(centre, 0.47 * height, 122, 418)], body, edge, max(1.3, height / 26))
        pen.disc(centre + height * (0.02 - 0.26j), 0.06 * height, edge)
    else:
        pen.ghost(centre, height, body, edge if remembered else FOG)
        pen.text(f"{agent}{'?' * remembered}", centre + 0.16j * height, 0.38 * height, edge if remembered else WHITE)
    if remembered and agent == PACMAN:
        pen.text("?", centre + height * (-0.22 + 0.06j), 0.42 * height, edge)
