"""Any game as a PettingZoo AEC environment: a batch of one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Space
from pettingzoo import AECEnv

from fantomes.adapters import spaces
from fantomes.adapters.screen import METADATA, Screen
from fantomes.batch import make_rng
from fantomes.errors import FantomesError, brief, known_name, unknown
from fantomes.game import ILLEGAL_MOVE, Game, States
from fantomes.layout import Array


class GameEnv(AECEnv[str, dict[str, Array], Any]):
    def __init__(self, game: Game[Any], render_mode: str | None = None, viewer: str | None = None) -> None:
        self._screen = Screen(game, render_mode)
        self.game, self.layout, self.render_mode = game, game.layout, self._screen.mode
        self.metadata = {**METADATA, "name": f"{game.name}_v0", "is_parallelizable": False}
        self.possible_agents = list(game.agents)
        self.observation_spaces = {agent: spaces.observation_space(game) for agent in game.agents}
        self.action_spaces = {agent: spaces.action_space(game) for agent in game.agents}
        self.state_space = spaces.state_space(game)
        self._viewer = None if viewer is None else self._seat(known_name("agent", viewer, game.agents))
        self._rng = make_rng(None)
        self._start: States | None = None
        self._actions: list[int] = []

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        rng = self._rng if seed is None else make_rng(seed)
        self._start, self._rng, self._actions = self.game.start(1, rng, options), rng, []
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._skip_agent_selection = None  # type: ignore[assignment]
        self._enter(self._start)

    def step(self, action: Any) -> None:
        state = self._current()
        if not self.agents:
            raise FantomesError("the game is over and every agent has left; call reset()")
        if self.terminations[self.agent_selection] or self.truncations[self.agent_selection]:
            if action is not None:
                raise FantomesError(f"{self.agent_selection} is done, so its only action is None, not {brief(action)}")
            for agent in self.agents:  # a wrapper may stop one agent, and the game cannot go on without it
                self.truncations[agent] |= not self.terminations[agent]
            self._was_dead_step(None)
            return
        after = self.game.play(state, [action], self._legal)
        self._actions.append(int(action))
        self._enter(after)

    def _enter(self, state: States) -> None:
        self._state, self._legal = state, self.game.legal(state)
        self.agent_selection = self.game.agents[state.player[0]]
        ending = int(state.ending[0])
        self.infos = {
            agent: {"illegal_move": ending == ILLEGAL_MOVE and agent == self.agent_selection, "ending": ending}
            for agent in self.agents
        }
        if ending:
            self.rewards = dict(zip(self.agents, self.game.rewards(state)[0].tolist(), strict=True))
            self._cumulative_rewards = dict(self.rewards)
            self.terminations = dict.fromkeys(self.agents, True)
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        state, seat = self._current(), self._seat(agent)
        to_move = seat == state.player[0]
        observation = self.game.observe(state, None if to_move else np.array([seat]))[0]
        if to_move or state.ending[0]:
            return {"observation": observation, "action_mask": self.game.action_mask(state, self._legal)[0]}
        mask = np.zeros(self.game.num_actions, np.int8)
        mask[0] = self.terminations.get(agent, True) or self.truncations[agent]  # as `Game.action_mask` does at the end
        return {"observation": observation, "action_mask": mask}

    def full_observation(self, agent: str) -> Array:
        """The agent's observation with nothing blanked."""
        full: Array = self.game.observe(self._current(), np.array([self._seat(agent)]), reveal=True)[0]
        return full

    def observation_mask(self, agent: str) -> Array:
        """1 where the agent may see: its observation is `full_observation(agent)` times this."""
        mask: Array = self.game.observation_mask(self._current(), np.array([self._seat(agent)]))[0]
        return mask

    def state(self) -> Array:
        """Every agent's full observation, end to end."""
        return np.concatenate([self.full_observation(agent) for agent in self.possible_agents])

    def position(self) -> str:
        """The position as text that `reset(options={"position": ...})` loads."""
        return self.game.position(self._current())

    def information_state(self, agent: str) -> str:
        """With perfect recall: what the agent saw and did at each of its turns, then what it sees now."""
        now, seat, state, lines = self._current(), self._seat(agent), self._start, [agent]
        assert state is not None
        for action in self._actions:
            if state.player[0] == seat:
                lines.append(f"{self.game.position(state, seat)} > {action}")
            state = self.game.play(state, [action])
        return "\n".join([*lines, self.game.position(now, seat)])

    def render(self) -> Any:
        return self._screen.show(self._current(), self._viewer)

    def close(self) -> None:
        self._screen.close()

    def _current(self) -> States:
        if self._start is None:
            raise FantomesError("there is no game yet; call reset() first")
        return self._state

    def _seat(self, agent: str) -> int:
        if agent not in self.game.agents:
            raise FantomesError(unknown("agent", agent, self.game.agents))
        return self.game.agents.index(agent)
