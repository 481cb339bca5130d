"""Ludicitude as a picture: three rings of cards. It is drawn from the viewer's position text, which hides the rest."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from fantomes.drawing.figures import heading
from fantomes.drawing.palette import GREY, INK, SAND, SLATE, STONE, WHITE, mix
from fantomes.drawing.pen import Pen, arc
from fantomes.layout import Array
from fantomes.ludicitude import figures, position
from fantomes.ludicitude.board import ALL_CARDS, TRACK_OF, TRACKS, cards_in
from fantomes.ludicitude.observation import PAWNS
from fantomes.ludicitude.state import MOVE_PACMAN, PACMAN, LudicitudeStates

if TYPE_CHECKING:
    from fantomes.ludicitude.game import Ludicitude

WIDTH, HEIGHT = 736, 816
_CENTRE, _RADII = 368 + 404j, (306, 195, 84)
_RADIUS = np.array(_RADII)[TRACK_OF]
_ANGLE = np.concatenate([np.linspace(0, 360, len(track), endpoint=False) for track in TRACKS])
_CLEARANCE = 47  # from the middle of a track to where a link passes its cards


def draw(game: "Ludicitude", state: LudicitudeStates, viewer: int | None) -> Array:
    pen, text, options = Pen(WIDTH, HEIGHT), position.fields(game.observer, state, viewer), game.options
    playing = f"round {min(state.round[0] + 1, options.max_rounds)} of {options.max_rounds}"
    heading(pen, WIDTH, game.status(state), playing if state.phase[0] >= MOVE_PACMAN else "set-up")
    for radius in _RADII:
        pen.line(arc(_CENTRE, radius, points=120), STONE, 9)
    for outer, inner in game.board.links:
        pen.line(_route(outer, inner), WHITE, 9)
        pen.line(_route(outer, inner), SLATE, 5)

    open_cards, placed, pawns = _cards(text["open"]), _cards(text["placed"]), _pawns(text)
    in_sight = _in_sight(game, state, viewer)
    for card, face in enumerate(text["faces"].split(",")):
        at, objective = _polar(_RADIUS[card], _ANGLE[card]), card in open_cards
        figures.card(pen, at, card, face, objective=objective, in_sight=card in in_sight, taken=card in pawns)
        for place, (agent, remembered) in enumerate(here := pawns.get(card, [])):
            offset = (place - (len(here) - 1) / 2) * (29 if len(here) == 2 else 22)
            figures.pawn(pen, at + offset + 2j, 42 if len(here) == 1 else 33, agent, remembered=remembered)
        if objective or card in placed:
            figures.die(pen, at + 30 + 30j, card in placed)
        if card in cards_in(state.key_cards[0]):
            figures.key(pen, at - 35j)
    _notes(pen, game, text)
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


def _in_sight(game: "Ludicitude", state: LudicitudeStates, viewer: int | None) -> list[int]:
    """The cards on which the viewer would see an enemy."""
    if viewer is None or game.options.view_radius is None:
        return cards_in(ALL_CARDS)
    enemy = PAWNS[0 if viewer == PACMAN else PACMAN]
    return cards_in(game.observer.visible(state, np.array([viewer]))[enemy][0])


def _notes(pen: Pen, game: "Ludicitude", text: dict[str, str]) -> None:
    """The corners: the dice and the key at the top, and what the viewer cannot see at the bottom."""
    for number in range(game.options.target):
        pen.box(37 + 74j + 32 * number, 26 + 26j, SAND, 7)
        if number < len(_cards(text["placed"])):
            figures.die(pen, 37 + 74j + 32 * number, True)
    pen.text(f"{len(_cards(text['placed']))} of {game.options.target} dice", 24 + 102j, 14, GREY, "midleft")
    if game.options.teleport:
        key = "no key yet" if text["key"] == "-" else f"key: {text['key']}"
        pen.text(key, WIDTH - 24 + 74j, 16, INK, "midright")
        pen.text(f"jumps left: {text['jumps']}", WIDTH - 24 + 98j, 14, GREY, "midright")
    unknown = ["objectives hidden"] if text["open"] == "?" else []
    for agent, place in enumerate(text["pawns"].split(",")):
        if place == "?":
            unknown.append(f"{game.agents[agent]} seen in round {int(text['seen_round'].split(',')[agent]) + 1}")
    for line, words in enumerate(reversed(unknown)):
        pen.text(words, 24 + 732j - 20j * line, 13, GREY, "midleft")


def _legend(pen: Pen, teleport: bool, fog: bool) -> None:
    names = ["objective", "die placed", *["key card"] * teleport, *["out of sight", "last seen"] * fog]
    for number, name in enumerate(names):
        at = WIDTH / 2 + 134 * (number - len(names) / 2) + 22 + 774j
        if name == "key card":
            figures.key(pen, at)
        elif name == "out of sight":
            pen.box(at, 26 + 26j, mix(figures.FOG, WHITE, 0.4), 5)
            figures.hatch(pen, at, 22, figures.FOG)
        elif name == "last seen":
            figures.pawn(pen, at, 27, PACMAN, remembered=True)
        else:
            figures.die(pen, at, name == "die placed")
        pen.text(name, at + 21, 13, GREY, "midleft")
    pen.text("G green    B blue    Y yellow    M magenta    K black", WIDTH / 2 + 801j, 11, GREY)
