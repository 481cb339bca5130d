"""What lets one source run on numpy arrays, which are faster on a processor, and on tensors, for GPUs and exports.

Such code uses what the two libraries spell alike, through `library`, and these functions for the rest. It takes the
size of a batch from `shape`, since a trace would keep the result of `len`.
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
        return self if isinstance(numbers, Tensor) else self._arrays


def library(numbers: Numbers) -> Any:
    return torch if isinstance(numbers, Tensor) else np


def whole(numbers: Numbers, kind: type = np.int8) -> Numbers:
    """As integers. Tensors are always int64, for which ONNX Runtime has every operator."""
    return numbers.long() if isinstance(numbers, Tensor) else numbers.astype(kind, order="C", copy=False)


def take(table: Numbers, rows: Numbers) -> Numbers:
    """Rows of a table of integers."""
    return table[rows].long() if isinstance(table, Tensor) else table.take(rows, axis=0)


def take_columns(table: Numbers, columns: Numbers) -> Numbers:
    return table.index_select(1, columns) if isinstance(table, Tensor) else table.take(columns, axis=1)


def stack(*parts: Numbers) -> Numbers:
    """Along a new first axis. `np.stack` takes several times as long to start."""
    return torch.stack(parts) if isinstance(parts[0], Tensor) else np.array(parts)


def spread(values: Numbers, columns: Numbers, width: int) -> Numbers:
    """(games, width): zeros, but for `values` at `columns`. Both are (entries, games)."""
    count = columns.shape[1]
    if isinstance(values, Tensor):
        return values.new_zeros(count, width).scatter(1, columns.T, values.T)
    table = np.zeros((count, width), values.dtype)
    table.reshape(-1)[columns + np.arange(0, count * width, width)] = values
    return table


def side_by_side(*parts: Numbers) -> Numbers:
    """Features of shape (games, any) as one block: int8, or float32 so that gradients reach the observation."""
    if isinstance(parts[0], Tensor):
        return torch.cat([part.float() for part in parts], dim=1)
    return np.concatenate(parts, axis=1, dtype=np.int8)


def pack(flags: Numbers) -> Numbers:
    """The integer whose bit k is entry k of the last axis."""
    return (flags.long() * _bits(flags, flags.shape[-1])).sum(-1) if isinstance(flags, Tensor) else pack_bits(flags)


def pack_parts(layout: Layout, observations: Numbers, *names: str) -> list[Numbers]:
    if isinstance(observations, Tensor):
        return [pack(observations[:, layout.slices[name]]) for name in names]
    return layout.words(observations, *names)


def unpack(sets: Numbers, size: int) -> Numbers:
    if isinstance(sets, Tensor):
        return (sets[..., None] & _bits(sets, size) != 0).long()
    return unpack_bits(sets.reshape(1, -1), size).reshape(*sets.shape, size)


def count_bits(sets: Numbers, size: int) -> Numbers:
    return unpack(sets, size).sum(-1) if isinstance(sets, Tensor) else np.bitwise_count(sets).view(np.int8)


def _bits(like: Tensor, size: int) -> Tensor:
    return 2 ** torch.arange(size, device=like.device)


def rows_with(flags: Numbers) -> Numbers:
    """The rows where `flags` hold. For a tensor also row 0, so that a graph never meets an empty batch."""
    if isinstance(flags, Tensor):
        return torch.where((flags != 0) | (torch.arange(flags.shape[0], device=flags.device) == 0))[0]
    return np.flatnonzero(flags)


def padded(rows: Numbers) -> Numbers:
    """To one of eight sizes per doubling. On a processor, torch compiles and keeps a bf16 kernel for each size."""
    if isinstance(rows, Tensor):
        return rows
    step = 1 << max(3, len(rows).bit_length() - 4)
    return np.resize(rows, (-(-len(rows) // step) * step, *np.shape(rows)[1:]))


def as_tensor(numbers: Numbers) -> Tensor:
    return numbers if isinstance(numbers, Tensor) else torch.from_numpy(numbers)


def to_numpy(numbers: Numbers) -> Array:
    return numbers.detach().cpu().numpy() if isinstance(numbers, Tensor) else numbers


def placed(numbers: Numbers | None, device: torch.device) -> Numbers:
    """In the library that works for this device."""
    if numbers is None or device.type in NUMPY_DEVICES:
        return to_numpy(numbers)
    return (numbers if isinstance(numbers, Tensor) else torch.tensor(numbers)).to(device)


def is_reduced(device: torch.device) -> bool:
    return device.type != "meta" and torch.is_autocast_enabled(device.type)


def precision(device: torch.device, bf16: bool) -> AbstractContextManager[Any]:
    return nullcontext() if bf16 == is_reduced(device) else torch.autocast(device.type, torch.bfloat16, enabled=bf16)
