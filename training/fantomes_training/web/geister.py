"""Geister on the page. Squares are numbered from the viewer's seat, and named from the first player's."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np

from fantomes.agents import Agent
from fantomes.game import PLAYING, States
from fantomes.geister.game import Geister
from fantomes.geister.observation import COLOURINGS, possible_colourings, rebuild
from fantomes.geister.position import name_move, name_square
from fantomes.geister.rules import ESCAPES, FIRST_SET_UP, HOME, LEFT_EXIT, RIGHT_EXIT, SET_UPS, destination
from fantomes.layout import Array, pack_bits
from fantomes_training.web.presenter import Json, Presenter, Sight

_SIDES = ("own", "enemy")


def _squares(sight: Sight, side: str) -> list[int | None]:
    """The square of each ghost of one side, or None if it is off the board."""
    rows = sight.parts[f"{side}_row"].tolist()  # from 1, and from that side's own seat
    columns = sight.parts[f"{side}_column"].tolist()
    squares: list[int | None] = []
    for row, column in zip(rows, columns, strict=True):
        square = 6 * (row - 1) + (column - 1)
        if row == 0:
            squares.append(None)
        else:
            squares.append(square if side == "own" else 35 - square)
    return squares


def _colour(sight: Sight, side: str, ghost: int) -> str:
    return "blue" if sight.parts[f"{side}_is_blue"][ghost] else "red"


def _seat(sight: Sight, side: str) -> int:
    return sight.seat if side == "own" else 1 - sight.seat


def _exit_with_a_blue(sight: Sight) -> int | None:
    return next((square for square in (LEFT_EXIT, RIGHT_EXIT) if sight.parts["own_blue"].flat[square]), None)


class _Move(NamedTuple):
    side: str
    origin: int
    target: int | None  # None if the ghost left the board


def _last_move(before: Sight, now: Sight) -> _Move | None:
    """The move between two positions. None for a set-up or a forfeit."""
    side = "own" if before.parts["to_move"][0] else "enemy"
    for origin, target in zip(_squares(before, side), _squares(now, side), strict=True):
        if origin is not None and origin != target:
            return _Move(side, origin, target)
    return None


class GeisterPresenter(Presenter):
    title = "Fantômes"
    seats = ("Player 1", "Player 2")
    sides = seats
    victories = ("Player 1 wins", "Player 2 wins")
    endings: ClassVar = {
        "escape": "A blue ghost left the board.",
        "blues_captured": "{winner} captured all four blue ghosts.",
        "reds_captured": "{loser} captured the fourth red ghost, and whoever does that loses.",
    }
    line_ups: ClassVar = {"Move first": (0,), "Move second": (1,), "Two people": (0, 1), "Watch": ()}
    menu: ClassVar = {
        "Colours": {"Secret": {"observability": "partial"}, "Face up": {"observability": "full"}},
        "Draw after": {f"{plies} moves": {"max_plies": plies, "endgame": None} for plies in (300, 100, 40)},
    }
    notes_are_public = True
    game: Geister

    @property
    def hides(self) -> bool:
        return self.game.options.observability == "partial"

    def scene(self, before: Sight, now: Sight) -> Json:
        ghosts = [
            {
                "square": square,
                "near": side == "own",
                "owner": self.seats[_seat(now, side)],
                "colour": _colour(now, side, ghost) if side == "own" or now.revealed else None,
            }
            for side in _SIDES
            for ghost, square in enumerate(_squares(now, side))
            if square is not None
        ]
        last = _last_move(before, now)
        gone = now.parts["gone"].sum(axis=1).reshape(2, 2).tolist()
        sides = []
        for side, (blues, reds) in zip(_SIDES, gone, strict=True):
            escaped = last is not None and last.side == side and last.target is None
            sides.append({"seat": _seat(now, side), "blue": blues - escaped, "red": reds, "escaped": escaped})
        return {
            "names": [name_square(square, now.seat) for square in range(36)],
            "home": HOME,
            "exits": [LEFT_EXIT, RIGHT_EXIT, 35 - LEFT_EXIT, 35 - RIGHT_EXIT],
            "ghosts": ghosts,
            "sides": sides,  # with the ghosts that each has lost
            "last": last and {"from": last.origin, "to": last.target},
            "facts": {"Moves left": int(pack_bits(now.parts["plies_left"]))},
        }

    def note(self, before: Sight, now: Sight) -> str:
        last = _last_move(before, now)
        if last is None:
            return "sets up"
        origin = name_square(last.origin, now.seat)
        if last.target is None:
            return f"leaves by {origin}"
        words = f"{origin} to {name_square(last.target, now.seat)}"
        other_side = "enemy" if last.side == "own" else "own"
        others = _squares(before, other_side)
        if last.target in others:
            return f"{words}, takes a {_colour(now, other_side, others.index(last.target))}"
        return words

    def prompt(self, sight: Sight) -> str:
        if sight.parts["set_up"][0]:
            return "Press a ghost to change its colour: four blue and four red."
        square = _exit_with_a_blue(sight)
        if square is not None:
            return f"You can win now: press the arrow beside {name_square(square, sight.seat)} to leave the board."
        return "Pick a ghost, then the square it moves to."

    def winning_move(self, sight: Sight) -> int | None:
        square = _exit_with_a_blue(sight)
        return next((int(action) for action in ESCAPES if action % 36 == square), None)

    def warning(self, sight: Sight) -> str | None:
        enemy_reds_gone = sight.parts["gone"][-1].sum()
        return "Careful: capturing one more red loses." if enemy_reds_gone == 3 else None

    def move(self, sight: Sight, action: int) -> Json:
        words = name_move(action, sight.seat)
        if action >= FIRST_SET_UP:
            return {"blues": SET_UPS[action - FIRST_SET_UP], "words": words}
        target = destination(action)
        if target is None:
            return {"from": action % 36, "button": words.capitalize(), "words": words}
        return {"from": action % 36, "to": target, "words": words}

    def insight_kind(self, agents: Mapping[int, Agent]) -> str | None:
        return "beliefs" if self.hides and any(agent.has_beliefs for agent in agents.values()) else None

    def beliefs(self, state: States, agents: Mapping[int, Agent], viewer: Sight) -> Json:
        if state.ending[0] != PLAYING:
            return {"beliefs": [], "note": "The game is over. Step back to see the beliefs."}
        if viewer.parts["set_up"][0]:
            return {"beliefs": [], "note": "Beliefs appear once both sides have set up."}
        tags = []
        for seat, agent in agents.items():
            if agent.has_beliefs:
                tags += self._tags(state, seat, agent, viewer)
        note = "Each tag is how likely the agent finds it that the ghost is blue."
        if not viewer.revealed:
            note += " It is averaged so that it gives none of the agent's own colours away."
        return {"beliefs": tags, "note": note}

    def _tags(self, state: States, seat: int, agent: Agent, viewer: Sight) -> list[Json]:
        """The beliefs of the agent in `seat`, each on the square of the ghost that it is about."""
        opponent = Sight(self.game, state, 1 - seat, viewer.revealed)
        tags = []
        for square, blue in zip(_squares(opponent, "own"), self._mean_beliefs(agent, opponent).tolist(), strict=True):
            if square is not None:
                viewers_square = square if viewer.seat == opponent.seat else 35 - square
                tags.append({"square": viewers_square, "blue": round(blue, 2), "by": seat})
        return tags

    def _mean_beliefs(self, agent: Agent, opponent: Sight) -> Array:
        """An agent's beliefs, averaged over the colours that its own ghosts may have, for all that `opponent` knows.

        Its actual beliefs depend on its own colours, so showing them would give those away.
        """
        colourings = COLOURINGS[possible_colourings(opponent.observation)[0]]
        observations = opponent.observation.repeat(len(colourings), axis=0)
        states = rebuild(observations, colourings, self.game.options.max_plies)
        from_its_seat = self.game.observe(replace(states, mover=states.waiter, waiter=states.mover))
        return np.mean(agent.beliefs(from_its_seat), axis=0)
