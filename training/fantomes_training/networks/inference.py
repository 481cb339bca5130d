"""Running a built-in or a user's network on numpy observations, and a network as an agent."""

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.actions import legal_pairs
from fantomes.agents import Agent, Rules, changed_rules
from fantomes.errors import FantomesError
from fantomes.exported import checked_observations, empty_prediction
from fantomes.game import Game
from fantomes.layout import Array
from fantomes.memory import Memory
from fantomes_training.networks.arrays import (
    Numbers,
    as_int,
    as_tensor,
    library,
    padded,
    placed,
    precision,
    take,
    to_numpy,
)
from fantomes_training.networks.network import Network
from fantomes_training.networks.recurrence import RecurrentState, memory_size


class LegalPolicy:
    """A policy over the legal actions alone. About a tenth are legal, so this saves most of a softmax.

    It has one entry per legal action of each row, row by row, as `fantomes.actions.legal_pairs` lists them.
    """

    def __init__(self, rows: Numbers, actions: Numbers, logits: Tensor, shape: tuple[int, ...]) -> None:
        self.rows = rows
        self.actions = actions
        self.logits = logits
        self.shape = shape
        self._rows = as_tensor(rows)

    @cached_property
    def _bounds(self) -> Array:
        """(rows + 1,): where each row's entries begin."""
        return self.rows.searchsorted(np.arange(self.shape[0] + 1))

    def _gumbel_noise(self, rng: np.random.Generator) -> Array:
        return -np.log(rng.standard_exponential(len(self.rows), np.float32) + 1e-30)

    def _row_maximum(self, values: Array) -> Array:
        """For each entry, the largest value in its row."""
        return np.maximum.reduceat(values, self._bounds[:-1]).take(self.rows)

    def log_probs(self) -> Tensor:
        """The log-probability of each entry."""
        shifted = self.logits - torch.from_numpy(self._row_maximum(to_numpy(self.logits)))
        totals = shifted.new_zeros(self.shape[0]).index_add(0, self._rows, shifted.exp())
        return shifted - totals.log().index_select(0, self._rows)

    def sample(self, rng: np.random.Generator, temperature: Numbers = 1.0) -> Numbers:
        """The entry drawn for each row: the largest logit after adding Gumbel noise."""
        scores = np.fmax(to_numpy(self.logits) + temperature * self._gumbel_noise(rng), -np.inf)  # never NaN
        winners = np.flatnonzero(scores == self._row_maximum(scores))
        return winners[winners.searchsorted(self._bounds[:-1])]

    def among(self, actions: range) -> Numbers:
        """For each entry, whether its action is one of `actions`."""
        return (self.actions >= actions.start) & (self.actions < actions.stop)

    def entries(self, actions: Numbers) -> Numbers:
        """The entry of one legal action per row."""
        return np.flatnonzero(self.actions == actions[self.rows])

    def dense(self, values: Tensor, fill: float) -> Tensor:
        """One value per entry, as (rows, actions)."""
        return values.new_full(self.shape, fill).index_put((self._rows, as_tensor(self.actions)), values)


class DevicePolicy(LegalPolicy):
    """The same on a GPU, where `rows` and `actions` are tensors. The noise comes from `rng`, which a run saves."""

    def log_probs(self) -> Tensor:
        return self.dense(self.logits, -np.inf).log_softmax(dim=1)[self.rows, self.actions]

    def sample(self, rng: np.random.Generator, temperature: Numbers = 1.0) -> Tensor:
        scores = self.logits.detach() + temperature * placed(self._gumbel_noise(rng), self.logits.device)
        return self.entries(self.dense(scores.nan_to_num(), -np.inf).argmax(dim=1))

    def entries(self, actions: Numbers) -> Tensor:
        numbered = self.dense(torch.arange(len(self.rows), device=self.logits.device), 0)
        return numbered.gather(1, placed(actions, numbered.device)[:, None])[:, 0]


class Prediction(NamedTuple):
    policy: LegalPolicy
    values: Tensor
    losses: Mapping[str, Tensor]  # those of a game's own heads, in training


