"""Any game in PettingZoo: as an AEC environment, and a team as a Parallel one against a fixed opponent."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium.spaces import Box, Discrete, Space
from pettingzoo import AECEnv, ParallelEnv

from fantomes.adapters import Adapter, observation_space
from fantomes.batch import Seeding, make_rng
from fantomes.errors import FantomesError, brief, known_name, unknown
from fantomes.game import ILLEGAL_MOVE, Game, States
from fantomes.layout import Array, unpack_bits
from fantomes.versus import AgentSpec, Versus

Observations: TypeAlias = dict[str, dict[str, Array]]
Infos: TypeAlias = dict[str, dict[str, Any]]


class AgentsAdapter(Adapter):
    """What the AEC and the Parallel environment share: one game, in which the user moves `agents`."""

    def __init__(self, game: Game[Any], agents: Sequence[str], render_mode: str | None, viewer: str | None) -> None:
        super().__init__(game, render_mode)
        self.metadata["name"], self.possible_agents = f"{game.name}_v0", list(agents)
        self.observation_spaces = {agent: observation_space(game) for agent in agents}
        self.action_spaces: dict[str, Space[Any]] = {agent: Discrete(game.num_actions) for agent in agents}
        self.state_space = Box(0, np.tile(game.layout.high, len(game.agents)), dtype=np.int8)
        self._viewer = None if viewer is None else game.agents.index(known_name("agent", viewer, game.agents))
        self._state: States | None = None

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def state(self) -> Array:
        """For a central critic: every agent's full observation, end to end, a fixed opponent's too."""
        seats = np.arange(len(self.game.agents))
        return self.game.observe(self._current().select(0 * seats), seats, reveal=True).ravel()

    def position(self) -> str:
        """The position as text that `reset(options={"position": ...})` loads."""
        return self.game.show(self._current(), self._viewer)

    def _repr_png_(self) -> bytes | None:
        return None if self._state is None else self.game.show(self._state, self._viewer)._repr_png_()

    def render(self) -> Any:
        return self._render(self._current(), self._viewer)

    def _move_to(self, state: States) -> None:
        self._state = state
        if self.render_mode == "human":
            self.render()

    def _current(self) -> States:
        if self._state is None:
            raise FantomesError("there is no game yet; call reset() first")
        return self._state


class GameEnv(AgentsAdapter, AECEnv[str, dict[str, Array], Any]):
    """Every agent in turn, on a batch of one."""

    def __init__(self, game: Game[Any], render_mode: str | None = None, viewer: str | None = None) -> None:
        super().__init__(game, game.agents, render_mode, viewer)
        self.metadata["is_parallelizable"] = False
        self._rng, self._seeding = make_rng(None), Seeding()

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        if self._seeding.renews(seed):
            self._rng = make_rng(seed)
        self._start, self._actions = self.game.start(1, self._rng, options), list[int]()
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
        self._move_to(state)
        self._legal = self.game.legal(state)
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
        return self.game.observe(self._current(), np.array([self._seat(agent)]), reveal=True)[0]

    def observation_mask(self, agent: str) -> Array:
        """1 where the agent may see: its observation is `full_observation(agent)` times this."""
        return self.game.observation_mask(self._current(), np.array([self._seat(agent)]))[0]

    def information_state(self, agent: str) -> str:
        """With perfect recall: what the agent saw and did at each of its turns, then what it sees now."""
        now, seat, state, lines = self._current(), self._seat(agent), self._start, [agent]
        for action in self._actions:
            if state.player[0] == seat:
                lines.append(f"{self.game.position(state, seat)} > {action}")
            state = self.game.play(state, [action])
        return "\n".join([*lines, self.game.position(now, seat)])

    def _seat(self, agent: str) -> int:
        if agent not in self.game.agents:
            raise FantomesError(unknown("agent", agent, self.game.agents))
        return self.game.agents.index(agent)


class TeamEnv(AgentsAdapter, ParallelEnv[str, dict[str, Array], Any]):
    """A side whose agents move one straight after another, and never change each other's legal moves."""

    def __init__(
        self, game: Game[Any], side: int, opponent: AgentSpec, render_mode: str | None, viewer: str | None
    ) -> None:
        self._versus, self._seats = Versus(game, 1, opponent, side), np.flatnonzero(game.sides == side)
        super().__init__(game, [game.agents[seat] for seat in self._seats], render_mode, viewer)
        self.agents = []

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> tuple[Observations, Infos]:
        text, first = (options or {}).get("position"), self._seats[0]
        if isinstance(text, str) and (mover := self.game.parse_position(text).player[0]) != first:
            names = self.game.agents
            raise FantomesError(f"a loaded position must have {names[first]} to move; this one has {names[mover]}")
        self._versus.seed(seed)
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
        self._move_to(self._versus.states)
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

    def ending(self) -> int:
        """What `info["ending"]` is in the other environments: an index into `game.endings`."""
        return int(self._current().ending[0])
