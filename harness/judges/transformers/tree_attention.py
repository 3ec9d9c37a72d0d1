"""Attention over a prefix tree.

The new tokens of all sequences go through the model side by side, in one row with no padding. Only attention
needs to know which belongs where: it stores each token's keys and values in the token's slot, and shows each token
the slots on its own path.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.backends.cuda import SDPAParams, can_use_flash_attention
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from harness.stats.arrays import Ints

IMPLEMENTATION = "harness_prefix_tree"
_UNSUPPORTED = ("softcap", "s_aux", "position_bias", "alibi", "indices")
_MOST_PADDING = 1.2


class CannotShareError(Exception):
    """The model's attention does something that this module does not."""


class Run(NamedTuple):
    """The last `new` tokens of a path, which stand in the model's input from `row` on."""

    path: Ints
    new: int
    row: int

    @property
    def whole(self) -> bool:
        """Whether to attend from the whole path.

        If most of the path is new, that is cheaper, since the causal kernel needs no mask.
        """
        return 2 * self.new > len(self.path)

    @property
    def queries(self) -> int:
        return len(self.path) if self.whole else self.new


class Memory:
    """Each attention layer's keys and values, by slot."""

    def __init__(self) -> None:
        self._tensors: dict[tuple[int, str], torch.Tensor] = {}
        self.windows: set[int | None] = set()
        """The sliding windows that the layers have asked for."""

    @property
    def layers(self) -> int:
        return len(self._tensors) // 2

    @property
    def bytes_a_slot(self) -> Counter[torch.device]:
        return sum((Counter({tensor.device: tensor[0].nbytes}) for tensor in self._tensors.values()), Counter())

    def write(self, name: tuple[int, str], slots: torch.Tensor, states: torch.Tensor, capacity: int) -> torch.Tensor:
        old = self._tensors.get(name, states[:0])
        if len(old) < capacity:
            self._tensors[name] = states.new_empty((capacity, *states.shape[1:]))
            self._tensors[name][: len(old)] = old
        return self._tensors[name].index_copy_(0, slots, states)


