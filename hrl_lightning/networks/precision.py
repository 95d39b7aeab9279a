"""Which kernels do an update's arithmetic. Weights stay float32."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial

import torch
from torch import Tensor

WIDE = 128  # Below this, oneDNN takes longer to start on a product than it saves.
_CPU_HAS_BFLOAT16 = torch.cpu.get_capabilities().get("avx512_bf16", False)
_fast = False  # A compiled graph can depend on this, but cannot read torch's own setting.


def choose_arithmetic(weights: Iterable[Tensor], fast: bool) -> Callable[[], AbstractContextManager[None]]:
    """The context for these weights' updates. Unless `fast`, it keeps float32's precision.

    "Medium" precision moves a CPU's products from MKL to oneDNN, which is twice as fast on AMD's, and which rounds
    to bfloat16 only on some others.
    """
    try:
        torch.get_float32_matmul_precision()
    except RuntimeError:  # The user has set a backend's own `fp32_precision`, which stands.
        return nullcontext
    wide = any(matrix.dim() > 1 and min(matrix.shape[-2:]) >= WIDE for matrix in weights)
    return partial(_medium_precision, fast) if fast or (wide and _medium_is_exact()) else nullcontext


@contextmanager
def _medium_precision(fast: bool) -> Iterator[None]:
    global _fast
    outer, _fast = torch.get_float32_matmul_precision(), fast
    torch.set_float32_matmul_precision("medium")
    try:
        yield
    finally:
        _fast = False
        torch.set_float32_matmul_precision(outer)


def _medium_is_exact() -> bool:
    probe = torch.full((WIDE, WIDE), 1 + 2**-22)
    with _medium_precision(fast=False):
        return torch.equal(probe @ torch.eye(WIDE), probe)


def convolution_dtype(images: Tensor) -> torch.dtype:
    """Unlike matrix products, convolutions gain from a lower precision only if their tensors have it."""
    return torch.bfloat16 if _fast and (_CPU_HAS_BFLOAT16 or images.is_cuda) else torch.float32
