"""A team as a cooperative PettingZoo Parallel environment, against a fixed opponent."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from gymnasium.spaces import Space
from pettingzoo import ParallelEnv

from fantomes.adapters import spaces
from fantomes.adapters.screen import METADATA, Screen
from fantomes.agents import Agent
from fantomes.batch import make_rng
from fantomes.errors import FantomesError, brief, known_name
from fantomes.game import Game, States
from fantomes.layout import Array, unpack_bits
from fantomes.versus import Versus

Observations: TypeAlias = dict[str, dict[str, Array]]
Infos: TypeAlias = dict[str, dict[str, Any]]


class TeamEnv(ParallelEnv[str, dict[str, Array], Any]):
    """For a side whose agents move one straight after another, and never change each other's legal moves."""

    def __init__(
        self, game: Game[Any], side: int, opponent: str | Agent, render_mode: str | None, viewer: str | None
    ) -> None:
        self._versus, self._screen = Versus(game, 1, opponent, side), Screen(game, render_mode)
        self.game, self.layout, self.render_mode = game, game.layout, self._screen.mode
        self.metadata = {**METADATA, "name": f"{game.name}_v0"}
        self._seats = np.flatnonzero(game.sides == side)
        self.possible_agents, self.agents = [game.agents[seat] for seat in self._seats], []
        self.observation_spaces = {agent: spaces.observation_space(game) for agent in self.possible_agents}
        self.action_spaces = {agent: spaces.action_space(game) for agent in self.possible_agents}
        self.state_space = spaces.state_space(game)
        self._viewer = None if viewer is None else game.agents.index(known_name("agent", viewer, game.agents))

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> tuple[Observations, Infos]:
        text, first = (options or {}).get("position"), self._seats[0]
        if isinstance(text, str) and (mover := self.game.parse_position(text).player[0]) != first:
            names = self.game.agents
            raise FantomesError(f"a loaded position must have {names[first]} to move; this one has {names[mover]}")
        if seed is not None:
            self._versus.use(make_rng(seed), seeded=True)
        self._versus.reset(options)
        self.agents = list(self.possible_agents)
        return self._show()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        versus, team = self._versus, self.possible_agents
        if not self.agents:
            raise FantomesError("no game is being played; call reset()")
        if not isinstance(actions, Mapping) or set(actions) != set(team):
            raise FantomesError(
                f"step takes a dict with one action each for {' and '.join(team)}; got {brief(actions)}"
            )
        moves = [self.game.check_actions([actions[agent]], 1) for agent in team]
        if not all(mask[move[0]] for mask, move in zip(self._masks, moves, strict=True)):
            state = versus.states
            for move in moves:  # a dry run: if a later agent's move raises, an earlier one's must not stand
                state = self.game.play(state, move)
        for move in moves:
            versus.play(move)
        reward, over = float(versus.rewards()[0]), bool(versus.states.ending[0])
        self.agents = [] if over else self.agents
        observations, infos = self._show()
        return observations, dict.fromkeys(team, reward), dict.fromkeys(team, over), dict.fromkeys(team, False), infos

    def _show(self) -> tuple[Observations, Infos]:
        if self.render_mode == "human":
            self.render()
        state, self._masks = self._versus.states, self._team_masks()
        seen = self.game.observe(state.select(0 * self._seats), self._seats)
        observations, infos = {}, {}
        for agent, observation, mask in zip(self.possible_agents, seen, self._masks, strict=True):
            observations[agent] = {"observation": observation, "action_mask": mask.copy()}
            # With a mask in both places, TorchRL's wrapper fails on any other key in `info`.
            infos[agent] = {"action_mask": mask.copy()}
        return observations, infos

    def _team_masks(self) -> list[Array]:
        """Any moves of the agents before it lead to an agent's own legal moves."""
        game, state, masks = self.game, self._versus.states, [self._versus.action_masks()[0]]
        if state.ending[0]:
            return masks * len(self._seats)
        while len(masks) < len(self._seats):
            state = game.step(state, masks[-1].argmax(keepdims=True))
            masks.append(unpack_bits(game.legal(state), game.num_actions)[0])
        return masks

    def state(self) -> Array:
        """For a central critic, as in the AEC environment: every agent's full observation, the opponent's too."""
        seats = np.arange(len(self.game.agents))
        return self.game.observe(self._current().select(0 * seats), seats, reveal=True).ravel()

    def ending(self) -> int:
        """What `info["ending"]` is in the other environments: an index into `game.endings`."""
        return int(self._current().ending[0])

    def position(self) -> str:
        """The position as text that `reset(options={"position": ...})` loads."""
        return self.game.position(self._current())

    def render(self) -> Any:
        return self._screen.show(self._current(), self._viewer)

    def close(self) -> None:
        self._screen.close()

    def _current(self) -> States:
        if not self._versus.started:
            raise FantomesError("there is no game yet; call reset() first")
        states: States = self._versus.states
        return states
