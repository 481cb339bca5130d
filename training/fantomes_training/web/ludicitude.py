"""Ludicitude on the page, with the solver's account of who is winning and of the moves that threw a result away."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from fantomes.agents import Agent
from fantomes.game import ILLEGAL_MOVE, PLAYING
from fantomes.layout import Array, pack_bits
from fantomes.ludicitude.board import BOARDS, TRACKS, cards_in
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.observation import LAST_SEEN, PAWNS, rebuild
from fantomes.ludicitude.rules import COLOURS, FIRST_KEY, GHOST_0, JUMP, KEYS, PACMAN, SYMBOLS
from fantomes.ludicitude.solver import Solver, Verdict, solver_for
from fantomes_training.games.ludicitude.lines import results_in_time
from fantomes_training.web.presenter import Json, Presenter, Sight

_PLACING, _PICKING_KEY = range(2)  # the first entries of the observation's `phase`
_PLACING_PROMPTS = (
    "Place ghost 1 on the outer track.",
    "Place ghost 2 on the inner track.",
    "Place Pacman on the middle track, away from his objectives.",
)


def _only(flags: Array) -> int | None:
    """The one entry that is set, if any."""
    return int(flags.argmax()) if flags.any() else None


def _cards(flags: Array) -> list[int]:
    return np.flatnonzero(flags).tolist()


def _face(sight: Sight, card: int) -> Json:
    return {"colour": COLOURS[sight.parts["colours"][card]], "symbol": SYMBOLS[sight.parts["symbols"][card]]}


def _name(sight: Sight, card: int) -> str:
    return "{colour} {symbol}".format(**_face(sight, card))


def _last_move(before: Sight, now: Sight) -> tuple[int | None, int | None]:
    """The cards that the mover left and reached, where they were in view."""
    pawn = PAWNS[before.parts["to_move"].argmax()]
    origin = _only(before.parts[pawn])
    target = _only(now.parts[pawn])
    return (None, None) if origin == target else (origin, target)


def _gerund(sight: Sight, action: int) -> str:
    """A legal action in words that can stand as the subject of a sentence."""
    if action >= FIRST_KEY:
        return f"picking the key {KEYS[action - FIRST_KEY]}"
    if sight.parts["jump_offered"][0]:
        return "declining the jump" if sight.parts["pacman"][action] else f"jumping to {_name(sight, action)}"
    verb = "starting on" if sight.parts["phase"][_PLACING] else "moving to"
    return f"{verb} {_name(sight, action)}"


class LudicitudePresenter(Presenter):
    title = "Ludicitude"
    seats = ("Ghost 1", "Ghost 2", "Pacman")
    sides = ("Ghosts", "Pacman")
    victories = ("The ghosts win", "Pacman wins")
    endings: ClassVar = {
        "objectives": "Pacman placed his dice.",
        "caught": "A ghost caught Pacman.",
        "cornered": "Pacman was left without a move.",
    }
    line_ups: ClassVar = {
        "Pacman": (2,),
        "Both ghosts": (0, 1),
        "One ghost": (0,),
        "Two or three people": (0, 1, 2),
        "Watch": (),
    }
    menu: ClassVar = {
        "Board": {name.capitalize(): {"board": name} for name in BOARDS},
        "Dice to place": {
            "2": {"target": 2, "teleport": False},
            "3": {"target": 3, "teleport": False},
            "3, teleport": {"target": 3, "teleport": True},
        },
        "Ghosts win by": {"Contact": {"capture": "contact"}, "Trapping him": {"capture": "trap"}},
        "Pawns see": {"Everything": {"view_radius": None}} | {f"{n} links": {"view_radius": n} for n in (2, 3, 4)},
        "Objectives": {"Public": {"hidden_objectives": False}, "Secret": {"hidden_objectives": True}},
        "Draw after": {f"{rounds} rounds": {"max_rounds": rounds} for rounds in (30, 60, 10)},
    }
    game: Ludicitude

    @property
    def hides(self) -> bool:
        return not self.game.options.fully_visible

    def scene(self, before: Sight, now: Sight) -> Json:
        parts = now.parts
        pawns = [
            {"seat": seat, "card": _only(parts[pawn]), "last_seen": _only(parts[last_seen])}
            for seat, (pawn, last_seen) in enumerate(zip(PAWNS, LAST_SEEN, strict=True))
        ]
        known = rebuild(now.observation, self.game.options.max_rounds)
        in_view = self.game.layout.unpack(self.game.observation_mask(known, np.array([now.seat]))[0])
        enemy = PAWNS[GHOST_0 if now.seat == PACMAN else PACMAN]
        origin, target = _last_move(before, now)
        return {
            "tracks": [list(track) for track in TRACKS],
            "links": self.game.board.links,
            "cards": [_face(now, card) for card in range(FIRST_KEY)],
            "open": _cards(parts["open"]),
            "placed": _cards(parts["placed"]),
            "key_cards": cards_in(known.key_cards[0]),
            "unseen": [] if now.revealed else _cards(in_view[enemy] == 0),
            "pawns": pawns,
            "last": {"from": origin, "to": target},
            "facts": self._facts(now),
        }

    def _facts(self, sight: Sight) -> Json:
        options = self.game.options
        parts = sight.parts
        facts = {
            "Dice": f"{parts['placed'].sum()} of {options.target}",
            "Rounds left": int(pack_bits(parts["rounds_left"])),
        }
        key = _only(parts["key"])
        if key is not None:
            knows_jumps = sight.revealed or sight.seat == PACMAN or not options.view_radius
            facts["Key"] = KEYS[key]
            facts["Jumps"] = int(parts["jumps_left"].sum()) if knows_jumps else "?"
        return facts

    def note(self, before: Sight, now: Sight) -> str:
        phase = before.parts["phase"].argmax()
        if phase == _PICKING_KEY:
            return f"picks the key {KEYS[now.parts['key'].argmax()]}"
        if before.parts["jump_offered"][0]:
            _, target = _last_move(before, now)
            return "does not jump" if target is None else f"jumps to {_name(now, target)}"
        verb = "starts on" if phase == _PLACING else "to"
        reached = _only(now.parts[PAWNS[before.parts["to_move"].argmax()]])
        words = "moves out of sight" if reached is None else f"{verb} {_name(now, reached)}"
        die = _only(now.parts["placed"] - before.parts["placed"])
        if die is None:
            return words
        return f"{words}, places a die" if die == reached else f"places a die on {_name(now, die)}"

    def prompt(self, sight: Sight) -> str:
        phase = sight.parts["phase"].argmax()
        if phase == _PLACING:
            return _PLACING_PROMPTS[sight.seat]
        if phase == _PICKING_KEY:
            return "Pick the symbol or colour to teleport by."
        return "Jump to a marked card, or stay." if sight.parts["jump_offered"][0] else "Pick a marked card."

    def move(self, sight: Sight, action: int) -> Json:
        if action >= FIRST_KEY:
            key = KEYS[action - FIRST_KEY]
            return {"button": key.capitalize(), "key": key, "words": f"the key {key}"}
        if sight.parts["jump_offered"][0] and sight.parts["pacman"][action]:
            return {"button": "Stay here", "words": "decline the jump"}
        return {"to": action, "words": _name(sight, action)}

    def decides_again(self, sight: Sight, action: int) -> bool:
        """Pacman does after his start and his key, and when he is offered a jump."""
        known = rebuild(sight.observation, self.game.options.max_rounds)
        return sight.seat == PACMAN and bool(self.game.step(known, np.array([action])).player[0] == PACMAN)

    def unnoticed(self, state: Any, seat: int) -> bool:
        """In the fog, the ghosts do not learn that Pacman is offered a jump."""
        if state.phase[0] != JUMP or state.ending[0] != PLAYING:
            return False
        return not Sight(self.game, state, seat).parts["jump_offered"][0]

    def insight_kind(self, agents: Mapping[int, Agent]) -> str | None:
        return None if self.hides else "verdict"

    def verdict(self, positions: Sequence[Any], actions: Sequence[int]) -> Json:
        """The solver sees everything, whatever the players saw."""
        values = self._values(positions)
        mistakes = []
        for at, (before, after) in enumerate(pairwise(np.sign(values).tolist())):
            pacman_moved = positions[at].player[0] == PACMAN
            gain = after - before if pacman_moved else before - after
            if gain < 0:
                forfeited = positions[at + 1].ending[0] == ILLEGAL_MOVE
                mistake = self._mistake(positions[at], None if forfeited else actions[at], had_won=before != 0)
                mistakes.append({"at": at + 1, **mistake})
        words = self._outlook(Verdict.of(values[-1])) if positions[-1].ending[0] == PLAYING else "The game is over."
        return {"verdict": words, "results": (-np.sign(values)).tolist(), "mistakes": mistakes}

    @property
    def _solver(self) -> Solver:
        return solver_for(self.game.options.model_copy(update={"view_radius": None, "hidden_objectives": False}))

    def _values(self, positions: Sequence[Any]) -> Array:
        """The solver's value of each position to Pacman, or 0 if the round limit comes before the win."""
        states = positions[0].select([0] * len(positions))
        for row, position in enumerate(positions):
            states.assign(np.array([row]), position)
        values = self._solver.values(states)
        return np.where(results_in_time(self.game, states, values) != 0, values, 0)

    def _mistake(self, position: Any, action: int | None, had_won: bool) -> Json:
        """A mistake in words, and the card to go to instead. An `action` of None is a forfeit."""
        seat = int(position.player[0])
        sight = Sight(self.game, position, seat)
        _, legal, values = self._solver.move_values(position)
        better = int(legal[values.argmax() if seat == PACMAN else values.argmin()])
        lost = "the win" if had_won else "the draw"
        played = "forfeiting with an illegal move" if action is None else _gerund(sight, action)
        text = f"{self.seats[seat]} threw away {lost} by {played}; {_gerund(sight, better)} would have kept it."
        return {"text": text, "better": better if better < FIRST_KEY else None}

    def _outlook(self, verdict: Verdict) -> str:
        if verdict.rounds is None:
            return "With best play it is a draw."
        when = "this round" if verdict.rounds == 0 else f"within {verdict.rounds} more of Pacman's moves"
        return f"{self.victories[self.game.roles.index(verdict.winner)]} with best play, {when}."
