"""Running a built-in or a user's network on numpy observations, and a network as an agent."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.agents import Policy, legal_pairs
from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes.layout import Array
from fantomes.match import MatchOf
from fantomes_training.networks.memory import Memory
from fantomes_training.networks.network import Network, Recall, memory_size


class LegalPolicy:
    """A policy over the legal actions alone. Where a tenth of them are legal, a masked softmax is mostly waste.

    It has one entry per legal action of each row, row by row, as `fantomes.agents.legal_pairs` lists them.
    """

    def __init__(self, rows: Array, actions: Array, logits: Tensor, shape: tuple[int, ...]) -> None:
        self.rows, self.actions, self.logits, self.shape = rows, actions, logits, shape
        self._rows = torch.from_numpy(rows).to(logits.device)
        self._bounds = rows.searchsorted(np.arange(shape[0] + 1))

    def _row_maximum(self, values: Array) -> Array:
        return np.maximum.reduceat(values, self._bounds[:-1]).take(self.rows)

    def log_probs(self) -> Tensor:
        largest = torch.from_numpy(self._row_maximum(self.logits.detach().cpu().numpy())).to(self.logits.device)
        shifted = self.logits - largest
        totals = shifted.new_zeros(self.shape[0]).index_add(0, self._rows, shifted.exp())
        return shifted - totals.log().index_select(0, self._rows)

    def sample(self, rng: np.random.Generator, temperature: float | Array = 1.0) -> Array:
        """The entry drawn for each row: the largest logit after Gumbel noise, so no probabilities need sum to 1."""
        noise = -np.log(rng.standard_exponential(len(self.rows), np.float32) + 1e-30)
        scores = np.fmax(self.logits.detach().cpu().numpy() + temperature * noise, -np.inf)  # never NaN
        winners = np.flatnonzero(scores == self._row_maximum(scores))
        return winners[winners.searchsorted(self._bounds[:-1])]

    def among(self, actions: range) -> Array:
        """For each entry, whether its action is one of `actions`."""
        return (self.actions >= actions.start) & (self.actions < actions.stop)

    def entries(self, actions: Array) -> Array:
        """The entry of one legal action per row."""
        return np.flatnonzero(self.actions == actions[self.rows])

    def dense(self, values: Tensor, fill: float) -> Tensor:
        """One value per entry, as (rows, actions)."""
        return values.new_full(self.shape, fill).index_put((self._rows, torch.from_numpy(self.actions)), values)


class Prediction(NamedTuple):
    policy: LegalPolicy
    values: Tensor
    losses: Mapping[str, Tensor]


def run_network(
    network: nn.Module,
    observations: Array,
    masks: Array,
    bf16: bool,
    privileged: Array | None = None,
    recall: Recall | None = None,
    **per_row: Array,
) -> Prediction:
    """The results are float32. `per_row` has any further arguments of a game's own `Network.read`.

    A network with memory moves `recall` on. Without one, its memory starts blank.
    """
    device, (rows, actions) = next(network.parameters()).device, legal_pairs(masks)
    if bf16 and privileged is None and not torch.is_grad_enabled():
        observations, per_row = padded(observations), {name: padded(array) for name, array in per_row.items()}
    with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
        if isinstance(network, Network):
            observations = np.require(observations, np.int8, ["C", "W"])
            logits, critic, symmetry, losses = network.read(observations, privileged, recall, **per_row)
            values = network.bounded_value(critic)
            columns = network.turned_actions.take(symmetry.astype(np.intp).take(rows) * masks.shape[1] + actions)
        else:
            logits, values = _run_own(network, observations, recall, device)
            columns, losses = actions, {}
    legal_logits = logits.reshape(-1).gather(0, torch.from_numpy(rows * masks.shape[1] + columns).to(device))
    policy = LegalPolicy(rows, actions, legal_logits.float(), masks.shape)
    return Prediction(policy, values.float().reshape(-1)[: len(masks)], losses)


def _run_own(network: nn.Module, observations: Array, recall: Recall | None, device: torch.device) -> list[Tensor]:
    if not (size := memory_size(network)):
        return list(network(torch.tensor(observations, device=device).float()))
    recall = recall or Recall(torch.zeros(len(observations), size))
    seen = observations if recall.observations is None else recall.observations
    return recall.unroll(network, torch.tensor(seen, device=device).float())


def padded(rows: Array) -> Array:
    """To one of eight sizes per doubling. Torch compiles and keeps a bf16 kernel for each batch size that it meets."""
    step = 1 << max(3, len(rows).bit_length() - 4)
    return np.resize(rows, (-(-len(rows) // step) * step, *np.shape(rows)[1:]))


def fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported())
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


class NetworkAgent:
    """`network` is a plain `torch.nn.Module`: observations in, unmasked logits and values out."""

    has_beliefs = False
    manifest: Any = None  # of the checkpoint that it was loaded from

    def __init__(self, network: nn.Module, game: Game[Any], role: str | None = None, temperature: float = 1.0) -> None:
        self.network, self.game, self.role, self.temperature = network, game, role, temperature
        self.bf16, self.memory = fast_bf16(next(network.parameters()).device), Memory(memory_size(network))
        if self.memory.size:
            self.finish = self.memory.finish

    def for_matches(self, count: int, match_of: MatchOf) -> Self:
        """It keeps nothing from one game to the next, so it needs no copies."""
        return self

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        return self.draw(self._policy(self._checked(observations), action_masks, games), rng)

    def draw(self, policy: LegalPolicy, rng: np.random.Generator) -> Array:
        temperature = np.where(policy.among(self.game.secret_actions), np.float32(1), self.temperature)
        return policy.actions[policy.sample(rng, temperature)]

    def predict(
        self, observations: Array, action_masks: Array, games: Array | None = None, **per_row: Array
    ) -> tuple[Array, Array]:
        """The network's own policy at temperature 1, (batch, actions), and the mover's value, (batch,).

        A memory needs `games`, and takes this for a turn, as in `act`.
        """
        policy, values, _ = self._run(self._checked(observations), action_masks, games, **per_row)
        return policy.dense(policy.log_probs().exp(), 0).cpu().numpy(), values.cpu().numpy()

    @property
    def probabilities(self) -> Policy | None:
        """What gives the chances that `act` draws from. None if they depend on which game it is playing."""
        is_plain = type(self).act is NetworkAgent.act and not self.memory.size and not getattr(self, "hunch", 0)
        return self._probabilities if is_plain else None

    def _probabilities(self, observations: Array, action_masks: Array) -> Array:
        policy = self._run(self._checked(observations), action_masks, None).policy
        logits = policy.dense(policy.logits, -np.inf).double().cpu()
        in_secret = torch.from_numpy(action_masks[:, self.game.secret_actions].any(axis=1, keepdims=True))
        favourite = nn.functional.one_hot(logits.argmax(dim=1), logits.shape[1])
        tempered = (logits / self.temperature).softmax(dim=1) if self.temperature else favourite
        return torch.where(in_secret, logits.softmax(dim=1), tempered).numpy()

    def _policy(self, observations: Array, action_masks: Array, games: Array | None) -> LegalPolicy:
        """What `act` samples from."""
        return self._run(observations, action_masks, games).policy

    @torch.no_grad()
    def _run(self, observations: Array, action_masks: Array, games: Array | None, **per_row: Array) -> Prediction:
        recall = self._recall(games, len(observations))
        prediction = run_network(self.network, observations, action_masks, self.bf16, None, recall, **per_row)
        if prediction.policy.logits.isnan().any():
            raise FantomesError("this agent's network outputs NaN, so it has no policy to play")
        if recall is not None:
            self.memory.write(np.asarray(games), recall.after)
        return prediction

    def _recall(self, games: Array | None, rows: int) -> Recall | None:
        if not self.memory.size:
            return None
        if np.shape(games) != (rows,):  # type: ignore[arg-type]
            raise FantomesError("this agent has memory, so it needs `games`: one id per row, for its game and seat")
        return Recall(self.memory.read(np.asarray(games)))

    def _checked(self, observations: Array) -> Array:
        shape, size = np.shape(observations), self.game.layout.size
        if len(shape) != 2 or shape[1] != size:
            raise FantomesError(f"this agent takes {self.game.name} observations of shape (batch, {size}), not {shape}")
        return np.asarray(observations)
