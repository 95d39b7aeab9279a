"""Arithmetic in bfloat16, on weights that stay float32."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

_CPU_HAS_BFLOAT16 = torch.cpu.get_capabilities().get("avx512_bf16", False)
_fast = False  # A compiled graph can depend on this, but cannot read torch's own setting.


@contextmanager
def fast_arithmetic() -> Iterator[None]:
    global _fast
    outer, _fast = torch.get_float32_matmul_precision(), True
    torch.set_float32_matmul_precision("medium")
    try:
        yield
    finally:
        _fast = False
        torch.set_float32_matmul_precision(outer)


def convolution_dtype(images: Tensor) -> torch.dtype:
    """Unlike matrix products, convolutions gain from a lower precision only if their tensors have it."""
    return torch.bfloat16 if _fast and (_CPU_HAS_BFLOAT16 or images.is_cuda) else torch.float32
