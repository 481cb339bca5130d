"""The kept decisions of a rollout, dealt into minibatches of equal size."""

from collections.abc import Iterator

import numpy as np

from fantomes.layout import Array
from fantomes_training.networks.inference import padded
from fantomes_training.networks.recurrence import Recall
from fantomes_training.ppo.rollout import Rollout


def minibatches(
    rollout: Rollout, rows: Array, count: int, rng: np.random.Generator
) -> Iterator[tuple[Array, Recall | None]]:
    """Each is some places in `rows`. With memory, a seat's decisions in a game stay together, and come with their past.

    That past has the decisions that were not kept too, so gradients reach whatever the rollout has seen.
    """
    if not rollout.memories.size:
        yield from ((batch, None) for batch in np.array_split(rng.permutation(len(rows)), count))
        return
    ids, sequence = np.unique(rollout.ids.ravel(), return_inverse=True)
    place = np.full(len(sequence), -1)
    place[rows] = np.arange(len(rows))
    order = rng.permutation(len(ids))[sequence].argsort(kind="stable")
    ends = [kept[-1] + 1 for kept in np.array_split(np.flatnonzero(place[order] >= 0), count)]
    observations, memories = (each.reshape(len(sequence), -1) for each in (rollout.observations, rollout.memories))
    for piece in np.split(order, ends)[:-1]:
        packing, counts = _pack(sequence[piece], place[piece] >= 0)
        packed = piece[packing]
        wanted, before = np.flatnonzero(place[packed] >= 0), memories[packed[: counts[0]]]
        skipping = (padded(observations[packed]), wanted) if len(wanted) < len(packed) else ()
        yield place[packed[wanted]], Recall(before, counts, *skipping)


def _pack(sequence: Array, kept: Array) -> tuple[Array, list[int]]:
    """From sequences laid end to end to a `Recall`'s order and counts. Each is cut after its last kept decision."""
    begins = np.diff(sequence, prepend=-1) != 0
    starts, number = np.flatnonzero(begins), begins.cumsum() - 1
    step = np.arange(len(sequence)) - starts[number]
    length = np.maximum.reduceat((step + 1) * kept, starts)[number]
    needed = np.flatnonzero(step < length)
    return needed[np.lexsort((-length[needed], step[needed]))], np.bincount(step[needed]).tolist()
