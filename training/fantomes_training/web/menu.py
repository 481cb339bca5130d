"""What the menu offers. A variant of a game is a set of answers to the menu's questions, such as "Board: Cross".

The answers are built in, or come from the command line's rules, from an agent's, or from a replay's.
"""

import threading
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from fantomes.errors import FantomesError, brief, known_name
from fantomes.game import Game
from fantomes.registry import GAMES, game_class, game_of_position, make_game
from fantomes.replay import Replay
from fantomes_training.agents.own_networks import Networks
from fantomes_training.agents.specs import Spec
from fantomes_training.web.geister import GeisterPresenter
from fantomes_training.web.ludicitude import LudicitudePresenter
from fantomes_training.web.presenter import Json, Presenter
from fantomes_training.web.roster import Roster

PRESENTERS: dict[str, type[Presenter]] = {"geister": GeisterPresenter, "ludicitude": LudicitudePresenter}
Answers: TypeAlias = Mapping[str, Json]  # those to one question, each with the game options that it sets
_START = "Start from"  # the question that `--position` adds
_GIVEN_POSITION = "Your position"


def _answer_for(settings: Json, answers: Answers, board_name: str) -> tuple[str, Json]:
    """The answer that a game's settings give, and its options. If none fits, it is a new one, named after its options.

    An option that is too long to write out, as a board is, is called `board_name`.
    """
    first_answer = next(iter(answers.values()))
    options = {key: settings[key] for key in first_answer}
    for name, known_options in answers.items():
        if known_options == options:
            return name, options
    given = {key: value for key, value in options.items() if value is not None}
    words = ", ".join(board_name if isinstance(value, dict) else f"{key}={value}" for key, value in given.items())
    name = words
    copies = 1
    while name in answers:
        copies += 1
        name = f"{words} ({copies})"
    return name, options


def present(game: Game[Any]) -> Presenter:
    """For a game whose rules did not come from the menu."""
    kind = PRESENTERS[game.name]
    chosen = {question: _answer_for(game.settings(), answers, "Its own")[0] for question, answers in kind.menu.items()}
    return kind(game, chosen)


def _game_meant(game: str | None, rules: Mapping[str, Any], position: str | None) -> str | None:
    """The game that is named, or else the one that has the first of these rules, or else the one of the position."""
    if game is not None:
        return game_class(game).name
    owners = {key: name for name, kind in GAMES.items() for key in kind().settings()}
    for key in rules:
        rule = known_name("rule", key, owners)
        if rule != "on_illegal":  # which every game has
            return owners[rule]
    return None if position is None else game_of_position(position)


class Menu:
    """The page sends answers to the menu's questions, never options: the option `board` may be a path."""

    def __init__(
        self, game: str | None, agents: Sequence[Spec], rules: Json, position: str | None, networks: Networks = None
    ) -> None:
        """`rules` and `position` are the defaults of `game`, on which the menu opens. All is checked now."""
        game = _game_meant(game, rules, position)
        self.roster = Roster(agents, game, networks)
        self._first = game or next(iter(PRESENTERS))
        self._position = position
        self._defaults = {name: make_game(name) for name in PRESENTERS}
        self._defaults[self._first] = make_game(self._first, **rules)
        if position is not None:
            self._defaults[self._first].parse_position(position)
        self._questions = {name: self._questions_of(name) for name in PRESENTERS}
        self._lock = threading.Lock()

    def _questions_of(self, game: str) -> dict[str, Answers]:
        """The default answer comes first, then the built-in ones, then those that only an agent needs."""
        questions: dict[str, Answers] = {}
        if self._position is not None and game == self._first:
            questions[_START] = {_GIVEN_POSITION: {}, "The beginning": {}}
        for question, built_in in PRESENTERS[game].menu.items():
            name, options = _answer_for(self._defaults[game].settings(), built_in, "Yours")
            answers = {name: options, **built_in}
            for agent, settings in self.roster.rules(game).items():
                name, options = _answer_for(settings, answers, f"That of {agent}")
                answers[name] = options
            questions[question] = answers
        return questions

    def describe(self) -> Json:
        return {"games": {game: self._describe_game(game) for game in PRESENTERS}, "first": self._first}

    def _describe_game(self, game: str) -> Json:
        kind = PRESENTERS[game]
        questions = self._questions[game]
        made_for = {}  # by agent, the answers that give the rules that it was trained under
        for agent, settings in self.roster.rules(game).items():
            made_for[agent] = {question: _answer_for(settings, questions[question], agent)[0] for question in kind.menu}
        return {
            "title": kind.title,
            "seats": kind.seats,
            "sides": kind.sides,
            "line_ups": kind.line_ups,
            "questions": {question: list(answers) for question, answers in questions.items()},
            "made_for": made_for,
        }

    def choose(self, game: str, given: Mapping[str, str]) -> Presenter:
        """A question that is not answered takes its first answer."""
        game = known_name("game", game, PRESENTERS)
        questions = self._questions[game]
        chosen = {question: next(iter(answers)) for question, answers in questions.items()} | dict(given)
        options = self._defaults[game].settings()
        for question, answer in chosen.items():
            if answer not in questions.get(question, ()):
                raise FantomesError(f"the menu has no answer {brief(answer)} to {brief(question)}; reload the page")
            options |= questions[question][answer]
        return PRESENTERS[game](make_game(game, **options), chosen)

    def adopt(self, game: Game[Any]) -> Presenter:
        """For playing on from a replay. The menu gains any answer that its rules need, so that it can offer them."""
        kind = PRESENTERS[game.name]
        questions = self._questions[game.name]
        chosen = {}
        with self._lock:
            for question in kind.menu:
                name, options = _answer_for(game.settings(), questions[question], "That of the replay")
                questions[question] = {**questions[question], name: options}
                chosen[question] = name
        return kind(game, chosen)

    def opening(self, presenter: Presenter) -> Replay | None:
        """Where a game starts, if not from a deal."""
        if self._position is None or presenter.answers.get(_START) != _GIVEN_POSITION:
            return None
        try:
            presenter.game.parse_position(self._position)
        except FantomesError:  # its message quotes the position, secrets included
            raise FantomesError("your position cannot arise in this variant; start from the beginning") from None
        return Replay(presenter.game, self._position, [], [])
