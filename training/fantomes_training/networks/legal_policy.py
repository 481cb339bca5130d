"""A policy over the legal actions alone. Where a tenth of them are legal, a masked softmax is mostly waste."""

import numpy as np
import torch
from torch import Tensor

from fantomes.layout import Array


class LegalPolicy:
    """One entry per legal action of each row, row by row, as `fantomes.agents.legal_pairs` lists them."""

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
