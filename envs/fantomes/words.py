"""Words: how one piece of code steps either one game or a batch of games.

The rules are written as arithmetic on words. For one game, a word is a Python integer. For a batch, it is a numpy
array with one integer for each game. `ghosts & ~exits` and `phase == JUMP` mean the same for both. The few operations
that differ are in `Words`, which has two instances: `INTEGERS` and `ARRAYS`.

One game is not simply a batch of one, because numpy's fixed cost for each call would make it several times as slow.

Code on words keeps to these rules:

- Combine conditions with `&`, `|` and `^`. `and`, `or` and `not` fail on arrays, and `~True` is -2 in Python.
- Multiply by a condition to keep a value only in the games where it holds.
- Branch only on an option, or on `anywhere`. The branch runs for all games, and must change only those concerned.
- `x += y` changes an array in place, so write it only for words that you have copied.
"""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from typing import Any, TypeAlias

import numpy as np

from fantomes.layout import Array

Word: TypeAlias = Any  # an int or a bool for one game; an array of shape (games,) for a batch

EVERY_BYTE = 0x0101010101010101  # times a small number, it gives that number in each of a word's eight bytes


@dataclass(frozen=True, slots=True)
class Words:
    """The operations that differ between Python's integers and numpy's arrays."""

    constant: Callable[[int, type], Word]
    """`constant(value, dtype)`: the same word for every game, in the form that is quickest to compute with."""
    table: Callable[[Array], Any]
    """`table(values)[index]`: a word looked up by a word."""
    records: Callable[[Sequence[Any], type], Callable[[Word], Any]]
    """`records(dataclasses, dtype)(index)`: a dataclass of words, looked up by a word."""
    anywhere: Callable[[Word], Any]
    """Whether a word is non-zero in any game."""
    any_bit: Callable[[Word], Word]
    """1 where a word of bits has any bit set, else 0."""
    count_bits: Callable[[Word], Word]
    minimum: Callable[[Word, Word], Word]
    where: Callable[[Word, Any, Any], Any]
    """`where(condition, if_true, if_false)`."""
    put: Callable[[Word, Word, Word], Word]
    """`word = put(word, condition, value)`: as `where`, for a rare condition. An array is changed in place."""
    only_where: Callable[..., Word]
    """`only_where(condition, function, *words)`: `function(*words)` where a rare condition holds, else 0."""
    copy: Callable[[Any], Any]
    """A word, or a stack of them, that shares no memory with the original."""
    stack: Callable[[Sequence[Word], type], Any]
    """`stack(words, dtype)`: several words as one field of a state, which can be indexed and unpacked."""
    each: Callable[..., Any]
    """`each(function, *stacks)`: a stack of the function's results, as `map` gives them. For arrays it is one call."""
    fill: Callable[[Word, int], Word]
    """`fill(like, value)`: a new word with `value` in every game, of the same type as `like`."""

    def __reduce__(self) -> str:
        return "INTEGERS" if self is INTEGERS else "ARRAYS"


INTEGERS = Words(
    constant=lambda value, dtype: value,
    table=np.ndarray.tolist,
    records=lambda records, dtype: records.__getitem__,
    anywhere=bool,
    any_bit=bool,
    count_bits=int.bit_count,
    minimum=lambda first, second: first if first < second else second,  # quicker than `min`
    where=lambda condition, if_true, if_false: if_true if condition else if_false,
    put=lambda word, condition, value: value if condition else word,
    only_where=lambda condition, function, *words: function(*words) if condition else 0,
    copy=lambda word: word,
    stack=lambda words, dtype: words,
    each=lambda function, *stacks: list(map(function, *stacks)),
    fill=lambda like, value: value,
)


class _ArrayTable:
    """`table[indices]` calls `take`, which is quicker than an array's own indexing. The slot saves a Python call."""

    __slots__ = ("__getitem__",)

    def __init__(self, values: Array) -> None:
        self.__getitem__ = values.take


class _RecordArrays:
    """A table of dataclasses, stored by field. A negative number wraps around if the type is unsigned."""

    def __init__(self, records: Sequence[Any], dtype: type) -> None:
        self._record = type(records[0])
        rows = [[value % 2**64 for value in astuple(record)] for record in records]
        self._columns: Array = np.array(rows, np.uint64).T.astype(dtype, order="C")

    def __call__(self, indices: Array) -> Any:
        return self._record(*self._columns.take(indices, axis=1))


def _where(condition: Array, if_true: Array, if_false: Array) -> Array:
    """Arithmetic has no branches to mispredict, so for a large batch it takes a third of the time of `np.where`."""
    return if_false + (if_true - if_false) * condition


def _only_where(condition: Array, function: Callable[..., Array], *words: Array) -> Array:
    rows = condition.nonzero()[0]
    found = function(*[word.take(rows, axis=-1) for word in words])
    result = np.zeros(len(condition), found.dtype)
    result[rows] = found
    return result


def _put(word: Array, condition: Array, value: Word) -> Array:
    np.putmask(word, condition, value)
    return word


def _fill(like: Array, value: int) -> Array:
    word = np.empty(len(like), like.dtype)
    word.fill(value)
    return word


ARRAYS = Words(
    constant=np.array,  # numpy combines an array with a 0-d array in half the time that it needs with an int
    table=_ArrayTable,
    records=_RecordArrays,
    anywhere=np.count_nonzero,
    any_bit=np.sign,
    count_bits=np.bitwise_count,
    minimum=np.minimum,
    where=_where,
    put=_put,
    only_where=_only_where,
    copy=np.ndarray.copy,
    stack=np.array,
    each=lambda function, *stacks: function(*stacks),
    fill=_fill,
)
