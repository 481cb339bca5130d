"""Ludicitude positions and actions as text. `docs/ludicitude.md` gives the format."""

import re

import numpy as np

from fantomes.errors import FantomesError, brief, unknown
from fantomes.ludicitude.board import CARDS, INNER, MIDDLE, NOWHERE, OUTER, TRACKS, card_set, cards_in
from fantomes.ludicitude.observation import PAWNS, Observer
from fantomes.ludicitude.rules import (
    CARD,
    FACE_COLOUR,
    FACE_SYMBOL,
    FIRST_KEY,
    JUMP,
    JUMPS,
    KEYS,
    MOVE_PACMAN,
    NO_KEY,
    PACMAN,
    PHASES,
    PICK_KEY,
    PLACE_PACMAN,
    PLAYER_OF,
    SIDES,
    LudicitudeStates,
    Rules,
    cards_bearing,
    new_games,
)

SYMBOL_LETTERS = "TSXCA"
COLOUR_LETTERS = "gbymk"
FACES = [SYMBOL_LETTERS[s] + COLOUR_LETTERS[c] for s, c in zip(FACE_SYMBOL, FACE_COLOUR, strict=True)]
FIELDS = ("phase", "pawns", "open", "placed", "round", "key", "jumps", "seen", "seen_round", "faces")


def _listed(values: list[int] | list[str]) -> str:
    return ",".join(map(str, values)) or "-"


def _places(cards: list[int]) -> list[str]:
    return ["-" if card == NOWHERE else str(card) for card in cards]


def fields(observer: Observer, state: LudicitudeStates, viewer: int | None) -> dict[str, str]:
    """Each field's text. What `viewer` may not see reads `?`."""
    visible = {}
    if viewer is not None:
        visible = {name: entries[0] for name, entries in observer.visible(state, np.array([viewer])).items()}
    pawns = _places(state.pawns[:, 0].tolist())
    seen = _places(state.seen[:, 0].tolist())
    seen_round = list(map(str, state.seen_round[:, 0]))
    for pawn, name in enumerate(PAWNS):
        if viewer is not None and name in visible:
            if CARD[state.pawns[pawn, 0]] & ~visible[name]:
                pawns[pawn] = "?"
            if SIDES[pawn] == SIDES[viewer]:  # what the enemy has seen of its own pawns
                seen[pawn] = seen_round[pawn] = "?"
    phase = state.phase[0]
    if phase == JUMP and not visible.get("jump_offered", 1):
        phase = MOVE_PACMAN
    symbols, colours = state.symbols_and_colours()[0]
    text = {
        "phase": PHASES[phase],
        "pawns": _listed(pawns),
        "open": _listed(cards_in(state.open[0])) if visible.get("open", 1) else "?",
        "placed": _listed(cards_in(state.placed[0])),
        "round": str(state.round[0]),
    }
    if observer.rules.options.teleport:
        text["key"] = (*KEYS, "-")[state.key[0]]
        text["jumps"] = str(state.jumps[0]) if visible.get("jumps_left", 1) else "?"
    if observer.rules.options.view_radius:
        text.update(seen=_listed(seen), seen_round=_listed(seen_round))
    text["faces"] = _listed([SYMBOL_LETTERS[s] + COLOUR_LETTERS[c] for s, c in zip(symbols, colours, strict=True)])
    return text


def parse(rules: Rules, words: list[str]) -> LudicitudeStates:
    given: dict[str, str] = {}
    for word in words:
        name, _, value = word.partition("=")
        if name not in FIELDS:
            raise FantomesError(unknown("field", name, FIELDS))
        if name in given:
            raise FantomesError(f"{name} is given twice")
        given[name] = value
    state = _build(rules, given)
    _check(rules, state)
    return state


def _numbers(name: str, text: str, count: int | None, limit: int, blank: int | None = None) -> list[int]:
    """Comma-separated numbers below `limit`: `count` of them, or any number of different ones.

    If a `blank` is given, a `-` among them stands for it.
    """
    words = [] if text == "-" and count is None else text.split(",")
    numbers = []
    for word in words:
        if word == "-" and blank is not None:
            numbers.append(blank)
        elif re.fullmatch("[0-9]{1,5}", word) and int(word) < limit:
            numbers.append(int(word))
    if len(numbers) != len(words) or len(words) != (count or len(set(words))):
        raise FantomesError(f"{name} takes {count or 'different'} number(s) from 0 to {limit - 1}, not {brief(text)}")
    return numbers


def _choice(name: str, text: str, choices: tuple[str, ...]) -> int:
    if text not in choices:
        raise FantomesError(unknown(name, text, choices))
    return choices.index(text)


def _faces(rules: Rules, text: str | None) -> list[int]:
    """Each card's face. By default they lie in order, the black faces on the black cards."""
    is_black = np.isin(np.arange(CARDS), rules.board.black)
    if text is None:
        return list(is_black.argsort(stable=True).argsort())
    if sorted(text.split(",")) != sorted(FACES):
        raise FantomesError(f"faces takes each of these once, in card order: {','.join(FACES)}")
    faces = [FACES.index(face) for face in text.split(",")]
    if ((np.array(faces) >= 20) != is_black).any():
        raise FantomesError(f"the black faces must lie on the black cards, {list(rules.board.black)}")
    return faces


