"""Many games in which an opponent answers the learner, so that it is always the learner's turn."""

import os
from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Any, TypeAlias

import numpy as np

from fantomes.actions import random_actions
from fantomes.agents import Agent, RandomAgent, fit_to
from fantomes.batch import Seeding, make_rng
from fantomes.documents import user_path
from fantomes.errors import FULL_INSTALL, FantomesError, brief, check_count
from fantomes.exported import OnnxAgent, is_exported
from fantomes.game import PLAYING, Game, States
from fantomes.game_ids import first_game_number, ids_of
from fantomes.layout import Array
from fantomes.match import tell_results
from fantomes.user_agents import AgentLike, as_agent

AgentSpec: TypeAlias = str | os.PathLike[str] | AgentLike

BOTH = 2  # in place of a side: the learner plays against itself


class Versus:
    """The core of the Gymnasium and SB3 environments and of training. A finished game waits for `restart`."""

    def __init__(
        self, game: Game[Any], num_envs: int, opponent: AgentSpec | None, side: int | None, self_play: float = 0.0
    ) -> None:
        """`side` is the learner's, or None to draw it for each game. In a `self_play` share of games it has both."""
        self.game, self.side, self.self_play = game, side, self_play
        self.opponent: Any = None if self_play == 1 else _resolve(game, opponent, side)
        self._tells = self.opponent is not None and self.opponent.needs_finish
        self.rng, self.seeding = make_rng(None), Seeding()
        self.states = game.deal(check_count("num_envs", num_envs), self.rng)
        self.legal = game.legal(self.states)
        self.sides = np.zeros(num_envs, np.int64)  # the learner's side in each game, or BOTH
        self.seats = np.zeros(num_envs, np.int64)  # the agent that the learner last moved, or moves now
        self.numbers = first_game_number() + np.arange(num_envs)  # a serial number for each game
        self.next_number = int(self.numbers[-1]) + 1
        self.started = False

    def seed(self, seed: int | None) -> None:
        """Take the seed of a reset, if it has one."""
        if self.seeding.renews(seed):
            self.use(make_rng(seed), seeded=seed is not None)

    def use(self, rng: np.random.Generator, *, seeded: bool) -> None:
        """Some agents derive their noise from the game's id, so seeding also resets the ids."""
        self.rng = rng
        if seeded:
            self.next_number = first_game_number() + len(self.states)

    def reset(self, options: Mapping[str, Any] | None = None, rows: Array | None = None) -> None:
        """Start every game, or those at `rows`, as `options` ask."""
        rows = np.arange(len(self.states)) if rows is None else rows
        states = self.game.start(len(rows), self.rng, options)
        if (options or {}).get("position") is None:
            sides = self._draw_sides(len(rows))
        else:
            sides = self.game.sides[states.player]
            if self.side not in (None, sides[0]):
                mover = self.game.agents[states.player[0]]
                raise FantomesError(f"a loaded position must have the learner to move; this one has {mover}")
        self._begin(rows, states, sides)
        self.started = True

    def restart(self, rows: Array) -> None:
        if len(rows):
            self._begin(rows, self.game.deal(len(rows), self.rng), self._draw_sides(len(rows)))

    def play(self, actions: Any) -> None:
        """The learner's move in each game, then the opponent's replies. A finished game ignores its action."""
        before, states = self.states, self.game.play(self.states, actions, self.legal)
        self.states = self._reply(states, self.sides, self.numbers)
        self.legal = self.game.legal(self.states)
        self.seats = np.where(self.states.ending == PLAYING, self.states.player, self.seats)
        if self._tells and len(rows := np.flatnonzero(self.states.ending != before.ending)):
            tell_results(self.opponent, self.game, self.states.select(rows), 1 - self.sides[rows], self.numbers[rows])

    def observe(self) -> dict[str, Array]:
        seats = self.seats if np.count_nonzero(self.states.ending) else None
        return {"observation": self.game.observe(self.states, seats), "action_mask": self.action_masks()}

    def action_masks(self) -> Array:
        return self.game.action_mask(self.states, self.legal)

    def ids(self, rows: Array | slice = slice(None)) -> Array:
        """Those of every seat in the games at `rows`, as `act` gets them."""
        seats = len(self.game.agents)
        return ids_of(self.numbers[rows, None], np.arange(seats), seats).ravel()

    def rewards(self) -> Array:
        """(games,) float32: the learner's result in the games that are over."""
        decided, won = self.states.winner >= 0, self.states.winner == self.game.sides.take(self.seats)
        return 2 * won.astype(np.float32) - decided

    def _draw_sides(self, count: int) -> Array:
        sides = self.rng.integers(2, size=count) if self.side is None else np.full(count, self.side)
        return np.where(self.rng.random(count) < self.self_play, BOTH, sides) if self.self_play else sides

    def _begin(self, rows: Array, states: States, sides: Array, redeals: int = 500) -> None:
        """A game that ends before the learner's first move, as an endgame may, is dealt again."""
        numbers = self.next_number + np.arange(len(rows))
        self.next_number += len(rows)
        states = self._reply(states, sides, numbers, strict=True)
        self.states.assign(rows, states)
        self.legal[:, rows] = self.game.legal(states)
        self.sides[rows], self.seats[rows], self.numbers[rows] = sides, states.player, numbers
        if np.count_nonzero(states.ending):
            if not redeals:
                raise FantomesError("this opponent ends nearly every game before the learner's turn; change seat")
            rows = rows[states.ending != PLAYING]
            self._begin(rows, self.game.deal(len(rows), self.rng), self._draw_sides(len(rows)), redeals - 1)

    def _reply(self, states: States, sides: Array, numbers: Array, strict: bool = False) -> States:
        game, playing = self.game, states.ending == PLAYING
        rows = ((game.sides.take(states.player) + sides == 1) & playing).nonzero()[0]
        if not len(rows):
            return states
        if len(rows) < max(int(np.count_nonzero(playing)), len(states) / 2):
            states.assign(rows, self._reply(states.select(rows), sides[rows], numbers[rows], strict))
            return states
        # The other games are few and over, so they ignore an action, which costs less than to take these out and back.
        legal, actions = game.legal(states), np.zeros(len(states), np.int64)
        actions[rows] = self._ask(states, legal, numbers, rows)
        return self._reply(game.play(states, actions, legal, strict=strict), sides, numbers, strict)

    def _ask(self, states: States, legal: Array, numbers: Array, rows: Array) -> Array:
        """The opponent's actions in the games at `rows`."""
        game, legal = self.game, legal.take(rows, axis=1)
        if type(self.opponent) is RandomAgent:  # it would read neither the observations nor the masks' bytes
            return random_actions(legal, self.rng)
        waiting = states if len(rows) == len(states) else states.select(rows)
        ids = ids_of(numbers[rows], waiting.player, len(game.agents))
        actions = self.opponent.act(game.observe(waiting), game.action_mask(waiting, legal), self.rng, games=ids)
        return game.check_actions(actions, len(rows))


def _resolve(game: Game[Any], spec: AgentSpec | None, side: int | None) -> Agent:
    opponent = as_agent(_load(game, spec) if isinstance(spec, str | os.PathLike) else spec)
    opponent = fit_to(opponent, game, "this opponent")
    role = opponent.role_in(game)
    if role is not None and side != 1 - game.roles.index(role):
        raise FantomesError(f"this opponent plays only {role}, which is the learner's role here")
    return opponent


def _load(game: Game[Any], spec: str | os.PathLike[str]) -> Agent:
    """A scripted player, an ONNX file, or else whatever the commands take. Only the last imports training."""
    names = game.scripted_players()
    if isinstance(spec, str) and (spec in names or (spec.lower() in names and not os.path.lexists(spec))):
        return game.scripted(spec)
    if is_exported(spec) and os.path.lexists(user_path(spec)):
        return OnnxAgent.open(spec)
    for loader in entry_points(group="fantomes.opponents"):
        return loader.load()(spec, game)
    if is_exported(spec):
        raise FantomesError(f"{spec}: no such file")
    raise FantomesError(f"{brief(spec)} is not one of {', '.join(names)}, or a .onnx file. Others need {FULL_INSTALL}")
