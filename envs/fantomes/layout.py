"""The named parts of a flat observation, declared once per game."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fantomes.errors import FantomesError

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True)
class Part:
    name: str
    shape: tuple[int, ...]
    meaning: str
    high: int = 1

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Layout:
    """Flags (0 or 1) come first, then counters (0 to `high`)."""

    def __init__(self, flags: Sequence[Part], counters: Sequence[Part]) -> None:
        self.parts = (*flags, *counters)
        self.slices: dict[str, slice] = {}
        self.size = 0
        for part in self.parts:
            self.slices[part.name] = slice(self.size, self.size + part.size)
            self.size += part.size
        self.high = np.concatenate([np.full(part.size, part.high, np.int8) for part in self.parts])
        self._flags = sum(part.size for part in flags)
        self._flag_words = self._flags // 64 + 1
        self._padded_size = self.size + (self._flags - self.size) % 8  # the counters arrive in whole words
        self._octets = max(-(-self._padded_size // 8), 8 * self._flag_words)
        # For each flag part: its word, its shift there, and the shift of what spills into the next word, if any does.
        # The shifts are 0-d arrays of the words' own type, which numpy applies faster than it does Python ints.
        self._fields: dict[type, dict[str, tuple[int, Array, Array | None]]] = {np.int64: {}, np.uint64: {}}
        for part, (kind, fields) in product(flags, self._fields.items()):
            word, shift = divmod(self.slices[part.name].start, 64)
            fields[part.name] = (
                word,
                np.array(shift, kind),
                np.array(64 - shift, kind) if shift + part.size > 64 else None,
            )

    def unpack(self, observation: Array | Mapping[str, Array]) -> dict[str, Array]:
        """Views of one observation, or of a batch of them, by part name."""
        flat = self._flat(observation)
        return {p.name: flat[..., self.slices[p.name]].reshape(*flat.shape[:-1], *p.shape) for p in self.parts}

    def words(self, observations: Array, *names: str) -> list[Array]:
        """The named flag parts as `pack` takes them: int64 words whose bit k is entry k."""
        packed, found = pack_words(self._flat(observations)[:, : self._flags]).view(np.uint64).T, []
        for name in names:
            (word, shift, spill), part = self._fields[np.uint64][name], self.slices[name]
            bits = packed[word] >> shift if spill is None else (packed[word] >> shift) | (packed[word + 1] << spill)
            found.append(bits.view(np.int64) & (1 << part.stop - part.start) - 1)
        return found

    def _flat(self, observation: Array | Mapping[str, Array]) -> Array:
        flat = np.asarray(observation["observation"] if isinstance(observation, Mapping) else observation)
        if flat.shape[-1:] != (self.size,):
            raise FantomesError(f"an observation of this game has {self.size} entries; got shape {flat.shape}")
        return flat

    def pack(
        self, flags: Mapping[str, Array], counters: Sequence[Array] = (), constant: Mapping[int, Array] | None = None
    ) -> Array:
        """Observations, (games, size), from 64-bit words of shape (games,).

        Each flag part is a word whose bit k is its entry k; a missing one is zero. Counters are blocks of shape
        (words, games), eight entries to a word. `constant`, from `constant_flags`, adds flags that all games share.
        """
        sample = counters[0] if len(counters) else next(iter(flags.values()))
        kind, count = sample.dtype, sample.shape[-1]
        if count == 1:
            return self._pack_one(flags, counters, constant or {})
        fields, words = self._fields[kind.type], dict(constant or {})
        for name, bits in flags.items():
            word, shift, spill = fields[name]
            words[word] = words[word] | (bits << shift) if word in words else bits << shift
            if spill is not None:
                words[word + 1] = words[word + 1] | (bits >> spill) if word + 1 in words else bits >> spill
        octets = np.zeros((count, self._octets), np.uint8)  # whole rows, so that all the games unpack as one run
        packed = octets[:, : 8 * self._flag_words].view(kind)
        for word, bits in words.items():
            packed[:, word] = bits
        flat = np.unpackbits(octets, bitorder="little").view(np.int8).reshape(count, 8 * self._octets)
        columns, start = flat[:, self._flags : self._padded_size].view(kind).T, 0
        for block in counters:
            columns[start : start + len(block)] = block
            start += len(block)
        return np.ascontiguousarray(flat[:, : self.size])

    def _pack_one(self, flags: Mapping[str, Array], counters: Sequence[Array], constant: Mapping[int, Array]) -> Array:
        """For one game, Python's own integers and bytes are several times as fast as arrays of one word."""
        joined, slices = 0, self.slices
        for name, bits in flags.items():
            joined |= bits.item() % 2**64 << slices[name].start
        for word, bits in constant.items():
            joined |= bits.item() % 2**64 << 64 * word
        octets = np.frombuffer(joined.to_bytes(8 * self._flag_words + 8, "little"), np.uint8)
        flat = bytearray(np.unpackbits(octets, count=self._flags, bitorder="little").data)
        for block in counters:
            flat += block.tobytes()
        return np.ndarray((1, self.size), np.int8, flat.ljust(self.size, b"\0"))

    def constant_flags(self, flags: Mapping[str, int]) -> dict[int, Array]:
        """Flag parts given as integers, for `pack` with int64 words."""
        bits = sum(value << self.slices[name].start for name, value in flags.items())
        words = np.frombuffer(bits.to_bytes(8 * self._flag_words, "little"), np.int64)
        return {index: np.array(word) for index, word in enumerate(words) if word}

    def signature(self) -> dict[str, list[int]]:
        """Names and shapes, in order: what a checkpoint must agree with."""
        return {part.name: list(part.shape) for part in self.parts}


def unpack_bits(words: Array, count: int) -> Array:
    """The first `count` bits of 64-bit words of shape (words, games), as int8 of shape (games, count)."""
    rows = np.ascontiguousarray(words.T).view(np.uint8)
    return np.unpackbits(rows, axis=1, count=count, bitorder="little").view(np.int8)


def pack_words(flags: Array) -> Array:
    """The last axis as int64 words: bit k of word w is entry 64 * w + k."""
    octets = np.zeros((*flags.shape[:-1], flags.shape[-1] // 64 * 8 + 8), np.uint8)
    octets[..., : -(-flags.shape[-1] // 8)] = np.packbits(flags, axis=-1, bitorder="little")
    return octets.view(np.int64)


def pack_bits(flags: Array) -> Array:
    """The int64 whose bit k is entry k of the last axis, which has at most 63 entries."""
    return pack_words(flags)[..., 0]
