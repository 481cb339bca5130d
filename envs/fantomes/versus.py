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


class Opposition:
    """What one game and a batch against an opponent share: the opponent, the generator and the games' numbers."""

    def __init__(
        self, game: Game[Any], num_envs: int, opponent: AgentSpec | None, side: int | None, self_play: float = 0.0
    ) -> None:
        """`side` is the learner's, or None to draw it for each game. In a `self_play` share of games it has both."""
        self.game = game
        self.side = side
        self.self_play = self_play
        self.opponent: Any = None if self_play == 1 else _resolve(game, opponent, side)
        self.num_envs = check_count("num_envs", num_envs)
        self.rng = make_rng(None)
        self.seeding = Seeding()
        self.next_number = first_game_number() + self.num_envs  # each game gets a serial number
        self.started = False
        self._tells = self.opponent is not None and self.opponent.needs_finish

    def seed(self, seed: int | None) -> None:
        """Take the seed of a reset, if it has one."""
        if self.seeding.renews(seed):
            self.use(make_rng(seed), seeded=seed is not None)

    def use(self, rng: np.random.Generator, *, seeded: bool) -> None:
        """Some agents derive their noise from the game's id, so seeding also resets the ids."""
        self.rng = rng
        if seeded:
            self.next_number = first_game_number() + self.num_envs

    def _side_in_position(self, player: int) -> int:
        """The learner's side in a position that the user loaded, where `player` is to move."""
        side = int(self.game.sides[player])
        if self.side not in (None, side):
            mover = self.game.agents[player]
            raise FantomesError(f"a loaded position must have the learner to move; this one has {mover}")
        return side


class Versus(Opposition):
    """The core of the vector environments and of training. A finished game waits for `restart`.

    In an endgame, the opponent may end a game before the learner's first move. That game counts like any other: the
    learner is shown its final position, and the next `play` ignores the action and finds it `terminated`.
    """

    def __init__(
        self, game: Game[Any], num_envs: int, opponent: AgentSpec | None, side: int | None, self_play: float = 0.0
    ) -> None:
        super().__init__(game, num_envs, opponent, side, self_play)
        self.states = game.deal(num_envs, self.rng)
        self.legal = game.legal(self.states)
        self.sides = np.zeros(num_envs, np.int64)  # the learner's side in each game, or BOTH
        self.seats = np.zeros(num_envs, np.int64)  # the agent that the learner last moved, or moves now
        self.numbers = self.next_number - num_envs + np.arange(num_envs)
        self.terminated = np.zeros(num_envs, bool)  # the games that the last `play` found over, until they restart

    def reset(self, options: Mapping[str, Any] | None = None, rows: Array | None = None) -> None:
        """Start every game, or those at `rows`, as `options` ask."""
        if rows is None:
            rows = np.arange(self.num_envs)
        states = self.game.start(len(rows), self.rng, options)
        if options and options.get("position") is not None:
            sides = np.full(len(rows), self._side_in_position(states.player[0]))
        else:
            sides = self._draw_sides(len(rows))
        self._begin(rows, states, sides)
        self.started = True

    def restart(self, rows: Array) -> None:
        if len(rows):
            self._begin(rows, self.game.deal(len(rows), self.rng), self._draw_sides(len(rows)))

    def play(self, actions: Any) -> None:
        """The learner's move in each game, then the opponent's replies. A finished game ignores its action."""
        before = self.states
        states = self._reply(self.game.play(before, actions, self.legal), self.sides, self.numbers, strict=False)
        self.states = states
        self.legal = self.game.legal(states)
        self.terminated = states.ending.astype(bool)
        self.seats = np.where(self.terminated, self.seats, states.player)
        if self._tells:
            self._tell_results(np.flatnonzero(states.ending != before.ending))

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
        """(games,) float32: the learner's result in the games that are `terminated`."""
        rewards = np.zeros(self.num_envs, np.float32)
        rows = self.terminated.nonzero()[0]
        rewards[rows] = self.game.rewards_by_winner[self.states.winner[rows], self.seats[rows]]
        return rewards

    def _draw_sides(self, count: int) -> Array:
        sides = self.rng.integers(2, size=count) if self.side is None else np.full(count, self.side)
        if self.self_play:
            sides[self.rng.random(count) < self.self_play] = BOTH
        return sides

    def _begin(self, rows: Array, states: States, sides: Array) -> None:
        numbers = self.next_number + np.arange(len(rows))
        self.next_number += len(rows)
        states = self._reply(states, sides, numbers, strict=True)
        self.states.assign(rows, states)
        self.legal[:, rows] = self.game.legal(states)
        self.sides[rows] = sides
        self.seats[rows] = states.player
        self.numbers[rows] = numbers
        self.terminated[rows] = False
        if np.count_nonzero(states.ending):
            over = rows[states.ending != PLAYING]
            self.seats[over] = (self.game.sides == self.sides[over, None]).argmax(axis=1)  # its side's first agent
            if self._tells:
                self._tell_results(over)

    def _tell_results(self, rows: Array) -> None:
        if len(rows):
            tell_results(self.opponent, self.game, self.states.select(rows), 1 - self.sides[rows], self.numbers[rows])

    def _reply(self, states: States, sides: Array, numbers: Array, strict: bool) -> States:
        """Let the opponent move until, in every game, it is the learner's turn or the game is over.

        `states` may be overwritten.
        """
        game = self.game
        playing = states.ending == PLAYING
        opponent_to_move = game.sides.take(states.player) + sides == 1  # never, if the learner has BOTH
        rows = (opponent_to_move & playing).nonzero()[0]
        if not len(rows):
            return states
        if len(rows) < np.count_nonzero(playing) or 2 * len(rows) < len(states):
            states.assign(rows, self._reply(states.select(rows), sides[rows], numbers[rows], strict))
            return states
        # The other games are few and over, so they ignore an action, which costs less than to take these out and back.
        legal = game.legal(states)
        if len(rows) == len(states) and type(self.opponent) is RandomAgent:  # its moves need no check
            after = game.step_in_place(states, random_actions(legal, self.rng))
        else:
            actions = np.zeros(len(states), np.int64)
            actions[rows] = self._ask(states, legal, numbers, rows)
            after = game.play(states, actions, legal, strict=strict, in_place=True)
        return self._reply(after, sides, numbers, strict)

    def _ask(self, states: States, legal: Array, numbers: Array, rows: Array) -> Array:
        """The opponent's actions in the games at `rows`."""
        game = self.game
        legal = legal.take(rows, axis=1)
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
