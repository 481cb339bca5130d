"""Minibatches for a recurrent network, which learns by backpropagation through time. No other network uses this.

A sequence is the decisions of one seat in one game, within one rollout. A minibatch takes whole sequences. It includes
the decisions that `ppo.keep` dropped, though only as input, so that gradients reach all that the network has seen.
"""

from collections.abc import Iterator

import numpy as np

from fantomes.layout import Array
from fantomes_training.networks.arrays import padded
from fantomes_training.networks.recurrence import RecurrentState
from fantomes_training.ppo.rollout import Rollout

_DROPPED = -1


def sequence_minibatches(
    rollout: Rollout, rows: Array, count: int, rng: np.random.Generator
) -> Iterator[tuple[Array, RecurrentState]]:
    """`count` minibatches of equal size, as indices into `rows`, each with the past of its decisions."""
    ids, sequence_of = np.unique(rollout.ids.ravel(), return_inverse=True)
    decisions = len(sequence_of)
    index_in_rows = np.full(decisions, _DROPPED)
    index_in_rows[rows] = np.arange(len(rows))
    is_kept = index_in_rows != _DROPPED
    observations = rollout.observations.reshape(decisions, -1)
    memories = rollout.memories.reshape(decisions, -1)

    # Lay the sequences end to end in a random order, and cut that line after equal numbers of kept decisions.
    line = rng.permutation(len(ids))[sequence_of].argsort(kind="stable")
    cuts = [kept[-1] + 1 for kept in np.array_split(np.flatnonzero(is_kept[line]), count)]
    for piece in np.split(line, cuts)[:-1]:
        order, counts = _pack(sequence_of[piece], is_kept[piece])
        packed = piece[order]
        first_states = memories[packed[: counts[0]]]
        wanted = np.flatnonzero(is_kept[packed])
        if len(wanted) == len(packed):
            recurrent = RecurrentState(first_states, counts)
        else:
            recurrent = RecurrentState(first_states, counts, padded(observations[packed]), wanted)
        yield index_in_rows[packed[wanted]], recurrent


def _pack(sequence_of: Array, is_kept: Array) -> tuple[Array, list[int]]:
    """The order of torch's `PackedSequence` for sequences laid end to end, and how many there are at each time step.

    Each sequence is cut after its last kept decision.
    """
    is_first = np.diff(sequence_of, prepend=-1) != 0
    starts = np.flatnonzero(is_first)
    number = is_first.cumsum() - 1
    step = np.arange(len(sequence_of)) - starts[number]
    length = np.maximum.reduceat((step + 1) * is_kept, starts)[number]
    needed = np.flatnonzero(step < length)
    by_step_then_longest = np.lexsort((-length[needed], step[needed]))
    return needed[by_step_then_longest], np.bincount(step[needed]).tolist()
