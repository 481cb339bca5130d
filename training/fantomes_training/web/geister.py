"""Geister on the page. Squares are numbered from the viewer's seat, and named from the first player's."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from fantomes.agents import Agent
from fantomes.game import PLAYING, States
from fantomes.geister.game import Geister
from fantomes.geister.observation import COLOURINGS, possible_colourings, rebuild
from fantomes.geister.position import name_move, name_square
from fantomes.geister.rules import FIRST_SET_UP, HOME, LEFT_EXIT, RIGHT_EXIT, SET_UPS, destination
from fantomes.layout import Array, pack_bits
from fantomes_training.web.presenter import Json, Presenter, Sight

_SIDES = ("own", "enemy")


def _squares(sight: Sight, side: str) -> list[int | None]:
    """The square of each ghost of one side, or None if it is off the board."""
    rows, columns = sight.parts[f"{side}_row"].tolist(), sight.parts[f"{side}_column"].tolist()
    squares = [6 * row + column - 7 if row else None for row, column in zip(rows, columns, strict=True)]
    return squares if side == "own" else [None if square is None else 35 - square for square in squares]


def _colour(sight: Sight, side: str, ghost: int) -> str:
    return "blue" if sight.parts[f"{side}_is_blue"][ghost] else "red"


def _seat(sight: Sight, side: str) -> int:
    return sight.seat ^ _SIDES.index(side)


def _last_move(before: Sight, now: Sight) -> tuple[str, int, int | None] | None:
    """The side that moved between two positions, and from where to where. None for a set-up or a forfeit."""
    side = "own" if before.parts["to_move"][0] else "enemy"
    paths = zip(_squares(before, side), _squares(now, side), strict=True)
    return next(((side, origin, target) for origin, target in paths if origin is not None and origin != target), None)


class GeisterPresenter(Presenter):
    title = "Fantômes"
    seats = sides = ("Player 1", "Player 2")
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
        gone = now.parts["gone"].sum(axis=1).reshape(2, 2).tolist()
        last = _last_move(before, now)
        escaped = last[0] if last and last[2] is None else None
        return {
            "names": [name_square(square, now.seat) for square in range(36)],
            "home": HOME,
            "exits": [LEFT_EXIT, RIGHT_EXIT, 35 - LEFT_EXIT, 35 - RIGHT_EXIT],
            "ghosts": ghosts,
            "sides": [
                {"seat": _seat(now, side), "blue": blue - (side == escaped), "red": red, "escaped": side == escaped}
                for side, (blue, red) in zip(_SIDES, gone, strict=True)
            ],
            "last": last and {"from": last[1], "to": last[2]},
            "facts": {"Moves left": int(pack_bits(now.parts["plies_left"]))},
        }

    def note(self, before: Sight, now: Sight) -> str:
        last = _last_move(before, now)
        if last is None:
            return "sets up"
        side, origin, target = last
        if target is None:
            return f"leaves by {name_square(origin, now.seat)}"
        other = "enemy" if side == "own" else "own"
        words, victims = f"{name_square(origin, now.seat)} to {name_square(target, now.seat)}", _squares(before, other)
        return f"{words}, takes a {_colour(now, other, victims.index(target))}" if target in victims else words

    def prompt(self, sight: Sight) -> str:
        if sight.parts["set_up"][0]:
            return "Press a ghost to change its colour: four blue and four red."
        if exits := [each for each in (LEFT_EXIT, RIGHT_EXIT) if sight.parts["own_blue"].flat[each]]:
            return f"You can win now: press the arrow beside {name_square(exits[0], sight.seat)} to leave the board."
        return "Pick a ghost, then the square it moves to."

    def warning(self, sight: Sight) -> str | None:
        return "Careful: capturing one more red loses." if sight.parts["gone"][-1].sum() == 3 else None

    def move(self, sight: Sight, action: int) -> Json:
        words = name_move(action, sight.seat)
        if action >= FIRST_SET_UP:
            return {"blues": SET_UPS[action - FIRST_SET_UP], "words": words}
        target = destination(action)
        ending = {"button": words.capitalize()} if target is None else {"to": target}
        return {"from": action % 36, **ending, "words": words}

    def insight_kind(self, agents: Mapping[int, Agent]) -> str | None:
        return "beliefs" if self.hides and any(agent.has_beliefs for agent in agents.values()) else None

    def beliefs(self, state: States, agents: Mapping[int, Agent], viewer: Sight) -> Json:
        if state.ending[0] != PLAYING:
            return {"beliefs": [], "note": "The game is over. Step back to see the beliefs."}
        if viewer.parts["set_up"][0]:
            return {"beliefs": [], "note": "Beliefs appear once both sides have set up."}
        tags = []
        for seat, agent in agents.items():
            judged = Sight(self.game, state, 1 - seat, viewer.revealed)
            if agent.has_beliefs:
                tags += [
                    {"square": 35 - square if seat == viewer.seat else square, "blue": round(blue, 2), "by": seat}
                    for square, blue in zip(_squares(judged, "own"), self._odds(agent, judged).tolist(), strict=True)
                    if square is not None
                ]
        averaged = "" if viewer.revealed else " It is averaged so that it gives none of the agent's own colours away."
        return {"beliefs": tags, "note": f"Each tag is how likely the agent finds it that the ghost is blue.{averaged}"}

    def _odds(self, agent: Any, judged: Sight) -> Array:
        """What an agent makes of the ghosts of `judged`, averaged over the colours that its own may have.

        Its actual beliefs depend on its own colours, so showing them would give those away.
        """
        colourings = COLOURINGS[possible_colourings(judged.observation)[0]]
        states = rebuild(judged.observation.repeat(len(colourings), axis=0), colourings, self.game.options.max_plies)
        from_its_seat = self.game.observe(replace(states, mover=states.waiter, waiter=states.mover))
        return np.mean(agent.beliefs(from_its_seat), axis=0)
