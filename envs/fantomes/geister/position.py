"""Geister positions and actions as text."""

import re

import numpy as np

from fantomes.errors import FantomesError
from fantomes.geister import rules
from fantomes.geister.bitboards import Side, from_lanes, to_lanes
from fantomes.geister.rules import DIRECTIONS, ESCAPE, FIRST_SET_UP, HOME, SET_UPS, GeisterStates

EXAMPLE = ".rbrb./.brbr./....../....../.RBRB./.BRBR. 0"
_LETTERS = ("RB", "rb")  # by seat, then by whether the ghost is blue


def parse(words: list[str], max_plies: int) -> GeisterStates:
    """A batch of one game, from the words of a position text."""
    form = re.fullmatch(r"(\S+) ([01])(?: (set-up)| ply=([0-9]{1,5}))?", " ".join(words))
    if not form:
        raise FantomesError(f"expected the rows, a space and the side to move, 0 or 1, as in {EXAMPLE!r}")
    player = int(form[2])
    setting_up = bool(form[3])
    ply = int(form[4] or 0)
    if ply >= max_plies:
        raise FantomesError(f"the game is over: max_plies is {max_plies}")
    board = _read_board(form[1])

    state = rules.new_games(1)
    state.player[0] = player
    state.ply[0] = player - 2 if setting_up else ply
    for seat, side in ((player, state.mover), (1 - player, state.waiter)):
        from_its_seat = board[::-1] if seat else board
        ghosts = {square: letter in "Bb" for square, letter in enumerate(from_its_seat) if letter in _LETTERS[seat]}
        has_set_up = not setting_up or seat < player
        if setting_up and tuple(ghosts) != (HOME if has_set_up else ()):
            raise FantomesError("during the set-up, only a side that has set up has ghosts, all on its home squares")
        if has_set_up:
            _place(Side(*side), ghosts, seat)
    rules.fill_boards(state.mover, state.waiter)
    return state


def _read_board(text: str) -> str:
    """The letters of the 36 squares, in player_0's frame."""
    rows = text.split("/")
    if [len(row) for row in rows] != [6] * 6:
        raise FantomesError("expected six rows of six squares, joined by '/'")
    stray = re.search("[^BRbr./]", text)
    if stray:
        raise FantomesError(f"a square is B, R, b, r or '.', not {stray[0]!r}")
    return "".join(reversed(rows))


def _place(side: Side, ghosts: dict[int, bool], seat: int) -> None:
    """Fill a side's lanes from its ghosts: by square, whether each is blue.

    Ghosts are numbered by square, then come the captured ones: a number must say nothing of a hidden colour.
    """
    blues = sum(ghosts.values())
    reds = len(ghosts) - blues
    for colour, count in (("blue", blues), ("red", reds)):
        if not 1 <= count <= 4:
            raise FantomesError(f"player_{seat} has {count} {colour} ghosts; a game in play has 1 to 4 of each colour")
    captured_colours = [1] * (4 - blues) + [0] * (4 - reds)
    off_the_board = [0] * len(captured_colours)
    side.is_blue[:] = to_lanes(np.array([*ghosts.values(), *captured_colours]))
    side.row[:] = to_lanes(np.array([square // 6 + 1 for square in ghosts] + off_the_board))
    side.column[:] = to_lanes(np.array([square % 6 + 1 for square in ghosts] + off_the_board))


def _ghosts(state: GeisterStates, seat: int) -> list[tuple[int, str]]:
    """Each ghost of a seat: its square in that seat's frame, or -1 off the board, and its letter."""
    side = state.mover if seat == state.player[0] else state.waiter
    squares = rules.ghost_squares(side)[0].tolist()
    colours = from_lanes(Side(*side).is_blue)[0].tolist()
    return [(square, _LETTERS[seat][blue]) for square, blue in zip(squares, colours, strict=True)]


def letters(state: GeisterStates, hidden_seat: int | None) -> list[str]:
    """The 36 squares in player_0's frame. The ghosts of `hidden_seat` read `?`."""
    board = ["."] * 36
    for seat in range(2):
        for square, letter in _ghosts(state, seat):
            if square >= 0:
                board[35 - square if seat else square] = "?" if seat == hidden_seat else letter
    return board


def gone(state: GeisterStates, seat: int) -> str:
    """The letters of a seat's ghosts that are off the board, blues first."""
    if state.ply[0] < 0:
        return ""
    return "".join(sorted(letter for square, letter in _ghosts(state, seat) if square < 0))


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
    direction, square = divmod(action, 36)
    if action in rules.ESCAPES:
        return f"leave from square {square}"
    return f"square {square} {list(DIRECTIONS)[direction]}"


def name_square(square: int, seat: int) -> str:
    """A square of `seat`'s frame as people read it. From either seat, a1 is player_0's near left corner."""
    row, column = divmod(35 - square if seat else square, 6)
    return f"{'abcdef'[column]}{row + 1}"


def name_move(action: int, seat: int) -> str:
    """An action of `seat` as people read it."""
    if action >= FIRST_SET_UP:
        return f"blues on {', '.join(name_square(square, seat) for square in SET_UPS[action - FIRST_SET_UP])}"
    origin = name_square(action % 36, seat)
    target = rules.destination(action)
    return f"leave by {origin}" if target is None else f"{origin} to {name_square(target, seat)}"


def clock(state: GeisterStates, max_plies: int) -> str:
    ply = state.ply[0]
    if ply < 0:
        return "set-up"
    return f"ply {ply} of {max_plies}" if ply <= max_plies else "sampled"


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