class _Block:
    """Runs of about the same shape, padded to be attended together."""

    def __init__(self, runs: Sequence[Run], device: torch.device) -> None:
        self._whole = runs[0].whole
        # In 16 bits, torch's CPU kernel takes about three times as long for one query as for two.
        height, width = max(2, *(run.queries for run in runs)), max(len(run.path) for run in runs)
        rows, positions = np.zeros((2, len(runs), height), dtype=np.int64)
        real = np.zeros(rows.shape, dtype=bool)
        # Padding repeats a slot that has been written: an unwritten one may hold NaN, which no mask hides.
        slots = np.full((len(runs), width), runs[0].path[0])
        for index, run in enumerate(runs):
            new = slice(run.queries - run.new, run.queries)
            slots[index, : len(run.path)] = run.path
            rows[index, new] = np.arange(run.row, run.row + run.new)
            positions[index, new] = np.arange(len(run.path) - run.new, len(run.path))
            real[index, new] = True
        self._rows, self._positions, self._slots, self._real, self._real_rows = (
            torch.from_numpy(array).to(device) for array in (rows, positions, slots, np.flatnonzero(real), rows[real])
        )
        self._masks: dict[tuple[int | None, int], torch.Tensor] = {}

    def attend(self, layer: "_Layer", out: torch.Tensor) -> None:
        query = _gather(layer.query, self._rows)
        keys, values = _gather(layer.keys, self._slots), _gather(layer.values, self._slots)
        runs, heads, height, _ = query.shape
        sharing = heads // keys.shape[1]
        if self._whole and (layer.window is None or height <= layer.window):
            if sharing > 1:
                keys, values = keys.repeat_interleave(sharing, 1), values.repeat_interleave(sharing, 1)
            found = scaled_dot_product_attention(query, keys, values, is_causal=True, scale=layer.scale)
        else:
            # Heads that share their keys are stacked as more queries, so that the keys are read once.
            query = query.reshape(runs, heads // sharing, sharing * height, -1)
            mask = self._mask(layer.window, sharing, query)
            found = scaled_dot_product_attention(query, keys, values, mask, scale=layer.scale)
        found = found.reshape(runs, heads, height, -1).transpose(1, 2).flatten(0, 1)
        out.index_copy_(0, self._real_rows, found.index_select(0, self._real))

    def _mask(self, window: int | None, sharing: int, like: torch.Tensor) -> torch.Tensor:
        if (window, sharing) not in self._masks:
            behind = self._positions[:, None, :, None] - torch.arange(self._slots.shape[1], device=self._slots.device)
            hidden = behind < 0 if window is None else (behind < 0) | (behind >= window)
            mask = torch.zeros_like(hidden, dtype=like.dtype).masked_fill_(hidden, -torch.inf)
            self._masks[window, sharing] = mask.repeat(1, 1, sharing, 1)
        return self._masks[window, sharing]


class _FlashBlock:
    """Runs of any shapes, end to end, for CUDA's flash kernel: it needs neither padding nor a mask."""

    def __init__(self, runs: Sequence[Run], device: torch.device) -> None:
        rows = np.concatenate([np.arange(run.row, run.row + run.new) for run in runs])
        slots = np.concatenate([run.path for run in runs])
        lengths = np.array([(0, 0), *((run.new, len(run.path)) for run in runs)]).T
        self._rows, self._slots, *self._starts = (
            torch.from_numpy(array).to(device)
            for array in (rows, slots, *lengths.cumsum(1).astype(np.int32, order="C"))
        )
        self._longest = lengths.max(1).tolist()

    @staticmethod
    def takes(layer: "_Layer") -> bool:
        states = (tensor[:1, :, None] for tensor in (layer.query, layer.keys, layer.values))
        return bool(layer.query.is_cuda and can_use_flash_attention(SDPAParams(*states, None, 0.0, False, True)))

    def attend(self, layer: "_Layer", out: torch.Tensor) -> None:
        found, *_ = torch.ops.aten._flash_attention_forward(
            layer.query.index_select(0, self._rows),
            layer.keys.index_select(0, self._slots),
            layer.values.index_select(0, self._slots),
            *self._starts,
            *self._longest,
            dropout_p=0.0,
            is_causal=True,
            return_debug_mask=False,
            scale=layer.scale,
            window_size_left=layer.window and layer.window - 1,
            window_size_right=layer.window and 0,
        )
        out.index_copy_(0, self._rows, found)


class _Layer(NamedTuple):
    query: torch.Tensor
    keys: torch.Tensor
    values: torch.Tensor
    scale: float | None
    window: int | None


class Pass:
    """One forward pass. `most_keys` bounds what is gathered at a time."""

    def __init__(self, runs: Sequence[Run], memory: Memory, capacity: int, most_keys: int) -> None:
        self._runs, self._memory, self._capacity, self._most_keys, self._layer = runs, memory, capacity, most_keys, 0
        self._slots: dict[torch.device, torch.Tensor] = {}
        self._blocks: dict[tuple[torch.device, bool], Sequence[_Block | _FlashBlock]] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        token = _PASS.set(self)
        try:
            yield
        finally:
            _PASS.reset(token)

    def attend(self, states: Sequence[torch.Tensor], scale: float | None, window: int | None) -> torch.Tensor:
        query, key, value = (tensor[0].transpose(0, 1) for tensor in states)
        device = query.device
        if device not in self._slots:
            self._slots[device] = torch.from_numpy(np.concatenate([run.path[-run.new :] for run in self._runs])).to(
                device
            )
        keys = self._memory.write((self._layer, "keys"), self._slots[device], key, self._capacity)
        values = self._memory.write((self._layer, "values"), self._slots[device], value, self._capacity)
        self._memory.windows.add(window)
        self._layer += 1
        layer, out = _Layer(query, keys, values, scale, window), query.new_empty((*query.shape[:2], value.shape[2]))
        if (device, flash := _FlashBlock.takes(layer)) not in self._blocks:
            block, grouped = (_FlashBlock, _by_step) if flash else (_Block, _by_shape)
            self._blocks[device, flash] = [block(runs, device) for runs in grouped(self._runs, self._most_keys)]
        for one in self._blocks[device, flash]:
            one.attend(layer, out)
        return out[None]


_PASS: ContextVar[Pass] = ContextVar("pass")


def _attention(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, attention_mask: Any = None, **options: Any
) -> tuple[torch.Tensor, None]:
    if attention_mask is not None or any(options.get(name) is not None for name in _UNSUPPORTED):
        raise CannotShareError
    return _PASS.get().attend((query, key, value), options.get("scaling"), options.get("sliding_window")), None


AttentionInterface.register(IMPLEMENTATION, _attention)


def _gather(states: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
    """(tokens, heads, width) -> (runs, heads, tokens of a run, width)"""
    return states.index_select(0, index.flatten()).unflatten(0, index.shape).transpose(1, 2)


def _by_shape(runs: Sequence[Run], most_keys: int) -> Iterator[list[Run]]:
    """Group the runs by shape, so that little padding is needed."""

    def kind(run: Run) -> tuple[bool, int]:
        return run.whole, run.queries.bit_length()

    alike: list[Run] = []
    keys = 0
    for run in sorted(runs, key=lambda run: (kind(run), len(run.path))):
        padded = len(run.path) * (len(alike) + 1)
        if alike and (kind(run) != kind(alike[0]) or padded > min(most_keys, _MOST_PADDING * (keys + len(run.path)))):
            yield alike
            alike, keys = [], 0
        alike.append(run)
        keys += len(run.path)
    yield alike


def _by_step(runs: Sequence[Run], most_keys: int) -> Iterator[list[Run]]:
    """Group the runs for the flash kernel, with those of one token apart, since it has a faster path for them."""
    for stepping in (True, False):
        some = [run for run in runs if (run.new == 1) == stepping]
        parts = np.cumsum([len(run.path) for run in some]) // most_keys
        yield from ([run for run, part in zip(some, parts, strict=True) if part == wanted] for wanted in set(parts))
