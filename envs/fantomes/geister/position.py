"""Geister positions and actions as text."""

import re

import numpy as np

from fantomes.errors import FantomesError
from fantomes.geister import rules
from fantomes.geister.bitboards import from_lanes, to_lanes
from fantomes.geister.rules import BLUE, COLUMN, DIRECTIONS, ESCAPE, FIRST_SET_UP, HOME, ROW, SET_UPS, GeisterStates
from fantomes.layout import Array

EXAMPLE = ".rbrb./.brbr./....../....../.RBRB./.BRBR. 0"
_LETTERS = ("RB", "rb")  # by seat, then by whether the ghost is blue


def parse(words: list[str], max_plies: int) -> GeisterStates:
    if not (form := re.fullmatch(r"(\S+) ([01])(?: (set-up)| ply=([0-9]{1,5}))?", " ".join(words))):
        raise FantomesError(f"expected the rows, a space and the side to move, 0 or 1, as in {EXAMPLE!r}")
    rows, player, setting_up = form[1].split("/"), int(form[2]), bool(form[3])
    if (ply := int(form[4] or 0)) >= max_plies:
        raise FantomesError(f"the game is over: max_plies is {max_plies}")
    if [len(row) for row in rows] != [6] * 6:
        raise FantomesError("expected six rows of six squares, joined by '/'")
    if stray := re.search("[^BRbr./]", words[0]):
        raise FantomesError(f"a square is B, R, b, r or '.', not {stray[0]!r}")
    state, board = rules.new_games(1), "".join(reversed(rows))
    state.player[0], state.ply[0] = player, player - 2 if setting_up else ply
    for seat, side in ((player, state.mover), (1 - player, state.waiter)):
        squares = enumerate(board[::-1] if seat else board)
        ghosts = {square: letter in "Bb" for square, letter in squares if letter in _LETTERS[seat]}
        if setting_up and tuple(ghosts) != (HOME if seat < player else ()):
            raise FantomesError("during the set-up, only a side that has set up has ghosts, all on its home squares")
        if not setting_up or seat < player:
            _place(side, ghosts, seat)
    rules.fill_boards(state.mover, state.waiter)
    return state


def _place(side: Array, ghosts: dict[int, bool], seat: int) -> None:
    """Ghosts are numbered by square, then come the captured ones: a number must say nothing of a hidden colour."""
    blues = sum(ghosts.values())
    reds = len(ghosts) - blues
    for colour, count in (("blue", blues), ("red", reds)):
        if not 1 <= count <= 4:
            raise FantomesError(f"player_{seat} has {count} {colour} ghosts; a game in play has 1 to 4 of each colour")
    captured = [0] * (8 - len(ghosts))
    side[BLUE] = to_lanes(np.array([*ghosts.values(), *[1] * (4 - blues), *[0] * (4 - reds)]))
    side[ROW] = to_lanes(np.array([square // 6 + 1 for square in ghosts] + captured))
    side[COLUMN] = to_lanes(np.array([square % 6 + 1 for square in ghosts] + captured))


def letters(state: GeisterStates, hidden_seat: int | None) -> list[str]:
    """The 36 squares in player_0's frame. The ghosts of `hidden_seat` read `?`."""
    board = ["."] * 36
    for seat, side in enumerate(state.seen_by(np.zeros(1, np.int8))):
        for square, blue in zip(rules.ghost_squares(side)[0], from_lanes(side[BLUE])[0], strict=True):
            if square >= 0:
                board[35 - square if seat else square] = "?" if seat == hidden_seat else _LETTERS[seat][blue]
    return board


def gone(state: GeisterStates, seat: int) -> str:
    """The letters of a seat's ghosts that are off the board, blues first."""
    side = state.seen_by(np.array([seat]))[0]
    blues = from_lanes(side[BLUE])[0][rules.ghost_squares(side)[0] < 0] if state.ply[0] >= 0 else []
    return "".join(sorted(_LETTERS[seat][blue] for blue in blues))


def has_escaped(state: GeisterStates, seat: int) -> bool:
    return bool(state.ending[0] == ESCAPE and state.winner[0] == seat)


def lost(state: GeisterStates, seat: int) -> str:
    """The letters of a seat's captured ghosts: those that are gone, but for a blue that escaped."""
    return gone(state, seat)[has_escaped(state, seat) :]


def write(state: GeisterStates, hidden_seat: int | None) -> str:
    board = letters(state, hidden_seat)
    text = "/".join("".join(board[start : start + 6]) for start in range(30, -1, -6)) + f" {state.player[0]}"
    if state.ply[0] < 0:
        return f"{text} set-up"
    return text if hidden_seat is None else f"{text} {gone(state, hidden_seat)}".rstrip()


def describe(action: int) -> str:
    if action >= FIRST_SET_UP:
        return f"set up with blues on squares {', '.join(map(str, SET_UPS[action - FIRST_SET_UP]))}"
    (direction, square), leaves = divmod(action, 36), action in rules.ESCAPES
    return f"leave from square {square}" if leaves else f"square {square} {list(DIRECTIONS)[direction]}"


def name_square(square: int, seat: int) -> str:
    """A square of `seat`'s frame as people read it. From either seat, a1 is player_0's near left corner."""
    row, column = divmod(35 - square if seat else square, 6)
    return f"{'abcdef'[column]}{row + 1}"


def name_move(action: int, seat: int) -> str:
    """An action of `seat` as people read it."""
    if action >= FIRST_SET_UP:
        return f"blues on {', '.join(name_square(square, seat) for square in SET_UPS[action - FIRST_SET_UP])}"
    origin, target = name_square(action % 36, seat), rules.destination(action)
    return f"leave by {origin}" if target is None else f"{origin} to {name_square(target, seat)}"


def clock(state: GeisterStates, max_plies: int) -> str:
    ply = state.ply[0]
    return "set-up" if ply < 0 else f"ply {ply} of {max_plies}" if ply <= max_plies else "sampled"


def draw(state: GeisterStates, seat: int, hidden_seat: int | None) -> str:
    """The board from `seat`, with its rows' numbers and its columns' letters."""
    board = letters(state, hidden_seat)[:: -1 if seat else 1]
    lines = [_tally(state, 1 - seat)]
    for start in range(30, -1, -6):
        before, after = "<>" if start in (0, 30) else "  "
        lines.append(f"{name_square(start, seat)[1]:>2} {before} {' '.join(board[start : start + 6])} {after}".rstrip())
    columns = " ".join(name_square(square, seat)[0] for square in range(6))
    return "\n".join([*lines, f"     {columns}", _tally(state, seat)])


def _tally(state: GeisterStates, seat: int) -> str:
    captured = f"player_{seat} has lost: {lost(state, seat) or '-'}"
    return f"{captured}\nplayer_{seat} has escaped with a blue" if has_escaped(state, seat) else captured