def _build(rules: Rules, given: dict[str, str]) -> LudicitudeStates:
    options = rules.options
    for name in ("pawns", "open"):
        if name not in given:
            raise FantomesError(f"{name} is required, as in 'phase=pacman pawns=0,20,16 open=1,5,10,22'")
    faces = np.array([_faces(rules, given.get("faces"))])
    objectives = np.array([card_set(_numbers("open", given["open"], None, CARDS))])
    state = new_games(faces, objectives, options.teleport)
    state.phase[0] = _choice("phase", given.get("phase", "pacman"), PHASES)
    state.player[0] = PLAYER_OF[state.phase[0]]
    state.pawns[:, 0] = _numbers("pawns", given["pawns"], 3, CARDS, NOWHERE)
    state.placed[0] = card_set(_numbers("placed", given.get("placed", "-"), None, CARDS))
    state.round[:] = _numbers("round", given.get("round", "0"), 1, options.max_rounds)
    state.key[0] = _choice("key", given.get("key", "-"), (*KEYS, "-"))
    state.key_cards = cards_bearing(state, state.key)
    state.jumps[:] = _numbers("jumps", given.get("jumps", str(JUMPS * options.teleport)), 1, JUMPS + 1)
    state.seen[:] = state.pawns
    state.seen_round[:] = state.round
    if options.view_radius:
        seen = _numbers("seen", given.get("seen", given["pawns"]), 3, CARDS, NOWHERE)
        when = _numbers("seen_round", given.get("seen_round", _listed([state.round[0]] * 3)), 3, state.round[0] + 1)
        for pawn in np.flatnonzero(CARD[state.pawns] & ~np.array(rules.watched(state))):
            state.seen[pawn] = seen[pawn]
            state.seen_round[pawn] = when[pawn]
    return state


def _check(rules: Rules, state: LudicitudeStates) -> None:
    """Refuse what no game under these rules can reach, and games that are over."""
    options = rules.options
    phase = int(state.phase[0])
    pawns = state.pawns[:, 0].tolist()
    dice = len(cards_in(state.placed[0]))
    down = min(phase, 3)  # the pawns that have been placed
    has_key = state.key[0] != NO_KEY
    setting_up = phase < MOVE_PACMAN
    faults = {
        "open and placed must name four different cards in all": (
            len(cards_in(state.open[0])) + dice != 4 or state.open[0] & state.placed[0]
        ),
        f"in phase {PHASES[phase]}, the first {down} pawn(s) are on the board and the others are '-'": (
            [card != NOWHERE for card in pawns] != [pawn < down for pawn in range(3)]
            or (state.seen[:down] == NOWHERE).any()
        ),
        "the key, jumps and their phases need teleport=True": (
            not options.teleport and (has_key or state.jumps[0] or phase in (PICK_KEY, JUMP))
        ),
        "with teleport, key is given once the set-up is over, and not before": (
            options.teleport and has_key == setting_up
        ),
        "during the set-up no die is placed, no round is played and no jump is used": (
            setting_up and (dice or state.round[0] or state.jumps[0] != JUMPS * options.teleport)
        ),
        "the ghosts are placed on the outer and the inner track, and Pacman on the middle one": (
            setting_up and any(c not in (*t, NOWHERE) for c, t in zip(pawns, (OUTER, INNER, MIDDLE), strict=True))
        ),
        "the objectives leave Pacman no start": phase <= PLACE_PACMAN and not rules.starts(state.open)[0],
        "the game is over: Pacman has placed his dice": dice >= options.target,
        "the game is over: a ghost is on Pacman's card": pawns[PACMAN] != NOWHERE and pawns[PACMAN] in pawns[:PACMAN],
        "the game is over: Pacman has no move": phase == MOVE_PACMAN and not rules.legal(state)[0],
        "no jump is possible from here": phase == JUMP and not rules.can_jump(state)[0],
    }
    for fault, found in faults.items():
        if found:
            raise FantomesError(fault)


def describe(action: int) -> str:
    return f"card {action}" if action < FIRST_KEY else f"key {KEYS[action - FIRST_KEY]}"


def draw(rules: Rules, text: dict[str, str]) -> str:
    """The tracks as rows, from `fields`. Under each card: `*` an open objective, `#` a die, then the pawns."""
    marks = [""] * CARDS
    for letters, name in (("****", "open"), ("####", "placed"), ("12P", "pawns")):
        for letter, card in zip(letters, text[name].split(","), strict=False):
            if card.isdigit():
                marks[int(card)] += letter
    faces = text["faces"].split(",")
    lines = []
    for name, track in zip(("outer", "middle", "inner"), TRACKS, strict=True):
        lines.append(f"{name:7}" + " ".join(f"{card:2}:{faces[card]}" for card in track))
        lines.append((" " * 7 + " ".join(f"{marks[card]:^5}" for card in track)).rstrip())
    lines.append("links  " + " ".join(f"{a}-{b}" for a, b in rules.board.links))
    lines.append("* objective  # die  1 ghost_0  2 ghost_1  P Pacman")
    return "\n".join([*lines, " ".join(f"{name}={value}" for name, value in text.items() if name != "faces")])
