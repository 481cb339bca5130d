"""What the page offers, fixed when the server starts: agents, variants, puzzles, and the command line's replay."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from fantomes.errors import FantomesError, known_name
from fantomes.game import Game
from fantomes.registry import GAMES, game_class, make_game
from fantomes.replay import MAX_BYTES, read_replays
from fantomes_training.agents.own_networks import Networks
from fantomes_training.agents.specs import Spec
from fantomes_training.web.presenter import Json
from fantomes_training.web.roster import Roster
from fantomes_training.web.study import RecordedTable, puzzles
from fantomes_training.web.variants import PRESENTERS, Variants


def _implied_game(rules: Mapping[str, Any], position: str | None) -> str | None:
    """The game that has the first of these rules, or else the one whose positions look like this one."""
    owners = {key: name for name, game in GAMES.items() for key in game().settings() if key != "on_illegal"}
    for key in rules:
        if (rule := known_name("rule", key, [*owners, "on_illegal"])) in owners:
            return owners[rule]
    if position is not None:
        return "ludicitude" if "=" in position else "geister"
    return None


class Lobby:
    def __init__(
        self,
        game: str | None,
        agents: Sequence[Spec],
        rules: Mapping[str, Any],
        position: str | None,
        replay: str | PathLike[str] | None,
        networks: Networks,
    ) -> None:
        """`rules` and `position` are for `game`, on which the menu opens. All is checked now."""
        game = _implied_game(rules, position) if game is None else game_class(game).name
        self._first = game or next(iter(PRESENTERS))
        self.roster, self._variants = Roster(agents, game, networks), {}
        for name in PRESENTERS:
            own_rules, own_position = (rules, position) if name == self._first else ({}, None)
            self._variants[name] = Variants(make_game(name, **own_rules), own_position, self.roster.rules(name))
        self._replay_name = None if replay is None else Path(replay).name.encode(errors="replace").decode()
        self._recording = None if replay is None else RecordedTable(read_replays(replay), 1, self.roster)

    def menu(self) -> Json:
        games = {
            name: {
                "title": each.title,
                "seats": each.seats,
                "sides": each.sides,
                "line_ups": each.line_ups,
                "questions": {question: list(answers) for question, answers in self.variants(name).questions.items()},
                "made_for": self.variants(name).made_for,
            }
            for name, each in PRESENTERS.items()
        }
        files = {"replay": self._replay_name, "max_replay_bytes": MAX_BYTES}
        return {"games": games, "first": self._first, "puzzles": [each.plies for each in puzzles()], **files}

    def variants(self, game: str) -> Variants:
        return self._variants[known_name("game", game, self._variants)]

    def offers(self, game: Game[Any]) -> list[list[Json]]:
        """For each seat, the agents that can take it."""
        seats = (self.roster.offers(game, seat) for seat in range(len(game.agents)))
        return [
            [{"name": each.name, "source": each.source, "fits": each.fits(game)} for each in seat] for seat in seats
        ]

    def recording(self) -> RecordedTable:
        if self._recording is None:
            raise FantomesError("this server was started without --replay")
        return self._recording
