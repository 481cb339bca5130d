"""Array operations that work on both numpy arrays and torch tensors.

A built-in network computes its input features with many small integer operations. On a CPU, numpy does those several
times as fast as torch. A GPU and an ONNX export need them in torch. So the features are written once, for `Numbers`,
and run in the library that the observations come in.

To write such code:

- Use operators and methods that both libraries have, such as `+`, `&`, `reshape` and `sum(axis=...)`.
- For a function that both spell alike, take the module from `library`, by convention as `xp`: `xp.where(...)`.
- For the rest, use the functions here. Each has a branch for torch and one for numpy, with equal values.
- Keep lookup tables in `Tables`, and get the matching kind with `tables.like(numbers)`.
- Take the size of a batch from `shape[0]`. An export traces the code, and would keep `len` as a constant.
"""

from contextlib import AbstractContextManager, nullcontext
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.layout import Array, Layout, pack_bits, unpack_bits

Numbers: TypeAlias = Any  # a numpy array or a tensor
NUMPY_DEVICES = ("cpu",)


class Tables(nn.Module):
    """Constants as arrays, and as buffers that move with a network but are no part of its checkpoint."""

    def __init__(self, **tables: Array) -> None:
        super().__init__()
        self._arrays = SimpleNamespace(**tables)
        for name, table in tables.items():
            self.register_buffer(name, torch.from_numpy(table.copy()), persistent=False)

    def like(self, numbers: Numbers) -> Any:
        """An object with the tables as attributes, in the library of `numbers`."""
        return self if isinstance(numbers, Tensor) else self._arrays


def library(numbers: Numbers) -> Any:
    """The module `torch` or `numpy`."""
    return torch if isinstance(numbers, Tensor) else np


def as_int(numbers: Numbers, dtype: type = np.int8) -> Numbers:
    """As integers. A tensor always becomes int64, for which ONNX Runtime has every operator."""
    if isinstance(numbers, Tensor):
        return numbers.long()
    return numbers.astype(dtype, order="C", copy=False)


def take(table: Numbers, rows: Numbers) -> Numbers:
    """`table[rows]`, for a table of integers."""
    if isinstance(table, Tensor):
        return table[rows].long()
    return table.take(rows, axis=0)


def take_columns(table: Numbers, columns: Numbers) -> Numbers:
    """`table[:, columns]`."""
    if isinstance(table, Tensor):
        return table.index_select(1, columns)
    return table.take(columns, axis=1)


def stack(*parts: Numbers) -> Numbers:
    """Along a new first axis."""
    if isinstance(parts[0], Tensor):
        return torch.stack(parts)
    return np.array(parts)  # `np.stack` has several times the overhead


def spread(values: Numbers, columns: Numbers, width: int) -> Numbers:
    """(games, width): zeros, except for `values` at `columns`. Both of those are (entries, games)."""
    games = columns.shape[1]
    if isinstance(values, Tensor):
        return values.new_zeros(games, width).scatter(1, columns.T, values.T)
    table = np.zeros((games, width), values.dtype)
    row_starts = np.arange(0, games * width, width)
    table.reshape(-1)[columns + row_starts] = values
    return table


def side_by_side(*parts: Numbers) -> Numbers:
    """Features of shape (games, any) as one block: int8, or float32 so that gradients reach the observation."""
    if isinstance(parts[0], Tensor):
        return torch.cat([part.float() for part in parts], dim=1)
    return np.concatenate(parts, axis=1, dtype=np.int8)


def pack(flags: Numbers) -> Numbers:
    """The integer whose bit k is entry k of the last axis."""
    if isinstance(flags, Tensor):
        return (flags.long() * _powers_of_two(flags.shape[-1], flags.device)).sum(-1)
    return pack_bits(flags)


def pack_parts(layout: Layout, observations: Numbers, *names: str) -> list[Numbers]:
    """`pack` of each named part of the observations."""
    if isinstance(observations, Tensor):
        return [pack(observations[:, layout.slices[name]]) for name in names]
    return layout.words(observations, *names)


def unpack(sets: Numbers, size: int) -> Numbers:
    """The inverse of `pack`: the lowest `size` bits, along a new last axis."""
    if isinstance(sets, Tensor):
        return (sets[..., None] & _powers_of_two(size, sets.device) != 0).long()
    return unpack_bits(sets.reshape(1, -1), size).reshape(*sets.shape, size)


def count_bits(sets: Numbers, size: int) -> Numbers:
    """The number of set bits in integers of at most `size` bits."""
    if isinstance(sets, Tensor):
        return unpack(sets, size).sum(-1)
    return np.bitwise_count(sets).view(np.int8)


def _powers_of_two(size: int, device: torch.device) -> Tensor:
    return 2 ** torch.arange(size, device=device)


def rows_with(flags: Numbers) -> Numbers:
    """The rows where `flags` hold. For a tensor also row 0, so that an exported graph never meets an empty batch."""
    if isinstance(flags, Tensor):
        is_first = torch.arange(flags.shape[0], device=flags.device) == 0
        return torch.where((flags != 0) | is_first)[0]
    return np.flatnonzero(flags)


def padded(rows: Numbers) -> Numbers:
    """An array with rows repeated, up to one of eight sizes per doubling. A tensor is left as it is.

    On a CPU, torch compiles and keeps a bf16 kernel for each batch size, so the sizes must be few.
    """
    if isinstance(rows, Tensor):
        return rows
    step = 1 << max(3, len(rows).bit_length() - 4)
    size = (len(rows) + step - 1) // step * step
    return np.resize(rows, (size, *np.shape(rows)[1:]))


def as_tensor(numbers: Numbers) -> Tensor:
    return numbers if isinstance(numbers, Tensor) else torch.from_numpy(numbers)


def to_numpy(numbers: Numbers) -> Array:
    return numbers.detach().cpu().numpy() if isinstance(numbers, Tensor) else numbers


def placed(numbers: Numbers | None, device: torch.device) -> Numbers:
    """As an array for the CPU, and as a tensor on any other device. None stays None."""
    if numbers is None or device.type in NUMPY_DEVICES:
        return to_numpy(numbers)
    tensor = numbers if isinstance(numbers, Tensor) else torch.tensor(numbers)
    return tensor.to(device)


def is_autocasting(device: torch.device) -> bool:
    """Whether layers on this device now compute in bf16."""
    return device.type != "meta" and torch.is_autocast_enabled(device.type)


def precision(device: torch.device, bf16: bool) -> AbstractContextManager[Any]:
    """A context in which layers compute in bf16, or in float32."""
    if bf16 == is_autocasting(device):
        return nullcontext()
    # With gradients on, no casts are cached: a weight that was first cast under `no_grad` would get no gradient.
    return torch.autocast(device.type, torch.bfloat16, enabled=bf16, cache_enabled=not torch.is_grad_enabled())