def run_network(
    network: nn.Module,
    observations: Numbers,
    masks: Numbers,
    bf16: bool,
    privileged: Numbers | None = None,
    recurrent: RecurrentState | None = None,
    **per_row: Array,
) -> Prediction:
    """Run any network on its own device. The results are float32.

    `per_row` has any further arguments of a game's own `Network.read`. A network with memory advances `recurrent`,
    or starts from zeros without it.
    """
    device = next(network.parameters()).device
    observations = placed(observations, device)
    masks = placed(masks, device)
    privileged = placed(privileged, device)
    in_numpy = not isinstance(masks, Tensor)
    rows, actions = legal_pairs(masks) if in_numpy else masks.nonzero(as_tuple=True)
    num_actions = masks.shape[1]

    is_playing = privileged is None and not torch.is_grad_enabled()
    if in_numpy and bf16 and is_playing:  # in play, batches come in every size
        observations = padded(observations)
        per_row = {name: padded(array) for name, array in per_row.items()}

    with precision(device, bf16):
        if isinstance(network, Network):
            if in_numpy:
                observations = np.require(observations, np.int8, ["C_CONTIGUOUS", "WRITEABLE"])
            logits, critic, symmetry, losses = network.read(observations, privileged, recurrent, **per_row)
            values = network.bounded_value(critic)
            # The logits are for the turned position, so each legal action is looked up where its symmetry takes it.
            turned_actions = network.turns.like(symmetry).actions.reshape(-1)
            symmetries = take(as_int(symmetry, np.intp), rows)
            columns = take(turned_actions, symmetries * num_actions + actions)
        else:
            logits, values = _run_own(network, observations, recurrent)
            columns = actions
            losses = {}

    legal_logits = logits.reshape(-1).gather(0, as_tensor(rows * num_actions + columns))
    policy_class = LegalPolicy if in_numpy else DevicePolicy
    policy = policy_class(rows, actions, legal_logits.float(), masks.shape)
    return Prediction(policy, values.float().reshape(-1)[: len(masks)], losses)


def _run_own(network: nn.Module, observations: Numbers, recurrent: RecurrentState | None) -> list[Tensor]:
    """The logits and values of a user's network."""
    if recurrent is not None and recurrent.observations is not None:
        observations = recurrent.observations
    inputs = observations if isinstance(observations, Tensor) else torch.tensor(observations)
    inputs = inputs.to(next(network.parameters()).device).float()
    if not memory_size(network):
        return list(network(inputs))
    if recurrent is None:
        recurrent = RecurrentState(torch.zeros(len(observations), memory_size(network)))
    return recurrent.unroll(network, inputs)


def tempered(logits: Tensor, masks: Tensor, secret_actions: range, temperature: float) -> Tensor:
    """The probabilities of the legal actions at a temperature. A secret action is always drawn at temperature 1."""
    legal = masks.float() != 0
    actions = torch.arange(logits.shape[1])
    logits = logits.masked_fill(~legal, -torch.inf)
    is_secret = (actions >= secret_actions.start) & (actions < secret_actions.stop)
    chooses_a_secret = (legal & is_secret).any(dim=1, keepdim=True)
    if temperature:
        probabilities = ((logits - logits.amax(dim=1, keepdim=True)) / temperature).softmax(dim=1)
    else:
        probabilities = (actions == logits.argmax(dim=1, keepdim=True)).to(logits.dtype)
    return torch.where(chooses_a_secret, logits.softmax(dim=1), probabilities)


