"""The named parts of a flat observation, declared once per game, and the conversions between bits and arrays."""

import math
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fantomes.errors import FantomesError

Array: TypeAlias = NDArray[Any]

_INT8 = np.dtype(np.int8)
_DIGIT_VALUES = bytes.maketrans(b"01", b"\0\1")


@dataclass(frozen=True)
class Part:
    name: str
    shape: tuple[int, ...]
    meaning: str
    high: int = 1

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class _Field(NamedTuple):
    """Where a flag part lies when all the flags are cut into 64-bit words. The shifts are 0-d arrays, for speed."""

    word: int
    shift: Array
    spill: Array | None  # the shift of the bits that go on into the next word, if any do

    @classmethod
    def of(cls, entries: slice, dtype: type) -> "_Field":
        word, shift = divmod(entries.start, 64)
        spills = entries.stop > 64 * (word + 1)
        return cls(word, np.array(shift, dtype), np.array(64 - shift, dtype) if spills else None)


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
        self._counter_words = math.ceil((self.size - self._flags) / 8)
        self._counter_format = f"<{self._counter_words}Q"
        self._padded_size = self._flags + 8 * self._counter_words
        self._starts = {part.name: self.slices[part.name].start for part in flags}
        self._all_ones = {part.name: (1 << part.size) - 1 for part in flags}
        self._fields = {
            dtype: {part.name: _Field.of(self.slices[part.name], dtype) for part in flags}
            for dtype in (np.int64, np.uint64)
        }

    def signature(self) -> dict[str, list[int]]:
        """Names and shapes, in order: what a checkpoint must agree with."""
        return {part.name: list(part.shape) for part in self.parts}

    def unpack(self, observation: Array | Mapping[str, Array]) -> dict[str, Array]:
        """Views of one observation, or of a batch of them, by part name."""
        flat = self._flat(observation)
        batch_shape = flat.shape[:-1]
        return {part.name: flat[..., self.slices[part.name]].reshape(batch_shape + part.shape) for part in self.parts}

    def words(self, observations: Array, *names: str) -> list[Array]:
        """The named flag parts of a batch, as int64 words whose bit k is entry k."""
        packed = pack_words(self._flat(observations)[:, : self._flags]).view(np.uint64).T
        found = []
        for name in names:
            word, shift, spill = self._fields[np.uint64][name]
            bits = packed[word] >> shift
            if spill is not None:
                bits |= packed[word + 1] << spill
            found.append(bits.view(np.int64) & self._all_ones[name])
        return found

    def integers(self, observation: Array, *names: str) -> list[int]:
        """As `words`, for one observation."""
        packed = int.from_bytes(np.packbits(self._flat(observation), None, "little").tobytes(), "little")
        starts = self._starts
        all_ones = self._all_ones
        return [packed >> starts[name] & all_ones[name] for name in names]

    def _flat(self, observation: Array | Mapping[str, Array]) -> Array:
        if type(observation) is not np.ndarray:
            observation = np.asarray(observation["observation"] if isinstance(observation, Mapping) else observation)
        if observation.shape[-1:] != (self.size,):
            raise FantomesError(f"an observation of this game has {self.size} entries; got shape {observation.shape}")
        return observation

    def join(self, flags: Mapping[str, int]) -> int:
        """Flag parts as one integer, whose bit k is entry k of the observation."""
        return sum(bits << self._starts[name] for name, bits in flags.items())

    def pack(self, flags: Mapping[str, Array], counters: Sequence[Array] = (), shared: int = 0) -> Array:
        """Observations, (games, size), from 64-bit words of shape (games,).

        Each flag part is a word whose bit k is its entry k, and a missing part is zero. Counters are blocks of shape
        (words, games), with eight entries to a word. `shared`, from `join`, has flags that are the same in all games.
        """
        example = counters[0] if len(counters) else next(iter(flags.values()))
        dtype = example.dtype
        flag_words = np.zeros((example.shape[-1], self._flag_words), dtype)
        for index, word in self._cut_into_words(flags, shared, dtype.type).items():
            flag_words[:, index] = word
        flat = np.unpackbits(flag_words.view(np.uint8), axis=1, count=self._padded_size, bitorder="little")

        counter_words = flat[:, self._flags :].view(dtype).T
        start = 0
        for block in counters:
            counter_words[start : start + len(block)] = block
            start += len(block)
        return np.ascontiguousarray(flat.view(np.int8)[:, : self.size])

    def _cut_into_words(self, flags: Mapping[str, Array], shared: int, dtype: Any) -> dict[int, Array]:
        """All the flags end to end, as 64-bit words by their index. Words that no flag reaches are left out."""
        words = _nonzero_words(shared, dtype).copy()
        fields = self._fields[dtype]
        for name, bits in flags.items():
            index, shift, spill = fields[name]
            low = bits << shift
            words[index] = low | words[index] if index in words else low
            if spill is not None:
                high = bits >> spill
                words[index + 1] = high | words[index + 1] if index + 1 in words else high
        return words

    def pack_single(self, flags: Mapping[str, int], counters: Sequence[Sequence[int]] = (), shared: int = 0) -> Array:
        """As `pack`, for one game: from Python integers to an observation of shape (size,)."""
        starts = self._starts
        joined = 0
        for name, bits in flags.items():
            joined |= bits << starts[name]
        entries = _byte_per_bit(joined | shared, self._flags)
        words: list[int] = []
        for block in counters:
            words += block
        entries += struct.pack(self._counter_format, *words)
        return np.frombuffer(entries, _INT8, self.size)


@lru_cache(maxsize=32)
def _nonzero_words(bits: int, dtype: type[Any]) -> dict[int, Array]:
    """A long integer as 64-bit words by their index, each a 0-d array."""
    words = np.frombuffer(bits.to_bytes(8 * (bits.bit_length() // 64 + 1), "little"), dtype)
    return {index: np.array(word) for index, word in enumerate(words) if word}


def _byte_per_bit(bits: int, count: int) -> bytearray:
    digits = bin(bits)[:1:-1]  # reversed, and without the `0b`
    return bytearray(digits, "ascii").translate(_DIGIT_VALUES).ljust(count, b"\0")


def bits_of(bits: int, count: int) -> Array:
    """An integer of `count` bits as int8 of shape (count,), lowest bit first."""
    return np.frombuffer(_byte_per_bit(bits, count), _INT8)


def unpack_bits(words: Array, count: int) -> Array:
    """The first `count` bits of 64-bit words of shape (words, games), as int8 of shape (games, count)."""
    rows = np.ascontiguousarray(words.T).view(np.uint8)
    return np.unpackbits(rows, axis=1, count=count, bitorder="little").view(np.int8)


def pack_words(flags: Array) -> Array:
    """The last axis as int64 words: bit k of word w is entry 64 * w + k."""
    packed = np.packbits(flags, axis=-1, bitorder="little")
    word_count = flags.shape[-1] // 64 + 1
    padded = np.zeros((*flags.shape[:-1], 8 * word_count), np.uint8)
    padded[..., : packed.shape[-1]] = packed
    return padded.view(np.int64)


def pack_bits(flags: Array) -> Array:
    """The int64 whose bit k is entry k of the last axis, which has at most 63 entries."""
    return pack_words(flags)[..., 0]
