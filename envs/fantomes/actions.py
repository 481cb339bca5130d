"""Choosing one legal action for each row of a batch: at random, by score, or by probability."""

from typing import Any

import numpy as np

from fantomes.errors import FantomesError
from fantomes.layout import Array

# For each byte, the places of its set bits, highest first.
_SET_BITS = np.array([sorted(range(8), key=lambda bit: (not byte >> bit & 1, -bit)) for byte in range(256)])
_EVERY_BYTE = np.array(0x0101010101010101)


def legal_pairs(action_masks: Array) -> tuple[Array, Array]:
    """The row and the action of every legal move, row by row."""
    is_legal = (action_masks != 0).ravel()
    count = np.count_nonzero(is_legal)
    if len(is_legal) / 25 < count <= len(is_legal) / 10:
        # If a tenth or less is true, numpy's `nonzero` skips from one to the next, which is slower this near a tenth.
        is_legal = np.concatenate([is_legal, np.ones(len(is_legal) // 12, bool)])
    legal = is_legal.nonzero()[0][:count]
    rows = legal // action_masks.shape[1]
    return rows, legal - rows * action_masks.shape[1]


def best_actions(rows: Array, actions: Array, scores: Array, shape: tuple[int, ...]) -> Array:
    """For each row, the first action with the highest score among the pairs from `legal_pairs`."""
    scores = np.asarray(scores, np.float32)
    highest = np.full(shape[0], -np.inf, np.float32)
    np.maximum.at(highest, rows, scores)
    tied = np.flatnonzero(~(scores < highest.take(rows)))[::-1]  # backwards, so that a row's first is written last
    best = np.zeros(shape[0], np.int64)
    best[rows[tied]] = actions[tied]
    return best


def sample_actions(probabilities: Array, action_masks: Array, rng: np.random.Generator) -> Array:
    """One legal action per row, drawn with these probabilities.

    Each is divided by an exponential variate, and the largest quotient wins. That is the Gumbel-max trick.
    """
    rows, actions = legal_pairs(action_masks)
    scores = probabilities[rows, actions] / (rng.standard_exponential(len(rows)) + 1e-30)
    return best_actions(rows, actions, scores, probabilities.shape)


def check_probabilities(probabilities: Any, action_masks: Array) -> Array:
    """What a policy returned, as an array, or an error if it is no distribution over the legal actions."""
    chances = np.asarray(probabilities, np.float64)
    if chances.shape != action_masks.shape:
        raise FantomesError(
            f"a policy returns probabilities of the masks' shape, {action_masks.shape}; got {chances.shape}"
        )
    rows, actions = legal_pairs(action_masks)
    legal_totals = np.bincount(rows, chances[rows, actions], len(chances))
    if not (chances.min(initial=0) >= 0 and (abs(legal_totals - 1) <= 0.01).all()):
        raise FantomesError("a policy's probabilities must be 0 or more, and sum to 1 over the legal actions")
    return chances


def random_actions(legal: Array, rng: np.random.Generator) -> Array:
    """One set bit of each game's words, as `Game.legal` gives them: draw its number, then find the word that has it."""
    legal = legal.view(np.uint64)  # of a signed word, numpy counts the bits of its absolute value
    totals = np.bitwise_count(legal).astype(np.int64)
    for word in range(1, len(legal)):
        totals[word] += totals[word - 1]
    numbers = totals[-1] - (rng.random(legal.shape[1]) * totals[-1]).astype(np.int64)
    if len(legal) == 1:
        return _set_bit(legal[0], numbers)
    found = (totals < numbers).sum(axis=0)
    index = found * len(found) + np.arange(len(found))
    words = legal.take(index)
    return 64 * found + _set_bit(words, numbers - totals.take(index) + np.bitwise_count(words))


def random_action(legal: int, rng: np.random.Generator) -> int:
    """What `random_actions` draws for one game, from an integer with bit k for action k."""
    count = legal.bit_count()
    for _ in range(count - 1 - int(rng.random() * count)):
        legal &= legal - 1  # drops the lowest bit
    return (legal & -legal).bit_length() - 1


def _set_bit(words: Array, numbers: Array) -> Array:
    """The place of each word's n-th set bit, counted from 1. Times `_EVERY_BYTE`, a byte adds to all those above it."""
    octets = np.ascontiguousarray(words).view(np.uint8)
    totals = (np.bitwise_count(octets).view(np.int64) * _EVERY_BYTE).view(np.uint8)
    is_before = totals < (numbers * _EVERY_BYTE).view(np.uint8)
    found = np.bitwise_count(is_before.view(np.uint64)).astype(np.int64)
    index = np.arange(0, len(octets), 8) + found
    return 8 * found + _SET_BITS[octets.take(index), totals.take(index) - numbers]