def fast_bf16(device: torch.device) -> bool:
    """Whether the device computes in bf16 natively."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def unwrapped(network: nn.Module) -> nn.Module:
    """The module that `torch.compile` or a data-parallel wrapper was given, or else the module itself."""
    if isinstance(network, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(network.module)
    original = getattr(network, "_orig_mod", None)
    return network if original is None else unwrapped(original)


class NetworkAgent(Agent):
    """`network` is a plain `torch.nn.Module`: observations in, unmasked logits and values out."""

    game: Game[Any]
    memory: Memory
    network: nn.Module
    manifest: Any = None  # of the checkpoint that it was loaded from
    weight_names: Sequence[str] = ()  # in that checkpoint

    def __init__(self, network: nn.Module, game: Game[Any], role: str | None = None, temperature: float = 1.0) -> None:
        self.network = network
        self.game = game
        self.role = role
        self.temperature = temperature
        self.bf16 = fast_bf16(next(network.parameters()).device)
        self.memory = Memory(memory_size(network))

    def spec_options(self) -> dict[str, float]:
        return {"temperature": self.temperature}

    def for_rules(self, game: Rules) -> Agent:
        """A built-in network has tables of its rules, so it is built again around the same parameters."""
        network = unwrapped(self.network)
        if not isinstance(network, Network) or not isinstance(game, Game):
            return self
        if changed_rules(self.game.settings(), game).keys().isdisjoint(network.fixed_rules):
            return self
        with torch.random.fork_rng(devices=[]):
            rebuilt = type(network)(game, network.config).to(network.embed.weight.device)
        rebuilt.load_state_dict(network.state_dict(keep_vars=True), assign=True)
        agent = copy.copy(self)
        agent.network = rebuilt.eval()
        agent.game = game
        agent.memory = Memory(self.memory.size)
        return agent

    def per_game_noise(self) -> list[str]:
        """The options that make it play differently in each game, among those that are on."""
        return []

    @property
    def is_stateless(self) -> bool:
        return super().is_stateless and not self.per_game_noise()

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        if not len(self._checked(observations)):
            return np.zeros(0, np.int64)
        return self.draw(self._policy(np.asarray(observations), action_masks, games), rng)

    def draw(self, policy: LegalPolicy, rng: np.random.Generator) -> Array:
        """An action for each row, at this agent's temperature. A secret action is always drawn at temperature 1."""
        is_secret = policy.among(self.game.secret_actions)
        temperature = library(is_secret).where(is_secret, np.float32(1), self.temperature)
        return to_numpy(policy.actions[policy.sample(rng, temperature)])

    def predict(
        self, observations: Array, action_masks: Array, games: Array | None = None, **per_row: Array
    ) -> tuple[Array, Array]:
        """The network's own policy at temperature 1, (batch, actions), and the mover's value, (batch,).

        A network with memory needs `games`, and this call advances its recurrent state, as `act` does.
        """
        if not len(self._checked(observations)):
            return empty_prediction(self.game)
        policy, values, _ = self._run(np.asarray(observations), action_masks, games, **per_row)
        return policy.dense(policy.log_probs().exp(), 0).cpu().numpy(), values.cpu().numpy()

    @property
    def has_probabilities(self) -> bool:
        return super().has_probabilities and self.is_stateless

    def probabilities(self, observations: Array, action_masks: Array) -> Array:
        if not self.is_stateless:
            raise FantomesError("this agent has memory or per-game noise, so its probabilities depend on the game")
        if not len(self._checked(observations)):
            return np.zeros((0, self.game.num_actions))
        policy = self._run(np.asarray(observations), action_masks, None).policy
        logits = policy.dense(policy.logits, -np.inf).cpu().double()
        return tempered(logits, torch.tensor(action_masks), self.game.secret_actions, self.temperature).numpy()

    def _policy(self, observations: Array, action_masks: Array, games: Array | None) -> LegalPolicy:
        """What `act` samples from."""
        return self._run(observations, action_masks, games).policy

    @torch.no_grad()
    def _run(self, observations: Array, action_masks: Array, games: Array | None, **per_row: Array) -> Prediction:
        recurrent = self._recurrent_state(games, len(observations))
        prediction = run_network(self._module(), observations, action_masks, self.bf16, None, recurrent, **per_row)
        if prediction.policy.logits.isnan().any():
            raise FantomesError("this agent's network outputs NaN, so it has no policy to play")
        if recurrent is not None:
            self.memory.write(np.asarray(games), recurrent.after)
        return prediction

    def _module(self) -> nn.Module:
        """What plays: a built-in network itself even if it was compiled, since `forward` has only some of its heads."""
        original = unwrapped(self.network)
        return original if isinstance(original, Network) else self.network

    def _recurrent_state(self, games: Array | None, rows: int) -> RecurrentState | None:
        return RecurrentState(self.memory.of_rows(games, rows)) if self.memory.size else None

    def _checked(self, observations: Array) -> Array:
        return checked_observations(observations, self.game)
